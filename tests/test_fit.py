"""Awkward inputs, through `fit`, for every family.

These tests ask what comes back after a stop. How soon is for `benchmarks.stopping` to measure.
"""

import _thread
import io
import math
import pickle
import random
import re
import subprocess
import sys
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from messy_tables import HOSTILE, exported

import minmodel
from minmodel import InputError
from minmodel.core.checker import FAMILIES, check
from minmodel.core.errors import CheckError
from minmodel.core.instance import Instance
from minmodel.core.models import DecisionTree
from minmodel.engines.generic.catalogue import ready_engine
from minmodel.engines.kernels.planning import clock
from minmodel.engines.search.driver import drive
from minmodel.engines.search.progress import Progress
from minmodel.engines.search.size_bounds import SizeBounds
from minmodel.solving import attempts

KINDS = list(product(FAMILIES, [False, True]))
NAMES = [family + "-ensemble" * ensemble for family, ensemble in KINDS]
ONE_TEST = {"tree": 2, "set": 2, "list": 3}  # the size of a model of one test; 3 for diagrams


@pytest.fixture(params=KINDS, ids=NAMES)
def fit(request):
    family, ensemble = request.param
    return partial(minmodel.fit, family=family, ensemble=ensemble)


def one_test_size(fit):
    return ONE_TEST.get(fit.keywords["family"], 3)


def agreed_predictions(model, columns, tmp_path):
    """What a model predicts, having checked that its export and its saved file say the same."""
    frame = pd.DataFrame(columns, dtype=object)
    predictions = model.predict(frame).tolist()
    model.save(tmp_path / "model.json")
    assert minmodel.load(tmp_path / "model.json").predict(frame).tolist() == predictions
    assert list(map(exported(model), frame.to_dict("records"))) == predictions
    return predictions


def noise(n_rows=200):
    rng = np.random.default_rng(0)
    return rng.random((n_rows, 10)), rng.integers(2, size=n_rows)


@pytest.mark.parametrize(
    ("cells", "y"), [([0, 1], [4, 4]), ([3], ["only"]), ([7, 7, 7], [1, 0, 1]), ([None], [0])]
)
def test_a_constant_model(fit, cells, y, tmp_path):
    result = fit({"x": cells}, y)
    assert (result.status, result.size) == ("optimal", 1 + ("bdd" in fit.keywords["family"]))
    assert agreed_predictions(result.model, {"x": [0, 9, None]}, tmp_path) == [y[0]] * 3
    assert str(y[0]) in str(result.model).split("\n", 1)[1]


@pytest.mark.parametrize("labels", [["no", "yes"], [7, -3], [True, False], [0.5, 2.5]])
def test_labels_come_back_and_swapping_them_keeps_the_size(fit, labels):
    X, sizes = [[0, 0], [0, 1], [1, 0], [1, 1]], set()
    for low, high in (labels, labels[::-1]):
        y = [low, low, low, high]
        result = fit(X, y)
        predictions = result.model.predict(X).tolist()
        assert predictions == y
        assert type(predictions[0]) is type(low)
        sizes.add(result.size)
    assert len(sizes) == 1


def test_many_classes(fit):
    result = fit([[0], [1], [2]], ["a", "b", "c"])
    size = {"tree": 3, "set": 3}.get(fit.keywords["family"], 5)
    assert (result.status, result.size) == ("optimal", size)
    assert result.model.predict([[0], [1], [2]]).tolist() == ["a", "b", "c"]


def test_clashing_rows(fit):
    X, y = [[5, 1], [5, 1], [5, 1]], [0, 1, 1]
    result = fit(X, y)
    assert (result.status, result.errors, result.clashes) == ("optimal", 1, ((0, 1, 2),))
    assert "Any model makes at least 1 error" in str(result)

    result = fit(X, y, max_errors=0)
    assert (result.status, result.core) == ("infeasible", (0, 1, 2))
    assert result.model is result.size is result.errors is result.lower_bound is None
    assert "0, 1, 2" in str(result)


def test_a_tie_between_clashing_rows_goes_to_the_smaller_model(fit):
    for outer, other in [("a", "b"), ("b", "a")]:
        result = fit([[0], [1], [1], [2], [3]], [outer, outer, other, outer, "c"])
        assert result.errors == 1
        assert result.model.predict([[1]]).tolist() == [outer]


@pytest.mark.parametrize(
    "cells", [[0, 1e-8], [0.3, 0.1 + 0.2], [1700000000, 1700000001], [2**53, 2**53 + 1]]
)
def test_close_numbers(fit, cells, tmp_path):
    result = fit([[cell] for cell in cells], [0, 1])
    assert (result.errors, result.size) == (0, one_test_size(fit))
    assert agreed_predictions(result.model, {"x0": cells}, tmp_path) == [0, 1]


