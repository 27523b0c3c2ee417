"""Every engine, through `fit`, against brute force on tables with gaps and three classes."""

import random
from collections import Counter

import pytest
from oracles.naive import random_table, splits_of
from oracles.paper_brute_force import smallest_size
from oracles.small_models import smallest_forms
from shared_data import needs_shared, tiny_cases

import minmodel
from benchmarks.proofs import RECORD_KEYS
from minmodel.core.instance import Instance


def as_bits(columns, labels):
    """The different rows over the different tests, and the classes that are best for each."""
    everything = frozenset(range(len(labels)))
    sides = {split if 0 in split else everything - split for split in splits_of(columns.values())}
    tests = sorted(map(sorted, sides - {everything}))
    votes = {}
    for row, label in enumerate(labels):
        bits = tuple(int(row in test) for test in tests)
        votes.setdefault(bits, Counter())["abc".index(label)] += 1
    best = [{c for c in count if count[c] == max(count.values())} for count in votes.values()]
    return list(votes), best


def small_tables(seed, count):
    rng = random.Random(seed)
    while count:
        columns, labels = random_table(rng, rng.randint(4, 7), 3, 2)
        rows, accepted = as_bits(columns, labels)
        has_gaps = any(None in cells for cells in columns.values())
        if has_gaps and len(set(labels)) == 3 and 2 <= len(rows[0]) <= 4:
            count -= 1
            yield columns, labels, rows, accepted


@pytest.mark.parametrize("ensemble", [False, True])
@pytest.mark.parametrize("family", ["tree", "set", "list"])
def test_trees_sets_lists_and_their_ensembles(family, ensemble):
    for columns, labels, rows, accepted in small_tables(1, 25):
        result = minmodel.fit(columns, labels, family=family, ensemble=ensemble, max_size=6)
        assert result.stop_reason == "finished"
        assert result.size == smallest_size(rows, accepted, 3, family, ensemble=ensemble, limit=6)


@pytest.mark.parametrize("ensemble", [False, True])
@pytest.mark.parametrize("family", ["bdd", "free-bdd", "ordered-bdd"])
def test_diagrams(family, ensemble):
    for columns, labels, rows, accepted in small_tables(2, 15):
        # Within size 6, an ensemble of several diagrams for three classes has only constants.
        instance = Instance(rows, [[label in best for best in accepted] for label in range(3)])
        result = minmodel.fit(columns, labels, family=family, ensemble=ensemble, max_size=6)
        assert result.stop_reason == "finished"
        assert result.size == smallest_forms(instance, family, 6)[0]


@needs_shared
@pytest.mark.exhaustive
def test_every_tiny_optimum_is_proved_or_bracketed():
    kinds, statuses = {key: kind for kind, key in RECORD_KEYS.items()}, Counter()
    for name, instance, optima in tiny_cases():
        for key, optimum in optima.items():
            family = kinds[key].removesuffix("-ensemble")
            options = {"family": family, "ensemble": family != kinds[key], "time_limit": 10}
            result = minmodel.fit(instance.examples, instance.labels, **options)
            assert result.lower_bound <= optimum <= result.size, (name, key)
            statuses[result.status] += 1
    print(statuses)
    assert statuses["optimal"] >= 0.99 * statuses.total()
