import csv
import io
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from minmodel import InputError, datasets, read_table
from minmodel.tables.reading import ReadOptions, read_file

CLEAN = "größe,colour,label\n1.5,red,yes\n22.25,None,no\n,NA,no\n-3.0,red,yes\n"
EXPECTED = pd.DataFrame(
    {
        "größe": [1.5, 22.25, np.nan, -3.0],
        "colour": ["red", "None", "NA", "red"],
        "label": ["yes", "no", "no", "yes"],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def read(contents, **options):
    data = contents if isinstance(contents, bytes) else contents.encode()
    return read_table(io.BytesIO(data), **options)


def notes(frame):
    return " ".join(frame.attrs.get("notes", []))


def column(words, separator="\t", **options):
    """The frame of a file whose column x has these words."""
    return read(
        "".join(f"{x}{separator}k\n" for x in ["x", *words]).replace("k", "y", 1), **options
    )


def quoted(text):
    return "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines())


SAVED = {
    "clean": (CLEAN, None),
    "byte-order mark": (CLEAN.encode("utf-8-sig"), None),
    "utf-16": (CLEAN.encode("utf-16"), None),
    "utf-16 unmarked": (CLEAN.encode("utf-16-le"), None),
    "utf-16 big-endian": (CLEAN.encode("utf-16-be"), None),
    "utf-32": (CLEAN.encode("utf-32"), None),
    "windows-1252": (CLEAN.encode("cp1252"), "Windows-1252. If 'größe'"),
    "loose accents": (CLEAN.replace("ö", "o\u0308"), None),
    "crlf": (CLEAN.replace("\n", "\r\n"), None),
    "cr": (CLEAN.replace("\n", "\r"), None),
    "no last line end": (CLEAN.rstrip(), None),
    "tabs": (CLEAN.replace(",", "\t"), None),
    "bars": (CLEAN.replace(",", "|"), None),
    "semicolons": (CLEAN.replace(",", ";"), None),
    "decimal commas": (EUROPEAN, "decimal comma"),
    "sep line": ("sep=:\n" + CLEAN.replace(",", ":"), None),
    "quoted": (quoted(CLEAN), None),
    "padded": (CLEAN.replace(",", " ,\u00a0 "), None),
    "quoted and padded": (quoted(CLEAN).replace(",", " , "), None),
    "question mark": (CLEAN.replace("\n,", "\n?,"), None),
    "NA among numbers": (CLEAN.replace("\n,", "\nNA,"), None),
    "spreadsheet error": (CLEAN.replace("\n,", "\n#DIV/0!,"), "'#DIV/0!' on line 4"),
    "title": ("Survey\n\n" + CLEAN, "Line 1 was skipped"),
    "padded title": ("Survey,,\n,,\n" + CLEAN, "Line 1 was skipped"),
    "title with a comma": ("Survey, 2024\n" + EUROPEAN, "Line 1 was skipped"),
    "details": ("Survey,,\nSaved,2024-01-01,\n" + CLEAN, "Lines 1 to 2"),
    "comment": ("# one, two, three\n" + CLEAN, "Line 1 was skipped"),
    "empty rows": (CLEAN.replace("no\n", "no\n,,\n \n"), "4, from line 4"),
    "empty rows around": ("\n\n" + CLEAN + ",,\n\n", None),
    "last separator": (CLEAN.replace("\n", ",\n"), None),
    "last separator in rows": (CLEAN.replace("\n", ",\n").replace("label,", "label"), None),
    "last separator in header": (CLEAN.replace("label", "label,"), None),
    "empty first column": ("".join(f",{line}\n" for line in CLEAN.splitlines()), None),
}


@pytest.mark.parametrize(("contents", "note"), SAVED.values(), ids=SAVED)
def test_files_as_people_save_them(contents, note):
    frame = read(contents)
    pd.testing.assert_frame_equal(frame, EXPECTED)
    assert note in notes(frame) if note else frame.attrs == {}


BROKEN = {
    "empty": ("", "empty"),
    "only spaces": (" \n,,\n", "empty"),
    "only a header": ("a,b\n", "no rows"),
    "short row": ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 should have 3 cells, but has 2"),
    "short first row": ("a,b,c\n1\n3,4,5\n6,7,8\n", "line 2 should have 3"),
    "long row": ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 should have 2"),
    "long only row": ("a,b\n1,2,3\n", "line 2 should have 2"),
    "unquoted comma": ("a,b,c\nx,1,2\nFox, E,3,\ny,4,5\n", "line 3 should have 3"),
    "unquoted decimal commas": ("a,b\n1,5,2,5\n3,5,4,5\n", "line 1 has 2 of 4"),
    "short text header": ("a,b\nu,v,w\nx,y,z\n", "line 2 should have 2"),
    "late ragged row": ("a,b\n" + "1,2\n" * 900 + "3\n", "line 902"),
    "after a line break": ('a,b\n"x\ny",1\nz\n', "line 4"),
    "open quote": ('a,b\n1,"x\n2,y\n', "line 2"),
    "two stray quotes": ('a,b\n1,"x\n2,"y\n', "line 2"),
    "repeated name": ("a,b, a\n1,2,3\n", "'a' is repeated"),
    "names or data": ("2023,2024,trend\n1,2,up\n", "header_line=1"),
    "workbook": (b"PK\x03\x04\x14\x00\x06\x00", "spreadsheet"),
    "gzip": (b"\x1f\x8b\x08\x00", "compressed"),
    "picture": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01\0", "binary"),
    "cyrillic": ("a,b\n1,красный\n".encode("cp1251"), "line 2 .* encoding"),
    "two encodings": ("a,b\n1,é\n".encode() + "2,é\n".encode("cp1252"), "line 3 .* encoding"),
    "cut-off utf-16": (CLEAN.encode("utf-16")[:-1], "not valid utf-16"),
}


@pytest.mark.parametrize(("contents", "message"), BROKEN.values(), ids=BROKEN)
def test_broken_files_get_a_clear_error(contents, message):
    with pytest.raises(InputError, match=message):
        read(contents)


@pytest.mark.parametrize(
    "options",
    [
        {"separator": ";;"},
        {"encoding": "nope"},
        {"encoding": "hex"},
        {"header_line": True},
        {"header_line": -1},
        {"header_line": 10**30},
        {"decimal": ";"},
        {"date_order": "dmy"},
    ],
    ids=str,
)
def test_bad_options(options):
    with pytest.raises(InputError, match=f"{next(iter(options))}|empty from line"):
        read(CLEAN, **options)


def test_sources(tmp_path, monkeypatch):
    path = tmp_path / "table.csv"
    path.write_text(CLEAN, encoding="utf-8-sig")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode()), "ascii"))
    with path.open(encoding="utf-8") as file:
        for source in (path, str(path), "-", file):
            pd.testing.assert_frame_equal(read_table(source), EXPECTED)
    for source in (tmp_path, tmp_path / "absent.csv", file, 3):
        with pytest.raises(InputError, match=r"cannot read|expected a path"):
            read_table(source)


