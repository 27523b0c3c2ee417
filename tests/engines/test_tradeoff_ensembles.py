"""Ensembles with errors and limits, against enumerations that share nothing with the engine."""

from dataclasses import fields, replace
from functools import cache
from itertools import combinations, count, product

import numpy as np
import pytest

from minmodel.core.checker import FAMILIES, check, depth
from minmodel.core.costs import Costs
from minmodel.core.features import FeatureTable
from minmodel.core.goals import Goal
from minmodel.core.instance import Instance
from minmodel.core.models import (
    Branch,
    DecisionDiagram,
    DecisionList,
    DecisionSet,
    DecisionTree,
    Leaf,
    rule,
)
from minmodel.engines.ensembles.errors.any_size import AnySizeEnsembles
from minmodel.engines.ensembles.errors.engine import portfolio
from minmodel.engines.ensembles.errors.exact import EnsembleCostShortcuts, OptimalEnsembles
from minmodel.engines.ensembles.errors.members import Domain
from minmodel.engines.ensembles.errors.pools import Pools
from minmodel.engines.ensembles.errors.refitting import Refitting
from minmodel.engines.ensembles.errors.supports import Supports
from minmodel.engines.ensembles.sizes import Sizes
from minmodel.engines.generic.catalogue import ready_tradeoff_engine
from minmodel.engines.search.pareto_front import ANY_SIZE, NEVER, ParetoFront, Staircases, Target
from minmodel.engines.search.portfolio import enter_constant, work_through
from minmodel.engines.search.size_bounds import Stopped

ALL = EnsembleCostShortcuts()
ALONE = EnsembleCostShortcuts(
    refitting=False, hitting_sets=False
)  # so that the exact search has to find the models


def bits(width):
    return list(product((0, 1), repeat=width))


def limit_for(family, limit):
    return {"max_rule_length" if family in ("set", "list") else "max_depth": limit}


# Every model of a size, straight from the definitions.


@cache
def all_trees(width, n_classes, size):
    if size == 1:
        return [DecisionTree.leaf(label) for label in range(n_classes)]
    found = {}
    for part, feature in product(range(1, size), range(width)):
        sides = all_trees(width, n_classes, part), all_trees(width, n_classes, size - part)
        for zero, one in product(*sides):
            if feature not in zero.features | one.features:
                tree = DecisionTree.split(feature, zero, one)
                found[answers_of(tree, width), depth(tree)] = tree
    return list(found.values())


def all_rules(width, n_classes):
    terms = [
        {feature: value for feature, value in enumerate(values) if value is not None}
        for values in product((None, 0, 1), repeat=width)
    ]
    return [rule(term, label) for term in terms if term for label in range(n_classes)]


def all_lists(width, n_classes, size):
    if size == 1:
        yield from (DecisionList([rule({}, label)]) for label in range(n_classes))
    for first in all_rules(width, n_classes) if size > 1 else ():
        for rest in all_lists(width, n_classes, size - len(first.term) - 1):
            yield DecisionList([first, *rest.rules])


def all_sets(width, n_classes, size):
    def subsets(rules, literals):
        if literals == 0:
            yield []
        for place, first in enumerate(rules if literals > 0 else ()):
            yield from (
                [first, *rest] for rest in subsets(rules[:place], literals - len(first.term))
            )

    for default in range(n_classes):
        rules = [each for each in all_rules(width, n_classes) if each.label != default]
        yield from (DecisionSet(chosen, default) for chosen in subsets(rules, size - 1))


def all_diagrams(width, n_classes, size):
    leaves = [Leaf(label) for label in range(n_classes)]
    if size == n_classes:
        yield from (DecisionDiagram([leaf], n_classes) for leaf in leaves)
    elif size > n_classes:
        choices = [
            [
                Branch(feature, zero, one)
                for feature, zero, one in product(range(width), *[range(place + 1, size)] * 2)
                if zero != one
            ]
            for place in range(size - n_classes)
        ]
        yield from (DecisionDiagram([*each, *leaves], n_classes) for each in product(*choices))


def answers_of(model, width):
    return tuple(-1 if (label := model.classify(row)) is None else label for row in bits(width))


def keeps(model, family, limit):
    if limit is None:
        return FAMILIES[family](model)
    if family in ("set", "list"):
        return all(len(term) <= limit for term, _ in model.rules)
    return FAMILIES[family](model) and depth(model) <= limit


