import csv
import io
import random
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from minmodel import InputError, datasets, read_table
from minmodel.reading.decoding import SourceBytes, decode_text
from minmodel.reading.files import ReadOptions, read_file

CLEAN = "größe,colour,label\n1.5,red,yes\n22.25,None,no\n,NA,no\n-3.0,red,yes\n"
EXPECTED = pd.DataFrame(
    {
        "größe": [1.5, 22.25, np.nan, -3.0],
        "colour": ["red", "None", "NA", "red"],
        "label": ["yes", "no", "no", "yes"],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
MARKED = CLEAN.replace("\n,", "\n?,")
ORANGE = CLEAN.replace("label\n", "label\nc,d,d\n,,class\n").replace(",", "\t")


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


def barred(text):
    return "".join(f"| {line.replace(',', ' | ')} |\n" for line in text.splitlines())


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
    "question mark": (MARKED, None),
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
    "spaces": (MARKED.replace(",", " "), None),
    "aligned": (re.sub(r"([^,\n]+),?", lambda cell: f"{cell[1]:^9}", MARKED), None),
    "spaces and decimal commas": (MARKED.replace(",", " ").replace(".", ","), "decimal comma"),
    "spaces below a title": ("Survey\n" + MARKED.replace(",", " "), "Line 1 was skipped"),
    "spaces and quotes": (quoted(CLEAN).replace(",", "  "), None),
    "single quotes": (quoted(CLEAN).replace('"', "'"), None),
    "single quotes and padding": (quoted(CLEAN).replace('"', "'").replace(",", " , "), None),
    "code fence": (f"```csv\n{CLEAN}```\n", None),
    "words and a code fence": (f"Here it is:\n\n```\n{CLEAN}```", "Line 1 was skipped"),
    "markdown": (barred(CLEAN.replace("label\n", "label\n:--,---,--:\n")), None),
    "underlined": (CLEAN.replace("label\n", "label\n-----,------,-----\n"), None),
    "units": (CLEAN.replace("label\n", "label\nmm,,\n"), "Line 2 was skipped as a row of units"),
    "totals": (CLEAN + "20.75,Total,\n", "Line 6 was skipped as a row of totals"),
    "joined": (CLEAN.replace("-3", "größe,colour,label\n-3"), "header were skipped, from line 5"),
    "orange": (ORANGE, "'label' is class"),
    "orange in full": (ORANGE.replace("c\td\td", "continuous\tdiscrete\tyes no"), "Orange"),
    "orange without roles": (ORANGE.replace("class", ""), "Orange"),
    "empty first column": ("".join(f",{line}\n" for line in CLEAN.splitlines()), None),
}


@pytest.mark.parametrize(("contents", "note"), SAVED.values(), ids=SAVED)
def test_files_as_people_save_them(contents, note):
    frame = read(contents)
    pd.testing.assert_frame_equal(frame, EXPECTED)
    assert note in notes(frame) if note else not frame.attrs["notes"]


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
    "shift-jis": ("a,b\n1,赤、青\n".encode("shift_jis"), "line 2 .* encoding"),
    "a mark and a stray byte": (b"\xef\xbb\xbfa,b\n1,x\n2,\xe9\n", "line 3 .* encoding"),
    "one column with decimal commas": ("price\n1,5\n2,5\n", "line 1 has 1 of 2"),
    "a decimal comma in each row": ("x,y\n1,5,a\n2,5,b\n3,5,a\n", "line 2 should have 2"),
    "ragged among spaces": ("u v y\n1 5 a\n2 6\n3 7 b\n4 8 a\n", "line 3 should have 3"),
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
        ("a,b\nred,1\nRed,1\n", ["a", "b"], "'Red' on line 3 is read as 'red'"),
        ("tags\na;b\nc\nd\n", ["tags"], ""),
        ("a b\nu v\n", ["a", "b"], "Spaces are read as separators"),
        ("name\nAda Lovelace\nAlan Turing\n", ["name"], ""),
        ("when\n31 Jan 2024\n1 Feb 2024\n", ["when"], ""),
        ("full name\nAda Lovelace\nEuclid\nAlan Turing\n", ["full name"], ""),
        ("seen at,n\n2024-01-01 10:00,5\n2024-01-02 10:00,6\n", ["seen at", "n"], ""),
    ],
)
def test_unusual_headers_and_rows_lose_nothing(text, names, note):
    frame = read(text)
    assert (list(frame), len(frame)) == (names, text.count("\n") - 1)
    assert note in notes(frame) if note else not frame.attrs["notes"]


def table(frame):
    rows = frame.astype(object).to_numpy().tolist()
    return [list(frame), *([None if pd.isna(cell) else cell for cell in row] for row in rows)]


