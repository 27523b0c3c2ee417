"""`max_errors` under rounded weights, against a listing of all models, in exact fractions."""

import math
import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from oracles import listing

import minmodel
from minmodel import InputError, fit
from minmodel.core.checker import FAMILIES
from minmodel.output.model import model_from
from minmodel.output.saving import model_bytes

KINDS = list(product(FAMILIES, [False, True]))
A_TRACE = Fraction(1, 10**11)
WEIGHTS = [
    lambda rng: rng.uniform(0.5, 1.5),
    lambda rng: 10 ** rng.uniform(-30, 30),
    lambda rng: rng.choice([1e25, 1, 2, 3]),
    lambda rng: rng.choice([1e-200, 3e-200, math.pi * 1e-200, 1]),
    lambda rng: rng.choice([5e-324, 1e-322, 1e-310, 1e-280]),
    lambda rng: rng.choice([0.1, 0.2, 0.3]) * (1 + rng.choice([0, 4e-15, -4e-15])),
    lambda rng: rng.choice([1 / 3, 1 / 7, 1e9 / 7]),
    lambda rng: float(rng.randrange(2**51, 2**53)),
    lambda rng: rng.choice([2.0**60, 3 * 2.0**60]),
    lambda rng: rng.choice([math.pi / 4, math.e / 4, math.pi / 4 + math.e / 4, math.pi / 2]),
]


def all_models(family, ensemble, rows, labels):
    """The size of each way to answer, and the rows that it gets wrong."""
    n_classes = len(set(labels))
    top = listing.largest_size(family, n_classes)
    answers, sizes = listing.as_arrays(family, ensemble, n_classes, None, top)
    wrong = answers[:, [listing.ROWS.index(row) for row in rows]] != labels
    return top, sorted(zip(sizes.tolist(), map(tuple, wrong.tolist()), strict=True))


def ask_at_the_edge(family, ensemble, seed):
    rng = random.Random(seed)
    rows, labels, _ = listing.random_case(rng)
    weights = [WEIGHTS[seed % len(WEIGHTS)](rng) for _ in rows]
    weights[0] = max(weights[0], 1e-280)
    top, models = all_models(family, ensemble, rows, labels)
    options = {"family": family, "ensemble": ensemble, "sample_weight": weights, "max_size": top}
    exact = [Fraction(weight) for weight in weights]
    if seed % 7 == 0 and min(weights) > 1e-100:
        options["class_weight"] = "balanced"
        totals = {k: sum(w for w, y in zip(exact, labels, strict=True) if y == k) for k in labels}
        mean = sum(exact) / len(totals)
        exact = [weight * mean / totals[label] for weight, label in zip(exact, labels, strict=True)]

    def parts(wrong):
        return [weight for weight, is_wrong in zip(exact, wrong, strict=True) if is_wrong]

    errors = [(size, sum(parts(wrong), Fraction(0)), wrong) for size, wrong in models]

    def least_size(limit):
        return next((size for size, made, _ in errors if made <= limit), math.inf)

    def size_within(limit):
        result = fit(rows, labels, max_errors=limit, **options)
        assert result.stop_reason == "finished"
        size = result.size or math.inf
        assert least_size(Fraction(limit) * (1 + A_TRACE)) <= size <= least_size(Fraction(limit))
        if result.model is not None:
            assert result.errors <= limit * (1 + 1e-11)
            assert model_from(model_bytes(result.model)) == result.model
        return size

    cap = rng.randint(top - 2, top)
    size, fewest, wrong = min((e for e in errors if e[0] <= cap), key=lambda each: each[1])
    for limit in {
        float(fewest),
        sum(map(float, parts(wrong))),
        sum(map(float, parts(wrong)[::-1])),
    }:
        assert size_within(limit) <= size
    size_within(float(fewest) * (1 - 1e-9))
    size_within(0)

    best = fit(rows, labels, minimize="errors", **options | {"max_size": cap})
    assert best.lower_bound <= fewest * (1 + A_TRACE)
    assert (
        fewest * (1 - A_TRACE)
        <= best.errors
        <= fewest + sum(exact) * len(rows) / 10**15 + fewest * A_TRACE
    )
    assert size_within(best.errors) <= best.size
    assert model_from(model_bytes(best.model)) == best.model

    votes = {row: dict.fromkeys(labels, 0) for row in rows}
    for row, label, weight in zip(rows, labels, exact, strict=True):
        votes[row][label] += weight
    forced = sum(exact) - sum(max(each.values()) for each in votes.values())
    perfect = fit(rows, labels, **options).size or math.inf
    assert least_size(forced * (1 + A_TRACE)) <= perfect <= least_size(forced)


@pytest.mark.parametrize(("family", "ensemble"), [("tree", False), ("list", False)])
def test_no_model_within_the_limit_is_ruled_out_and_none_beyond_it_is_returned(family, ensemble):
    for seed in range(20):
        ask_at_the_edge(family, ensemble, seed)


@pytest.mark.exhaustive
@pytest.mark.parametrize(("family", "ensemble"), KINDS)
def test_the_limit_holds_in_every_family(family, ensemble):
    for seed in range(20, 100):
        ask_at_the_edge(family, ensemble, seed)


@pytest.mark.parametrize("seed", range(20))
def test_a_limit_that_is_the_weight_of_one_row(seed):
    x, weights = np.arange(1000), np.random.default_rng(seed).uniform(0.5, 1.5, 1000)
    y = (x >= 500) | (x == 100)
    result = fit(x[:, None], y, sample_weight=weights, max_errors=weights[100])
    assert (result.status, result.size) == ("optimal", 2)
    assert result.errors == pytest.approx(weights[100], rel=1e-12)


def test_light_rows_beside_heavy_ones_are_counted_at_their_weight():
    X, y, weights = [[0], [1], [2], [3], [4]], [0, 1, 0, 1, 0], [1e30, 2, 1e30, 2, 1e30]
    result = fit(X, y, sample_weight=weights, minimize="errors", max_size=3)
    assert (result.errors, result.lower_bound) == (2, 2)
    sizes = [fit(X, y, sample_weight=weights, max_errors=n).size for n in (0, 1.9, 2, 3.9, 4)]
    assert sizes == [5, 5, 3, 3, 1]


def test_rounding_breaks_no_tie_between_clashing_rows():
    rng = np.random.default_rng(0)
    for a, b, c in rng.integers(1, 2**52, (20, 3)) / 2**52:
        result = fit([[0], [0], [0], [1]], [0, 0, 1, 1], sample_weight=[a, b, a + b, c])
        assert (result.size, result.errors) == (1, pytest.approx(a + b, rel=1e-12))


@pytest.mark.parametrize("search", [fit, minmodel.compare])
def test_a_share_is_not_taken_for_a_number_of_rows(search):
    X, y = [[0], [1], [2], [3]] * 2, [0, 1, 1, 1] * 2
    with pytest.raises(InputError, match=r"counts rows.* 25% of these 8 rows, give 2"):
        search(X, y, max_errors=0.25)


def test_fractions_are_limits_like_any_other_where_they_can_be_no_share():
    X, y = [[0], [1], [2], [3]], [0, 1, 1, 1]
    assert fit(X, y, max_errors=0.25, sample_weight=[0.25, 1, 1, 1]).size == 1
    assert fit(X, y, max_errors=0.25, sample_weight=[1, 1, 1, 1]).size == 2
    assert fit(X, y, max_errors=1.5).size == 1
