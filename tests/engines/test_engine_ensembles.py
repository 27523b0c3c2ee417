"""The ensemble engine against searches that share no logic with it."""

import random
from dataclasses import fields, replace
from functools import cache, partial
from itertools import combinations_with_replacement, islice, product

import numpy as np
import pytest
from oracles import small_models
from oracles.small_models import random_instance, truth_table
from pools import eager_simulation, eager_threads
from shared_data import needs_shared, tiny_cases

import minmodel
from benchmarks.baselines import sat_tree_ensembles
from minmodel.core.checker import check
from minmodel.core.clashes import settle
from minmodel.core.features import FeatureTable, distinct_features
from minmodel.core.instance import Instance
from minmodel.core.models import DecisionList, DecisionSet, DecisionTree, Ensemble, rule
from minmodel.engines.ensembles.engine import find_smallest
from minmodel.engines.ensembles.heuristics.heuristic import annealed_ensembles
from minmodel.engines.ensembles.perfect import deciding
from minmodel.engines.ensembles.perfect import exact as exact_module
from minmodel.engines.ensembles.perfect.deciding import EnumeratorFactory, searches_of
from minmodel.engines.ensembles.perfect.exact import exact_steps
from minmodel.engines.ensembles.perfect.profiles import Profiles
from minmodel.engines.ensembles.perfect.store import EnsembleShortcuts
from minmodel.engines.ensembles.sizes import Sizes
from minmodel.engines.generic.catalogue import ready_engine
from minmodel.engines.parallel.sharing import shared
from minmodel.engines.parallel.time_sharing import TimeSharedPool
from minmodel.engines.search.deepening import Found, Refuted
from minmodel.engines.search.size_bounds import SizeBounds, Stoppable, Stopped
from minmodel.engines.search.subproblems import WHOLE
from minmodel.paper import solving

RULES_AND_TREES = "tree", "set", "list"
DIAGRAMS = "bdd", "free-bdd", "ordered-bdd"
FAMILIES = RULES_AND_TREES + DIAGRAMS
ALL = EnsembleShortcuts()
PLANTED_CASES = 20


def solved(instance, family, shortcuts=ALL, pool=None, **options):
    bounds = SizeBounds(instance, **options)
    bounds.pool = pool
    find_smallest(bounds, family, shortcuts)
    assert bounds.is_decided
    if bounds.model is not None:
        assert isinstance(bounds.model, Ensemble) and bounds.model.size == bounds.lower_bound
        check(bounds.model, instance, family=family)
    return bounds


def searched(instance, family, cap, shortcuts=ALL, pool=None, **options):
    """The exact search alone, so that no single model and no heuristic can hide a miss."""
    bounds = SizeBounds(instance, cap, **options)
    bounds.pool = pool
    with shared(bounds, partial(searches_of, instance, family, shortcuts), keep_nogoods=True) as on:
        sum(exact_steps(bounds, family, shortcuts, on))
    if bounds.model is not None:
        assert bounds.model.size <= bounds.lower_bound
        check(bounds.model, instance, family=family)
    return bounds.ceiling


@cache
def ballots(family, size, n_features, n_classes):
    """What each model of a size says about every possible row; n_classes stands for no answer."""
    kinds = {
        "set": (small_models.sets, small_models.set_says),
        "list": (small_models.lists, small_models.list_says),
        "tree": (small_models.trees, small_models.graph_says),
    }
    forms, says = kinds.get(family, (small_models.diagrams, small_models.graph_says))
    rows = list(product((0, 1), repeat=n_features))
    said = {
        tuple(n_classes if (label := says(form, row)) is None else label for row in rows)
        for form in forms(size, n_features, n_classes)
        if small_models.keeps_to(family, form, n_features)
    }
    return np.array(sorted(said), int).reshape(-1, len(rows))


def brute_force(instance, family, cap):
    """The optimum, or cap + 1, from the tallies of all multisets of members, odd or even."""
    classes, width = instance.n_classes, instance.n_features
    places = np.array(instance.examples) @ (1 << np.arange(width))[::-1]
    one_vote = np.eye(classes + 1, dtype=np.int8)
    members, tallies = {}, {0: np.zeros((1, len(places), classes + 1), np.int8)}
    for total in range(1, cap + 1):
        members[total] = one_vote[
            np.unique(ballots(family, total, width, classes)[:, places], axis=0)
        ]
        sums = [
            (tallies[total - size][:, None] + members[size]).reshape(-1, len(places), classes + 1)
            for size in range(1, total + 1)
        ]
        found = np.concatenate(sums)
        wins = 2 * found[..., :classes] > found.sum(axis=2, keepdims=True)
        if (wins & instance.accepts.T).any(axis=2).all(axis=1).any():
            return total
        distinct = {tally.tobytes(): place for place, tally in enumerate(found)}
        tallies[total] = found[list(distinct.values())]
    return cap + 1