FROM_R = [["u", "w", "y"], [1.5, 'a 5" pipe, bent', "NA"], [None, None, "C:\\dir"]]
WRITTEN_BY_R = '"u"~"w"~"y"\n"1"~1.5~"a 5\\" pipe, bent"~"NA"\n"2"~NA~NA~"C:\\dir"\n'
NO_HEADER = [["x0", "x1", "x2"], [1, 5, "a"], [2, 6, "b"], [3, 7, "a"]]
TABLES = {
    **{f"R with {mark!r}": (WRITTEN_BY_R.replace("~", mark), FROM_R) for mark in " \t,;"},
    "R without row names": (re.sub('"[12]"~', "", WRITTEN_BY_R).replace("~", " "), FROM_R),
    "R without quotes": ("u y\nAda 1 a\nBo 2 b\n", [["u", "y"], [1, "a"], [2, "b"]]),
    "R with one column": ('"u"\n"1" 1.5\n"2" 2.5\n', [["u"], [1.5], [2.5]]),
    "R with one row": ('"u" "y"\n"1" 1.5 "a"\n', [["u", "y"], [1.5, "a"]]),
    "R with decimal commas": (
        '"u" "y"\n"1" 1,5 "a"\n"2" 2,5 "b"',
        [["u", "y"], [1.5, "a"], [2.5, "b"]],
    ),
    "R with a line break": (
        '"u" "y"\n"1" "a\\"b\nc\\"" 1\n"2" "c" 2\n',
        [["u", "y"], ['a"b\nc"', 1], ["c", 2]],
    ),
    "a folder": ('a,b\n"C:\\","D:\\"\n', [["a", "b"], ["C:\\", "D:\\"]]),
    "title, no header": ("Trial results\n1,5,a\n2,6,b\n3,7,a\n", NO_HEADER),
    "padded title, no header": ("Trial,,\n1,5,a\n2,6,b\n3,7,a\n", NO_HEADER),
    "comments, no header": ("# Trial\n# May, 2024\n1,5,a\n2,6,b\n3,7,a\n", NO_HEADER),
    "title with a comma, no header": ("Trial, May\n\n1,5,a\n2,6,b\n3,7,a\n", NO_HEADER),
    "title, tabs, no header": ("Trial results\n1\t5\ta\n2\t6\tb\n3\t7\ta\n", NO_HEADER),
    "single quotes where needed": (
        "who,n\n'Fox, E',1\nLee,2\n",
        [["who", "n"], ["Fox, E", 1], ["Lee", 2]],
    ),
    "single quotes and spaces": (
        "who n\n'E Fox' 1\n'Lee' 2\n",
        [["who", "n"], ["E Fox", 1], ["Lee", 2]],
    ),
    "quotes in quotes": (
        "'a','b'\n'O''Brien','O\\'Neill'\n\"D'Arcy, F\",'5\" pipe'\n",
        [["a", "b"], ["O'Brien", "O'Neill"], ["D'Arcy, F", '5" pipe']],
    ),
    "apostrophes": (
        "a,b\nO'Brien,'90s\n't Hooft,Jones'\n'hello','80s\n",
        [["a", "b"], ["O'Brien", "'90s"], ["'t Hooft", "Jones'"], ["'hello'", "'80s"]],
    ),
    "a fence in a cell": ('a,b\n"x\n```\ny",1\n', [["a", "b"], ["x\n```\ny", 1]]),
    "letters that Orange uses": (
        "a\tb\nc\td\nm\tc\nc\td\n",
        [["a", "b"], *map(list, ["cd", "mc", "cd"])],
    ),
}


@pytest.mark.parametrize(("text", "expected"), TABLES.values(), ids=TABLES)
def test_tables_as_other_programs_write_them(text, expected):
    assert table(read(text)) == expected


def test_an_escaped_quote_may_come_late():
    assert read('"u" "y"\n' + '1 "a"\n' * 300 + '2 "5\\""\n')["y"][300] == '5"'


@pytest.mark.parametrize("form", ["{}", '"{},"'])
def test_a_cell_may_be_very_long(form):
    limit, cell = csv.field_size_limit(), form.format("w" * 140_000)
    assert read(f"x;y\n{cell};a\nv;b\n")["x"].tolist() == [cell.strip('"'), "v"]
    assert csv.field_size_limit() == limit


