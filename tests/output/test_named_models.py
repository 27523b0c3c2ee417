"""The instance, `predict`, the text, the export and the saved file all tell the same story."""

import ast
import dataclasses
import operator
import pickle
import random
import re
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from messy_tables import SIZES, exported, messy_table, named, random_model

from minmodel import InputError, load
from minmodel.core.checker import answers
from minmodel.core.models import (
    Branch,
    DecisionDiagram,
    DecisionList,
    DecisionSet,
    DecisionTree,
    Leaf,
    rule,
)
from minmodel.output.model import named_model
from minmodel.tables.encoding import encode

FAMILIES = ["set", "list", "tree", "bdd"]
STUMP = DecisionTree.split(0, DecisionTree.leaf(0), DecisionTree.leaf(1))


def same(labels, others):
    """Equal labels of equal types."""
    return list(map(repr, labels)) == list(map(repr, others))


@pytest.mark.parametrize("ensemble", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_instance_predict_export_and_file_agree(family, ensemble, tmp_path):
    rng = random.Random(f"{family} {ensemble}")
    for _ in range(60):
        table = messy_table(rng)
        frame = table.frame()
        encoded = encode(frame, table.y, categorical=table.categorical)
        logic, model = random_model(rng, encoded, family, ensemble)
        numbers = answers(logic, encoded.instance.table).labels
        expected = [encoded.classes[number] for number in numbers]
        predict = exported(model)
        assert model.size == logic.size
        assert same(model.predict(frame[frame.columns[::-1]]).tolist(), expected)
        assert same(model.predict(table.columns).tolist(), expected)
        assert same(map(predict, frame.to_dict("records")), expected)
        rows = table.new_rows(rng, 20)
        assert same(model.predict(rows).tolist(), map(predict, rows))
        assert same([model.predict([row]).tolist()[0] for row in rows[:4]], map(predict, rows[:4]))
        model.save(tmp_path / "model.json")
        loaded = load(tmp_path / "model.json")
        assert loaded == model and str(loaded) == str(model)
        assert all(line.isprintable() for line in str(model).split("\n"))


QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
CONDITION = re.compile(
    rf"({QUOTED}|.+?) (is not|is|<=|>|=) ({QUOTED}|.+?)( or missing| \(or missing\))?"
)


def unquoted(text):
    return ast.literal_eval(text) if text[0] in "'\"" else text


def comparable(cell, printed):
    """A cell and a printed value in one type, as a careful reader would take them."""
    if isinstance(cell, date | np.datetime64):
        cell = cell.astimezone(UTC).replace(tzinfo=None) if getattr(cell, "tzinfo", 0) else cell
        moments = (str(cell), printed.removesuffix(" UTC"))
        return [(np.datetime64(text[:19], "s"), Decimal("0" + text[19:])) for text in moments]
    if isinstance(cell, timedelta | np.timedelta64):
        return Decimal(pd.Timedelta(cell).value) / 10**9, Decimal(printed.removesuffix(" s"))
    cell = cell.item() if isinstance(cell, np.generic) else cell
    has_fraction = isinstance(cell, float) and not cell.is_integer()
    return Decimal(repr(cell) if has_fraction else cell), Decimal(printed)


def reads_true(text, row, kinds):
    """Whether a printed condition holds; None if it leaves that to the footnote."""
    name, verb, value, or_missing = CONDITION.fullmatch(text).groups()
    cell, kind = row[unquoted(name)], kinds[unquoted(name)]
    if value == "missing":
        return pd.isna(cell) == (verb == "is")
    if pd.isna(cell) or (kind == "ordered" and cell not in SIZES):
        return True if or_missing else None
    if verb == "=":
        return (cell > 0.5) == (value == "1")
    if kind == "boolean":
        pair = bool(cell), value == "True"
    elif kind == "text":
        pair = "1" if cell == 1 and cell is not True else str(cell), unquoted(value)
    elif kind == "ordered":
        pair = SIZES.index(cell), SIZES.index(value)
    else:
        pair = comparable(cell, value)
    compare = {"is": operator.eq, "is not": operator.ne, "<=": operator.le, ">": operator.gt}
    return compare[verb](*pair)


def filled(text, row):
    """The row, with the value that the text says a gap counts as."""
    found = re.findall(r"^But in (.*), a missing value counts as (.*)\.$", text, re.MULTILINE)
    return row | {
        unquoted(name): unquoted(value) for name, value in found if pd.isna(row[unquoted(name)])
    }


def follow_branches(text, row, kinds):
    """The class at which a reader ends, who knows nothing but the printed tree or diagram."""
    lines = text.split("\n")
    at, depth = 2, 0
    parts = {f"go to {line}": n + 1 for n, line in enumerate(lines) if line.startswith("[")}
    if lines[at].startswith("always"):
        return lines[at].split(" → ")[1]
    while True:
        second = next(n for n in range(at, len(lines)) if lines[n][depth:].startswith("└─"))
        arms = [lines[n][depth + 3 :].partition(" → ") for n in (at, second)]
        truths = [reads_true(condition.rstrip(), row, kinds) for condition, _, _ in arms]
        if truths == [None, None]:
            assert "takes the second branch" in text
        else:
            assert bool(truths[0]) != bool(truths[1])
        at, outcome = (at, arms[0][2]) if truths[0] else (second, arms[1][2])
        if outcome.startswith("go to"):
            at, depth = parts[outcome], 0
        elif outcome:
            return outcome
        else:
            at, depth = at + 1, depth + 3


@pytest.mark.parametrize("family", ["tree", "bdd"])
def test_a_reader_of_the_text_predicts_the_same(family):
    rng = random.Random(family)
    for _ in range(120):
        table = messy_table(rng)
        y = rng.choices("abc", k=len(table.y))
        encoded = encode(table.frame(), y, categorical=table.categorical)
        _, model = random_model(rng, encoded, family, ensemble=False)
        rows, text = table.new_rows(rng, 15), str(model)
        kinds = {column.name: column.kind for column in model.columns}
        assert [follow_branches(text, filled(text, row), kinds)[0] for row in rows] == list(
            model.predict(rows)
        )


def test_tallies_count_rows_and_errors():
    rng = random.Random(1)
    for _ in range(40):
        table = messy_table(rng)
        for family in ("tree", "bdd", "list"):
            _, model = random_model(rng, encode(table.frame(), table.y), family, ensemble=False)
            tallies = list(filter(None, model.tallies[0]))
            assert sum(tally.rows for tally in tallies) == len(table.y)
            assert sum(tally.wrong for tally in tallies) == model.errors
            for number, label in enumerate(model.classes):
                rows = sum(dict(tally.by_class).get(number, 0) for tally in tallies)
                assert rows == table.y.count(label)


def test_the_headline_is_honest():
    encoded = encode({"x": [1, 2, 2], "ill": ["no", "yes", "no"]}, "ill")
    proved, unproved = (
        str(named_model(STUMP, encoded, family="tree", status=status, lower_bound=n, errors=1.0))
        for status, n in (("optimal", 2), ("feasible", 1))
    )
    assert proved.startswith("Smallest decision tree for ill, proved: 2 leaves, 1 error on 3 rows")
    assert "not proved smallest: 2 leaves (lower bound 1)" in unproved
    assert "x > 1.5  → yes  2 rows (1 wrong)" in proved


def test_the_text_of_rules():
    encoded = encode({"a": [0, 1, 1], "b": [None, "u", "v"]}, ["p", "q", "r"])
    rules = (rule({0: 1, 1: 0}, 2), rule({1: 1}, 1))
    assert str(named(DecisionSet(rules, 0), encoded, "set")).split("\n")[2:] == [
        "if a = 1 and b is not u (or missing) → r  1 row",
        "if b is u                            → q  1 row",
        "otherwise                            → p  1 row",
        "",
        "If rules of different classes apply, the first of p, q, r wins.",
        "Where no condition mentions it, a missing value counts as 0 in a 0/1 column.",
        "In a 0/1 column, anything above 0.5 counts as 1, and the rest as 0.",
    ]
    text = str(named(DecisionList(rules), encoded, "list"))
    assert "else if b is u" in text and "→ p (no rule)  1 row (1 wrong)" in text


@pytest.mark.parametrize(
    ("logic", "family"),
    [
        (DecisionTree.leaf(0), "tree"),
        (DecisionSet((rule({}, 0),), default=1), "set"),
        (DecisionList((rule({}, 0),)), "list"),
        (DecisionDiagram((Leaf(0), Leaf(1))), "bdd"),
    ],
)
def test_a_single_class(logic, family, tmp_path):
    model = named(logic, encode([[0], [1]], [4, 4]), family)
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").predict([[9], [9], [9]]).tolist() == [4, 4, 4]
    assert exported(model)({}) == 4 and "always → 4  2 rows" in str(model)
    assert model.size == logic.size and model.columns == ()


@pytest.mark.parametrize("family", ["tree", "bdd"])
def test_a_model_thousands_of_levels_deep(family, tmp_path):
    depth = 3000
    y = np.arange(depth + 1) % 2
    if family == "tree":
        pairs = [(Branch(at, 2 * at + 1, 2 * at + 2), Leaf(at % 2)) for at in range(depth)]
        logic = DecisionTree((*[node for pair in pairs for node in pair], Leaf(0)))
    else:
        chain = [Branch(at, at + 1, at + 1) for at in range(depth - 1)]
        logic = DecisionDiagram((*chain, Branch(0, depth, depth + 1), Leaf(0), Leaf(1)))
    X = np.arange(depth + 1)[:, None]
    model = named(logic, encode(X, y), family)
    expected = y if family == "tree" else X[:, 0] > 0
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json") == pickle.loads(pickle.dumps(model)) == model
    assert np.array_equal(model.predict(X), expected)
    predict, text, kinds = exported(model), str(model), {"x0": "number"}
    assert max(map(len, text.split("\n"))) < 120
    for x in (0, 1, 45, depth - 1, depth):
        assert predict({"x0": x}) == expected[x] == int(follow_branches(text, {"x0": x}, kinds)[0])


def test_columns_by_name_and_by_position():
    frame = pd.DataFrame({"id": ["p", "q"], "y": ["no", "yes"], "x": [1, 5]}, index=[9, 4])
    model = named(STUMP, encode(frame, "y", exclude="id"))
    assert [(column.name, column.kind) for column in model.columns] == [("x", "number")]
    for X in [
        *[frame, frame[["x"]], frame.assign(extra=[[], []]), pl.DataFrame({"x": [1, 5]})],
        *[frame.to_numpy(), [["p", 1], ["q", 5]], pd.DataFrame([["p", 1], ["q", 5]])],
        frame.astype({"x": "category"}),
    ]:
        assert model.predict(X).tolist() == ["no", "yes"]
    assert len(model.predict([])) == len(model.predict(frame.iloc[:0])) == 0


def test_labels_of_columns_need_not_be_strings():
    frame = pd.DataFrame({1: [1, 5], 0: [7, 7]})
    model = named(STUMP, encode(frame, [0, 1]))
    assert model.predict(frame[[0, 1]]).tolist() == model.predict({"1": [1, 5]}).tolist() == [0, 1]
    assert list(map(exported(model), frame.to_dict("records"))) == [0, 1]


@pytest.mark.parametrize(
    ("cells", "X", "complaint"),
    [
        ([1, 5], {"z": [1]}, "no column 'x', which the model reads"),
        ([1, 5], [[1, 2]], "fitted to 1 columns"),
        ([1, 5], pd.DataFrame([[1, 2]], columns=["x", "x"]), "2 columns are named 'x'"),
        ([1, 5], {"x": [1, "many"]}, "'many' in row 1"),
        ([1, 5], {"x": [timedelta(1)]}, "now holds durations"),
        ([False, True], {"x": [2]}, "held Booleans"),
        ([date.min, date.max], {"x": [5]}, "now holds numbers"),
        ([date.min, date.max], {"x": [datetime.now(UTC)]}, "now holds dates with a time zone"),
    ],
)
def test_predict_names_what_is_wrong(cells, X, complaint):
    with pytest.raises(InputError, match=complaint):
        named(STUMP, encode({"x": cells}, [0, 1])).predict(X)


def test_a_model_is_immutable_and_its_display_is_escaped():
    model = named(STUMP, encode({"</pre><script>": [1, 5]}, ["<b>", "&"]))
    assert re.findall("<[^>]*>", model._repr_html_())[1:] == ["</pre>"]
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.status = "optimal"
    with pytest.raises(InputError, match="choose from: python"):
        model.export("fortran")


def test_new_processes_need_no_engine_and_the_export_needs_nothing(tmp_path):
    model = named(STUMP, encode({"größe": [2**53, 2**53 + 1]}, ["no", "yes"]))
    model.save(tmp_path / "model.json")
    (tmp_path / "model.pickle").write_bytes(pickle.dumps(model))
    script = """
import pathlib, pickle, sys, minmodel
model = minmodel.load(sys.argv[1] + "/model.json")
assert model == pickle.loads(pathlib.Path(sys.argv[1], "model.pickle").read_bytes())
print(model.predict([[2**53 + 1]])[0], {"numba", "sklearn", "polars"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path]).split() == [
        b"yes",
        b"set()",
    ]
    source = model.export("python") + "print(predict({'größe': 2**53 + 1}))"
    (tmp_path / "exported.py").write_text(source, encoding="utf-8")
    without_packages = [sys.executable, "-I", "-S", tmp_path / "exported.py"]
    assert subprocess.check_output(without_packages).strip() == b"yes"