def voted_instance(rng, n_features, n_rows, n_classes=2, lenient=0.0):
    """Rows labelled by a vote of three small members, so that ensembles often win."""
    members = [
        (rng.sample(range(n_features), rng.choice((1, 1, 2))), rng.sample(range(n_classes), 2))
        for _ in range(3)
    ]
    rows, accepts = [], []
    for number in rng.sample(range(2**n_features), n_rows):
        row = [number >> bit & 1 for bit in range(n_features)]
        votes = sorted(labels[all(row[f] for f in term)] for term, labels in members)
        rows.append(row)
        accepts.append([label == votes[1] or rng.random() < lenient for label in range(n_classes)])
    return Instance(rows, np.array(accepts).T)


@pytest.mark.parametrize("family", FAMILIES)
def test_optimum_and_core_agree_with_brute_force(family):
    rng = random.Random(family)
    cap = 6 if family in RULES_AND_TREES else 7
    for case in range(24):
        make = voted_instance if case % 2 else random_instance
        instance = make(rng, 3, rng.randint(1, 8), rng.choice((2, 2, 3, 4)), rng.choice((0, 0.3)))
        bounds = solved(instance, family, max_size=cap)
        assert min(bounds.lower_bound, cap + 1) == brute_force(instance, family, cap)
        below = min(bounds.lower_bound - 1, cap)
        assert brute_force(instance.take(bounds.core), family, below) == below + 1


def smallest_trio(instance, family, largest):
    """The least size of exactly three members, each of at most this size, or None."""
    places = np.array(instance.examples) @ (1 << np.arange(instance.n_features))[::-1]
    sizes = {}
    for size in range(1, largest + 1):
        for said in ballots(family, size, instance.n_features, instance.n_classes)[:, places]:
            sizes.setdefault(tuple(said.tolist()), size)
    said, costs = np.array(list(sizes)), np.array(list(sizes.values()))
    accepts = np.vstack([instance.accepts, np.zeros(instance.n_rows, bool)])
    is_right = accepts[said, np.arange(instance.n_rows)]
    totals = []
    for one in range(len(said)):
        with_one = (said == said[one]) & is_right
        for other in np.flatnonzero((is_right | is_right[one]).all(axis=1)):
            if other >= one:
                wins = with_one[other] | with_one | (said == said[other]) & is_right
                totals += (costs[one] + costs[other] + costs[wins.all(axis=1)]).tolist()
    return min(totals, default=None)


@pytest.mark.parametrize("family", FAMILIES)
def test_three_members_agree_with_brute_force(family, monkeypatch):
    rng, found = random.Random(family), 0
    for _ in range(8):
        instance = random_instance(rng, 3, rng.randint(4, 7), rng.choice((2, 3)), 0.25)
        largest = Sizes(family, instance.n_classes).constant + (4 if family == "list" else 3)

        def trios(sizes, total, largest=largest):
            every = combinations_with_replacement(range(sizes.constant, largest + 1), 3)
            return (
                trio for trio in every if sum(trio) == total and (family != "list" or 2 not in trio)
            )

        monkeypatch.setattr(Sizes, "profiles", trios)
        plain = EnsembleShortcuts(chaining=False)
        expected = smallest_trio(instance, family, largest)
        for shortcuts, pool in (plain, None), (replace(plain, listing=False), eager_simulation()):
            size = searched(instance, family, 3 * largest, shortcuts, pool)
            assert size == (expected or 3 * largest + 1)
        found += expected is not None
    assert found >= 4


def random_member(rng, family, size, n_features, n_classes):
    """A model of at most this size."""
    if family == "tree":
        if size == 1:
            return DecisionTree.leaf(rng.randrange(n_classes))
        share = rng.randrange(1, size)
        sides = (
            random_member(rng, family, n, n_features, n_classes) for n in (share, size - share)
        )
        return DecisionTree.split(rng.randrange(n_features), *sides)
    default, rules, is_list = rng.randrange(n_classes), [], family == "list"
    while size > 1 + is_list:
        features = rng.sample(range(n_features), rng.randint(1, min(3, size - 1 - is_list)))
        label = rng.choice([c for c in range(n_classes) if c != default or (is_list and size > 5)])
        rules.append(rule({feature: rng.randrange(2) for feature in features}, label))
        size -= len(features) + is_list
    return DecisionList((*rules, rule({}, default))) if is_list else DecisionSet(rules, default)


