"""The rules for sets, lists and trees, and the searches that use them."""

from dataclasses import dataclass
from itertools import count, islice, permutations, product
from random import Random

import numpy as np
import pytest
from oracles.paper_brute_force import smallest_size
from shared_data import needs_shared, tiny_cases

from minmodel.core.checker import check
from minmodel.core.errors import InputError
from minmodel.core.instance import Instance
from minmodel.core.models import DecisionList, DecisionSet, DecisionTree, Ensemble, Leaf, rule
from minmodel.core.support import delta
from minmodel.paper.framework import (
    AnnotatedModel,
    find_ensemble,
    find_model,
    find_model_weakly,
)
from minmodel.paper.full_sets import find_counterexample
from minmodel.paper.lists import ListRule
from minmodel.paper.sets import SetRule
from minmodel.paper.trees import TreeRule

RULES = {"set": SetRule(), "list": ListRule(), "tree": TreeRule()}
each_family = pytest.mark.parametrize("family", RULES)
each_search = pytest.mark.parametrize("search", [find_model, find_ensemble])


def cube(n_features):
    return list(product((0, 1), repeat=n_features))


def truth_table(n_features, function):
    return Instance(cube(n_features), [int(function(*row)) for row in cube(n_features)])


def random_instance(random, n_features, n_rows, n_classes=2, lenient=0.0):
    """Different rows. With the chance `lenient`, a row accepts one more class."""
    accepts = np.zeros((n_classes, n_rows), bool)
    for row in range(n_rows):
        accepts[random.sample(range(n_classes), 1 + (random.random() < lenient)), row] = True
    return Instance(random.sample(cube(n_features), n_rows), accepts)


def random_model(random, family, n_features, n_classes, parts):
    def some_rule(labels):
        features = random.sample(range(n_features), random.choice((0, 1, 1, 2, 2, 3)))
        return rule({f: random.randrange(2) for f in features}, random.choice(labels))

    def some_tree(leaves):
        if leaves == 1:
            return DecisionTree.leaf(random.randrange(n_classes))
        left = random.randrange(1, leaves)
        sides = some_tree(left), some_tree(leaves - left)
        return DecisionTree.split(random.randrange(n_features), *sides)

    if family == "tree":
        return some_tree(parts + 1)
    if family == "list":
        return DecisionList([some_rule(range(n_classes)) for _ in range(parts)])
    default, *others = random.sample(range(n_classes), n_classes)
    return DecisionSet([some_rule(others) for _ in range(parts)], default)


def first_counterexample(extension_rule, family, n_classes):
    """Every row accepts every class, so that a target is tested on all its defined answers."""
    random = Random(n_classes)
    instance = Instance(cube(3), np.ones((n_classes, 8), bool))
    models = (random_model(random, family, 3, n_classes, random.randint(1, 4)) for _ in count())
    targets = islice((model for model in models if model.size <= 8), 50)
    return find_counterexample(extension_rule, instance, targets)


def size_of(model):
    return None if model is None else model.size


@each_family
@pytest.mark.parametrize("n_classes", [2, 3])
def test_full_set_property(family, n_classes):
    assert first_counterexample(RULES[family], family, n_classes) is None


@each_family
@pytest.mark.parametrize("ensemble", [False, True])
@pytest.mark.parametrize(("n_classes", "lenient"), [(2, 0), (2, 0.2), (3, 0), (3, 0.5)])
def test_agrees_with_brute_force(family, ensemble, n_classes, lenient):
    random, sizes = Random(f"{family} {n_classes} {lenient}"), set()
    search, limit = (find_ensemble, 6) if ensemble else (find_model, 8)
    for _ in range(8 if ensemble else 12):
        instance = random_instance(random, 3, random.randint(3, 8 - n_classes), n_classes, lenient)
        accepted = [np.flatnonzero(flags).tolist() for flags in instance.accepts.T]
        expected = smallest_size(
            instance.examples, accepted, n_classes, family, ensemble=ensemble, limit=limit
        )
        model = search(RULES[family], instance, max_size=limit)
        assert size_of(model) == expected, (instance.examples, accepted)
        if model is not None:
            check(model, instance, family=family)
        sizes.add(expected)
    assert len(sizes) > 1


