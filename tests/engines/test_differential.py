"""Seeded questions of every kind, through `fit`, against oracles that share no logic with a search.

    pytest -m exhaustive -n auto tests/engines/test_differential.py

asks 100,000 of them. A failure names its seed, and `ask(seed)` repeats it.
"""

import math
import random
import tempfile
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pytest
from oracles import listing, subsets
from oracles.naive import random_table, splits_of
from pools import eager_threads

import minmodel
from benchmarks.baselines import sat_diagrams, sat_tree_ensembles
from minmodel.core.checker import FAMILIES

TOLERANCE = 1e-9


class Case(NamedTuple):
    X: object
    y: list
    options: dict
    fewest: np.ndarray  # errors within each size from 1 up
    knows_errors: bool = True  # otherwise it knows only where they reach 0


def listed_case(rng):
    family, ensemble = rng.choice(list(FAMILIES)), rng.random() < 0.5
    limit = rng.choice([None, None, 1, 2])
    rows, labels, weights = listing.random_case(rng)
    if rng.random() < 0.5:
        label_of = dict(zip(rows, labels, strict=True))
        without_clashes = [label_of[row] for row in rows]
        labels = without_clashes if set(without_clashes) == set(labels) else labels
    options = {"family": family, "ensemble": ensemble, "sample_weight": weights}
    fewest = listing.staircase(family, ensemble, limit, rows, labels, weights)
    return Case(rows, labels, options | {listing.limit_name(family): limit}, fewest)


def messy_columns(rng, n_rows, n_classes):
    if rng.random() < 0.5:
        return random_table(rng, n_rows - 3, n_classes, rng.randint(2, 4))
    levels, width = rng.choice([(2, 5), (2, 9), (4, 4), (50, 2)])
    columns = {f"c{c}": rng.choices(range(levels), k=n_rows) for c in range(width)}
    return columns, rng.choices(range(n_classes), k=n_rows)


def subsets_case(rng):
    oracles = {"tree": subsets.trees, "list": subsets.lists, "set": subsets.sets_of_two_classes}
    family, limit = rng.choice(list(oracles)), rng.choice([None, None, None, 2, 3])
    n_classes = 2 if family == "set" else rng.choice([2, 2, 3, 4])
    n_rows, labels, splits = rng.randint(8, 15 if family == "tree" else 13), [], set()
    while len(set(labels)) < 2 or not splits:
        columns, labels = messy_columns(rng, n_rows, n_classes)
        splits = splits_of(columns.values())
    weights = rng.choices(rng.choice([[1], [1], [1, 2, 5], [0.1, 0.25]]), k=len(labels))
    fewest = oracles[family](subsets.literals_of(splits, len(labels)), labels, weights, limit)
    options = {"family": family, "sample_weight": weights, listing.limit_name(family): limit}
    return Case(columns, labels, options, fewest)


def sat_case(rng):
    points = np.array(rng.sample(range(64), rng.randint(10, 16)))
    X = (points[:, None] >> np.arange(6) & 1).astype(np.uint8)
    y = np.array([0, 1, *rng.choices((0, 1), k=len(X) - 2)], np.uint8)
    tests = np.unique(X ^ X[0], axis=1)
    tests = tests[:, tests.any(axis=0)]
    family = rng.choice(["tree", "bdd", "free-bdd", "ordered-bdd"])
    if family == "tree":
        size = sat_tree_ensembles.smallest(tests, y)
    else:
        size = sat_diagrams.smallest(tests, y, family)
    options = {"family": family, "ensemble": family == "tree"}
    fewest = np.array([*[math.inf] * (size - 1), 0])
    return Case(X, y.tolist(), options, fewest, knows_errors=False)


def forced_errors(case):
    rows = zip(*case.X.values(), strict=True) if isinstance(case.X, dict) else map(tuple, case.X)
    weights, votes = case.options.get("sample_weight", [1] * len(case.y)), {}
    for row, label, weight in zip(rows, case.y, weights, strict=True):
        votes.setdefault(row, dict.fromkeys(case.y, 0))[label] += weight
    return sum(weights) - sum(max(each.values()) for each in votes.values())