def planted(rng, family, n_classes, lenient):
    """A random ensemble's profile, and rows on which it has a majority."""
    voters, largest = rng.choice(((3, 5), (3, 6), (5, 3)))
    largest += 2 * (family == "list")
    sizes = [rng.randint(1, largest) for _ in range(voters)]
    ensemble = Ensemble([random_member(rng, family, size, 7, n_classes) for size in sizes])
    rows = [row for row in product((0, 1), repeat=7) if ensemble.classify(row) is not None]
    accepts = [
        [ensemble.classify(row) == label or rng.random() < lenient for row in rows]
        for label in range(n_classes)
    ]
    profile = tuple(sorted(member.size for member in ensemble.members))
    return profile, Instance(rows, np.array(accepts)) if len(rows) > 1 else None


@pytest.mark.parametrize("family", RULES_AND_TREES)
def test_a_planted_profile_is_never_refuted(family, monkeypatch):
    rng = random.Random(family)
    for _ in range(PLANTED_CASES):
        profile, instance = planted(rng, family, rng.choice((2, 2, 3, 4)), rng.choice((0, 0.05)))
        monkeypatch.setattr(Sizes, "profiles", lambda _, n, p=profile: [p] * (n == sum(p)))
        if instance is not None:
            shortcuts = EnsembleShortcuts(chaining=False, listing=rng.random() < 0.7)
            pool = eager_simulation(pace=20_000) if rng.random() < 0.3 else None
            assert searched(instance, family, sum(profile), shortcuts, pool) <= sum(profile)


@pytest.mark.parametrize("family", RULES_AND_TREES)
def test_agrees_with_the_paper(family):
    rng = random.Random(1)
    for _ in range(10):
        instance = voted_instance(rng, 4, rng.randint(5, 9))
        model = solving.solve(instance, family, True, 7, lambda _: None, lambda: False)
        assert solved(instance, family, max_size=7).ceiling == (model.size if model else 8)


def test_trees_agree_with_sat():
    rng, wins = random.Random(2), 0
    for _ in range(12):
        instance = voted_instance(rng, 6, rng.randint(20, 50))
        bounds = solved(instance, "tree", EnsembleShortcuts(annealing=False))
        bits = instance.table.matrix().astype(np.uint8)
        assert bounds.lower_bound == sat_tree_ensembles.smallest(bits, np.array(instance.labels))
        wins += len(bounds.model.members) > 1
    assert wins >= 2


@needs_shared
@pytest.mark.parametrize(
    ("family", "key"), [("tree", "dt"), ("set", "ds"), ("list", "dl"), ("bdd", "bdd")]
)
def test_reference_optima(family, key):
    for name, instance, optima in tiny_cases():
        optimum = optima.get(f"{key}_ensemble")
        if optimum is not None and optimum <= 19:
            assert solved(settle(instance).instance, family).lower_bound == optimum, name


@pytest.mark.parametrize("switch", [field.name for field in fields(EnsembleShortcuts)])
@pytest.mark.parametrize("family", [*RULES_AND_TREES, "bdd"])
def test_optimum_stays_without_each_shortcut(family, switch):
    rng, without = random.Random(3), replace(ALL, **{switch: False})
    instances = [truth_table(lambda row: sum(row) >= 2, 4)]
    instances += [voted_instance(rng, 4, 14, classes, 0.1) for classes in (2, 2, 3, 3)]
    for instance in instances:
        expected = solved(instance, family, max_size=13).ceiling
        assert solved(instance, family, without, max_size=13).ceiling == expected
        alone = searched(instance, family, min(expected, 13), without)
        assert alone >= expected
        if switch != "chaining":  # which leaves sizes to the single model
            assert alone == searched(instance, family, min(expected, 13))


def ensembles_in_subproblems(instance, family, size, shortcuts):
    """Each subproblem's answer, if the search is cut after every step and they change hands."""
    rows = np.arange(instance.n_rows)
    searches = [searches_of(instance, family, shortcuts, Stoppable(2**22))(rows) for _ in range(2)]
    subproblems, answers = [WHOLE], []
    while subproblems:
        subproblem, search = subproblems.pop(), searches[len(answers) % 2]
        while (answer := search.decide(size, 1, subproblem)) is None:
            subproblem, *others = search.divide(size, subproblem) or [subproblem]
            subproblems += others
        answers.append((subproblem, answer))
    return answers