@cache
def member_answers(family, width, n_classes, size, limit):
    """The answers on all rows of the members whose least size this is."""
    listing = {"tree": all_trees, "list": all_lists, "set": all_sets}.get(family, all_diagrams)
    models = listing(width, n_classes, size)
    found = {answers_of(model, width) for model in models if keeps(model, family, limit)}
    for smaller in range(1, size):
        found -= set(member_answers(family, width, n_classes, smaller, limit))
    return sorted(found)


def naive_errors(instance, family, limit, max_size, largest):
    """Per size, the fewest errors of any number of members, even or odd, of at most `largest`."""
    width, classes = instance.n_features, np.arange(instance.n_classes)
    cells = [bits(width).index(row) for row in instance.examples]
    right = np.zeros((len(classes), 2**width))
    np.add.at(right.T, cells, (instance.accepts * instance.weights).T)
    votes = {
        size: np.array(member_answers(family, width, len(classes), size, limit)).reshape(
            -1, 1, 2**width
        )
        == classes[:, None]
        for size in range(1, largest + 1)
    }
    fewest = np.full(max_size + 1, np.inf)

    def extend(tally, voters, used, least, first):
        for size in range(least, min(largest, max_size - used) + 1):
            start = first if size == least else 0
            tallies = tally + votes[size][start:]
            earned = ((2 * tallies > voters + 1) * right).sum(axis=(1, 2)).max(initial=-np.inf)
            fewest[used + size] = min(fewest[used + size], instance.weights.sum() - earned)
            for place, more in enumerate(tallies if used + 2 * size <= max_size else (), start):
                extend(more, voters + 1, used + size, size, place)

    extend(np.zeros(right.shape, np.int8), 0, 0, 1, 0)
    return np.minimum.accumulate(fewest)


def voting_table(seed, width, n_classes, n_rows=0):
    """All rows and some repeats, labelled by a noisy vote, so that ensembles often win."""
    random = np.random.default_rng(seed)
    rows = np.array(bits(width))
    rows = np.concatenate([rows, rows[random.integers(len(rows), size=n_rows or seed % 5)]])
    score = (rows ^ random.integers(2, size=width)).sum(axis=1) + seed // 2 % 2
    labels = (2 * score > width) + (n_classes > 2) * (score >= width)
    is_noise = random.random(len(rows)) < random.choice([0, 0.1, 0.3])
    labels = np.where(is_noise, random.integers(n_classes, size=len(rows)), labels)
    accepts = labels == np.arange(n_classes)[:, None]
    accepts |= random.random(accepts.shape) < 0.05 * (seed % 3)
    weights = random.integers(1, (2, 5, 2**40)[seed % 3], size=len(rows))
    return Instance(rows, accepts, weights=weights)


def solve(instance, family, goal, shortcuts=ALL, every_size=False):
    ready_tradeoff_engine(family, ensemble=True)
    front = ParetoFront(Costs.of(instance), goal, every_size)
    enter_constant(front, family, ensemble=True)
    work_through(front, portfolio(front, family, shortcuts))
    check_entries(front, instance, family)
    return front


def check_entries(front, instance, family):
    limits = {"max_depth": front.goal.max_depth, "max_rule_length": front.goal.max_rule_length}
    for _, cost, model in front.entries:
        errors = check(model, instance, family=family, max_errors=np.inf, **limits)
        assert errors == front.costs.as_errors(cost)


def errors_by_size(front):
    costs = map(front.upper, range(front.max_size + 1))
    return [np.inf if cost == NEVER else front.costs.as_errors(cost) for cost in costs]


def single_errors(instance, family, goal):
    front = ParetoFront(Costs.of(instance), goal, every_size=True)
    ready_tradeoff_engine(family)(front)
    return errors_by_size(front)


# family, features, classes, limit, size, and the largest member of an ensemble of that size
CASES = [
    ("tree", 4, 2, None, 9, 6),
    ("tree", 4, 2, 1, 12, 2),
    ("tree", 4, 2, 2, 9, 4),
    ("tree", 3, 3, None, 8, 5),
    ("tree", 3, 3, 1, 10, 2),
    ("set", 4, 2, None, 8, 5),
    ("set", 4, 2, 1, 9, 6),
    ("set", 3, 3, None, 7, 4),
    ("set", 3, 3, 1, 8, 5),
    ("list", 4, 2, None, 10, 6),
    ("list", 4, 2, 1, 9, 5),
    ("list", 3, 3, 1, 10, 6),
    ("bdd", 4, 2, 1, 15, 3),
    ("bdd", 3, 3, 1, 15, 4),
    ("bdd", 4, 2, 2, 12, 5),
    ("free-bdd", 4, 2, 2, 12, 5),
    ("ordered-bdd", 3, 3, 2, 13, 6),
    ("ordered-bdd", 3, 2, None, 10, 5),
]


