"""Errors, weights and limits, through `fit` and `frontier`, against a listing of all models."""

import math
import random
from itertools import product

import numpy as np
import pytest
from oracles.listing import ROWS, least_size_within, limit_name, random_case, staircase
from shared_data import SHARED, needs_shared, shared_json

import minmodel
from minmodel.core.checker import FAMILIES

KINDS = list(product(FAMILIES, [False, True]))
every_kind = pytest.mark.parametrize(("family", "ensemble"), KINDS)


def assert_most_accurate(result, fewest):
    if fewest[-1] == math.inf:
        assert result.status == "infeasible"
    else:
        assert (result.status, result.size) == ("optimal", least_size_within(fewest, fewest[-1]))
        assert result.errors == result.lower_bound == pytest.approx(fewest[-1], abs=1e-9)


def compare_with_the_listing(family, ensemble, seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        (rows, labels, weights), limit = random_case(rng), rng.choice([None, 1, 2])
        fewest = staircase(family, ensemble, limit, rows, labels, weights)
        options = {"family": family, "ensemble": ensemble, "sample_weight": weights}
        options |= {limit_name(family): limit, "max_size": len(fewest)}

        assert_most_accurate(minmodel.fit(rows, labels, minimize="errors", **options), fewest)
        for size, result in enumerate(minmodel.frontier(rows, labels, **options), 1):
            assert_most_accurate(result, fewest[:size])
        for allowed in (rng.choice(fewest[-3:]) + 1e-9, rng.uniform(0, fewest[-3])):
            result = minmodel.fit(rows, labels, max_errors=allowed, **options)
            assert result.stop_reason == "finished"
            assert result.size == least_size_within(fewest, allowed)


@every_kind
def test_the_listing_agrees(family, ensemble):
    compare_with_the_listing(family, ensemble, seed=0, count=12)


@every_kind
@pytest.mark.exhaustive
def test_the_listing_agrees_on_many_tables(family, ensemble):
    compare_with_the_listing(family, ensemble, seed=1, count=300)


@every_kind
def test_whole_weights_are_repeated_rows(family, ensemble):
    rng = np.random.default_rng(0)
    X, y, weights = (
        rng.integers(4, size=(14, 3)),
        rng.integers(3, size=14),
        rng.integers(4, size=14),
    )
    options = {"family": family, "ensemble": ensemble, "minimize": "errors", "max_size": 5}
    weighted = minmodel.fit(X, y, sample_weight=weights, **options)
    repeated = minmodel.fit(X.repeat(weights, axis=0), y.repeat(weights), **options)
    assert (weighted.status, weighted.size) == ("optimal", repeated.size)
    assert weighted.errors == repeated.errors
    anywhere = list(product(range(4), repeat=3))
    assert weighted.model.predict(anywhere).tolist() == repeated.model.predict(anywhere).tolist()


@every_kind
def test_a_limit_that_no_size_can_meet(family, ensemble):
    rows, labels = ROWS, [sum(row) % 2 for row in ROWS]
    options = {"family": family, "ensemble": ensemble, limit_name(family): 2}
    if ensemble and family in ("set", "list"):
        # Short rules can single out any one row, and a vote among such members can say anything.
        assert minmodel.fit(rows, labels, time_limit=1, **options).errors == 0
    else:
        result = minmodel.fit(rows, labels, **options)
        assert (result.status, result.core) == ("infeasible", tuple(range(8)))


@every_kind
@pytest.mark.parametrize("time_limit", [0, 0.2])
def test_a_stopped_search_has_a_model_and_says_that_it_is_unproved(family, ensemble, time_limit):
    rng = np.random.default_rng(0)
    X, y = rng.random((200, 10)), rng.integers(2, size=200)
    options = {"family": family, "ensemble": ensemble, "time_limit": time_limit}
    result = minmodel.fit(X, y, minimize="errors", max_size=12, **options)
    assert (result.status, result.stop_reason) == ("feasible", "time")
    assert result.lower_bound < result.errors == (result.model.predict(X) != y).sum()
    assert result.errors < min(y.sum(), 200 - y.sum())
    assert "not proved" in str(result)


def test_class_weights_multiply_sample_weights():
    X, y = [[0]] * 3, ["rare", "common", "common"]
    options = {"minimize": "errors", "max_size": 2, "sample_weight": [2, 2, 3]}
    assert minmodel.fit(X, y, **options).errors == 2
    result = minmodel.fit(X, y, class_weight={"rare": 3}, **options)
    assert (result.errors, result.model.predict([[0]])[0]) == (5, "rare")


def test_rows_of_weight_zero_keep_their_positions():
    result = minmodel.fit([[9], [0], [0]], [0, 0, 1], sample_weight=[0, 1, 1], max_errors=0)
    assert (result.status, result.core, result.clashes) == ("infeasible", (1, 2), ((1, 2),))


def test_both_caps_at_once():
    X, y = ROWS, [sum(row) % 2 for row in ROWS]
    assert minmodel.fit(X, y, minimize="errors", max_size=4, max_errors=3).errors == 3
    assert minmodel.fit(X, y, minimize="errors", max_size=4, max_errors=2).status == "infeasible"


def test_a_large_perfect_fit_comes_with_advice():
    parity = np.array(list(product((0, 1), repeat=5)))
    assert 'minimize="errors", max_size=8' in str(minmodel.fit(parity, parity.sum(axis=1) % 2))
    assert "minimize" not in str(minmodel.fit(parity, parity[:, 0]))


@needs_shared
@pytest.mark.parametrize("max_size", [5, pytest.param(7, marks=pytest.mark.exhaustive)])
def test_the_recorded_errors_of_noisy_tables(max_size):
    for name, recorded in shared_json("noisy/errors.json").items():
        table = minmodel.read_table(SHARED / "noisy" / f"{name}.csv")
        curve = minmodel.frontier(table, table.columns[-1], max_size=max_size, time_limit=None)
        for size, errors in recorded.items():
            if int(size) <= max_size:
                result = curve[int(size) - 1]
                assert (result.status, result.errors) == ("optimal", errors), (name, size)