@pytest.mark.parametrize("listing", [True, False])
@pytest.mark.parametrize("profile", [(2, 2, 2), (2, 3, 3), (2, 2, 2, 2, 3)])
def test_subproblems_cover_their_question(profile, listing, monkeypatch):
    """Members on features of their own are the only ensemble, so no other can hide a gap."""
    monkeypatch.setattr(Sizes, "profiles", lambda _, total: iter([profile]))
    starts = np.cumsum([0, *(size - 1 for size in profile)])
    bits = np.array(list(product((0, 1), repeat=starts[-1])))
    rng, shortcuts, cuts = np.random.default_rng(7), EnsembleShortcuts(listing=listing), set()
    for _ in range(3):
        flipped = bits ^ rng.integers(2, size=starts[-1])
        votes = sum(part.all(axis=1) for part in np.split(flipped, starts[1:-1], axis=1))
        instance = Instance(bits, (2 * votes > len(profile)).astype(int))
        answers = ensembles_in_subproblems(instance, "tree", sum(profile), shortcuts)
        assert any(isinstance(answer, Found) for _, answer in answers)
        assert any(isinstance(answer, Refuted) for _, answer in answers)
        cuts |= {bool(subproblem.tasks[0].duties) for subproblem, _ in answers}
    assert listing or cuts == {True}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_pool_finds_the_same_optimum(family):
    rng, pool = random.Random(8), eager_simulation()
    two_of_four = truth_table(lambda row: sum(row) >= 2, 4)
    for instance in two_of_four, *(voted_instance(rng, 4, 14, classes, 0.1) for classes in (2, 3)):
        expected = solved(instance, family, max_size=12).ceiling
        assert solved(instance, family, pool=pool, max_size=12).ceiling == expected
        assert solved(instance, family, pool=eager_threads(), max_size=12).ceiling == expected
    assert family in DIAGRAMS or pool.divisions


def test_a_time_shared_pool_works_for_one_search_at_a_time():
    instance, record = truth_table(lambda row: sum(row) % 2, 5), Stoppable()
    record.pool = TimeSharedPool(eager_simulation(2))
    recipe = partial(searches_of, instance, "tree", ALL)
    with shared(record, recipe) as one_on, shared(record, recipe) as other_on:
        one, other = one_on(np.arange(32)), other_on(np.arange(32))
        assert one.decide(12, 10**6) is other.decide(12, 10**6) is None
        assert (
            one.dispatcher.queue.waiting
            and one.dispatcher.queue.deal(one.dispatcher.queue.add_slot()) is None
        )
        assert isinstance(one.decide(12, 10**12), Refuted)


@pytest.mark.parametrize("family", RULES_AND_TREES)
def test_steps_that_are_cut_short_refute_nothing(family, monkeypatch):
    instance = truth_table(lambda row: sum(row) >= 2, 4)
    expected = searched(instance, family, 14)
    monkeypatch.setattr(deciding, "_FIRST_PATIENCE", 1)
    for listing in True, False:
        shortcuts = EnsembleShortcuts(listing=listing)
        assert searched(instance, family, 14, shortcuts, eager_simulation(1)) == expected


def test_filling_up_the_sample_keeps_the_optimum(monkeypatch):
    monkeypatch.setattr(exact_module, "_COSTLY", 10**6)
    assert searched(coded_vote(np.random.default_rng(9), 400), "tree", 12) == 6


def coded_vote(rng, n_rows):
    """Coded columns, ordered and not, labelled by the majority of three tests."""
    levels = np.array([40, 40, 5, 30, 6])
    codes = np.unique(rng.integers(levels, size=(n_rows, 5)), axis=0).T.astype(np.int32, order="C")
    labels = (codes[0] > 17).astype(int) + (codes[1] <= 20) + (codes[2] == 3) >= 2
    return Instance(FeatureTable(codes, levels, np.array([1, 1, 0, 1, 0], bool)), labels)


@pytest.mark.parametrize(("family", "size"), [("tree", 6), ("set", 6), ("list", 9), ("bdd", 9)])
@pytest.mark.parametrize("n_rows", [250, 3000])
def test_many_rows_and_tests(family, size, n_rows):
    instance = coded_vote(np.random.default_rng(n_rows), n_rows)
    assert len(distinct_features(instance.table)) > 64
    for lazy_rows in (True, False):  # False fills all four words, and forgets rows on a long table
        assert (
            searched(instance, family, 12, EnsembleShortcuts(lazy_rows=lazy_rows, chaining=False))
            == size
        )