def compare_frontiers(case, seed, shortcuts):
    family, width, n_classes, limit, size, largest = case
    instance = voting_table(seed, width, n_classes)
    goal = Goal("errors", size, **limit_for(family, limit))
    naive = naive_errors(instance, family, limit, size, largest)
    expected = np.minimum(naive, single_errors(instance, family, goal)).tolist()
    assert errors_by_size(solve(instance, family, goal, shortcuts, every_size=True)) == expected
    return instance, goal, expected


@pytest.mark.parametrize("case", CASES, ids=str)
def test_every_goal_agrees_with_enumeration(case):
    family, seed = case[0], CASES.index(case)
    instance, goal, expected = compare_frontiers(case, seed, ALONE)
    smallest = expected.index(expected[-1])
    best = solve(instance, family, goal)
    assert errors_by_size(best)[-1] == expected[-1]
    assert best.answer(goal.max_size).size == smallest
    within = replace(goal, minimize="size", max_size=None, max_errors=expected[-1])
    assert solve(instance, family, within).answer(ANY_SIZE).size == smallest
    fewer = replace(goal, minimize="size", max_errors=expected[-1] - 1)
    assert solve(instance, family, fewer).answer(goal.max_size) is None


@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("case", CASES, ids=str)
def test_many_frontiers_agree_with_enumeration(case, seed):
    compare_frontiers(case, seed, ALONE)


@pytest.mark.parametrize("name", [field.name for field in fields(EnsembleCostShortcuts)])
def test_no_shortcut_changes_the_optimum(name):
    shortcuts = replace(ALONE, **{name: not getattr(ALONE, name)})
    compare_frontiers(("tree", 4, 2, 2, 7, 4), 4, shortcuts)
    compare_frontiers(("set", 3, 3, None, 6, 3), 1, shortcuts)


@pytest.mark.parametrize(
    "case",
    [("list", 4, 2, 1, 9, 5), ("bdd", 3, 3, 1, 12, 4), ("ordered-bdd", 4, 2, 2, 10, 5)],
    ids=str,
)
def test_the_familys_own_portfolio_finds_the_last_member(case):
    compare_frontiers(case, 1, replace(ALONE, listing_last=False))


@pytest.mark.parametrize(
    ("family", "n_classes", "limit", "largest"),
    [
        *[("tree", 3, limit, 4) for limit in (None, 1, 2)],
        *[("set", 3, limit, 4) for limit in (None, 1, 2)],
        ("set", 2, None, 5),
        *[("list", 3, limit, 6) for limit in (None, 1)],
        *[(family, 2, None, 5) for family in ("bdd", "free-bdd", "ordered-bdd")],
        ("bdd", 2, 2, 5),
    ],
)
def test_pools_hold_each_member_once_at_its_least_size(family, n_classes, limit, largest):
    domain = Domain(np.array(bits(3), bool).T, n_classes, lambda: None)
    pools = Pools(domain, family, Goal(**limit_for(family, limit)), memory=2**27)
    while pools.ready < largest:
        pools.step()
    for size in range(1, largest + 1):
        models = [member.build() for member in pools.of_size(size)]
        assert all(model.size == size and keeps(model, family, limit) for model in models)
        answers = [answers_of(model, 3) for model in models]
        assert sorted(answers) == member_answers(family, 3, n_classes, size, limit)
        lines = pools.votes[pools.starts[size] : pools.starts[size + 1]]
        assert np.where(lines == n_classes, -1, lines).tolist() == list(map(list, answers))


