"""The diagram engine for errors and limits, against building all diagrams from the terminals up."""

import random
from dataclasses import fields
from itertools import permutations, product

import numpy as np
import pytest
from shared_data import SHARED, needs_shared, shared_json

from minmodel.core.checker import check
from minmodel.core.costs import Costs
from minmodel.core.features import FeatureTable, distinct_features
from minmodel.core.goals import Goal
from minmodel.core.instance import Instance
from minmodel.engines.diagrams.errors import engine
from minmodel.engines.diagrams.errors.exact import OptimalDiagrams
from minmodel.engines.diagrams.errors.unfolding import DiagramCostShortcuts
from minmodel.engines.diagrams.errors.walks import AnnealedDiagrams
from minmodel.engines.diagrams.flat import KINDS
from minmodel.engines.generic.catalogue import ready_engine, ready_tradeoff_engine
from minmodel.engines.kernels.planning import clock
from minmodel.engines.search.driver import drive
from minmodel.engines.search.pareto_front import ANY_SIZE, ParetoFront, Target
from minmodel.engines.search.portfolio import Portfolio, enter_constant, work_through
from minmodel.engines.search.size_bounds import SizeBounds

families = pytest.mark.parametrize("family", KINDS)
SWITCHES = [each.name for each in fields(DiagramCostShortcuts)]


def coded_instance(rng, n_rows, levels, n_classes=2, weights=(1,)):
    """Ordered and unordered columns, with repeated rows and clashes."""
    codes = np.array([rng.choices(range(level), k=n_rows) for level in levels], np.int32)
    table = FeatureTable(codes, np.array(levels), np.array([rng.random() < 0.7 for _ in levels]))
    labels = [*range(n_classes), *rng.choices(range(n_classes), k=n_rows - n_classes)]
    return Instance(table, labels, weights=rng.choices(weights, k=n_rows))


def truth_table(rng, n_features, weights=(1,)):
    bits = list(product((0, 1), repeat=n_features))
    labels = rng.choices((0, 1), k=len(bits))
    return Instance(bits, labels, weights=rng.choices(weights, k=len(bits)))


def has_cycle(arcs):
    while arcs and (rest := {(a, b) for a, b in arcs if any(a == c for _, c in arcs)}) != arcs:
        arcs = rest
    return bool(arcs)


def brute_force(instance, family, most, max_depth=None):
    """The least errors with at most 0, 1 … `most` vertices."""
    tests = [instance.table.holds(each) for each in distinct_features(instance.table)]
    terminals = [(instance.weights * ~rows, set(), set(), 0) for rows in instance.accepts]
    least = [min(node[0].sum() for node in terminals)] * (most + 1)

    def add_above(nodes, count):
        # A node is what each row pays from there, the tests that it reads, their order, its depth.
        for zero, one, test in product(nodes, nodes, range(len(tests))):
            below, depth = zero[1] | one[1], 1 + max(zero[3], one[3])
            is_loose = count == most > 1 and zero is not nodes[-1] and one is not nodes[-1]
            if zero is one or is_loose or depth > (max_depth or most):
                continue
            order = zero[2] | one[2] | {(test, other) for other in below}
            if (family != "bdd" and test in below) or (
                family == "ordered-bdd" and has_cycle(order)
            ):
                continue
            paid = np.where(tests[test], one[0], zero[0])
            least[count] = min(least[count], paid.sum())
            if count < most:
                add_above([*nodes, (paid, below | {test}, order, depth)], count + 1)

    add_above(terminals, 1)
    return np.minimum.accumulate(least).tolist()


def best_tree(instance, depth, orders, rows=None):
    """The least errors of a tree that follows one of the orders, or any order if there is None."""
    rows = np.ones(instance.n_rows, bool) if rows is None else rows
    least = (instance.weights * (rows & ~instance.accepts)).sum(axis=1).min()
    for order in orders if depth else ():
        for place, feature in enumerate(order or range(instance.n_features)):
            holds, later = instance.table.holds(feature), [order[place + 1 :]] if order else [None]
            sides = (rows & holds, rows & ~holds)
            later = [] if later == [()] else later
            least = min(least, sum(best_tree(instance, depth - 1, later, side) for side in sides))
    return least


def new_front(instance, family, goal, every_size=False):
    ready_tradeoff_engine(family)
    front = ParetoFront(Costs.of(instance), goal, every_size)
    enter_constant(front, family, ensemble=False)
    return front


