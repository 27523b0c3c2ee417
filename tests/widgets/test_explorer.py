"""The table explorer, driven through its ipywidgets controls with no kernel and no browser."""

import base64
import io
import json
import re
import threading
import time
from datetime import UTC, datetime
from itertools import product

import numpy as np
import pandas as pd
import pytest
from test_widgets import PATIENCE, cells, choose, control, markup, text

import minmodel
from minmodel.core.models import Branch, DecisionTree, Leaf
from minmodel.engines.kernels.planning import compiling
from minmodel.engines.search.portfolio import enter_constant
from minmodel.solving import attempts
from minmodel.widgets import explorer
from minmodel.widgets.cards import _FILES
from minmodel.widgets.curves import Point, curve

DAYS = pd.DataFrame(
    {"wind": [3, 5, 20, 4, 25], "dry": [1, 1, 1, 0, 0], "plan": ["go", "go", *["stay"] * 3]}
)


def press(widget, name):
    assert not control(widget, name).disabled
    control(widget, name).click()


def upload(widget, name, contents, patience=PATIENCE):
    file = {"name": name, "type": "", "size": len(contents), "content": memoryview(contents)}
    widget.upload.value = [file | {"last_modified": datetime(2020, 1, 1, tzinfo=UTC)}]
    assert widget.wait(patience) or not patience


def errors(widget):
    return [int(count) for count in re.findall(r'"mm-errors"[^>]*>(\d+)<', markup(widget))]


def files(widget):
    links = re.findall(r'base64,([^"]*)" download="([^"]*)"', markup(widget))
    return {name: base64.b64decode(data) for data, name in links}


def downloaded(widget, folder):
    (folder / "model.json").write_bytes(files(widget)["model.json"])
    return minmodel.load(folder / "model.json")


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def shows(widget, words):
    return any(
        words in getattr(each, "value", "")
        for line in widget._controls.children
        for each in line.children
        if type(each).__name__ == "HTML"
    )


@pytest.fixture
def endless(monkeypatch):
    """An engine for DAYS that finds a stump, and then proves nothing until it is stopped."""
    fronts = []

    def engine(front):
        enter_constant(front, "tree", ensemble=False)
        stumps = (DecisionTree([Branch(0, 1, 2), Leaf(a), Leaf(1 - a)]) for a in (0, 1))
        for stump in stumps:
            front.offer(stump, len(minmodel.core.checker.mistakes(stump, front.costs.instance)))
        fronts.append(front)
        until(lambda: front.stop_flag[0])

    monkeypatch.setattr(attempts, "ready_tradeoff_engine", lambda *_: engine)
    return fronts


def test_the_slider_goes_through_the_models_of_the_frontier(tmp_path):
    widget = explorer(DAYS, "plan", max_size=4)
    assert errors(widget) == [2, 1, 0, 0]
    assert "Done: 4 of 4 sizes proved" in text(widget) and "mm-open" not in markup(widget)
    assert control(widget, "Fit").disabled and control(widget, "Stop").disabled
    for place, (size, n_wrong) in enumerate([(1, 2), (2, 1), (3, 0), (3, 0)]):
        control(widget, "Size").value = place
        model = downloaded(widget, tmp_path)
        assert (model.size, model.status) == (size, "optimal")
        assert (model.predict(DAYS) != DAYS.plan).sum() == n_wrong


def test_the_downloads_are_the_exports(tmp_path):
    widget = explorer(DAYS, "plan", max_size=3)
    model, offered = downloaded(widget, tmp_path), files(widget)
    for format in minmodel.output.exports.formats.FORMATS.keys() - {"pla"}:
        assert offered[f"model.{_FILES[format][1]}"].decode() == model.export(format)
    assert "PLA" not in text(widget)
    assert "Why no PLA?" in text(explorer(DAYS, "plan", family="set", max_size=3))
    gate = [{"a": a, "b": b, "out": a & b} for a, b in product((0, 1), repeat=2)]
    assert b".i 2" in files(explorer(gate, "out", family="set", max_size=3))["model.pla"]


def test_a_row_gets_its_reason_and_its_path(tmp_path):
    widget = explorer(DAYS.set_axis(list("vwxyz")), "plan", max_size=3)
    told = downloaded(widget, tmp_path).explain(DAYS)
    pictures = set(re.findall(r'mm-picture">.*?</svg>', markup(widget), re.DOTALL))
    for row, (prediction, reason) in enumerate(told.to_numpy()):
        press(widget, "Next row")
        assert f"row {row} The model says {prediction} " in text(widget)
        assert f"Why: {reason} " in text(widget)
        pictures |= set(re.findall(r'mm-picture">.*?</svg>', markup(widget), re.DOTALL))
    assert len(pictures) == 1 + 3  # unlit, and one for each leaf
    assert control(widget, "Next row").disabled and control(widget, "Next error").disabled