def test_small_thresholds_print_exactly(fit):
    text = str(fit({"x": [1e-7, 2e-7, 3e-7]}, [0, 1, 0]))
    assert set(map(float, re.findall(r"x (?:<=|>) ([-\d.e]+)", text))) == {1.5e-7, 2.5e-7}


def test_values_outside_training(fit, tmp_path):
    model = fit({"x": [1, 2]}, ["low", "high"]).model
    far = {"x": [-math.inf, -1e9, 1e9, math.inf]}
    assert agreed_predictions(model, far, tmp_path) == ["low", "low", "high", "high"]
    model = fit({"colour": ["red", "blue"]}, [1, 0]).model
    expected = int("is red" not in str(model))
    assert agreed_predictions(model, {"colour": ["green"]}, tmp_path) == [expected]


@pytest.mark.parametrize("gap", [math.nan, None, pd.NA])
def test_gaps(fit, gap, tmp_path):
    result = fit({"x": [1, 2, gap, gap]}, [0, 0, 1, 1])
    assert result.size == one_test_size(fit)
    rows = {"x": [1, 2, math.nan, None, pd.NA]}
    assert agreed_predictions(result.model, rows, tmp_path) == [0, 0, 1, 1, 1]


def test_rows_by_position_and_columns_by_name(fit):
    X = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, index=[9, 4, 7, 2])
    model = fit(X, pd.Series([0, 0, 1, 0], index=[2, 4, 7, 9])).model
    assert model.predict(X.assign(extra="?")[["extra", "b", "a"]]).tolist() == [0, 0, 1, 0]
    with pytest.raises(InputError, match="'b'"):
        model.predict(X[["a"]])


def test_refitting_leaves_data_and_other_models_alone(fit):
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    both, either, one = X.min(axis=1), X.max(axis=1), X.sum(axis=1) % 2
    fresh = fit(X.copy(), one.copy()).model
    X.flags.writeable = one.flags.writeable = False
    fit(X, both)
    kept = fit(X, either).model
    assert fit(X, one).model == fresh
    assert kept.predict(X).tolist() == either.tolist()


def test_a_size_cap(fit):
    X = np.array(list(product((0, 1), repeat=3)))
    y = X.all(axis=1)
    smallest = fit(X, y).size
    for cap in (1, 2, smallest - 1):
        result = fit(X, y, max_size=cap)
        assert (result.status, result.model, result.lower_bound) == ("infeasible", None, None)
        assert fit(X[list(result.core)], y[list(result.core)], max_size=cap).status == "infeasible"
    assert fit(X, y, max_size=smallest).status == "optimal"


def test_a_stopped_search_never_claims_that_there_is_no_model(fit):
    result = fit(*noise(), max_size=22, time_limit=0.02)
    assert (result.status, result.model, result.stop_reason) == ("unknown", None, "time")
    assert 1 <= result.lower_bound <= 22


@pytest.mark.parametrize("time_limit", [0, 0.3])
def test_the_time_limit(fit, time_limit):
    X, y = noise()
    result = fit(X, y, time_limit=time_limit)
    assert (result.status, result.stop_reason, result.errors) == ("feasible", "time", 0)
    assert result.model.predict(X).tolist() == y.tolist()
    assert 1 <= result.lower_bound < result.size
    assert "not proved" in str(result.model)


def test_ctrl_c(fit, monkeypatch):
    def press_once_there_is_a_bound(self, record, seconds):
        if record.lower_bound > 3:
            _thread.interrupt_main()

    monkeypatch.setattr(Progress, "show", press_once_there_is_a_bound)
    result = fit(*noise(), time_limit=None, progress=True)
    assert (result.status, result.stop_reason, result.errors) == ("feasible", "interrupt", 0)
    assert fit([[0], [1]], [0, 1]).status == "optimal"


@pytest.mark.parametrize(("family", "ensemble"), KINDS, ids=NAMES)
@pytest.mark.parametrize("swapped", [False, True])
def test_too_little_memory_still_gives_the_best_model(family, ensemble, swapped):
    X = np.unique(np.random.default_rng(0).integers(2, size=(5000, 20)), axis=0)
    instance = Instance(X, (X[:, 0::2] & X[:, 1::2]).any(axis=1) ^ swapped)
    bounds, engine = SizeBounds(instance, memory_limit=2**12), ready_engine(family, ensemble)
    drive(engine, bounds, started=clock(), time_limit=1)
    check(bounds.model, instance, family=family)
    assert bounds.is_decided or bounds.stop_reason in ("memory", "time")


