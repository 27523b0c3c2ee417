"""Labels of other types, classes that a table lacks, and folds by group."""

import datetime
import enum
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

from minmodel import InputError, SmallestClassifier, fit, frontier, load
from minmodel.cli.program import main
from minmodel.engines.search.size_bounds import Stopped
from minmodel.solving import cross_validation

X = pd.DataFrame({"x": [10, 20, 30, 40]})
DAYS = pd.Series(pd.to_datetime(["2024-02-29"] * 2 + ["2024-03-01"] * 2))
Colour = enum.Enum("Colour", "BLUE RED")
LABELS = {
    "intervals": pd.qcut(X.x, 2),
    "plain intervals": pd.cut(X.x, [5, 25, 100]).astype("interval"),
    "timestamps": DAYS,
    "zoned": DAYS.dt.tz_localize("UTC"),
    "dates": DAYS.dt.date,
    "periods": DAYS.dt.to_period("M"),
    "durations": pd.Series(pd.to_timedelta([2, 2, 10, 10], unit="D")),
    "times": pd.Series([datetime.time(hour) for hour in (9, 9, 17, 17)]),
    "decimals": pd.Series(map(Decimal, ["2", "2", "10", "10"])),
    "enums": pd.Series([Colour.BLUE] * 2 + [Colour.RED] * 2),
}


@pytest.mark.parametrize("y", LABELS.values(), ids=LABELS)
def test_other_labels_print_save_and_score(y, tmp_path, capsys):
    printed, path = list(map(str, y)), tmp_path / "model.json"
    fit(X.assign(y=y), "y", class_weight={y[0]: 2}).model.save(path)
    model = load(path)
    assert list(map(str, model.predict(X))) == printed
    assert (list(map(str, model.classes)), model.total_weight) == (printed[1:3], 6)
    assert model.score(X, y).accuracy == SmallestClassifier().fit(X, y).score(X, y) == 1
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    assert main(["score", str(path), str(tmp_path / "t.csv")]) == 0
    assert "Accuracy 100%" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("classes", "later", "accuracy"),
    [
        (["Yes", "No"], ["YES", " no"], 1),
        (["01", "02"], [1, 2], 1),
        (["yes", "no"], [True, False], 1),
        (["Aa", "AA"], ["aa", "AA"], 0.5),
        (["01", "001"], [1, "001"], 0.5),
    ],
)
def test_a_score_knows_a_label_in_another_spelling_if_only_one_class_has_it(
    classes, later, accuracy
):
    assert fit([[0], [1]], classes).model.score([[0], [1]], later).accuracy == accuracy


def test_equal_decimals_are_one_class_and_different_ones_are_not():
    y = list(map(Decimal, ["0.1", "0.10", "0.10000000000000000001", "3.0"]))
    assert fit(X, y).model.classes == (0.1, 3, "0.10000000000000000001")


@pytest.mark.parametrize("columns", [["x1", "x0"], ["age", "height"], [1, 0]])
@pytest.mark.parametrize("unnamed", [np.array, pd.DataFrame])
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_an_estimator_without_names_reads_by_position(columns, unnamed):
    cells = [[0, 5], [1, 5]]
    classifier = SmallestClassifier().fit(unnamed(cells), ["a", "b"])
    frame = pd.DataFrame(cells, columns=columns)
    if (unnamed, columns) == (pd.DataFrame, [1, 0]):  # the labels of training are still names
        frame = pd.DataFrame(cells)[columns]
    assert classifier.predict(frame).tolist() == ["a", "b"]
    assert classifier.predict_proba(frame).tolist() == [[1, 0], [0, 1]]
    with pytest.raises(InputError, match="3 features"):
        classifier.predict(pd.DataFrame([[0, 5, 1]], columns=["x0", "x1", "x2"]))


def test_class_weight_may_name_more_classes_if_it_names_all():
    weights = {"a": 1, "b": 2, "c": 5}
    classifier = SmallestClassifier(class_weight=weights).fit([[0], [1]], ["a", "b"])
    assert classifier.model_.total_weight == 3
    with pytest.raises(InputError, match="names 'b'"):
        classifier.fit([[0], [1]], ["a", "B"])


@pytest.mark.parametrize(("by_row", "by_class"), [([1, 0, 1], None), (None, {"b": 0})])
def test_a_class_without_weight_keeps_its_column(by_row, by_class):
    rows = [[0], [1], [2]]
    classifier = SmallestClassifier(class_weight=by_class).fit(rows, list("abc"), by_row)
    assert classifier.classes_.tolist() == ["a", "b", "c"]
    assert classifier.predict_proba(rows[::2]).tolist() == [[1, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize("cv", [GroupKFold(3), StratifiedGroupKFold(3), 3], ids=str)
def test_folds_by_group(cv):
    groups = np.arange(12).repeat(3)
    rows, y, weights = groups[:, None], groups % 2, np.arange(36) % 5
    folds = list((GroupKFold(3) if cv == 3 else cv).split(rows, y, groups))
    options = {"max_size": 4, "sample_weight": weights}
    expected = frontier(rows, y, cv=folds, **options).to_frame()
    assert not frontier(rows, y, cv=3, **options).to_frame().equals(expected)
    table = {"x": groups, "y": y}
    assert frontier(table, "y", cv=cv, groups=groups, **options).to_frame().equals(expected)
    classifier = SmallestClassifier(max_size=4, cv=cv).fit(rows, y, weights, groups=groups)
    assert classifier.frontier_.to_frame().equals(expected)


@pytest.mark.parametrize(
    ("cv", "groups", "complaint"),
    [
        (None, [0, 0, 1, 1], "needs cv"),
        ([([0], [1]), ([1], [0])], [0, 0, 1, 1], "needs cv"),
        (GroupKFold(2), None, "groups"),
        (2, [0, 1], "cannot make its folds"),
        (2, [0, 0, 1, None], "a group for each row"),
        (3, [0, 0, 1, 1], "cannot make its folds"),
    ],
)
def test_groups_are_never_ignored(cv, groups, complaint):
    with pytest.raises(InputError, match=complaint):
        SmallestClassifier(cv=cv).fit(X, [0, 1, 0, 1], groups=groups)


def test_folds_share_their_reach_and_pass_models_only_to_the_whole_table(monkeypatch):
    rng, fronts = np.random.default_rng(0), []
    rows, y = rng.random((90, 3)), rng.integers(2, size=90)

    def drive(engine, front, **_):
        """The first fold ends once it has three leaves proved; the others, after many turns."""
        assert not front.entries
        fronts.append(front)
        turns = iter(range(200))

        def checkpoint():
            if front.settled_size() >= 3 if len(fronts) == 1 else next(turns, None) is None:
                front.stop_reason = "time"
                raise Stopped

        front.checkpoint = checkpoint
        with pytest.raises(Stopped):
            engine(front)

    monkeypatch.setattr(cross_validation, "drive", drive)
    monkeypatch.setattr("minmodel.solving.attempts.drive", lambda *_, **__: None)
    curve = frontier(rows, y, max_size=7, cv=3)
    assert [front.settled_size() for front in fronts] == [3, 3, 3]
    errors = (curve[-1].model.predict(rows) != y).sum()
    assert curve[-1].status == "feasible" and curve[-1].errors == errors < 30