def goal_for(case, rng):
    """Options, the least size that meets them or None, and the errors that they allow."""
    goal = (
        rng.choice(["perfect", "perfect", "errors", "allowed"]) if case.knows_errors else "perfect"
    )
    is_capped = goal == "errors" or rng.random() < 0.2
    cap = rng.randint(1, len(case.fewest)) if is_capped else len(case.fewest)
    options, fewest = {"max_size": cap}, case.fewest[:cap]
    if goal == "errors":
        options["minimize"], allowed = "errors", min(fewest[-1], 1e9)
    elif goal == "allowed":
        options["max_errors"] = allowed = min(rng.choice(case.fewest), 1e9) + 1e-6
    else:
        allowed = forced_errors(case)
    size = listing.least_size_within(fewest, allowed)
    return options, size, allowed


def plain_fit(case, options):
    return minmodel.fit(case.X, case.y, **case.options, **options)


def certified_fit(case, options):
    """If a certificate covers the question, it must show what the search did, or say why not."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            result = minmodel.fit(case.X, case.y, **case.options, **options, proof=f"{folder}/p")
        except minmodel.InputError as error:
            assert str(error).startswith("a certificate")
            return plain_fit(case, options)
        weights = case.options.get("sample_weight")
        checked = minmodel.verify(f"{folder}/p", case.X, case.y, sample_weight=weights)
    assert checked and (checked.size, checked.errors) == (result.size, result.errors)
    if options["time_limit"] is None or "cut short" not in checked.message:
        assert (checked.status, checked.lower_bound) == (result.status, result.lower_bound)
    return result


def ask(seed):
    rng = random.Random(seed)
    case = rng.choices([listed_case, subsets_case, sat_case], [48, 50, 2])[0](rng)
    goal, size, allowed = goal_for(case, rng)
    resources = {
        "n_jobs": rng.choice([1, 1, 2, 3]),
        "time_limit": rng.choice([None] * 9 + [rng.uniform(0, 0.005)]),
    }
    pace = rng.choice([1, 10**4, 10**6])
    with patch("minmodel.solving.resources.Threads", lambda count: eager_threads(count, pace)):
        result = certified_fit(case, goal | resources)

    by_errors = goal.get("minimize") == "errors"
    assert result.stop_reason == "finished" or resources["time_limit"] is not None
    if size is None:
        assert result.status in ("infeasible", "unknown")
        return result.status
    assert result.status != "infeasible"
    assert result.lower_bound <= (allowed if by_errors else size) + TOLERANCE
    if result.model is not None:
        assert result.errors >= case.fewest[result.size - 1] - TOLERANCE
    if result.status == "optimal":
        assert result.size == size
        assert result.errors <= allowed + TOLERANCE
    return result.status


def ask_all(seeds):
    statuses = []
    for seed in seeds:
        try:
            statuses.append(ask(seed))
        except Exception as error:
            error.add_note(f"the seed was {seed}")
            raise
    assert statuses.count("optimal") > len(seeds) / 2


def test_a_few_questions():
    ask_all(range(200))


@pytest.mark.exhaustive
@pytest.mark.parametrize("thousand", range(100))
def test_a_thousand_questions(thousand):
    ask_all(range(1000 * thousand, 1000 * (thousand + 1)))


def test_an_unsound_bound_is_noticed():
    from minmodel.engines.search.size_bounds import SizeBounds

    honest = SizeBounds.raise_bound

    def boastful(bounds, bound, core):
        honest(bounds, min(bound + 1, bounds.ceiling), core)

    with (
        patch.object(SizeBounds, "raise_bound", boastful),
        patch(f"{__name__}.certified_fit", plain_fit),  # or the writer would notice first
        pytest.raises(AssertionError),
    ):
        ask_all(range(200))