def test_printing_and_pickling(fit):
    result = fit({HOSTILE[1]: [0, 1, 2]}, ["<b>", "a", "<b>"])
    assert str(result) == repr(result)
    assert "<script>" not in result._repr_html_()
    assert "<b>" not in result._repr_html_()
    assert pickle.loads(pickle.dumps(result)) == result


def test_a_result_unpickles_in_a_new_process():
    result = minmodel.fit([[0], [1], [2]], ["a", "b", "a"])
    code = (
        "import pickle, sys; result = pickle.load(sys.stdin.buffer);"
        "print(result.status, *result.model.predict([[0], [1], [2]]), 'numba' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(result))
    assert printed.split() == [b"optimal", b"a", b"b", b"a", b"False"]


def test_names_are_text(fit, tmp_path):
    rng = random.Random(0)
    columns = {name: rng.sample(HOSTILE[:7], 4) for name in HOSTILE[:7]}
    y = [HOSTILE[2], HOSTILE[6], HOSTILE[6], HOSTILE[2]]
    assert agreed_predictions(fit(columns, y).model, columns, tmp_path) == y


def test_a_column_of_identifiers(fit):
    table = {"id": [f"p{row}" for row in range(6)], "age": [1, 2, 3, 4, 5, 6]}
    result = fit(table, [0, 0, 0, 1, 1, 1])
    assert result.status == "optimal"
    assert "'id'" in str(result)
    assert "exclude" in str(result)
    assert not fit(table, [0, 0, 0, 1, 1, 1], exclude="id").notes


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, dict])
def test_frames_with_a_named_target(make):
    table = make({"code": [1, 2, 3, None], "noise": [0, 1, 0, 0], "y": ["a", "b", "a", "a"]})
    assert minmodel.fit(table, "y", exclude=["noise"]).size == 3
    result = minmodel.fit(table, "y", exclude=["noise"], categorical=["code"])
    assert result.size == 2
    assert result.model.predict(table).tolist() == ["a", "b", "a", "a"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"y": [0, None, 1]}, "position 1|row 1"),
        ({"y": [0, 1]}, "3 rows, but y has 2"),
        ({"y": "nothing"}, "'nothing'"),
        ({"X": [[0], [1, 2], [3]]}, "row"),
        ({"X": [], "y": []}, "no rows"),
        ({"X": pd.DataFrame([[0, 1]] * 3, columns=["a", "a"])}, "'a'"),
        ({"exclude": ["nothing"]}, "'nothing'"),
        ({"family": "forest"}, "family must be one of"),
        ({"ensemble": "yes"}, "ensemble"),
        ({"method": "sat"}, "method"),
        ({"max_size": 0}, "max_size"),
        ({"max_size": 2.5}, "max_size"),
        ({"max_errors": -1}, "max_errors"),
        ({"max_errors": math.nan}, "max_errors"),
        ({"minimize": "depth"}, "minimize"),
        ({"minimize": "errors"}, "needs max_size"),
        ({"max_depth": 0}, "max_depth"),
        ({"max_depth": 2, "family": "list"}, "no max_depth"),
        ({"max_rule_length": 2}, "for sets and lists"),
        ({"max_errors": 1, "method": "paper"}, "only finds smallest perfect"),
        ({"sample_weight": [1, -1, 1]}, "sample weight"),
        ({"time_limit": -1}, "time_limit"),
        ({"time_limit": math.nan}, "time_limit"),
        ({"time_limit": "1"}, "time_limit"),
    ],
)
def test_bad_input_names_the_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        minmodel.fit(**{"X": [[0], [1], [2]], "y": [0, 1, 1], **options})


def test_a_wrong_model_never_reaches_the_user(monkeypatch):
    def wrong_engine(bounds):
        bounds.offer(DecisionTree.leaf(0))

    monkeypatch.setattr(attempts, "ready_engine", lambda *_: wrong_engine)
    with pytest.raises(CheckError):
        minmodel.fit([[0], [1]], [0, 1])


def test_ctrl_c_while_compiling(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(attempts, "ready_engine", interrupted)
    result = minmodel.fit([[0], [1]], [0, 1])
    assert (result.status, result.stop_reason) == ("unknown", "interrupt")


def test_a_terminal_sees_the_size_the_bound_and_the_time(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(Progress, "QUIET_SECONDS", 0)
    minmodel.fit(*noise(), time_limit=0.35)
    assert re.search(r"best size \d+, lower bound \d+ .* \d+ of \d+ s", sys.stderr.getvalue())
