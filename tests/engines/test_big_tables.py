from functools import partial

import numpy as np
import pandas as pd
import pytest
from oracles.naive import fewest_errors_and_leaves

import minmodel
from benchmarks.big_tables import SHAPES, noisy, planted, wide
from minmodel.core import limits
from minmodel.core.checker import check, depth
from minmodel.core.clashes import settle
from minmodel.core.features import FeatureTable
from minmodel.core.instance import Instance
from minmodel.core.models import DecisionTree
from minmodel.engines.kernels.columns import Columns, sort_by_code
from minmodel.engines.search import driver
from minmodel.engines.search.size_bounds import SizeBounds, Stopped
from minmodel.engines.trees.engine import find_smallest, search_all_rows
from minmodel.engines.trees.heuristics import recombining, subsamples
from minmodel.engines.trees.heuristics.greedy import greedy_tree
from minmodel.tables.encoding import encode
from minmodel.tables.ranks import rank_matrix

SEEDS = [0, 1, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(2, 30))]


def bounds_for(X, y):
    return SizeBounds(settle(encode(X, y).instance).instance)


def without_a_proof(bounds):
    raise Stopped


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", SEEDS)
def test_subsamples_find_a_planted_tree_without_the_exact_engine(shape, seed):
    bounds = bounds_for(*planted(8000, 10, shape=shape, seed=seed, n_classes=2 + seed % 2))
    subsamples.work_on_subsamples(bounds, without_a_proof)
    check(bounds.model, bounds.instance, max_size=9 if shape == "slivers" else 8)


@pytest.mark.parametrize("seed", SEEDS)
def test_subsamples_agree_with_the_search_on_all_rows_of_a_messy_table(seed):
    X, y = planted(2500, 3, seed=seed, leaves=4, n_classes=3)
    frame = pd.DataFrame(
        {
            "plain": X[:, 0],
            "gaps": X[:, 1],
            "negative": -X[:, 2],
            "kind": np.random.default_rng(seed).choice(list("abcd"), len(y)),
        }
    )
    frame.loc[::50, "gaps"], y[::50] = np.nan, 1
    y[frame["kind"] == "c"] = 2
    result, bounds = minmodel.fit(frame, y, time_limit=None), bounds_for(frame, y)
    search_all_rows(bounds)
    assert (result.status, result.size) == ("optimal", bounds.model.size)
    assert (result.model.predict(frame) == y).all()
    too_small = minmodel.fit(frame, y, max_size=result.size - 1, time_limit=None)
    assert too_small.status == "infeasible"


@pytest.mark.parametrize("seed", range(40))
def test_tiny_subsamples_agree_with_brute_force(seed, monkeypatch):
    for name, value in {"_FIRST_ROWS": 2, "_ROWS_ADDED": 1, "_ROWS_PER_LEAF": 1}.items():
        monkeypatch.setattr(subsamples, name, value)
    monkeypatch.setattr(recombining, "_SMALL", 1)
    monkeypatch.setattr(recombining, "_BY_CHANCE", 0)
    rng, levels = np.random.default_rng(seed), np.array([2, 4, 9, 12])
    codes = np.array([rng.integers(count, size=14) for count in levels], np.int32)
    accepts = np.arange(2 + seed % 2)[:, None] == rng.integers(2 + seed % 2, size=14)
    accepts |= rng.random(accepts.shape) < 0.15 * (seed % 3 == 0)
    instance = settle(Instance(FeatureTable(codes, levels, rng.random(4) < 0.7), accepts)).instance
    splits = {frozenset(np.flatnonzero(holds).tolist()) for holds in instance.table.matrix().T}
    allowed = [np.flatnonzero(classes).tolist() for classes in instance.accepts.T]
    bounds = SizeBounds(instance)
    subsamples.work_on_subsamples(bounds, search_all_rows)
    check(bounds.model, instance)
    assert bounds.lower_bound == bounds.model.size == fewest_errors_and_leaves(splits, allowed)[1]
    assert fewest_errors_and_leaves(splits, allowed, bounds.core.tolist())[1] == bounds.lower_bound


def test_a_leaf_of_a_few_rows_is_found_and_the_table_is_read_a_few_times(monkeypatch):
    X = np.random.default_rng(0).random((60_000, 4))
    y = (X[:, 0] > 0.6) | ((X[:, 1] > 0.99) & (X[:, 2] < 0.02))
    tune, readings = subsamples.tune_thresholds, []
    monkeypatch.setattr(
        subsamples, "tune_thresholds", lambda *all: readings.append(1) or tune(*all)
    )
    result = minmodel.fit(X, y, time_limit=None)
    assert (result.status, result.size) == ("optimal", 4)
    assert len(readings) < 10