def check_entries(front, instance, family):
    for _, cost, model in front.entries:
        errors = check(
            model, instance, family=family, max_errors=np.inf, max_depth=front.goal.max_depth
        )
        assert errors == pytest.approx(front.costs.as_errors(cost), rel=1e-12)
        answers = [instance.table.holds(feature) for feature in model.features]
        assert len({(each ^ each[0]).tobytes() for each in answers}) == len(answers)


def proved(instance, family, goal, every_size=False, **switches):
    front = new_front(instance, family, goal, every_size)
    work_through(
        front, Portfolio([OptimalDiagrams(front, family, DiagramCostShortcuts(**switches))])
    )
    check_entries(front, instance, family)
    return front


def errors_within(front, size):
    assert front.lower(size) == front.upper(size)
    return front.costs.as_errors(front.upper(size))


def staircase(instance, family, most, max_depth=None, **switches):
    first = instance.n_classes
    goal = Goal(minimize="errors", max_size=first + most, max_depth=max_depth)
    front = proved(instance, family, goal, every_size=True, **switches)
    return [errors_within(front, first + vertices) for vertices in range(most + 1)]


def noisy_table(name):
    cells = np.loadtxt(SHARED / "noisy" / f"{name}.csv", int, delimiter=",", skiprows=1)
    return Instance(cells[:, :-1], cells[:, -1])


@families
@pytest.mark.parametrize("weights", [(1,), (1, 3, 10), tuple(np.sqrt(np.arange(2, 99)))])
def test_brute_force_agrees(family, weights):
    rng = random.Random(len(weights))
    for n_classes, max_depth in [(2, None), (2, 2), (3, None), (3, 1)]:
        instance = coded_instance(rng, 30, [3, 2, 2][: 5 - n_classes], n_classes, weights)
        expected = brute_force(instance, family, 3, max_depth)
        assert staircase(instance, family, 3, max_depth) == pytest.approx(expected, rel=1e-12)


@families
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(1, 9))]
)
def test_brute_force_agrees_on_four_vertices(family, seed):
    instance = truth_table(random.Random(seed), 3 + (seed > 4), weights=range(1, 9))
    max_depth = None if seed % 2 else 3
    assert staircase(instance, family, 4, max_depth) == brute_force(instance, family, 4, max_depth)


def test_the_perfect_engine_agrees_on_each_kind():
    sizes = set()
    for seed in (0, 1, 7, 32, 86, 194):
        instance, found = truth_table(random.Random(seed), 4), []
        for family in KINDS:
            bounds = SizeBounds(instance)
            ready_engine(family)(bounds)
            found.append(proved(instance, family, Goal(max_errors=0)).answer(ANY_SIZE).size)
            assert found[-1] == bounds.model.size
        sizes.add(tuple(np.diff(found) > 0))
    assert {(True, False), (False, True)} <= sizes


@families
@pytest.mark.parametrize("switch", SWITCHES)
def test_the_optimum_stays_without_a_shortcut(family, switch):
    rng = random.Random(7)
    for levels, n_classes, most, max_depth in [
        ([9, 6, 3], 2, 4, None),
        ([5, 4, 2], 4, 4, 3),
        ([2, 2, 3], 2, 7, 3),
        ([12, 9], 3, 4, 2),
    ]:
        instance = coded_instance(rng, 150, levels, n_classes, weights=(1, 1, 2, 5))
        expected = staircase(instance, family, most, max_depth)
        assert staircase(instance, family, most, max_depth, **{switch: False}) == expected


def test_a_depth_with_no_cap_on_size():
    rng, gaps = random.Random(3), 0
    for _ in range(8):
        instance, least = truth_table(rng, 4, weights=range(1, 20)), {}
        for family in KINDS:
            orders = list(permutations(range(4))) if family == "ordered-bdd" else [None]
            errors = least[family] = best_tree(instance, 3, orders)
            assert proved(instance, family, Goal(max_errors=errors, max_depth=3)).answer(ANY_SIZE)
            if errors:
                fewer = Goal(max_errors=errors - 1, max_depth=3)
                assert proved(instance, family, fewer).answer(ANY_SIZE) is None
        gaps += least["ordered-bdd"] > least["bdd"]
    assert gaps


@families
def test_a_search_may_be_paused_anywhere(family):
    instance = coded_instance(random.Random(5), 80, [4, 4, 3], weights=(1, 2))
    front = new_front(instance, family, Goal(minimize="errors", max_size=7, max_depth=3))
    exact, turns = OptimalDiagrams(front, family), 0
    while front.lower(7) < front.upper(7):
        turns += 1
        exact.work(Target(7, front.upper(7)), allowance=20 * turns)
    assert turns > 100
    assert errors_within(front, 7) == staircase(instance, family, 5, max_depth=3)[-1]


