"""A search leaves none of its tables behind."""

import gc

import numpy as np
import pytest

import minmodel
from minmodel.engines.kernels.workspace import Workspace
from minmodel.engines.search import driver

ERRORS = {"minimize": "errors", "max_size": 4}


def count_workspaces():
    return sum(issubclass(type(each), Workspace) for each in gc.get_objects())


@pytest.fixture
def no_automatic_collection():
    thresholds = gc.get_threshold()
    gc.set_threshold(0)
    yield
    gc.set_threshold(*thresholds)


@pytest.mark.parametrize(
    "options",
    [
        {"ensemble": True},
        {"minimize": "brier", "max_size": 4},
        ERRORS | {"min_samples_leaf": 2},
    ],
)
def test_a_due_collection_frees_every_workspace(options, monkeypatch, no_automatic_collection):
    X = np.arange(16)[:, None] >> np.arange(4) & 1
    y = X.sum(axis=1) >= 2
    minmodel.fit(X, y, **options)  # what warm-ups keep is no leak
    gc.collect()
    before = count_workspaces()
    monkeypatch.setattr(driver._collector, "due_in", 0)
    minmodel.fit(X, y, **options)
    assert count_workspaces() == before