def test_next_error_goes_round_the_wrong_rows():
    widget, visited = explorer(DAYS, "plan", max_size=1), []
    for _ in range(3):
        assert widget.wait(PATIENCE)
        press(widget, "Next error")
        visited += re.findall(r"row (\d), an error", text(widget))
    assert visited == ["0", "1", "0"]


@pytest.mark.parametrize("typed", ["5", "-1", "1.5", "²", "two", "9" * 5000])
def test_a_row_that_is_not_there_gets_a_message(typed):
    widget = explorer(DAYS, "plan", max_size=2)
    assert widget.wait(PATIENCE)
    press(widget, "Next row")
    control(widget, "Row").value = typed
    assert "from 0 to 4" in widget.message.value and "Download" in text(widget)
    assert "The model says" not in text(widget) and control(widget, "Row").value == typed
    control(widget, "Row").value = " 4 "
    assert "Prediction row 4" in text(widget) and not widget.message.value


def test_a_controller_is_not_wrong_to_take_another_allowed_action():
    table = pd.DataFrame({"gap": [1, 2, 2], "action": ["brake", "coast", "brake"]})
    table.attrs["permissive"] = True
    widget = explorer(table, "action", max_size=2)
    assert errors(widget) == [0, 0]
    control(widget, "Row").value = "1"
    assert "says brake and the table says coast" in text(widget) and "an error" not in text(widget)


def test_the_menus_change_the_question_and_old_fits_are_kept(tmp_path):
    widget = explorer(DAYS, max_size=3)
    assert "Press Fit" in text(widget) and "5 rows, 3 columns" in text(widget)
    choose(widget, "Leave out", "wind")
    press(widget, "Fit")
    assert errors(widget) == [2, 1, 1] and "rows clash" in text(widget)
    press(widget, "wind ✕")
    choose(widget, "Target", "dry")
    choose(widget, "Largest size", "2")
    assert errors(widget) == []
    press(widget, "Fit")
    assert downloaded(widget, tmp_path).target == "dry" and len(errors(widget)) == 2
    choose(widget, "Target", "plan")
    choose(widget, "Largest size", "3")
    choose(widget, "Leave out", "wind")
    assert errors(widget) == [2, 1, 1]


@pytest.mark.parametrize(
    ("family", "ensemble"),
    [
        ("list", False),
        *(
            pytest.param(*each, marks=pytest.mark.exhaustive)
            for each in [("set", False), ("diagram", False), ("tree", True), ("set", True)]
        ),
    ],
)
def test_other_families(family, ensemble, tmp_path):
    widget = explorer(DAYS, max_size=5)
    assert widget.wait(PATIENCE)
    choose(widget, "Family", family)
    if ensemble:
        press(widget, "Ensemble")
    press(widget, "Fit")
    assert errors(widget)[-1:] == [0], text(widget)
    assert downloaded(widget, tmp_path).family == family.replace("diagram", "bdd")
    press(widget, "Next row")
    assert "The model says go" in text(widget) and ("Member 1 votes go" in text(widget)) == ensemble


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("days.csv", lambda file: DAYS.to_csv(file, index=False, sep=";", encoding="utf-16")),
        ("days.xlsx", lambda file: DAYS.to_excel(file, index=False)),
        ("days.parquet", DAYS.to_parquet),
    ],
)
def test_an_upload_is_read_and_fitted(name, write):
    widget = explorer(DAYS[:2], max_size=3)
    upload(widget, name, saved(write))
    assert control(widget, "Table").label == name
    press(widget, "Fit")
    assert errors(widget) == [2, 1, 0]