def test_options_overrule_guesses():
    assert read("a,b\n1,я\n".encode("cp1251"), encoding="cp1251")["b"][0] == "я"
    assert read("a   b\n1 2\n", separator=" ").to_dict("list") == {"a": [1], "b": [2]}
    assert list(read('"open\nx,y\n2023,2024\n1,2\n', header_line=3)) == ["2023", "2024"]
    assert read("a,b\nc,d\n", header_line=0)["x0"].tolist() == ["a", "c"]
    assert column(["-99", "4"], missing=-99)["x"].tolist() == [pd.NA, 4]
    assert column(["NA", "DE", "--"], missing=["NA", "--"])["x"].count() == 1


@pytest.mark.parametrize(
    "text", ["1,2.5,0\n3,4.5,1\n", "5.1,setosa\n4.9,setosa\n", "x,o,win\nx,b,win\no,o,loss\n"]
)
def test_a_missing_header_is_noticed(text):
    frame = read(text)
    assert (len(frame), frame.columns[0]) == (text.count("\n"), "x0")
    assert "Line 1 looks like data" in notes(frame)


@pytest.mark.parametrize(
    ("text", "names", "note"),
    [
        (",a\n0,5\n1,6\n", ["x0", "a"], "Column 1 has no name"),
        ("a,,x1\nu,v,w\nx,y,z\n", ["a", "x1_", "x1"], "Column 2 has no name"),
        ("id,2023,2024\n1,5,6\n2,7,8\n", ["id", "2023", "2024"], ""),
        ("x,y\nx,o\no,x\n", ["x", "y"], ""),
        ("a,b\nu,v\na,b\nw,x\n", ["a", "b"], "Line 3 repeats the header"),
        ("a,b\nu,1\nTotal,1\n", ["a", "b"], "'Total' on line 3"),
        ("a,b\nred,1\nRed,1\n", ["a", "b"], "'red' on line 2 and 'Red' on line 3"),
        ("tags\na;b\nc\nd\n", ["tags"], ""),
        ("a b\n1 2\n", ["a b"], "If spaces separate its cells"),
    ],
)
def test_unusual_headers_and_rows_lose_nothing(text, names, note):
    frame = read(text)
    assert (list(frame), len(frame)) == (names, text.count("\n") - 1)
    assert note in notes(frame) if note else frame.attrs == {}


