"""Trees with errors, against a plain dynamic program, reference optima and scikit-learn."""

import itertools
from dataclasses import fields
from functools import cache

import numpy as np
import pytest
from shared_data import SHARED, needs_shared, shared_json

from minmodel.core.checker import answers, depth
from minmodel.core.costs import Costs
from minmodel.core.features import FeatureTable
from minmodel.core.goals import Goal
from minmodel.core.instance import Instance
from minmodel.engines.generic.catalogue import ready_tradeoff_engine
from minmodel.engines.kernels.planning import clock
from minmodel.engines.search.driver import drive
from minmodel.engines.search.pareto_front import ANY_SIZE, NEVER, ParetoFront, Target
from minmodel.engines.search.portfolio import Portfolio, enter_constant, work_through
from minmodel.engines.search.size_bounds import Stopped
from minmodel.engines.trees.errors.engine import portfolio
from minmodel.engines.trees.errors.exact import OptimalTrees
from minmodel.engines.trees.errors.heuristic import TreeHeuristic
from minmodel.engines.trees.errors.nodes import TreeCostShortcuts

WEIGHTINGS = {
    "unit": lambda rng, n: np.ones(n),
    "few": lambda rng, n: rng.choice([1, 2, 7], n),
    "large": lambda rng, n: rng.integers(1, 10**5, n),
    "all different": lambda rng, n: rng.random(n) + 0.01,
    "nearly equal": lambda rng, n: 2.0**40 + rng.integers(0, 3, n),
}
SWITCHES = [field.name for field in fields(TreeCostShortcuts)]