@pytest.mark.parametrize(
    "contents",
    [
        *[b"", b"\x89PNG\r\n\x1a\n\0\0\1\2", b"PK\3\4 broken", b"a,b\n", b"oops\nsorry\n"],
        pytest.param(b"a,b\n" * 3_000_000, id="12 MB"),
    ],
)
@pytest.mark.parametrize("name", ["days.csv", "other.csv"])
def test_a_bad_upload_gets_a_message_and_loses_nothing(name, contents):
    widget = explorer(DAYS[:2], max_size=3)
    upload(widget, "days.csv", DAYS.to_csv(index=False).encode())
    press(widget, "Fit")
    upload(widget, name, contents)
    assert f"{name} was not loaded" in widget.message.value and "Error:" not in widget.message.value
    assert errors(widget) == [2, 1, 0] and control(widget, "Table").label == "days.csv"
    assert "other.csv" not in dict(control(widget, "Table").options)
    upload(widget, name, b"a,b\n1,2\n3,4\n")
    assert "2 rows, 2 columns" in text(widget) and not widget.message.value


def test_a_bad_upload_does_not_stop_the_search(endless):
    widget = explorer(DAYS, "plan", max_size=3, time_limit=None)
    until(lambda: endless)
    upload(widget, "bad.csv", b"", patience=0)
    until(lambda: widget.message.value)
    assert not control(widget, "Stop").disabled and not endless[0].stop_flag[0]
    widget.close()


def test_rows_without_a_label_are_left_out_on_request(tmp_path):
    table = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6], "y": [None, "a", "a", None, "b", "a"]})
    widget = explorer(table.set_axis([9] * 6), "y", max_size=3)
    assert "missing in 2 of 6 rows" in text(widget) and errors(widget) == []
    press(widget, "Leave out 2 rows without a label, and fit")
    assert errors(widget) == [1, 1, 0] and "mm-alert" not in markup(widget)
    assert "Left out: 2 rows" in text(widget) and downloaded(widget, tmp_path).n_rows == 4
    press(widget, "Size 1")
    press(widget, "Next error")
    assert "row 4, an error The model says a and the table says b" in text(widget)
    press(widget, "Previous row")
    assert "row 3 The model says a and the table says missing" in text(widget)


def test_the_offer_holds_for_one_target_and_keeps_the_frames_attributes():
    table = pd.DataFrame({"gap": [1, 2, 2, None], "action": ["brake", "coast", "brake", None]})
    table.attrs["permissive"] = True
    widget = explorer(table.assign(empty=None), max_size=2, exclude="empty")
    assert "missing in 4 of 4 rows" in text(widget)
    assert control(widget, "Leave out 4 rows without a label, and fit").disabled
    choose(widget, "Target", "action")
    press(widget, "Leave out 1 row without a label, and fit")
    assert errors(widget) == [0, 0]
    choose(widget, "Target", "gap")
    assert "missing in 1 of 4 rows" in text(widget)


def test_a_path_an_array_and_an_example(tmp_path):
    DAYS.to_csv(tmp_path / "days.csv", index=False)
    assert errors(explorer(tmp_path / "days.csv", "plan", max_size=3)) == [2, 1, 0]
    widget = explorer(np.array([[0, 0], [1, 1]]), "x1", max_size=2)
    assert errors(widget) == [1, 0]
    choose(widget, "Table", "iris")
    assert "150 rows, 5 columns" in text(widget) and control(widget, "Target").label == "species"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"target": "plans"}, "did you mean 'plan'"),
        ({"target": DAYS.plan}, "name of a column"),
        ({"exclude": "rain"}, "no column 'rain'"),
        ({"family": "forest"}, "family must be"),
        ({"max_size": 0}, "max_size must be"),
        ({"max_size": 65}, "at most 64"),
        ({"time_limit": -1}, "time_limit must be"),
        ({"table": 3}, "not int"),
        ({"table": "no such file.csv"}, "cannot read"),
        ({"table": DAYS[:0]}, "no rows"),
        ({"table": DAYS.set_axis(["a", "a", "plan"], axis=1)}, "2 columns are named"),
        ({"table": DAYS.assign(plan=[None, *"abab"])}, "target is missing"),
    ],
)
def test_bad_arguments_get_a_message(arguments, cause):
    widget = explorer(**{"table": DAYS, "target": "plan", **arguments})
    assert cause in text(widget) and "mm-alert" in markup(widget)


def test_a_users_text_stays_text():
    table = DAYS.set_axis(["<q>wind", '"><q>', "<q>plan"], axis=1).replace("go", "<q>go\n")
    widget = explorer(table, "<q>plan", max_size=3)
    assert widget.wait(PATIENCE)
    press(widget, "Next row")
    assert "<q>" not in markup(widget) and "<q>go\\n" in text(widget)