def test_a_gap_in_the_only_column_is_a_row():
    assert read('x\n1\n""\n2\n""\n')["x"].tolist() == [1, pd.NA, 2, pd.NA]


@pytest.mark.parametrize("separator", [",", "\t", ";"])
def test_floats_come_back_exactly(separator):
    floats = np.random.default_rng(0).integers(0, 2**64, 2000, np.uint64).view(float)
    for values in (floats[~np.isnan(floats)].tolist(), [0.0, 1e-8, 0.3, 0.1 + 0.2, 5e-324]):
        assert column(map(repr, values), separator)["x"].tolist() == values


@pytest.mark.parametrize("other", ["1", "", "NA", "0.5"])
@pytest.mark.parametrize("big", [1700000000, 2**53, -(2**63), 2**63 - 1, 10**30])
def test_integers_stay_exact(big, other):
    assert column([big, big + 1, other])["x"].tolist()[:2] == [big, big + 1]


@pytest.mark.parametrize(
    ("words", "values"),
    [
        (["1,234.5", "12,345,678"], [1234.5, 12345678]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1\u202f234,5", "1'000"], [1234.5, 1000]),
        (["0.125", "1.234"], [0.125, 1.234]),
        (["−7", "１２", "+3", "1E3", ".5", "-inf"], [-7, 12, 3, 1000, 0.5, -np.inf]),
        (["TRUE", "false", "NA"], [True, False, pd.NA]),
        (["yes", "no", "None"], ["yes", "no", "None"]),
        (["NA", "None"], ["NA", "None"]),
        (["007", "7", "10"], ["007", "7", "10"]),
        (["1_000", "0x10"], ["1_000", "0x10"]),
        (["May", "1.2.10"], ["May", "1.2.10"]),
    ],
)
def test_values(words, values):
    assert column(words)["x"].tolist() == values


@pytest.mark.parametrize(
    "words",
    [
        ["2024-01-31", "2024-02-01 00:00:00"],
        ["2024/1/31", "2024/2/1"],
        ["31/01/2024", "01/02/2024"],
        ["1/31/24 12:00 AM", "2/1/24"],
        ["31.01.2024", "01.02.2024"],
        ["31 Jan 2024", "February 1, 2024"],
    ],
)
def test_dates(words):
    dates = column([*words, "NA"])["x"].tolist()
    assert dates == [pd.Timestamp(2024, 1, 31), pd.Timestamp(2024, 2, 1), pd.NaT]


def test_times_with_zones_are_instants():
    times = column(["2024-01-01T12:00:00.000000001Z", "2024-01-01 07:00-0500"])["x"]
    noon = pd.Timestamp("2024-01-01 12:00", tz="UTC")
    assert times.tolist() == [noon + pd.Timedelta(1, "ns"), noon]


@pytest.mark.parametrize(
    ("words", "line"),
    [
        (["1", "2", "about 3"], 4),
        (["oops", "1", "2"], 2),
        (["1", "2", "n.k.", "n.k.", "n.k."], 4),
        ([*range(1000), "oops"], 1002),
        (["1.5", "2.5", "3,5"], 4),
        (["$5", "$1,200"], 2),
        (["2024-01-01", "2024-02-30", "2024-01-03"], 3),
        (["13/01/2024", "14/01/2024", "01/15/2024"], 4),
        (["2024-01-01T00:00Z", "2024-01-02T00:00Z", "2024-01-03T00:00"], 4),
        (["true", "false", "maybe"], 4),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_stray_word_is_named_with_its_line(words, line):
    frame = column(words)
    assert frame["x"].tolist() == list(map(str, words))
    assert f"{str(words[line - 2])!r} on line {line}" in notes(frame)


@pytest.mark.parametrize(
    ("word", "option", "meanings"),
    [
        ("1.234", "decimal", {".": 1.234, ",": 1234}),
        ("1,234", "decimal", {".": 1234, ",": 1.234}),
        (
            "01/02/2024",
            "date_order",
            {"day-first": pd.Timestamp(2024, 2, 1), "month-first": pd.Timestamp(2024, 1, 2)},
        ),
    ],
)
def test_ambiguous_words_need_an_option(word, option, meanings):
    with pytest.raises(InputError, match=f"'{word}' on line 2 is ambiguous; pass {option}="):
        column([word], ";")
    for choice, value in meanings.items():
        assert column([word], ";", **{option: choice})["x"].tolist() == [value]


def test_ambiguity_is_found_far_down_a_column():
    with pytest.raises(InputError, match="line 902 is ambiguous"):
        column([*range(900), "1.234"], ";")


def test_other_columns_settle_an_ambiguous_one_with_a_note():
    frame = read("a;b;c;d\n1.234;2,5;01/02/2024;31/01/2024\n")
    assert (frame["a"][0], frame["c"][0]) == (1234, pd.Timestamp(2024, 2, 1))
    assert "'1.234' on line 2 is read as 1234" in notes(frame)
    assert "'01/02/2024' on line 2 is read as 2024-02-01" in notes(frame)
    assert "If it means 1234" in notes(column(["1.234"], "\t"))
    assert notes(column(["1.234"], ",")) == ""


@pytest.mark.parametrize("seed", range(40))
def test_names_and_values_stay_text(seed):
    rng = random.Random(seed)
    awkward = [
        'a"b',
        "</svg><script>",
        "x'); DROP TABLE t;--",
        "*/",
        "=1+1",
        "größe",
        "a\nb",
        "a,b",
    ]
    awkward += ['"q"', 'a" ,b', "a\tb", "a|b", "#c", "a\\"]
    names = [f"{word} name" for word in rng.sample(awkward, 3)]
    rows = [rng.choices(rng.sample(awkward, 2), k=3) for _ in range(rng.randint(1, 5))]
    file = io.StringIO()
    quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    csv.writer(file, delimiter=rng.choice(",;\t"), quoting=quoting).writerows([names, *rows])
    frame = read(file.getvalue())
    assert (list(frame), frame.to_numpy().tolist()) == (names, rows)


@pytest.mark.parametrize("name", datasets.names())
def test_examples_survive_a_file(name):
    table = datasets.load(name)
    frame = read(table.to_csv(index=False))
    assert (frame.to_csv(), frame.attrs) == (table.to_csv(), {})
    assert [dtype.kind for dtype in frame.dtypes] == [dtype.kind for dtype in table.dtypes]


def read_as(text, kinds):
    return read_file(io.StringIO(text), ReadOptions(), kinds, guess_others=False).frame


def test_known_kinds_are_not_guessed_again():
    text = "when,t,o,n,b,d,g\n01/02/2024,1.50,true,007,1,2024-01-01,NA\n"
    kinds = dict(t="text", o="ordered", n="number", b="boolean", d="date", g="number")
    *values, gap = read_as(text, kinds).iloc[0]
    assert values == ["1.50", "true", 7, True, pd.Timestamp(2024, 1, 1)] and np.isnan(gap)
    assert read_as(text, {}).shape == (1, 0)
    assert read_as("0,1\n5,6\n", {"1": "number"}).to_dict("list") == {"1": [6]}
    with pytest.raises(InputError, match="'o' must hold numbers, but has 'true' on line 2"):
        read_as(text, {"o": "number"})
    with pytest.raises(InputError, match="no column 'z'"):
        read_as(text, {"z": "text"})


def test_reading_imports_neither_numba_nor_scikit_learn():
    script = "import sys, minmodel.tables.reading; assert not {'numba', 'sklearn'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", script], check=True)