def noisy_costs(seed, n_rows, levels, n_classes=2, weighting="unit"):
    """Columns of both kinds, and labels that follow two of them more often than not."""
    rng = np.random.default_rng(seed)
    codes = np.array([rng.integers(0, count, n_rows) for count in levels], np.int32)
    ordered = (rng.random(len(levels)) < 0.7) | (np.array(levels) > 20)
    pattern = (3 * codes[0] // levels[0] + (codes[1] > codes[2])) % n_classes
    labels = np.where(rng.random(n_rows) < 0.6, pattern, rng.integers(0, n_classes, n_rows))
    accepts = (labels == np.arange(n_classes)[:, None]) | (rng.random((n_classes, n_rows)) < 0.04)
    table = FeatureTable(codes, np.array(levels), ordered)
    return Costs.of(Instance(table, accepts, weights=WEIGHTINGS[weighting](rng, n_rows)))


def plain_optimum(costs):
    """The least cost as a function of leaves and depth, by trying every root and every share."""
    tests = {
        sum(1 << int(row) for row in np.flatnonzero(t)) for t in costs.instance.table.matrix().T
    }
    n_rows = costs.instance.n_rows

    @cache
    def leaf(rows):
        return int((costs.of_class @ [rows >> row & 1 for row in range(n_rows)]).min())

    @cache
    def best(rows, leaves, levels):
        if leaves == 1 or levels == 0 or leaf(rows) == 0:
            return leaf(rows)
        options = (
            best(side, share, min(levels, share) - 1)
            + best(rows ^ side, leaves - share, min(levels, leaves - share) - 1)
            for side in {rows & test for test in tests} - {0, rows}
            for share in range(1, leaves)
        )
        return min(options, default=leaf(rows))

    return lambda leaves, levels=None: best(2**n_rows - 1, leaves, levels or leaves - 1)


def new_front(costs, goal, every_size=False):
    front = ParetoFront(costs, goal, every_size)
    enter_constant(front, "tree", ensemble=False)
    return front


def assert_entries_are_true(front):
    instance = front.costs.instance
    for size, cost, model in front.entries:
        labels, _ = answers(model, instance.table)
        assert front.costs.of_class[labels, np.arange(instance.n_rows)].sum() == cost
        assert depth(model) <= (front.goal.max_depth or size)
        assert front.lower(size) <= cost


def proved(costs, goal, every_size=False, memory=2**26, pool=None, **switches):
    """The front after the exact search has worked alone."""
    front = new_front(costs, goal, every_size)
    front.memory_limit, front.pool = memory, pool
    work_through(front, Portfolio([OptimalTrees(front, TreeCostShortcuts(**switches))]))
    assert_entries_are_true(front)
    return front


def found(costs, goal, effort):
    """The front after the heuristic has worked alone."""
    front = new_front(costs, goal)
    heuristic = TreeHeuristic(front, share=lambda target: 1)
    while effort > 0 and (targets := front.agenda().to_find):
        effort -= max(10**6, heuristic.work(targets[0], min(effort, 2 * 10**7)))
    assert_entries_are_true(front)
    return front


def solved(costs, goal, every_size=False, time_limit=None):
    front, engine = ParetoFront(costs, goal, every_size), ready_tradeoff_engine("tree")
    drive(engine, front, started=clock(), time_limit=time_limit)
    assert_entries_are_true(front)
    return front


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_the_exact_search_agrees_with_a_plain_dynamic_program(weighting, n_classes):
    for seed, max_depth in enumerate([None, 2, 3, 4]):
        costs = noisy_costs(seed + 10 * n_classes, 110, [4, 3, 2, 2, 3], n_classes, weighting)
        best = plain_optimum(costs)
        staircase = [best(size, max_depth) for size in range(1, 9)]
        goal = Goal("errors", max_size=8, max_depth=max_depth)
        front = proved(costs, goal, every_size=True)
        assert [front.upper(size) for size in range(1, 9)] == staircase
        assert proved(costs, goal).answer(8)[:2] == (
            staircase.index(staircase[-1]) + 1,
            staircase[-1],
        )


@pytest.mark.parametrize("seed", range(6))
def test_the_portfolio_finds_the_smallest_tree_within_some_errors(seed):
    costs = noisy_costs(seed, 60, [5, 3, 2, 4], 2 + seed % 2, ["unit", "few"][seed // 3])
    best, max_depth = plain_optimum(costs), [None, 3, 4][seed % 3]
    cost = best(7, max_depth)
    front = solved(costs, Goal(max_errors=costs.as_errors(cost), max_depth=max_depth))
    assert front.answer(ANY_SIZE).size == next(k for k in range(1, 8) if best(k, max_depth) <= cost)


@pytest.mark.parametrize("switch", SWITCHES)
def test_the_optimum_stays_without_each_shortcut(switch):
    for seed, (weighting, size, max_depth) in enumerate(
        [("unit", 6, None), ("all different", 5, None), ("few", 11, 4), ("unit", 7, 3)]
    ):
        costs = noisy_costs(seed, 200, [6, 4, 3, 2, 2, 2], 2 + seed % 2, weighting)
        goal = Goal("errors", max_size=size, max_depth=max_depth)
        without = proved(costs, goal, **{switch: False})
        assert without.answer(size)[:2] == proved(costs, goal).answer(size)[:2]


@pytest.mark.parametrize("weighting", ["unit", "large", "nearly equal"])
def test_the_optimum_stays_without_any_shortcut_on_many_thresholds(weighting):
    costs, goal = noisy_costs(1, 150, [25, 12, 9], 2, weighting), Goal("errors", max_size=4)
    plain = proved(costs, goal, **dict.fromkeys(SWITCHES, False))
    assert plain.answer(4)[:2] == proved(costs, goal).answer(4)[:2]


def test_little_memory_costs_only_time():
    costs, goal = noisy_costs(3, 200, [6, 4, 3, 2, 2, 2]), Goal("errors", max_size=7)
    assert proved(costs, goal, memory=240_000).answer(7)[:2] == proved(costs, goal).answer(7)[:2]


def test_an_exact_search_without_memory_steps_aside():
    front = new_front(noisy_costs(0, 500, [400, 400, 400]), Goal("errors", max_size=6))
    front.memory_limit = 20_000
    exact, target = OptimalTrees(front, TreeCostShortcuts()), Target(6, NEVER)
    exact.work(target, 10**6)
    assert exact.share(target) == front.lower(6) == 0


def test_a_paused_exact_search_claims_nothing_and_goes_on():
    costs, goal = noisy_costs(2, 400, [8, 8, 6, 4, 2, 2]), Goal("errors", max_size=7)
    front, turns = new_front(costs, goal), 0
    exact = OptimalTrees(front, TreeCostShortcuts())
    while front.lower(7) == 0:
        turns += 1
        exact.work(Target(7, front.upper(7)), allowance=20_000 * turns)
    assert turns > 5
    assert front.lower(7) == front.upper(7) == proved(costs, goal).upper(7)


def test_after_a_stop_there_is_a_first_tree_and_no_bound():
    front = new_front(noisy_costs(0, 500, [100, 9, 9, 2]), Goal("errors", max_size=8))
    workers = portfolio(front, "tree")
    front.stop("time")
    workers.heuristics[0].work(Target(8, NEVER), 10**7)
    assert front.upper(8) < front.upper(2) < front.upper(1)
    for exact in workers.exact:
        with pytest.raises(Stopped):
            exact.work(Target(2, NEVER), 10**7)
    assert front.lower(2) == 0


@pytest.mark.parametrize("seconds", [0.003, 0.01, 0.03, 0.1])
def test_a_search_stopped_at_any_moment_tells_the_truth(seconds):
    costs, goal = noisy_costs(5, 600, [8, 8, 8, 6, 4, 2, 2]), Goal("errors", max_size=7)
    stopped, finished = solved(costs, goal, True, seconds), solved(costs, goal, True)
    for size in range(1, 8):
        assert stopped.lower(size) <= finished.upper(size) <= stopped.upper(size)


def test_a_finished_search_is_repeatable():
    costs, goal = noisy_costs(7, 400, [8, 8, 6, 4, 2, 2], 3), Goal("errors", max_size=7)
    assert solved(costs, goal).answer(7) == solved(costs, goal).answer(7)


@pytest.mark.parametrize(("max_depth", "size"), [(1, None), (3, None), (4, 16), (10**9, 16)])
def test_parity_needs_its_full_depth(max_depth, size):
    bits = np.array(list(itertools.product((0, 1), repeat=6)))
    costs = Costs.of(Instance(bits, bits[:, :4].sum(axis=1) % 2))
    for search in (solved, proved):
        front = search(costs, Goal(max_depth=max_depth))
        assert front.is_decided
        assert getattr(front.answer(ANY_SIZE), "size", None) == size


@pytest.mark.parametrize("max_depth", [None, 2])
def test_a_huge_size_is_clamped(max_depth):
    costs = noisy_costs(4, 14, [4, 3, 2])
    front = proved(costs, Goal("errors", max_size=10**12, max_depth=max_depth))
    assert front.answer(ANY_SIZE).cost == plain_optimum(costs)(14, max_depth)


def test_rows_that_cost_nothing_are_no_trouble():
    costs = Costs.of(Instance.parse("00:0 00:1 01:0 10:1 11:0 11:1"))
    assert proved(costs, Goal("errors", max_size=5)).answer(5)[:2] == (2, 0)


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_the_heuristic_alone_reaches_small_optima(weighting):
    for seed, max_depth in enumerate([None, 3]):
        costs = noisy_costs(seed, 150, [90, 5, 4, 2], 2 + seed, weighting)
        goal = Goal("errors", max_size=5, max_depth=max_depth)
        assert found(costs, goal, 4 * 10**7).upper(5) == proved(costs, goal).upper(5)


@pytest.mark.parametrize("max_depth", [None, 14])
def test_the_heuristic_shrinks_a_large_tree_within_some_errors(max_depth):
    costs, goal = noisy_costs(0, 1500, [300] * 4), Goal(max_errors=100, max_depth=max_depth)
    first, later = (found(costs, goal, effort).answer(ANY_SIZE) for effort in (1, 3 * 10**8))
    assert 64 < later.size < first.size


def test_a_stump_is_proved_on_a_table_too_large_for_the_search():
    codes = np.random.default_rng(0).permuted(np.tile(np.arange(30_000), (3, 1)), axis=1)
    table = FeatureTable(codes.astype(np.int32), np.full(3, 30_000), np.ones(3, bool))
    costs = Costs.of(Instance(table, (codes[1] > 12_344) & (codes[1] != 20_000)))
    assert solved(costs, Goal("errors", max_size=2)).answer(2)[:2] == (2, 1)
    assert found(costs, Goal("errors", max_size=4), 1).answer(4)[:2] == (4, 0)


def test_the_heuristic_finds_a_shape_that_greed_misses():
    numbers = np.random.default_rng(0).normal(size=(20_000, 6))
    costs = Costs.of(Instance(coded(numbers), (numbers[:, 1] > 0) ^ (numbers[:, 4] > 0)))
    front = new_front(costs, Goal("errors", max_size=4))
    portfolio(front, "tree").heuristics[0].work(Target(4, NEVER), 3 * 10**8)
    assert_entries_are_true(front)
    assert front.upper(4) == 0


def coded(numbers):
    codes = np.array([np.unique(column, return_inverse=True)[1] for column in numbers.T], np.int32)
    return FeatureTable(codes, codes.max(axis=1).astype(np.int64) + 1, np.ones(len(codes), bool))


@pytest.mark.parametrize("name", ["breast_cancer", "digits"])
def test_the_heuristic_beats_scikit_learn(name):
    from sklearn import datasets, tree

    numbers, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    costs = Costs.of(Instance(coded(numbers), labels))
    for size in (8, 16):
        greedy = tree.DecisionTreeClassifier(max_leaf_nodes=size, random_state=0)
        theirs = (greedy.fit(numbers, labels).predict(numbers) != labels).sum()
        assert found(costs, Goal("errors", max_size=size), 10**8).upper(size) < theirs


def assert_reference_errors(most_leaves):
    for name, optima in shared_json("noisy/errors.json").items():
        cells = np.loadtxt(SHARED / "noisy" / f"{name}.csv", int, delimiter=",", skiprows=1)
        costs = Costs.of(Instance(cells[:, :-1], cells[:, -1]))
        for size, errors in optima.items():
            if int(size) <= most_leaves:
                front = solved(costs, Goal("errors", max_size=int(size)))
                assert costs.as_errors(front.upper(int(size))) == errors, (name, size)


@needs_shared
def test_reference_errors_up_to_five_leaves():
    assert_reference_errors(5)


@needs_shared
@pytest.mark.exhaustive
def test_all_reference_errors():
    assert_reference_errors(7)