@families
@pytest.mark.parametrize(("n_classes", "max_depth"), [(2, None), (4, 3)])
def test_annealing_finds_the_optimum(family, n_classes, max_depth):
    instance = coded_instance(
        random.Random(2), 200, [5, 4, 2, 2], n_classes, np.arange(1, 9) ** 0.5
    )
    size = n_classes + 5
    goal = Goal(minimize="errors", max_size=size, max_depth=max_depth)
    front = new_front(instance, family, goal)
    heuristic = AnnealedDiagrams(front, family)
    for _ in range(10):
        heuristic.work(Target(size, front.upper(size)), allowance=10**7)
    check_entries(front, instance, family)
    assert front.upper(size) == proved(instance, family, goal).upper(size)


@families
def test_the_portfolio_agrees_with_the_exact_search_and_with_itself(family):
    instance = coded_instance(random.Random(6), 40, [4, 3, 2, 2], weights=(1, 2))
    errors = staircase(instance, family, 5)[-1]
    for goal in (
        Goal(minimize="errors", max_size=7),
        Goal(minimize="errors", max_size=40, max_depth=3),
        Goal(max_errors=errors),
    ):
        first, second = (new_front(instance, family, goal) for _ in range(2))
        for front in (first, second):
            ready_tradeoff_engine(family)(front)
        check_entries(first, instance, family)
        assert first.answer(first.max_size) == second.answer(first.max_size)
        expected = proved(instance, family, goal).answer(first.max_size)
        assert first.answer(first.max_size).size == expected.size
        assert goal.minimize == "size" or first.upper(first.max_size) == expected.cost


@families
@pytest.mark.parametrize("n_rows", [300, 20_000])
def test_a_stopped_search_is_as_good_as_a_greedy_tree(family, n_rows):
    rng = np.random.default_rng(0)
    codes = np.array([rng.permutation(n_rows) for _ in range(6)], np.int32)
    labels = codes[:3].sum(axis=0) + rng.normal(0, n_rows / 5, n_rows) > 1.5 * n_rows
    instance = Instance(FeatureTable(codes, np.full(6, n_rows), np.ones(6, bool)), labels)
    costs = {}
    for name, size in ((family, 10), ("tree", 9)):
        front = new_front(instance, name, Goal(minimize="errors", max_size=size))
        front.stop("time")
        drive(ready_tradeoff_engine(name), front, started=clock(), time_limit=0)
        check_entries(front, instance, name)
        costs[name] = front.upper(size)
        assert front.lower(size) == 0
    assert costs[family] <= costs["tree"] < n_rows / 3


@families
def test_a_large_diagram_is_shrunk_within_its_cost(family):
    instance = coded_instance(random.Random(8), 300, [9] * 6, n_classes=3, weights=(1, 2, 3))
    front = new_front(instance, family, Goal(max_errors=30))
    workers, target = engine.portfolio(front, family), Target(ANY_SIZE, front.max_cost + 1)
    workers.heuristics[0].work(target, allowance=1)
    size = front.answer(ANY_SIZE).size
    for _ in range(3):
        workers.heuristics[-1].work(Target(size - 1, target.below), allowance=10**7)
    check_entries(front, instance, family)
    assert front.answer(ANY_SIZE).size < size


def test_a_table_too_large_for_the_search_still_gets_a_proved_stump():
    rng = np.random.default_rng(0)
    codes = np.array([rng.permutation(20_000) for _ in range(2)], np.int32)
    labels = codes[0] + rng.normal(0, 3000, 20_000) > 9000
    instance = Instance(FeatureTable(codes, np.full(2, 20_000), np.ones(2, bool)), labels)
    front = new_front(instance, "bdd", Goal(minimize="errors", max_size=3))
    assert OptimalDiagrams(front, "bdd").share(Target(3, 1)) == 0
    ready_tradeoff_engine("bdd")(front)
    in_order = labels[codes[0].argsort()]
    assert errors_within(front, 3) == (np.cumsum(2 * in_order - 1) + (~labels).sum()).min()


@needs_shared
@pytest.mark.parametrize("name", ["primary-tumor", "anneal", "soybean"])
def test_reference_trees_bracket_the_diagrams(name):
    """Diagrams of 2, 3 and 4 vertices unfold into trees of at most 3, 5 and 8 leaves."""
    trees = shared_json("noisy/errors.json")[name]
    errors = staircase(noisy_table(name), "bdd", 4)
    assert errors[1:3] == [trees["2"], trees["3"]]
    assert trees["5"] <= errors[3] <= trees["4"]
    assert errors[4] <= trees["5"]
