"""`SmallestClassifier` as a citizen of scikit-learn, and the awkward inputs through it."""

import _thread
import copy
import math
import pickle
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from messy_tables import HOSTILE
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import minmodel
from minmodel import InputError, SmallestClassifier
from minmodel.core.checker import FAMILIES
from minmodel.engines.search.progress import Progress

IRIS = minmodel.datasets.load("iris")
FLOWERS, SPECIES = IRIS.drop(columns="species"), IRIS.species

EXEMPT = {
    "check_class_weight_classifiers": (
        "It wants the light classes given up almost everywhere, but the most accurate model still "
        "predicts them wherever that costs no heavy row. The check lets scikit-learn's own trees "
        "pass by forbidding light leaves."
    )
}


def checks_of(*estimators):
    return parametrize_with_checks(estimators, expected_failed_checks=lambda _: EXEMPT)


@checks_of(SmallestClassifier(max_size=3), SmallestClassifier("set", max_size=3))
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.exhaustive
@checks_of(SmallestClassifier())
def test_scikit_learns_checks_with_the_defaults(estimator, check):
    check(estimator)


def test_a_grid_search_over_a_pipeline_in_two_processes():
    pipeline = make_pipeline(SimpleImputer(), SmallestClassifier())
    grid = {"smallestclassifier__max_size": [1, 2, 3]}
    search = GridSearchCV(pipeline, grid, cv=3, n_jobs=2, error_score="raise").fit(FLOWERS, SPECIES)
    assert search.best_params_ == {"smallestclassifier__max_size": 3}
    assert search.best_score_ > 0.9


@pytest.mark.parametrize("cv", [3, StratifiedKFold(3)])
def test_cross_validation_chooses_a_size(cv):
    classifier = SmallestClassifier(max_size=5, cv=cv).fit(FLOWERS, SPECIES)
    table = classifier.frontier_.to_frame()
    assert table.max_size[table.chosen].item() == classifier.result_.size in (3, 4)
    assert table.held_out_accuracy[0] < 0.4 < 0.9 < table.held_out_accuracy[2]


def test_cross_validation_holds_rows_out():
    # Each pair of equal rows has a label of its own choosing, so only its twin can predict it.
    groups = np.arange(12).repeat(2)
    X, y = groups[:, None], groups % 2
    folds = list(GroupKFold(12).split(X, y, groups))
    table = SmallestClassifier(max_size=12, cv=folds).fit(X, y).frontier_.to_frame()
    assert (table.errors.iloc[-1], table.held_out_accuracy.iloc[-1]) == (0, 0)


@pytest.fixture(params=product(FAMILIES, [False, True]), ids=str)
def classifier(request):
    family, ensemble = request.param
    return SmallestClassifier(family, ensemble=ensemble)


@pytest.mark.parametrize(
    ("cells", "y"),
    [
        ([0, 1], [4, 4]),
        ([3], ["only"]),
        ([0, 1], [7, -3]),
        ([0, 1], [True, False]),
        ([0, 1, 2], ["a", "b", "c"]),
        ([0.3, 0.1 + 0.2], [0, 1]),
        ([2**53, 2**53 + 1], [0, 1]),
        ([1e-7, 2e-7, 3e-7], [0, 1, 0]),
        ([1, 2, None, pd.NA, math.nan], [0, 0, 1, 1, 1]),
        (HOSTILE[:2], HOSTILE[2:4]),
    ],
)
def test_awkward_cells_and_labels(classifier, cells, y):
    X = [[cell] for cell in cells]
    predictions = classifier.fit(X, y).predict(X).tolist()
    assert (predictions, type(predictions[0])) == (y, type(y[0]))
    assert classifier.result_.status == "optimal"
    probabilities = classifier.predict_proba(X)
    assert np.allclose(probabilities.sum(axis=1), 1)
    assert classifier.classes_[probabilities.argmax(axis=1)].tolist() == y


def test_clashes_and_caps(classifier):
    X, y = [[5, 1]] * 3, [0, 1, 1]
    assert classifier.fit(X, y).result_.errors == 1
    assert classifier.predict_proba([[5, 1]])[0] == pytest.approx([1 / 3, 2 / 3])
    with pytest.raises(InputError, match="0, 1, 2"):
        classifier.set_params(max_errors=0).fit(X, y)
    assert classifier.result_.errors == 1
    X = np.array(list(product((0, 1), repeat=3)))
    with pytest.raises(InputError, match="No model, proved"):
        classifier.set_params(minimize="size", max_size=2).fit(X, X.all(axis=1))


