"""The vectorised parts of the preliminaries against their plain definitions."""

import random
from itertools import combinations, product

import numpy as np
import pytest
from messy_tables import random_member

from minmodel.core import clashes
from minmodel.core.checker import mistakes
from minmodel.core.features import FeatureTable
from minmodel.core.instance import Instance
from minmodel.core.models import Ensemble
from minmodel.core.support import delta, differences, is_support_set
from minmodel.engines.ensembles.voting import outvoted_rows


@pytest.mark.parametrize("family", ["tree", "set", "list", "bdd"])
def test_the_checker_and_the_vote_count_agree_with_classify(family):
    rng, rows = random.Random(0), list(product((0, 1), repeat=4))
    for _ in range(200):
        instance = Instance(rows, [2, *rng.choices(range(3), k=15)])
        members = [random_member(rng, family, 4, 3) for _ in range(rng.randint(1, 4))]
        for model in (members[0], Ensemble(members)):
            wrong = [model.classify(row) != instance.labels[at] for at, row in enumerate(rows)]
            assert mistakes(model, instance).tolist() == np.flatnonzero(wrong).tolist()
        assert outvoted_rows(model, instance).tolist() == np.flatnonzero(wrong).tolist()


def test_delta_and_support_sets_follow_their_definitions():
    rng = np.random.default_rng(0)
    for _ in range(100):
        codes = rng.integers(3, size=(3, 7)).astype(np.int32)
        table = FeatureTable(codes, np.full(3, 3), rng.random(3) < 0.5)
        instance = Instance(table, rng.integers(3, size=7))
        pairs = combinations(zip(instance.examples, instance.labels, strict=True), 2)
        apart = [set(differences(one, other)) for (one, a), (other, b) in pairs if a != b]
        assert delta(instance) == max(map(len, apart), default=0)
        chosen = set(np.flatnonzero(rng.random(instance.n_features) < 0.7).tolist())
        assert is_support_set(instance, chosen) == all(chosen & features for features in apart)


def test_rows_are_never_merged_on_their_fingerprints_alone(monkeypatch):
    monkeypatch.setattr(clashes, "_FEW_CELLS", 0)
    monkeypatch.setattr(clashes, "_fingerprints", lambda table: np.zeros(table.n_rows))
    table = Instance.parse("01:0 10:1 01:1 11:0").table
    assert clashes.first_equal_rows(table).tolist() == [0, 1, 0, 3]


@pytest.mark.parametrize("n_rows", [3, 200])
def test_fingerprints_and_the_dictionary_find_the_same_equal_rows(n_rows, monkeypatch):
    table = Instance(np.random.default_rng(0).integers(2, size=(n_rows, 7)), [0] * n_rows).table
    by_dictionary = clashes.first_equal_rows(table).tolist()
    monkeypatch.setattr(clashes, "_FEW_CELLS", 0)
    assert clashes.first_equal_rows(table).tolist() == by_dictionary