@pytest.mark.parametrize(("n_classes", "extra"), [(2, []), (3, [(0, 2), (7, 2)])])
def test_ensembles_that_win_agree_with_brute_force(n_classes, extra):
    for flips in cube(3)[::3]:
        labels = [sum(a ^ b for a, b in zip(row, flips, strict=True)) // 2 for row in cube(3)]
        accepts = np.array([[label == each for label in labels] for each in range(n_classes)])
        for row, label in extra:
            accepts[label, row] = True
        instance = Instance(cube(3), accepts)
        assert find_model(SetRule(), instance, max_size=6) is None
        assert find_ensemble(SetRule(), instance).size == 6
    accepted = [np.flatnonzero(flags).tolist() for flags in accepts.T]
    assert smallest_size(cube(3), accepted, n_classes, "set", ensemble=True, limit=6) == 6


@each_family
def test_branches_keep_to_table_1(family):
    single = {
        "set": lambda state, δ: δ,
        "list": lambda state, δ: δ + len(state.model.rules),
        "tree": lambda state, δ: δ * state.size,
    }[family]
    voting = {
        "set": lambda s, δ: 2 + s * δ,
        "list": lambda s, δ: 1 + s * (1 + δ),
        "tree": lambda s, δ: 1 + s * δ,
    }[family]
    random, reached = Random(1), False
    for _ in range(10):
        instance = random_instance(random, 5, 12)
        δ, steps = delta(instance), []
        find_model(RULES[family], instance, max_size=5, observer=steps.append)
        for step in steps:
            bound = 1 + (family == "set") if step.state is None else single(step.state, δ)
            assert len(step.branches) <= bound
            assert all(branch.size == step.depth + 1 for branch in step.branches)
            reached |= step.state is not None and len(step.branches) == bound
        steps = []
        find_ensemble(RULES[family], instance, max_size=4, observer=steps.append)
        assert all(len(step.branches) <= voting(step.depth, δ) for step in steps)
    assert reached or family == "list"


# Traps. Each test builds one in, to show that its instance tells the real rule from the faulty one.


class Without:
    """A rule that lacks the branches for which `dropped(state, example, branch)` holds."""

    def __init__(self, family, dropped):
        self.rule, self.dropped, self.extends = RULES[family], dropped, RULES[family].extends

    def seeds(self, instance, example):
        seeds = self.rule.seeds(instance, example)
        return [seed for seed in seeds if not self.dropped(None, example, seed)]

    def extend(self, instance, state, example):
        branches = self.rule.extend(instance, state, example)
        return [branch for branch in branches if not self.dropped(state, example, branch)]


def second_seed(state, example, branch):
    return state is None and bool(branch.model.rules)


def betrays_a_witness(state, example, branch):
    return any(branch.model.classify(each.values) != each.label for each in branch.witnesses)


def inserted_before_culprit(state, example, branch):
    """How many places before the rule at fault a branch has its new rule, or None."""
    if state is None or branch.witnesses == state.witnesses:
        return None
    applying = [each.applies(example.values) for each in state.model.rules]
    return [*applying, True].index(True) - branch.witnesses.index(example)


def inserts_directly_before(state, example, branch):
    return inserted_before_culprit(state, example, branch) == 0


def inserts_far_before(state, example, branch):
    return bool(inserted_before_culprit(state, example, branch))


def splits_above_a_leaf(state, example, branch):
    nodes = branch.model.nodes
    leaves = [place for place, node in enumerate(nodes) if isinstance(node, Leaf)]
    new = leaves[branch.witnesses.index(example)]
    siblings = [head for tail, head in branch.model.arcs() if (tail, new) in branch.model.arcs()]
    return not all(isinstance(nodes[place], Leaf) for place in siblings)


@pytest.mark.parametrize(
    ("family", "dropped", "text"),
    [
        ("set", second_seed, "000:1 001:0 010:0 111:1"),
        ("list", betrays_a_witness, "000:1 010:0 110:1"),
        ("list", inserts_directly_before, "000:1 010:0 110:1"),
        ("tree", splits_above_a_leaf, "000:0 010:1 011:0 100:1 101:0"),
    ],
)
def test_trap_loses_the_optimum(family, dropped, text):
    orders = [Instance.parse(" ".join(words)) for words in permutations(text.split())]
    assert all(find_model(RULES[family], each).size == 4 for each in orders)
    assert any(find_model(Without(family, dropped), each, max_size=4) is None for each in orders)
    assert first_counterexample(Without(family, dropped), family, 2) is not None


def test_inserting_only_directly_before_is_no_full_set():
    assert first_counterexample(Without("list", inserts_far_before), "list", 2) is not None


@needs_shared
def test_inserting_only_directly_before_loses_an_optimum():
    instance = next(each for name, each, _ in tiny_cases() if name == "trap_dl_insert_far_before")
    assert find_model(ListRule(), instance).size == 9
    assert find_model(Without("list", inserts_far_before), instance, max_size=9) is None


def test_lists_pass_through_states_without_a_default_rule():
    steps = []
    model = find_model(ListRule(), truth_table(2, lambda a, b: a != b), observer=steps.append)
    assert any(step.state.model.rules[-1].term for step in steps if step.state is not None)
    assert not model.rules[-1].term

    def lacks_default(state, example, branch):
        return bool(branch.model.rules[-1].term)

    assert first_counterexample(Without("list", lacks_default), "list", 2) is not None


def test_rules_of_a_set_never_become_equal():
    random = Random(2)
    for _ in range(5):
        steps = []
        find_model(SetRule(), random_instance(random, 4, 14), max_size=7, observer=steps.append)
        sets = [step.state.model.rules for step in steps if step.state is not None]
        assert max(map(len, sets)) > 1
        assert all(len(set(rules)) == len(rules) for rules in sets)


def test_ensembles_use_constant_members():
    instance = truth_table(5, lambda a, b, c, d, e: (a or b) and (c or d or e))
    ensemble = find_ensemble(TreeRule(), instance, max_size=8)
    assert sorted(member.size for member in ensemble.members) == [1, 3, 4]
    check(ensemble, instance, family="tree")


@dataclass(frozen=True)
class Copy:
    """The model that answers with the value of one feature."""

    feature: int
    size = 1

    def classify(self, example):
        return example[self.feature]


class CopyRule:
    def seeds(self, instance, example):
        agreeing = (f for f, value in enumerate(example.values) if value == example.label)
        return [AnnotatedModel(Copy(feature)) for feature in agreeing]

    def extend(self, instance, state, example):
        return []


def test_ensembles_repeat_members():
    instance = truth_table(6, lambda a, *others: 2 * a + sum(others) >= 4)
    ensemble = find_ensemble(CopyRule(), instance, max_size=7)
    assert sorted(member.feature for member in ensemble.members) == [0, 0, 1, 2, 3, 4, 5]


def test_a_tie_is_no_majority():
    instance = truth_table(2, lambda a, b: a or b)
    assert find_ensemble(CopyRule(), instance, max_size=6) is None


@each_family
def test_ensemble_search_reaches_random_targets(family):
    """The branches are cut down to those that a member of the target extends, to go deeper."""
    random, reached = Random(3), 0
    while reached < 6:
        target = Ensemble([random_model(random, family, 4, 2, random.randint(1, 2)) for _ in "abc"])
        rows = [row for row in cube(4) if target.classify(row) is not None]
        labels = [target.classify(row) for row in rows]
        if target.size > 9 or len(set(labels)) < 2:
            continue

        def strays(state, example, branch, target=target):
            return not any(RULES[family].extends(member, branch) for member in target.members)

        instance = Instance(rows, labels)
        found = find_ensemble(Without(family, strays), instance, max_size=target.size)
        check(found, instance, family=family, max_size=target.size)
        reached += 1


# The searches themselves.


@each_family
@each_search
def test_clashing_rows_are_nil(family, search):
    assert search(RULES[family], Instance.parse("01:0 10:1 01:1")) is None


@each_family
@each_search
def test_equal_rows_that_share_a_class_are_no_clash(family, search):
    accepts = np.array([[1, 0, 1], [1, 1, 0], [0, 1, 0]], bool)
    instance = Instance([[0], [0], [1]], accepts)
    model = search(RULES[family], instance)
    check(model, instance)
    assert model.size == (3 if family == "list" else 2)


@each_family
@each_search
def test_steps_spell_out_the_search_tree(family, search):
    steps = []
    search(
        RULES[family], truth_table(3, lambda *row: sum(row) % 2), max_size=4, observer=steps.append
    )
    remaining = iter(steps)

    def follow(state, depth, limit):
        step = next(remaining)
        assert (step.state, step.depth, step.max_size) == (state, depth, limit)
        assert (step.outcome == "branches") == bool(step.branches)
        assert step.row is not None
        for branch in step.branches:
            follow(branch, depth + 1, limit)

    for limit in range(1, 5):
        follow(None, 0, limit)
    assert next(remaining, None) is None


@each_search
def test_an_observer_can_stop_a_search(search):
    def stop(step):
        if step.depth == 2:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        search(TreeRule(), Instance.parse("00:0 01:1 10:1 11:0"), observer=stop)


@each_search
def test_a_rule_that_does_not_grow_is_refused(search):
    class Idle(TreeRule):
        def extend(self, instance, state, example):
            yield state

    with pytest.raises(InputError, match="P2"):
        search(Idle(), Instance.parse("0:0 1:1"))


@pytest.mark.parametrize("search", [find_model, find_ensemble, find_model_weakly])
@pytest.mark.parametrize("max_size", [-1, 2.5, "3"])
def test_bad_size_limits_are_refused(search, max_size):
    with pytest.raises(InputError, match="max_size"):
        search(TreeRule(), Instance.parse("0:0"), max_size=max_size)


def test_a_check_that_tests_nothing_is_refused():
    with pytest.raises(InputError, match="nothing to test"):
        find_counterexample(TreeRule(), Instance.parse("0:0"), [DecisionTree.leaf(1)])