@pytest.mark.parametrize("rounds", [0, 1])
def test_a_long_table_has_a_model_wherever_its_search_is_stopped(rounds, monkeypatch):
    bounds = bounds_for(*planted(5000, 6))
    monkeypatch.setattr(subsamples, "tune_thresholds", lambda *_: bounds.stop("time") or 1)
    bounds.stop_flag[0] = rounds == 0
    with pytest.raises(Stopped):
        find_smallest(bounds)
        bounds.checkpoint()
    check(bounds.model, bounds.instance)


def test_subsamples_give_up_on_noise_and_greed_does_not_peel_it():
    bounds = bounds_for(*noisy(12_000, 3))
    subsamples.work_on_subsamples(bounds, without_a_proof)
    tree = greedy_tree(bounds, Columns.of(bounds.instance)).as_model(bounds.instance.table)
    check(tree, bounds.instance)
    assert depth(tree) < 60
    assert bounds.lower_bound == 2


def test_the_engine_goes_on_from_the_mended_tree_when_the_rounds_run_out(monkeypatch):
    monkeypatch.setattr(subsamples, "_ROUNDS", 1)
    X = np.random.default_rng(0).random((5000, 3))
    y = X[:, 0] > 0.5
    y[X[:, 1].argmax()] ^= True
    bounds = bounds_for(X, y)
    subsamples.work_on_subsamples(bounds, without_a_proof)
    check(bounds.model, bounds.instance)
    assert minmodel.fit(X, y, time_limit=None).size == 3


def test_the_driver_leaves_time_to_name_a_huge_model():
    def engine(bounds):
        bounds.model, bounds.ceiling = DecisionTree.leaf(0), 10**9
        while True:
            bounds.checkpoint()

    bounds = SizeBounds(Instance.parse("0:0 1:1"))
    driver.drive(engine, bounds, started=driver.clock(), time_limit=10**4)
    assert bounds.stop_reason == "time"


def test_ten_thousand_boolean_columns():
    X, y = wide(120, 10_000)
    result = minmodel.fit(X, y, time_limit=None)
    assert (result.status, result.size) == ("optimal", 4)
    assert (result.model.predict(X) == y).all()


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
def test_long_lines_of_floats_are_ranked_exactly(dtype):
    rng = np.random.default_rng(0)
    odd = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 5e-324, -5e-324] * 100
    close = 1 + rng.integers(-3000, 3000, 10_000) * 2.0**-52
    line = rng.permutation([*odd, *close, *-close, *rng.normal(size=20_000)]).astype(dtype)
    assert (rank_matrix(line[None])[0] == np.unique(line, return_inverse=True)[1]).all()


@pytest.mark.parametrize("n_rows", [5, 50])
def test_both_ways_to_sort_by_code_are_stable(n_rows):
    codes = np.random.default_rng(0).integers(3, size=(1, 50), dtype=np.int32)
    table = FeatureTable(codes, np.array([100]), np.array([True]))
    rows, order = np.arange(n_rows)[::-1], np.empty(n_rows, np.int32)
    sort_by_code(Columns.of(Instance(table, codes[0])), 0, rows, order)
    assert order.tolist() == codes[0, rows].argsort(kind="stable").tolist()


def test_a_block_of_zeros_and_ones_is_read_as_any_numbers_are():
    bits = pd.DataFrame([[1, 0, 0, 1, 0], [1, 0, 1, 0, 1], [1, 0, 1, 1, 1]])
    for options in ({}, {"categorical": [2]}):
        fit = partial(minmodel.fit, y=4, **options)
        assert fit(bits).model == fit(bits.astype(dict.fromkeys(range(4), float))).model


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((limits.MOST_ROWS + 1, 1), "100,000,001 rows, and the limit is 100,000,000"),
        ((2, limits.MOST_COLUMNS + 1), "1,000,001 columns, and the limit is 1,000,000"),
        ((10**6, 10**5), "100,000,000,000 cells, and the limit is 2,000,000,000"),
    ],
)
def test_a_table_beyond_the_limits_is_refused_unread(shape, message):
    X, y = np.broadcast_to(0.0, shape), np.broadcast_to(0, shape[0])
    for entrance in (minmodel.fit, minmodel.frontier, minmodel.compare):
        with pytest.raises(minmodel.InputError, match=message):
            entrance(X, y)


def test_too_many_classes_tests_or_listed_rows_are_refused(monkeypatch):
    with pytest.raises(minmodel.InputError, match=r"300 classes .* the limit is 268;"):
        minmodel.fit(np.broadcast_to(0, (10**6, 1)), np.arange(10**6) % 300)
    monkeypatch.setattr(limits, "MOST_TESTS", 2)
    monkeypatch.setattr(limits, "MOST_ROWS", 4)
    assert minmodel.fit([[1], [2], [3]], [0, 0, 1]).size == 2
    with pytest.raises(minmodel.InputError, match="3 tests, and the limit is 2"):
        minmodel.fit([[1], [2], [3], [4]], [0, 0, 1, 1])
    with pytest.raises(minmodel.InputError, match="5 rows, and the limit is 4"):
        minmodel.fit([[1]] * 5, [0] * 5)