def test_a_twin_on_the_sample_can_stand_in_for_a_repeated_test():
    bits = [row + row for row in product((0, 1), repeat=4)] + [(0, 0, 0, 1, 1, 1, 1, 0)]
    instance = Instance(bits, [int(len(set(row[:4])) == 1) for row in bits])
    enumerator = EnumeratorFactory(SizeBounds(instance), "free-bdd", ALL).enumerator(
        np.arange(16), (), 20
    )
    member = enumerator.build(instance.table, 2**16 - 1, 8)
    assert len(member.features) > 4
    check(member, instance.take(np.arange(16)), family="free-bdd")


@pytest.mark.parametrize("family", RULES_AND_TREES)
def test_little_memory_gives_the_optimum_or_says_so(family):
    instance, outcomes = truth_table(lambda row: sum(row) >= 2, 5), set()
    optimum = solved(instance, family).lower_bound
    for memory in (2**9, 2**13, 2**15, 2**17, 2**20):
        bounds = SizeBounds(instance, 25, memory)
        try:
            sum(exact_steps(bounds, family))
        except MemoryError:
            assert bounds.lower_bound <= optimum and bounds.model is None
        else:
            assert bounds.lower_bound == bounds.model.size == optimum
        outcomes.add(bounds.is_decided)
    assert outcomes == {True, False}


@pytest.mark.parametrize("family", FAMILIES)
def test_annealing_offers_only_ensembles_that_fit(family):
    rng = random.Random(4)
    for instance in (
        coded_vote(np.random.default_rng(0), 2500),
        voted_instance(rng, 4, 16, 3, 0.2),
    ):
        bounds = SizeBounds(instance, 40)
        assert any(bounds.model for _ in islice(annealed_ensembles(bounds, family).steps, 500))
        check(bounds.model, instance, family=family)


def test_annealing_beats_the_single_tree():
    instance = truth_table(lambda row: sum(row) >= 4, 7)
    bounds = SizeBounds(instance, 69)  # one tree needs 70 leaves
    sum(islice(annealed_ensembles(bounds, "tree").steps, 80))
    assert bounds.model.size == 14


def test_the_same_table_gives_the_same_ensemble():
    instance = truth_table(lambda row: sum(row) >= 2, 5)
    assert solved(instance, "set").model == solved(instance, "set").model


@pytest.mark.parametrize("family", FAMILIES)
def test_a_stopped_search_has_the_single_engines_first_model(family):
    rng = np.random.default_rng(5)
    instance = Instance(np.unique(rng.integers(2, size=(80, 30)), axis=0), rng.integers(2, size=80))
    all_bounds = SizeBounds(instance), SizeBounds(instance)
    for bounds, ensemble in zip(all_bounds, (False, True), strict=True):
        bounds.stop("time")
        with pytest.raises(Stopped):
            ready_engine(family, ensemble)(bounds)
    assert all_bounds[1].model == Ensemble((all_bounds[0].model,))


@pytest.mark.parametrize("family", RULES_AND_TREES)
def test_the_bound_rises_while_the_single_model_is_unproved(family):
    rng = np.random.default_rng(6)
    result = minmodel.fit(
        rng.random((200, 10)), rng.integers(2, size=200), family=family, ensemble=True, time_limit=1
    )
    assert (result.status, result.stop_reason, result.errors) == ("feasible", "time", 0)
    assert result.lower_bound >= 5


@pytest.mark.parametrize("family", ["tree", "list"])
def test_one_model_does_the_work_of_the_profiles_left_to_it(family):
    rng = random.Random(family)
    for _ in range(40):
        classes, guard = rng.choice((2, 3, 4)), 2 if family == "tree" else rng.choice((3, 4, 5))
        members = [random_member(rng, family, size, 5, classes) for size in (1, guard, guard + 1)]
        ensemble = Ensemble(members)
        rows = [row for row in product((0, 1), repeat=5) if ensemble.classify(row) is not None]
        if rows:
            bounds = SizeBounds(
                Instance(rows, [ensemble.classify(row) for row in rows]), ensemble.size
            )
            assert not Profiles(Sizes(family, classes), ALL).is_needed((1, guard, guard + 1))
            ready_engine(family)(bounds)
            assert bounds.model is not None