@pytest.mark.parametrize("length", [2, 3, 5])
def test_good_supports_are_those_whose_lookup_table_beats_the_floor(length):
    random = np.random.default_rng(length)
    tests = random.random((9, 150)) < random.random((9, 1))
    gains = random.integers(2**40, size=(3, 150)) * (random.random((3, 150)) < 0.5)

    def earnings(support):
        cells = {}
        for answers, gain in zip(tests[list(support)].T.tolist(), gains.T, strict=True):
            cells[tuple(answers)] = cells.get(tuple(answers), 0) + gain
        return int(sum(map(max, cells.values())))

    earned = {support: earnings(support) for support in combinations(range(9), length)}
    floor = sorted(earned.values())[len(earned) // 2]
    supports = Supports(tests, gains, length)
    steps = (step for head in supports.heads for step in supports.good_ones(head, lambda: floor))
    found = [support for _, support in steps if support]
    assert found == [support for support in earned if earned[support] > floor]


def proper_alone(instance, family, goal, shortcuts, memory_limit=2**29):
    ready_tradeoff_engine(family, ensemble=True)
    front = ParetoFront(Costs.of(instance), goal)
    front.memory_limit = memory_limit
    enter_constant(front, family, ensemble=True)
    exact = OptimalEnsembles(
        front, Staircases(), Sizes(family, instance.n_classes, goal.max_depth), shortcuts
    )
    while exact.share(Target(goal.max_size, NEVER)):
        exact.work(Target(goal.max_size, NEVER), 10**6)
    check_entries(front, instance, family)
    return front, exact


@pytest.mark.parametrize(
    ("family", "n_classes", "size"),
    [("tree", 2, 7), ("set", 2, 7), ("set", 3, 6), ("list", 2, 9), ("ordered-bdd", 2, 10)],
)
def test_choosing_tests_first_finds_the_same_ensembles(family, n_classes, size):
    random = np.random.default_rng(size)
    levels, ordered = np.array([4, 3, 2, 2, 2]), np.array([True, False, True, True, True])
    codes = random.integers(levels[:, None], size=(5, 150)).astype(np.int32)
    labels = ((codes[0] > 1) * 1 + (codes[1] == 2) + codes[3] >= 2) * 1
    labels = np.where(random.random(150) < 0.2, random.integers(n_classes, size=150), labels)
    table = FeatureTable(codes, levels, ordered)
    instance = Instance(table, labels, weights=random.integers(1, 9, size=150))
    goal = Goal("errors", size)
    first, _ = proper_alone(instance, family, goal, ALL)
    whole, _ = proper_alone(instance, family, goal, EnsembleCostShortcuts(supports=False))
    assert first.best(size)[:2] == whole.best(size)[:2]
    assert len(first.best(size).model.members) >= 3


def test_a_search_without_memory_claims_no_bound():
    instance, goal = voting_table(0, 5, 2), Goal("errors", 12)
    front, exact = proper_alone(instance, "tree", goal, ALL, memory_limit=2**16)
    assert exact.out_of_reach <= 12
    assert exact.proved.lower(exact.out_of_reach) == front.lower(12) == 0


# Ensembles of any size.


def least_errors_of_any_size(instance, family, limit, largest):
    """An integer program: how often to take each member, and which class wins each row."""
    highspy = pytest.importorskip("highspy")
    width, n_classes = instance.n_features, instance.n_classes
    sizes = range(1, largest + 1)
    members = [a for size in sizes for a in member_answers(family, width, n_classes, size, limit)]
    program = highspy.Highs()
    program.silent()
    shares = [program.addVariable(0, 1) for _ in members]
    program.addConstr(sum(shares) == 1)
    wins = {key: program.addBinary() for key in product(range(2**width), range(n_classes))}
    for (cell, label), has_won in wins.items():
        votes = sum(s for s, answers in zip(shares, members, strict=True) if answers[cell] == label)
        program.addConstr(votes >= 0.501 * has_won)
    cells = [bits(width).index(row) for row in instance.examples]
    pairs = zip(*instance.accepts.nonzero(), strict=True)
    program.maximize(sum(instance.weights[row] * wins[cells[row], label] for label, row in pairs))
    return round(instance.weights.sum() - program.getObjectiveValue())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("family", "width", "n_classes", "limit", "largest"),
    [
        ("tree", 4, 2, 1, 2),
        ("tree", 3, 3, 1, 2),
        ("free-bdd", 3, 2, 2, 5),
        ("set", 3, 3, 1, 5),
        ("list", 3, 2, 1, 7),
    ],
)
def test_the_bound_for_any_size_is_exact(family, width, n_classes, limit, largest, seed):
    random = np.random.default_rng(seed)
    rows = bits(width) + bits(width)[:3]
    labels = random.permutation(np.arange(len(rows)) % n_classes)
    instance = Instance(rows, labels, weights=random.integers(1, 4, size=len(rows)))
    ready_tradeoff_engine(family, ensemble=True)
    front = ParetoFront(Costs.of(instance), Goal(**limit_for(family, limit)))
    AnySizeEnsembles(front, family).work(Target(ANY_SIZE, NEVER), allowance=10**12)
    check_entries(front, instance, family)
    assert front.lower(ANY_SIZE) == front.upper(ANY_SIZE)
    expected = least_errors_of_any_size(instance, family, limit, largest)
    assert front.costs.as_errors(front.lower(ANY_SIZE)) == expected