def test_stop_keeps_what_was_found_and_calls_it_unproved(endless, tmp_path):
    widget = explorer(DAYS, "plan", max_size=3, time_limit=None)
    until(lambda: shows(widget, "1 of 3 sizes proved") and endless)
    control(widget, "Size").value = 1
    until(lambda: shows(widget, "Size at most 2"))
    assert not endless[0].stop_flag[0]
    press(widget, "Stop")
    assert "Stopped: 1 of 3 sizes proved" in text(widget)
    assert markup(widget).count("mm-open") == 2 and "lower bound 0" in text(widget)
    assert downloaded(widget, tmp_path).status == "feasible"


def test_bounds_show_while_the_search_runs_and_continue_has_no_limit(endless):
    widget = explorer(DAYS, "plan", max_size=3, time_limit=0)
    assert "Time is up" in text(widget)
    press(widget, "Continue")
    until(lambda: len(endless) == 2)
    endless[1].raise_bound(2, 1)
    until(lambda: shows(widget, "lower bound 1") or shows(widget, "2 of 3 sizes proved"))
    assert shows(widget, "Searching")
    widget.close()
    until(lambda: endless[1].stop_flag[0])


def test_another_setup_stops_the_search(endless):
    widget = explorer(DAYS, "plan", max_size=3, time_limit=None)
    until(lambda: endless)
    choose(widget, "Family", "set")
    until(lambda: endless[0].stop_flag[0])
    assert "Press Fit" in text(widget) and errors(widget) == []


def test_a_model_that_fails_the_checker_is_never_shown(endless):
    widget = explorer(DAYS, "plan", max_size=3, time_limit=None)
    until(lambda: endless)
    endless[0].offer(endless[0].entries[0].model, 0)
    assert "CheckError" in text(widget) and errors(widget) == [] and files(widget) == {}


def test_compiling_is_announced_in_the_widget_and_can_be_called_off(monkeypatch, capsys):
    may_end, searches = threading.Event(), []

    def compiled(*_):
        with compiling("a kernel", can_share=False):
            may_end.wait(PATIENCE)
        return searches.append

    monkeypatch.setattr(attempts, "ready_tradeoff_engine", compiled)
    widget = explorer(DAYS, "plan")
    until(lambda: shows(widget, "it is compiled"))
    press(widget, "Stop")
    assert shows(widget, "Stopping")
    may_end.set()
    assert "Stopped" in text(widget) and not control(widget, "Fit").disabled
    assert searches == [] and capsys.readouterr().err == ""


def test_the_curve_leaves_out_sizes_without_a_model():
    points = [Point(1, None, None, True), Point(2, None, 0, False), Point(3, 0, 0, False)]
    picture = curve(points, chosen=1)
    assert picture.count("<circle") == 1 and "<b>Size at most 1: no model, proved</b>" in picture
    assert "a smaller model may match" in picture


def test_the_demo_stores_a_small_recording_and_its_example_runs():
    (output,) = (each for cell in cells("demos/05_explorer", "code") for each in cell["outputs"])
    assert "mm-recording" in "".join(output["data"]["text/html"])
    assert len(json.dumps(output)) < 450_000
    prose = "".join("".join(cell["source"]) for cell in cells("demos/05_explorer", "markdown"))
    (program,) = re.findall(r"```python\n(.*?)\n```", prose, re.DOTALL)
    *opening, last_line = program.splitlines()
    exec("\n".join(opening), known := {})
    assert "Done: 3 of 3 sizes proved" in text(eval(last_line, known))


def test_a_model_without_the_unlabelled_rows_remembers_how_the_file_was_read(tmp_path):
    (path := tmp_path / "days.csv").write_text("x,y\n1,a\n2,a\n5,\n8,b\n-999,b\n")
    widget = explorer(minmodel.read_table(path, missing="-999"), max_size=2)
    assert widget.wait(PATIENCE)
    press(widget, "Leave out 1 row without a label, and fit")
    assert downloaded(widget, tmp_path).predict({"x": [1, -999]}).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("goal", "target", "words"),
    [("a number", "wind", "regression tree"), ("probabilities", "plan", "risk tree")],
)
def test_numbers_and_probabilities(goal, target, words, tmp_path):
    widget = explorer(DAYS, target, max_size=3)
    assert widget.wait(PATIENCE)
    choose(widget, "Predict", goal)
    press(widget, "Fit")
    assert widget.wait(PATIENCE)
    press(widget, "Next row")
    assert widget.wait(PATIENCE)
    assert words in str(downloaded(widget, tmp_path)) and "The model says" in text(widget)
    widget.close()