ITEMS = "item,x,y\np,1,a\nq,2,a\np,8,b\nq,9,b\n"
UNLABELLED = re.sub(",[yab]\n", "\n", ITEMS)
ENDINGS = {
    "Total,20,": 4,
    "Grand total:,20.00,-": 4,
    ",,\nSumme,20,\n,,": 4,
    "Total,25,": 4,
    "Total,,": 4,
    "Average,5,": 4,
    "Total,20,\nMean,5,": 4,
    "average,3,a\nTotal,23,": 5,
    "Total,3,a": 5,
    "Total,3,c": 5,
    "Total,20,a": 5,
    "Total,3,": 5,
    "average,5,b": 5,
    "average,4,": 5,
    "Total,20,\np,1,a": 6,
    "Summer,20,": 5,
}


@pytest.mark.parametrize(("ending", "n_rows"), ENDINGS.items())
def test_only_totals_are_skipped_at_the_end(ending, n_rows):
    frame = read(ITEMS + ending)
    assert len(frame) == n_rows and frame["x"].tolist()[:4] == [1, 2, 8, 9]
    assert "row of totals" in notes(frame) or n_rows > 4


@pytest.mark.parametrize(
    ("text", "n_rows"),
    [
        (UNLABELLED + "Total,20", 4),
        (UNLABELLED + "Total,21", 5),
        (UNLABELLED + "average,5", 5),
        ("id,x,y\n1,0.33,0\n2,0.33,1\n3,0.33,1\nTotal,1.00,2", 3),
        ("id,x,y\np,1,0\nq,2,1\nr,4,1\nTotal,3,1", 4),
        ('id,x\np,"$1,200.50"\nq,$80.00\nTotal,"$1,280.50"', 2),
        ("id;x\np;1.200,5\nq;80\nTotal;1.280,5", 2),
        ("a,b,c\nu,v,w\nu,v,w\nTotal,,new", 3),
        ("a,b\nTotal,", 1),
        ("x\nmm\n1\n2", 2),
        ("x,z\n[a.u.],kg/m²\n1,3\n2,4", 2),
        ("x,z\n\n°C,-\n1,3\n2,4", 2),
        ("x,z,y\nfurlongs,stone,\n1,3,a\n2,4,b", 2),
        ("x,z,y\n-,-,\n1,3,a\n2,4,b", 2),
        ("x\noops\n1\n2", 3),
        ("x,y\nunknown,\n1,a\n2,b", 3),
        ("x,y\nm,a\n1,a\n2,b", 3),
        ("x,z\nlow,high\n1,3\n2,4", 3),
        ("x,z,y\nmm,3,\n1,3,a\n2,4,b", 3),
        ("x,z\n-,-\n1,3\n2,4", 3),
    ],
)
def test_totals_and_units_are_told_from_rows_without_a_label(text, n_rows):
    frame = read(text)
    assert (len(frame), frame.columns[0]) == (n_rows, re.match(r"\w+", text)[0])


@pytest.mark.parametrize("word", ["Ada Lovelace", "1,5", "a;b"])
def test_an_expected_name_shows_that_there_is_one_column(word):
    frame = read_as(f"the x\n{word}\n{word}\n", {"the x": "text"})
    assert frame["the x"].tolist() == [word, word]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("shift", range(4))
def test_the_sample_for_the_encoding_may_end_anywhere(encoding, shift):
    text = "ab" + "c" * shift + "€𝄞ß名\n" * 30_000
    assert str(decode_text(SourceBytes(io.BytesIO(text.encode(encoding))), None, [])) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(encoding):
    text = "tea\n" * 200_000 + "café"
    assert str(decode_text(SourceBytes(io.BytesIO(text.encode(encoding))), None, [])) == text


def test_neither_a_detector_nor_a_declaration_chooses_the_encoding(monkeypatch, caplog):
    monkeypatch.setattr("bs4.dammit._chardet_dammit", lambda _: pytest.fail("it was asked"))
    start = b"<?xml encoding='cp1251'?>,b\n1,"
    assert read(start + b"\xe9\n")["b"][0] == "é"
    for data in (start + b"\x81\n", b"", b"\xef\xbb\xbf"):
        with pytest.raises(InputError, match=r"not valid cp1252|empty"):
            read(data)
    assert not caplog.records


@pytest.mark.parametrize(
    ("saved", "usual", "word"),
    [("cp1251", "cp1251", "чай"), ("utf-8", "cp1251", "чай"), ("cp1252", "UTF-16", "café")],
)
def test_the_usual_encoding_stands_in_for_windows_1252(saved, usual, word):
    assert str(decode_text(SourceBytes(io.BytesIO(word.encode(saved))), None, [], usual)) == word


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
        (["$5", "$1,200", "€7"], 4),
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
    assert (frame.to_csv(), frame.attrs["notes"]) == (table.to_csv(), [])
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
    script = "import sys, minmodel.reading.files; assert not {'numba', 'sklearn'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", script], check=True)