@pytest.mark.parametrize("family", FAMILIES)
def test_one_test_per_path_or_rule_fits_a_majority_but_not_always_a_parity(family):
    goal, ones = Goal(**limit_for(family, 1)), np.sum(bits(3), axis=1)
    size = {"tree": 6, "set": 6}.get(family, 9)
    assert solve(Instance(bits(3), ones >= 2), family, goal).answer(ANY_SIZE).size == size
    front = solve(Instance(bits(3), ones % 2), family, goal)
    assert (front.lower(ANY_SIZE) == 0) == (family in ("set", "list"))  # they may have many rules
    assert (front.answer(ANY_SIZE) is None) == (front.lower(ANY_SIZE) > 0)


def test_a_weighted_vote_gets_a_large_ensemble_of_stumps():
    rows = np.array(bits(7))
    instance = Instance(rows, rows @ [1, 2, 3, 5, 8, 13, 21] > 24)
    front = ParetoFront(Costs.of(instance), Goal(max_depth=1))
    AnySizeEnsembles(front, "tree").work(Target(ANY_SIZE, 1), allowance=10**12)
    check_entries(front, instance, "tree")
    assert front.upper(ANY_SIZE) == 0


def test_a_core_with_large_weights_is_proved():
    random = np.random.default_rng(0)
    instance = Instance(random.integers(2, size=(90, 24)), random.integers(2, size=90))
    front = ParetoFront(Costs.of(instance), Goal(max_depth=1))
    AnySizeEnsembles(front, "tree").work(Target(ANY_SIZE, 1), allowance=10**12)
    assert front.lower(ANY_SIZE) == 1


# The heuristic, and stopping.


def noisy_numbers(n_rows, n_classes=2):
    random = np.random.default_rng(0)
    codes = random.integers(200, size=(6, n_rows)).astype(np.int32)
    labels = (codes[:5] >= 100).sum(axis=0) >= 3
    is_noise = random.random(n_rows) < 0.1
    noisy = np.where(is_noise, random.integers(n_classes, size=n_rows), labels)
    table = FeatureTable(codes, np.full(6, 200), np.ones(6, bool))
    return Instance(table, noisy), int((noisy != labels).sum())


def refit(instance, family, goal, effort, enough=0):
    ready_tradeoff_engine(family, ensemble=True)
    front = ParetoFront(Costs.of(instance), goal)
    heuristic = Refitting(front, Sizes(family, instance.n_classes, goal.max_depth))
    while effort > 0 and front.upper(goal.max_size) > enough:
        effort -= heuristic.work(Target(goal.max_size, front.upper(goal.max_size)), 10**7)
    check_entries(front, instance, family)
    return front


@pytest.mark.parametrize("family", FAMILIES)
def test_refitting_recovers_a_vote_on_thresholds(family):
    instance, planted = noisy_numbers(250)
    size = 10 if family in ("tree", "set") else 15
    assert refit(instance, family, Goal("errors", size), 10**10, planted).upper(size) <= planted


@pytest.mark.parametrize("family", FAMILIES)
def test_refitting_keeps_limits_and_is_repeatable(family):
    instance, _ = noisy_numbers(100, n_classes=3)
    goal = Goal("errors", 30, **limit_for(family, 2))
    first, second = (refit(instance, family, goal, 5 * 10**7) for _ in range(2))
    assert first.entries == second.entries
    assert 0 < first.entries[-1].size <= 30


@pytest.mark.parametrize("looks", [0, 3, 10, 30])
def test_a_stopped_search_has_true_bounds(looks):
    instance, goal = voting_table(4, 4, 2), Goal("errors", 9, max_depth=2)
    expected = naive_errors(instance, "tree", 2, 9, 4)
    front, counter = ParetoFront(Costs.of(instance), goal), count()

    def checkpoint():
        if next(counter) >= looks:
            front.stop("time")
        ParetoFront.checkpoint(front)

    front.checkpoint = checkpoint
    enter_constant(front, "tree", ensemble=True)
    with pytest.raises(Stopped):
        work_through(front, portfolio(front, "tree"))
    check_entries(front, instance, "tree")
    assert all(front.costs.as_errors(front.lower(s)) <= expected[s] for s in range(1, 10))
