"""The local search for smaller trees, against the checker and brute force."""

import numpy as np
import pytest
from oracles.naive import fewest_errors_and_leaves
from shared_data import SHARED, needs_shared

import minmodel
from minmodel.core.checker import fits
from minmodel.core.clashes import settle
from minmodel.core.features import FeatureTable
from minmodel.core.instance import Instance
from minmodel.core.models import DecisionTree
from minmodel.engines.kernels.columns import Columns
from minmodel.engines.search.run import Run
from minmodel.engines.trees.heuristics.greedy import GreedyTrees
from minmodel.engines.trees.heuristics.improving import ImprovedTrees
from minmodel.engines.trees.heuristics.workbench import MOST_ROWS
from minmodel.tables.encoding import encode


def noisy_instance(seed, n_rows, levels, n_classes=2, flexible=0.0, noise=0.3):
    rng = np.random.default_rng(seed)
    codes = np.array([rng.integers(count, size=n_rows) for count in levels], np.int32)
    table = FeatureTable(codes, np.array(levels), rng.random(len(levels)) < 0.7)
    pattern = (3 * codes[0] // levels[0] + (2 * codes[1] >= levels[1])) % n_classes
    labels = np.where(rng.random(n_rows) < noise, rng.integers(n_classes, size=n_rows), pattern)
    accepts = np.arange(n_classes)[:, None] == labels
    return settle(Instance(table, accepts | (rng.random(accepts.shape) < flexible))).instance


def aide_for(instance, max_size=None):
    run, columns = Run(instance, max_size), Columns.of(instance)
    rows = np.flatnonzero(~instance.accepts.all(axis=0))
    GreedyTrees(run, columns, rows)
    return ImprovedTrees(run, columns, rows)


def improved(aide, effort):
    while aide.effort < effort and aide.improve():
        assert aide.run.model is None or fits(aide.run.model, aide.run.instance)
    return aide.run.model


TABLES = {
    "bits": (300, [2] * 20),
    "more than 64 features": (200, [2] * 100),
    "wide": (100, [2] * 500),
    "thresholds": (400, [400, 300, 5, 1, 1000]),
    "many classes": (300, [9, 4, 3, 3, 2, 2, 6], 12),
    "flexible rows": (300, [9, 4, 3, 3, 2, 2, 6], 4, 0.2),
    "flexible and wide": (200, [150, 90, 30], 3, 0.3),
    "too long for the bench": (MOST_ROWS + 1000, [500, 500, 40], 2, 0, 0.01),
}


@pytest.mark.parametrize("table", TABLES)
def test_trees_shrink_and_stay_perfect(table):
    aide = aide_for(noisy_instance(0, *TABLES[table]))
    first = aide.run.model.size
    assert improved(aide, 10**8).size < first


@pytest.mark.parametrize("seed", range(20))
def test_small_instances_reach_their_optimum(seed):
    instance = noisy_instance(seed, 18, [3, 2, 4, 2, 2], 2 + seed % 3, 0.1 * (seed % 2), noise=1)
    splits = {frozenset(np.flatnonzero(holds).tolist()) for holds in instance.table.matrix().T}
    allowed = [np.flatnonzero(classes).tolist() for classes in instance.accepts.T]
    size = improved(aide_for(instance), 10**7).size
    assert (0, size) == fewest_errors_and_leaves(splits, allowed, None)


def test_the_same_input_gives_the_same_tree():
    instance = noisy_instance(1, *TABLES["thresholds"])
    assert improved(aide_for(instance), 10**7) == improved(aide_for(instance), 10**7)


def test_it_gets_below_a_cap_that_the_greedy_tree_misses():
    instance = noisy_instance(2, *TABLES["bits"])
    cap = aide_for(instance).run.model.size - 3
    assert improved(aide_for(instance, cap), 3 * 10**7).size <= cap


def test_branches_that_no_row_reaches_do_no_harm():
    instance = noisy_instance(3, *TABLES["bits"])
    good = aide_for(instance).run.model
    run = Run(instance)
    run.offer(DecisionTree.split(5, DecisionTree.split(5, good, good), good))
    aide = ImprovedTrees(run, Columns.of(instance), np.arange(instance.n_rows))
    assert improved(aide, 5 * 10**7).size <= good.size


def test_a_stopped_aide_does_no_more_work():
    aide = aide_for(noisy_instance(4, *TABLES["bits"]))
    model, effort = improved(aide, 10**7), aide.effort
    aide.run.stop("time")
    aide.improve()
    assert aide.effort - effort < 10**6
    assert aide.run.model.size <= model.size


def test_the_share_follows_the_gap():
    aide = aide_for(noisy_instance(5, *TABLES["bits"]))
    at_first, aide.effort = aide.share, 10**10
    hopeless, aide.run.lower_bound = aide.share, aide.run.ceiling - 3
    assert aide.share < 0.05 < at_first < 0.2
    assert hopeless > 4


@needs_shared
def test_a_noisy_table_gets_half_the_leaves_of_scikit_learns_tree():
    frame = minmodel.read_table(SHARED / "noisy" / "hypothyroid.csv")
    instance = settle(encode(frame, frame.columns[-1]).instance).instance
    assert improved(aide_for(instance), 2 * 10**8).size <= 116 // 2


def test_a_greedy_tree_within_the_cap_is_offered_as_it_is():
    instance = Instance.parse("00:0 01:1 10:1 11:0")
    run = Run(instance, max_size=9)
    aide = ImprovedTrees(run, Columns.of(instance), np.arange(4))
    assert aide.first_model is run.model
    aide.improve()
    assert fits(run.model, instance)