def test_values_outside_training():
    classifier = SmallestClassifier().fit(np.array([[1.0], [2]]), [0, 1])
    far = np.array([[-math.inf], [-1e9], [1e9], [math.inf]])
    assert classifier.predict(far).tolist() == [0, 0, 1, 1]
    classifier.fit(pd.DataFrame({"colour": ["red", "blue"]}), [1, 0])
    expected = int("is red" not in str(classifier.model_))
    assert classifier.predict(pd.DataFrame({"colour": ["green"]})).tolist() == [expected]


@pytest.mark.parametrize(
    "make", [lambda data: pd.DataFrame(data, index=[9, 4, 7, 2]), pl.DataFrame]
)
def test_rows_by_position_and_columns_by_name(make):
    columns = {"a": ["x", "x", "y", "y"], "b": [0, 1, 0, 1]}
    classifier = SmallestClassifier().fit(make(columns), pd.Series([0, 0, 1, 0], [2, 4, 7, 9]))
    assert classifier.feature_names_in_.tolist() == ["a", "b"]
    shuffled = make({"extra": [1] * 4, "b": columns["b"], "a": columns["a"]})
    assert classifier.predict(shuffled).tolist() == [0, 0, 1, 0]
    with pytest.raises(InputError, match="'b'"):
        classifier.predict(make({"a": columns["a"]}))


def test_refitting(classifier):
    X = pd.DataFrame(list(product((0, 1), repeat=2)), columns=["a", "b"])
    before, parameters = X.copy(), copy.deepcopy(classifier.get_params())
    other = clone(classifier).fit(X, X.a | X.b)
    classifier.fit(X, X.a & X.b).fit(X.to_numpy(), X.a ^ X.b)
    assert classifier.model_ == clone(classifier).fit(X.to_numpy(), X.a ^ X.b).model_
    assert not hasattr(classifier, "feature_names_in_")
    assert other.predict(X).tolist() == [0, 1, 1, 1]
    assert X.equals(before)
    assert classifier.get_params() == parameters


def test_a_column_of_identifiers():
    X = pd.DataFrame({"id": list("abcdef"), "age": range(6)})
    assert "'id'" in SmallestClassifier().fit(X, X.age > 2).result_.notes[0]
    assert not SmallestClassifier(exclude=["id"]).fit(X, X.age > 2).result_.notes


@pytest.mark.parametrize("cv", [None, 2])
def test_the_time_limit_gives_a_model_and_ctrl_c_raises(cv, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.random((200, 10)), rng.integers(2, size=200)
    classifier = SmallestClassifier(max_size=20, cv=cv, time_limit=0.1).fit(X, y)
    last = classifier.frontier_[-1] if cv else classifier.result_
    assert (last.status, last.stop_reason) == ("feasible", "time")

    def press_once(self, record, seconds):
        monkeypatch.undo()
        _thread.interrupt_main()

    monkeypatch.setattr(Progress, "show", press_once)
    with pytest.raises(KeyboardInterrupt):
        classifier.set_params(time_limit=None, progress=True).fit(X, y)
    assert classifier.fit([[0], [1], [0], [1]], [0, 1, 0, 1]).result_.status == "optimal"


def test_printing_and_pickling_into_a_new_process():
    classifier = SmallestClassifier(exclude=[HOSTILE[1]])
    assert "SmallestClassifier" in repr(classifier)
    classifier.fit(pd.DataFrame({HOSTILE[1]: [0, 0], "x": [0, 1]}), ["a", "b"])
    assert HOSTILE[1] not in classifier._repr_html_()
    code = (
        "import pickle, sys; fitted = pickle.load(sys.stdin.buffer);"
        "print(fitted.result_.status, *fitted.predict({'x': [1, 0]}))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(classifier))
    assert printed.split() == [b"optimal", b"b", b"a"]


@pytest.mark.parametrize(
    ("options", "y", "cause"),
    [
        ({}, [0, None, 1], "row 1"),
        ({}, [0, 1], "3 rows, but y has 2"),
        ({}, [0.5, 1, 2], "continuous"),
        ({"family": "forest"}, [0, 1, 1], "family"),
        ({"cv": 1}, [0, 1, 1], "cv"),
        ({"cv": 4}, [0, 1, 1], "4 folds"),
        ({"cv": 2, "minimize": "size"}, [0, 1, 1], "minimize"),
    ],
)
def test_bad_input_names_the_cause(options, y, cause):
    with pytest.raises(InputError, match=cause):
        SmallestClassifier(**options).fit([[0], [1], [2]], y)
