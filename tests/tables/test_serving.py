"""A model reads new rows as it read its training rows, whichever way they come."""

import csv
import io
import json
import pickle
import random
import sqlite3
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from loaders import answer, by_duckdb, by_import, command, duck, every_way, predicted
from messy_tables import exported

import minmodel
from minmodel import InputError, SmallestClassifier, fit, read_table
from minmodel.cli.program import main

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def table(text, **options):
    return read_table(io.StringIO(text), **options)


def trained(text, **options):
    return fit(table(text, **options), "y").model


def frame(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


def said(model, X):
    return "".join(model.predict(X))


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Writes files, and fits the first on the command line."""
    monkeypatch.chdir(tmp_path)

    def write(training, *flags, new=""):
        Path("train.csv").write_text(training, "utf-8")
        Path("new.csv").write_text(new or training, "utf-8")
        command("fit", "train.csv", "-q", "-o", "m.json", *flags)

    return write


SERVED = {
    "codes": ("x,y\n01,a\n02,b\nA3,c", "x,z\n01,0\n02,0", "ab"),
    "codes beside a gap": ("x,y\n01,a\n02,b\nA3,c\n,c", "x,z\n01,0\n02,0\n,0", "abc"),
    "long codes": (f"x,y\n0{10**17 + 1},a\n0{10**17 + 2},b\nA3,c", f"x,z\n{10**17 + 2},0", "b"),
    "decimals": ("x,y\n1.50,a\n2.0,b\nlarge,c\nvast,c\nhuge,c", "x,z\n1.50,0\n2.0,0", "ab"),
    "padding": ("x,y\n Private,a\n State,b", "x,z\n Private,0\nState ,0", "ab"),
    "letter case": ("x,y\nPrivate,a\nState,b", "x,z\nprivate,0\nSTATE,0", "ab"),
    "accents": ("x,y\nÖl,a\nÄther,b\nGas,c", "x,z\nÖL,0\nA\u0308THER,0\ngas,0", "abc"),
    "one letter": ("x,y\nM,a\nF,b", "x,z\nm,0\nf,0", "ab"),
    "short codes": ("x,y\nAa,a\naa,b\nAA,c", "x,z\n Aa,0\naa,0\nAA ,0", "abc"),
    "yes and no": ("x,y\nyes,a\nno,b", "", "ab"),
    "Booleans among words": ("x,y\nTRUE,a\nFALSE,b\nn.k.,c", "x,z\nTRUE,0\nFALSE,0", "ab"),
    "Booleans": ("x,y\nTRUE,a\nfalse,b\nNA,c", "", "abc"),
    "bits as Booleans": ("x,y\n1,a\n0,b", "x,z\ntrue,0\nfalse,0", "ab"),
    "times of day": ("x,y\n09:30,a\n12:00,b\n13:15,c", "", "abc"),
    "dates among words": (
        "x,y\n2024-01-31,a\n2024-02-01,b\nsoon,c",
        "x,z\n2024-01-31,0\n2024-02-01,0",
        "ab",
    ),
    "NA as a value": ("x,y\nNA,a\nDE,b\nFR,b", "", "abb"),
    "a gap for NA": ("x,y\nNA,a\nDE,b\nFR,b", "x,z\n,0\n?,0\nDE,0", "aab"),
    "single quotes": ("x,y\n'low',a\n'high',b", "", "ab"),
    "a no-break space": ("x,y\nNew\xa0York,a\nRome,b\nOslo,b", "", "abb"),
    "plurals": ("x,y\n1 inch,a\n6 inches,b", "", "ab"),
    "gaps in text": ("x,y\nred,a\n?,b\n,b\nblue,a\ngreen,a", "", "abbaa"),
    "gaps in numbers": ("x,y\n1,a\nNA,b\n ,b\n?,b\n-,b\n0,a", "", "abbbba"),
    "infinity": ("x,y\n1,a\ninf,b\n-inf,c\n?,a", "", "abca"),
    "large integers": (
        f"x,y\n{2**60},a\n{2**60 + 1},b\n{-(2**60)},c\n{-(2**60) - 1},a",
        "",
        "abca",
    ),
    "a unit": ("x,y\n39.5 mm,a\n41 mm,b", "x,z\n39 mm,0\n42mm,0", "ab"),
    "a unit left out": ("x,y\n39.5 mm,a\n41 mm,b", "x,z\n39,0\n42,0", "ab"),
    "negatives": ("x,y\n-5,a\n2,b", "x,z\n(4.5),0\n3-,0\n−7,0\n3,0", "aaab"),
    "years": ("x,y\n1 year,a\n2 years,b", "", "ab"),
    "a currency": ('x,y\n"$1,200.50",a\n$80.00,b\n($5.00),c\n-$9.00,c', "", "abcc"),
    "percentages": ("x,y\n12%,a\n7.5%,b\n0,c", "", "abc"),
    "day first": ("x,y\n31/01/2024,a\n01/02/2024,b\n02.03.2024,a", "", "aba"),
    "month first": ("x,y\n1/31/24 12:00 AM,a\n1/31/24 1:00 PM,b\n2/1/24,a", "", "aba"),
    "names of months": ('x,y\n30 June 2024,a\n"July 1, 2024",b\n2-Jul-24,a', "", "aba"),
    "zones": (
        "x,y\n2024-02-29T23:30Z,a\n2024-03-01 05:10+05:30,b\n2024-02-29 20:00-0400,a\nNA,b",
        "",
        "abab",
    ),
    "durations": ("x,y\n0 days 00:06:27,a\n1 days 00:00:00,b\n-1 days +23:59:59,c", "", "abc"),
}


@pytest.mark.parametrize(("training", "new", "labels"), SERVED.values(), ids=SERVED)
def test_every_way_gives_the_same_predictions(files, training, new, labels):
    files(training, new=new)
    for way, found in every_way("m.json", "new.csv").items():
        assert "".join(found) == labels, way


def spelt(rng, word):
    return rng.choice([word, word, word.upper(), word.title(), f" {word}", f"{word} "])


def day(rng):
    return datetime(2023, 12, 13) + timedelta(days=rng.randrange(400), minutes=rng.randrange(3))


def messy_columns(mark, date_form):
    def decimal(number):
        return f"{number:,.2f}".translate(str.maketrans(".,", ".," if mark == "." else ",."))

    return {
        "count": lambda rng: rng.choice([str(rng.randrange(40)), f" {rng.randrange(40)}", "-999"]),
        "length": lambda rng: decimal(rng.uniform(-5, 3000)),
        "bill": lambda rng: f"{decimal(rng.uniform(30, 60))} mm",
        "price": lambda rng: f"€{decimal(rng.uniform(0, 3000))}",
        "rate": lambda rng: f"{decimal(rng.uniform(0, 100))}%",
        "day": lambda rng: day(rng).strftime(date_form),
        "wait": lambda rng: str(pd.Timedelta(seconds=rng.randrange(200_000))),
        "flag": lambda rng: spelt(rng, rng.choice(["true", "false"])),
        "member": lambda rng: rng.choice(["yes", "no", "Yes", "NO"]),
        "work": lambda rng: spelt(rng, rng.choice(["private", "state", "größe", "unknown"])),
        "ward": lambda rng: rng.choice(["01", "02", "007", "10"]),
        "gene": lambda rng: rng.choice(["Aa", "aa", "AA"]),
    }


def messy_file(rng, path):
    """Writes a file, and gives its separator."""
    separator = rng.choice(",;\t")
    date_form = rng.choice(
        ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%d/%m/%Y", "%m/%d/%Y %I:%M %p", "%d %b %Y"]
    )
    makers = messy_columns("," if separator == ";" else ".", date_form)
    gaps = {name: rng.choice([[], [], [""], ["", "?"]]) for name in rng.sample(sorted(makers), 3)}
    rows = [
        [
            rng.choice(each) if each and rng.random() < 0.2 else makers[name](rng)
            for name, each in gaps.items()
        ]
        + [rng.choice("abc")]
        for _ in range(16)
    ]
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([[*gaps, "y"], *rows])
    return separator


SEEDS = [*range(16), *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(16, 600))]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_messy_file_gets_the_same_predictions_everywhere(seed, tmp_path):
    rng, path, saved = random.Random(seed), tmp_path / "table.csv", tmp_path / "model.json"
    separator = messy_file(rng, path)
    training = read_table(path, missing=["-999", "unknown"])
    result = fit(training, "y", family=["tree", "list", "set"][seed % 3], time_limit=0)
    result.model.save(saved)
    expected = result.model.predict(training).tolist()
    assert (training["y"] != expected).sum() == result.errors < 12
    assert minmodel.load(saved) == result.model
    for way, found in every_way(saved, path, separator).items():
        assert found == expected, way


@pytest.mark.parametrize(
    ("training", "served", "complaint"),
    [
        ("x,y\n01,a\n1,b\nA3,c", frame("x\n01\n1"), "'x'.* any of"),
        ("x,y\nAa,a\naa,b", {"x": ["AA"]}, "'x'.* any of"),
        ("x,y\nNA,a\n,b\nDE,c", frame("x,z\nNA,0\nDE,0"), "'x'.* keep_default_na"),
        ("x,y\n39 mm,a\n41 mm,b", {"x": ["4 cm"]}, "'x' must hold numbers in 'mm'"),
        ("x,y\n39 mm,a\n41 mm,b", table("x,z\n4 cm,0"), "'x' must hold numbers in 'mm'"),
        ("x,y\n12,a\n7,b", {"x": ["12%"]}, "'x' must hold numbers"),
        ("x,y\n12,a\n7,b", table("x,z\n12%,0"), "'x' must hold numbers"),
        ("x,y\n12,a\n7,b", {"x": ["2.5 Mio"]}, "'x' must hold numbers"),
        ("x,y\n12%,a\n7%,b", {"x": ["12%", "12"]}, "'x' must hold numbers in '%'"),
        ("x,y\n$12,a\n$7,b", {"x": ["€12"]}, "'x' must hold numbers in '.'"),
        ("x;y\n1.234;a\n2,5;b", table("x,z\n1.234,0"), "'x' is ambiguous"),
        ("x,y\n2024-01-01,a\n2024-03-01,b", {"x": ["01/02/2024"]}, "'x'.* ambiguous"),
    ],
)
def test_an_ambiguous_cell_is_refused_with_its_column(training, served, complaint):
    with pytest.raises(InputError, match=complaint):
        trained(training).predict(served)


def test_an_ambiguity_that_changes_nothing_is_no_error():
    assert said(trained("x,y\n01,a\n1,a\nA3,c\nB,a"), frame("x\n01\n1")) == "aa"


def test_a_model_of_a_frame_reads_its_file(files):
    text = "x,y\n Red,a\n red,b\n?,c\nblue,a\n"
    fit(frame(text), "y").model.save("frame.json")
    files(text)
    model = minmodel.load("frame.json")
    assert said(model, frame(text)) == said(model, table(text, keep_case=True)) == "abca"
    assert "".join(predicted("frame.json", "new.csv")) == "abca"
    assert "".join(by_import(model.export("sql"), "new.csv")) == "abca"
    with pytest.raises(InputError, match="keep_case"):
        model.predict(table(text))


def test_names_may_be_padded_or_in_another_case():
    model = trained("Work,y\nPrivate,a\nState,b")
    assert said(model, frame("z, WORK\n0,State")) == "b"
    both = fit({"age": [1, 2], "Age": [5, 5]}, ["a", "b"]).model
    with pytest.raises(InputError, match="no column 'age'"):
        both.predict({"Age": [2]})


def test_a_column_of_unseen_values_gets_a_warning(files, capsys):
    files("region,y\nnorth,a\nsouth,b\nwest,b", new="region\nR1\nR2\nR1")
    model = minmodel.load("m.json")
    for use in (model.predict, model.predict_proba, model.explain):
        with pytest.warns(UserWarning, match="'region'.*'R1'"):
            assert len(use({"region": ["R1", "R2", None]})) == 3
    assert (
        said(model, {"region": ["west", "R2"]}) == "bb" and said(model, {"region": [None]}) == "b"
    )
    capsys.readouterr()
    assert len(predicted("m.json", "new.csv")) == 3 and "'region'" in capsys.readouterr().err
    assert len(predicted("m.json", "train.csv")) == 3 and not capsys.readouterr().err


REMEMBERED = {
    "missing": ("x,y\n1,a\n2,a\n8,b\n-999,b", ["--missing=-999"], "x\n1\n-999.0\n-999", "abb"),
    "missing words": ("x,y\n1,a\n8,b\nlost,b", ["--missing=lost"], "x\n1\nLOST\nlost", "abb"),
    "missing dates": (
        "x,y\n2024-01-01,a\n2025-01-01,b\n1900-01-01,b",
        ["--missing=1900-01-01"],
        "x\n1900-01-01 00:00",
        "b",
    ),
    "decimal": ("x,y\n1.234,a\n999,b", ["--decimal=,"], "", "ab"),
    "decimal, found": ("x;y\n1.234;a\n2,5;b", [], "x;z\n1.500;0", "a"),
    "decimal, overruled": ("x;y\n1.234;a\n2,5;b", [], "x,z\n1.500,0\n2.5,0", "bb"),
    "date order": ("x,y\n01/02/2024,a\n02/01/2024,b", ["--date-order=month-first"], "", "ab"),
    "date order, found": ("x,y\n01/13/2024,a\n03/01/2024,b", [], "x\n01/04/2024", "a"),
    "date order, overruled": (
        "x,y\n01/13/2024,a\n03/01/2024,b",
        [],
        "x\n01/04/2024\n13/01/2024",
        "ba",
    ),
    "case": ("x,y\nRed,a\nred,b", ["--keep-case"], "", "ab"),
    "separator": ("x:y\n1:a\n2:b", ["--separator=:"], "", "ab"),
    "another separator": ("x:y\n1:a\n2:b", ["--separator=:"], "z;x\n0;2", "b"),
    "header": ("u,v\nw,z\nx,y\nred,a\nblue,b", ["--header-line=3"], "", "ab"),
    "another header": (
        "u,v\nw,z\nx,y\nred,a\nblue,b",
        ["--header-line=3"],
        "x\nred\nblue\nred",
        "aba",
    ),
    "a header after all": ("red,a\nblue,b", ["--header-line=0"], "x0\nred\nblue", "ab"),
    "a new unit": ("x,y\n1,a\n9,b", [], "X\n1 kg\n9 kg", "ab"),
    "no header": ("red,a\nblue,b", ["--header-line=0"], "", "ab"),
}


@pytest.mark.parametrize(
    ("training", "flags", "new", "labels"), REMEMBERED.values(), ids=REMEMBERED
)
def test_no_flag_has_to_be_repeated(files, training, flags, new, labels):
    files(training, *flags, new=new)
    assert "".join(predicted("m.json", "new.csv")) == labels
    assert json.loads(command("score", "m.json", "train.csv", "--json"))["errors"] == 0


def test_the_encoding_and_the_sheet_are_remembered(files):
    text = "x,y\nкрасный,a\nсиний,b\n"
    files(text)
    Path("train.csv").write_text(text, "cp1251")
    command("fit", "train.csv", "-qo", "m.json", "--encoding=cp1251")
    assert predicted("m.json", "train.csv") == predicted("m.json", "new.csv") == ["a", "b"]
    with pd.ExcelWriter("book.xlsx") as book:
        frame(text)[::-1].to_excel(book, sheet_name="old", index=False)
        frame(text).to_excel(book, sheet_name="new", index=False)
    command("fit", "book.xlsx", "-qo", "m.json", "--sheet=new")
    assert predicted("m.json", "book.xlsx") == predicted("m.json", "new.csv") == ["a", "b"]


def test_a_number_in_another_notation_than_in_training_is_not_guessed(files, capsys):
    files("x;y\n1.234;a\n2,5;b", new="x,z\n1.500,0")
    assert main(["predict", "m.json", "new.csv"]) == 2 and "ambiguous" in capsys.readouterr().err
    assert predicted("m.json", "new.csv", "--decimal=.") == ["b"]


def test_marks_of_gaps_go_with_the_model_and_its_exports():
    training = table("x,y\n1,a\n2,a\n8,b\n-999,b", missing=-999)
    estimator = SmallestClassifier(minimize="size").fit(training[["x"]], training["y"])
    model, rows = pickle.loads(pickle.dumps(estimator.model_)), [{"x": 1}, {"x": -999.0}]
    assert said(model, rows) == said(estimator, pd.DataFrame(rows)) == "ab"
    assert list(map(exported(model), rows)) == ["a", "b"]
    refilled = training.fillna(-999).assign(y=list("aabc"))
    assert said(fit(refilled, "y").model, refilled) == "aabc"


@pytest.mark.parametrize("load", [frame, lambda text: pl.read_csv(text.encode())])
def test_numbers_held_as_text_are_numbers(load):
    X = load("x,y\n1,a\n2,a\n3,a\n ,b\n10,b\n11,b\n12,b")
    result = fit(X, "y")
    assert (result.size, result.errors, said(result.model, X)) == (2, 0, "aaabbbb")
    assert fit(X, "y", categorical="x").size == 4


def test_other_text_in_a_frame():
    def kind(cells):
        return fit({"x": cells}, ["a", "b"]).model.columns[0].kind

    assert kind(["2024-01-31", "2024-02-01"]) == "date" and kind(["TRUE", "false"]) == "boolean"
    assert kind([1.5, "2,5"]) == "number" and kind(["01", "02"]) == "text"
    assert (
        kind(pd.Categorical(["1", "2"]))
        == kind(pl.Series(["1", "2"], dtype=pl.Categorical))
        == "text"
    )
    assert fit({"x": [1, 2]}, ["Yes", "yes"]).model.classes == ("Yes", "yes")
    assert fit({"x": [1, 2]}, ["1", "2"]).model.classes == ("1", "2")
    assert "'old' in row 2" in fit({"x": ["1", "2", "old", "1"]}, list("abca")).notes[0]
    with pytest.raises(InputError, match=r"column 'x', '01/02/2024' in row 0 is ambiguous"):
        kind(["01/02/2024", "02/03/2024"])


def test_letter_case_in_a_file():
    words = ["Yes", "yes", "YES", "yes", "No", "no", "Aa", "aa"]
    text = "x,z\n" + "".join(f"{word},0\n" for word in words)
    assert table(text)["x"].tolist() == ["yes"] * 4 + ["No", "No", "Aa", "aa"]
    assert "'Yes' on line 2 is read as 'yes'" in table(text).attrs["notes"][0]
    assert table(text, keep_case=True)["x"].tolist() == words


@pytest.mark.parametrize(
    ("words", "values"),
    [
        (["39.5 mm", "41 mm"], [39.5, 41]),
        (["$1,200.50", "$80.00", "-$3", "7"], [1200.5, 80, -3, 7]),
        (["$1,200", "$80"], [1200, 80]),
        (["1.200,50 €", "80 €"], [1200.5, 80]),
        (["12%", "7.5 %"], [0.12, 0.075]),
        (["-4 °C", "21.5°C"], [-4, 21.5]),
        (["90 km/h", "120 km/h"], [90, 120]),
        (["5 mm", "3 cm", "2 m"], None),
        (["5 k", "300", "7 k"], None),
        (["1st", "4th"], None),
        (["12B", "14B"], None),
    ],
)
def test_units(words, values):
    read = table("x\tz\n" + "".join(f"{word}\t0\n" for word in words))
    assert read["x"].tolist() == (values or words)
    assert read.attrs["notes"] or words[0] in ("1st", "12B")


def test_labels_keep_their_units_on_the_command_line(files):
    files("x,y\n1,3 months\n2,6 months")
    assert predicted("m.json", "new.csv") == ["3 months", "6 months"]


def test_durations_as_pandas_writes_them(files):
    for unit in ("s", "D"):
        X = pd.DataFrame({"d": pd.to_timedelta([387, 5, 90_000, None], unit)})
        model = fit(X, list("abcb")).model
        model.save("m.json")
        X.assign(z=0).to_csv("new.csv", index=False)
        for way, found in every_way("m.json", "new.csv").items():
            assert "".join(found) == "abcb", way


def test_keep_copies_identifiers(files):
    files("x,y\n1,a\n9,b", new="id,x\n007,1.50\n,\n=A1,9\n?,9")
    output = command("predict", "m.json", "new.csv", "--keep", "id", "--keep", "x")
    assert output == "id,x,prediction\n007,1.50,a\n'=A1,9,b\n?,9,b\n"
    explained = command("predict", "m.json", "new.csv", "--keep", "id", "--explain")
    assert explained.startswith("id,prediction,reason\n007,a,x <= 5\n")
    assert main(["predict", "m.json", "new.csv", "--keep", "name"]) == 2


def test_labels_are_matched_as_cells_are():
    model = trained("x,y\n1,Yes\n2,No")
    for labels in ([" yes", "NO"], [True, False]):
        assert model.score({"x": [1, 2]}, labels).errors == 0
    assert trained("x,y\n1,01\n2,02").score(frame("x,y\n1,01\n2,02")).errors == 0
    assert trained("x,y\n1,10%\n2,20%").score(frame("x,y\n1,10%\n2,20%")).errors == 0


@pytest.mark.parametrize("connect", [lambda: sqlite3.connect(":memory:"), duck])
def test_sql_on_codes_held_as_floats_in_a_schema(connect):
    model = fit({"zone": ["1", "2", "3"]}, ["a", "b", "a"], categorical=["zone"]).model
    database = connect()
    database.execute("ATTACH ':memory:' AS sales")
    database.execute("CREATE TABLE sales.customers (zone DOUBLE)")
    database.execute("INSERT INTO sales.customers VALUES (1.0), (2.0), (3.0)")
    assert answer(database, model.export("sql", table="sales.customers")) == ["a", "b", "a"]


@pytest.mark.parametrize("load", [by_duckdb, by_import])
@pytest.mark.parametrize("values", ["1,2", "true,false", "2024-01-01,2024-03-01"])
def test_sql_stops_at_a_cell_that_it_cannot_read(files, load, values):
    files("x,y\n{},a\n{},b".format(*values.split(",")), new="x,z\nsoon,0")
    with pytest.raises(Exception, match=r"(?i)overflow|conversion"):
        load(minmodel.load("m.json").export("sql"), "new.csv")


def test_sql_keeps_the_order_of_the_rows():
    rows = pd.DataFrame({"x": np.random.default_rng(0).integers(0, 3000, 9000)})
    model, database = trained("x,y\n1,a\n3000,b"), duck()
    database.register("data", rows)
    assert answer(database, model.export("sql")) == model.predict(rows).tolist()


def test_each_export_says_what_it_expects():
    model = trained("bill;y\n39,5 mm;a\n41 mm;b\n-9;b", missing=-9)
    for format in ("sql", "python", "c"):
        assert "numbers in 'mm'; '-9' is a gap" in model.export(format)


def test_a_model_of_version_1_predicts_as_it_did_and_warns(tmp_path):
    fit({"x": ["Yes", "yes", "no", "01"]}, list("abbc")).model.save(path := tmp_path / "m.json")
    document = json.loads(path.read_text()) | {"version": 1}
    del document["columns"][0]["values"]
    path.write_text(json.dumps(document))
    model = minmodel.load(path)
    assert said(model, {"x": ["Yes", "no", "new"]}) == "abb" and said(model, {"x": [1]}) == "c"
    with pytest.warns(UserWarning, match="'yes' does not count as 'Yes'"):
        assert said(model, {"x": ["yes", " Yes"]}) == "bb"
    assert list(map(exported(model), [{"x": " Yes"}, {"x": "Yes"}])) == ["b", "a"]


def test_times_in_parquet_files_of_spark(tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    for times in ([datetime(9999, 12, 31), datetime(1, 1, 1)], [pd.Timestamp(1, unit="ns")]):
        stored = pa.table({"t": pd.Series(times)})
        pq.write_table(
            stored, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False
        )
        read = read_table(tmp_path / "t.parquet")
        assert read["t"].tolist() == times and read.attrs["notes"] == []


def test_a_row_of_dashes_for_units_gets_no_prediction(files):
    files("x,z,y\n1,5,a\n9,5,b", new="x,z,y\n-,,\n1,5,a\n9,5,b")
    assert predicted("m.json", "new.csv") == ["a", "b"]


@pytest.mark.parametrize("unit", ["D", "s", "ns"])
def test_dates_of_any_precision_match_their_text(unit):
    model = fit({"x": ["2024-01-31", "2024-02-01", "soon"]}, list("abc")).model
    assert said(model, {"x": np.array(["2024-01-31", "2024-02-01"], f"M8[{unit}]")}) == "ab"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("x,y\nNone,a\nLow,b\nHigh,b\nMid,b", {}),
        ("x,y\n,a\nYes,b\nNo,b\nOK,b", {"keep_default_na": False}),
    ],
)
def test_a_model_of_a_pandas_frame_reads_its_gaps_in_any_form(files, text, options):
    files(text)
    (model := fit(frame(text, **options), "y").model).save("m.json")
    for way, found in every_way("m.json", "new.csv").items():
        assert "".join(found) == "abbb", way
    assert said(model, frame(text).to_dict("records")) == "abbb"


def test_a_gap_that_stands_for_a_value_is_printed_and_exported():
    model = trained("x,y\nNA,a\nDE,b\nFR,b")
    assert "in x, a missing value counts as 'NA'" in str(model)
    assert exported(model)({"x": None}) == said(model, [[None]]) == "a"


def test_percentages_without_their_sign_get_a_warning():
    with pytest.warns(UserWarning, match="'x' held percentages"):
        trained("x,y\n12%,a\n70%,b").predict({"x": [12, 70]})


def test_a_file_says_nothing_about_columns_added_later():
    X = table("x,y\n5,a\n5,b", missing=0).assign(late=[3, 1])
    assert said(fit(X, "y").model, {"late": [0]}) == "b"


def test_some_rows_of_a_text_column_are_text_too():
    X = table("kids,y\n0,a\n1,b\n2,b\n3+,b")
    assert said(fit(X[:3], "y").model, X) == "abbb"


def test_a_row_with_a_label_is_no_row_of_totals():
    assert len(table("q,n,m,y\ngood,1,1,a\nbad,3,5,b\naverage,2,3,c")) == 3
    assert len(table("plan,n,k\nBasic,1,3\nPlus,3,5\nTotal,9,")) == 3


def test_score_reads_labels_that_have_a_unit(files):
    files(text := "x,y\n1,10%\n2,20%")
    trained(text).save("m.json")
    assert json.loads(command("score", "m.json", "new.csv", "--json"))["errors"] == 0


def test_flags_name_columns_in_any_letter_case(files):
    text = "RATE,ZONE,W\n5%,1,1\n9%,2,1\n5%,3,2"
    files(text, "--target=rate", "--categorical=zone", "--sample-weight=w")
    assert predicted("m.json", "new.csv") == ["5%", "9%", "5%"]
    assert minmodel.load("m.json").size == 2
