"""Reading in chunks gives what reading the whole gives, and `predict` holds only a chunk."""

import csv
import io
import os
import random
import sys
import threading
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest
from test_reading import BROKEN, SAVED

from minmodel import InputError, fit, read_table
from minmodel.cli.program import main
from minmodel.reading import chunks, decoding, kinds
from minmodel.reading.files import ReadOptions, read_file
from tests.fuzzers.fuzz_table import cells_of


@pytest.fixture
def tiny(monkeypatch):
    """Pieces that end within characters, and a row to each chunk."""
    monkeypatch.setattr(decoding, "_PIECE_SIZE", 3)
    monkeypatch.setattr(chunks, "CHUNK_SIZE", 1)


def in_chunks(data, wanted, size):
    with chunks.read_chunks(io.BytesIO(data), ReadOptions(), wanted, size=size) as table:
        frames, lines = zip(*table, strict=True)
        return cells_of(frames), [line for part in lines for line in part], table.notes


def whole(data, wanted):
    table = read_file(io.BytesIO(data), ReadOptions(), wanted, guess_others=False)
    return cells_of([table.frame]), list(table.lines), table.notes


def outcome(read, *arguments):
    try:
        return read(*arguments)
    except InputError as error:
        return str(error)


def compared(contents, wanted, size=1):
    data = contents if isinstance(contents, bytes) else contents.encode()
    expected = outcome(whole, data, wanted)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "_PIECE_SIZE", 23)
        assert outcome(in_chunks, data, wanted, size) == expected
    return expected


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(name):
    assert compared(SAVED[name][0], {"größe": "number"})[0] == [[1.5], [22.25], [None], [-3]]


@pytest.mark.parametrize("name", BROKEN)
def test_broken_files_get_the_same_error(name):
    assert isinstance(compared(BROKEN[name][0], {}, size=40), str)


NUMBER, DATE, TEXT = ({"a": kind} for kind in ("number", "date", "text"))
LATE = {
    "decimal comma": ("a;b\n1.234;x\n7;y\n2,5;z\n", NUMBER, 1234),
    "witness": ("a;b\n1.234;1\n7;2,5\n", NUMBER | {"b": "number"}, 1234),
    "thousands": ("a\tb\n1.234\tx\n1,234\ty\n", NUMBER, "'1.234' on line 2 is ambiguous"),
    "ambiguous": ("a;b\n5;x\n1.234;y\n2.345;z\n", NUMBER, "'1.234' on line 3 is ambiguous"),
    "both marks": ("a;b\n1.5;x\n2.5;y\n3,5;z\n", NUMBER, "'3,5' on line 4"),
    "month first": ("a\n01/02/2024\n?\n01/31/2024\n", DATE, pd.Timestamp(2024, 1, 2)),
    "windows-1252": (b"a,b\n" + b"x,1\n" * 9 + b"\xe9,2\n", TEXT, "x"),
    "large integers": ("a\n9007199254740993\nNA\n0.5\n", NUMBER, 2**53 + 1),
    "unnamed": ("a,b,\nu,1,\nv,2,w\n", {"x2": "text"}, None),
    "unnamed and empty": ("a,\nu,\nv,\n", {"x1": "text"}, "no column 'x1'"),
    "total": ("a,b\nu,1\nTotal,1\n", TEXT, "u"),
    "totals": ("a,b\nu,1\nv,2\nmean,4\nTotal,7\n,\n", TEXT, "u"),
    "units, totals and no label": ("a,b\nmm,\n1,u\n2,v\n3,Total\n", NUMBER, 1),
    "no total": ("a,b\nsum,1\nu,1\nsum,1\n", TEXT, "sum"),
    "header again": ("a,b\nu,v\na,b\na,b\n", TEXT | {"b": "text"}, "u"),
    "controller": ("#PERMISSIVE\n#BEGIN 1 1\n4,0\n4,1\n", {"x0": "number"}, 4),
}


@pytest.mark.parametrize(("contents", "wanted", "first"), LATE.values(), ids=LATE)
def test_late_rows_decide_for_early_ones(contents, wanted, first):
    found = compared(contents, wanted)
    assert first in found if isinstance(found, str) else found[0][0][0] == first


@pytest.mark.parametrize("seed", range(12))
def test_quotes_and_line_breaks_across_chunks(seed):
    rng, file = random.Random(seed), io.StringIO()
    words = ["u", "v", 'a"b', "a\nb", "a\n\n,b", 'a" \n" ,b', '"', "e\u0301"]
    rows = [rng.choices(words, k=2) for _ in range(8)]
    csv.writer(file).writerows([["a", "b"], *rows])
    cells, _, _ = compared(file.getvalue(), TEXT | {"b": "text"}, rng.randint(1, 30))
    assert cells == [[decoding.tidy(word) for word in row] for row in rows]


def test_parquet_in_batches():
    frame = pd.DataFrame(
        {
            "whole": pd.array([2**53 + 1, 7, None], "Int64"),
            "day": ["01/02/2024", None, "01/31/2024"],
            "size": pd.Categorical(["s", "l", None], ["s", "l"], ordered=True),
        },
        index=pd.RangeIndex(10, 16, 2, name="id"),
    )
    wanted = {"id": "number", "whole": "number", "day": "date", "size": "ordered"}
    cells, lines, _ = compared(frame.to_parquet(row_group_size=2), wanted)
    assert cells[0] == [10, 2**53 + 1, pd.Timestamp(2024, 1, 2), "s"]
    assert (cells[2][0], lines) == (14, [1, 2, 3])


@pytest.mark.parametrize("last", ["7", "0.5", "007", "1.234", "", "1e999", "2,5", str(2**63)])
@pytest.mark.parametrize("form", ["{}", "{}.5", "{}.125"])
def test_the_quick_way_for_measurements_changes_nothing(form, last, monkeypatch):
    def read():
        words = [*map(form.format, range(1, 310)), last]
        table = read_table(io.StringIO("a;b\n" + "".join(f"{word};x\n" for word in words)))
        return table["a"].dtype, cells_of([table]), table.attrs

    quick = outcome(read)
    monkeypatch.setattr(kinds, "plain_numbers", lambda *_: None)
    assert outcome(read) == quick


@pytest.fixture
def predict(tmp_path, capsys, monkeypatch):
    """Run `predict` on a table, with a model that asks whether a is small."""
    monkeypatch.chdir(tmp_path)
    fit({"a": [1, 9]}, ["=low", "high"], method="paper").model.save("m.json")

    def command(table, *flags, source="t.csv"):
        Path("t.csv").write_text(table)
        return main(["predict", "m.json", source, *flags]), *capsys.readouterr()

    return command


@pytest.mark.parametrize("flags", [[], ["--explain"]])
def test_predict_writes_the_same_in_chunks(predict, flags, request, monkeypatch):
    table = 'Title\n\na;b;c\n1.234;"x\ny";1\n;;\n?;z;2\n2,5;z;3\n1;z;4\n'
    expected = predict(table, *flags)
    labels = [row[0] for row in csv.reader(io.StringIO(expected[1]))]
    assert labels == ["prediction", "high", "high", "'=low", "'=low"]
    request.getfixturevalue("tiny")
    assert predict(table, *flags) == expected
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(table.encode("utf-16"))))
    assert predict("", *flags, source="-") == expected


def test_predict_skips_units_and_totals(predict, tiny):
    status, out, err = predict("item,a\n,mm\np,1\nq,9\nTotal,10\n")
    assert (status, out.split()) == (0, ["prediction", "'=low", "high"])
    assert "row of units" in err and "row of totals" in err


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_predict_reads_a_named_pipe(predict):
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_text, args=("a\n9\n",), daemon=True).start()
    assert predict("", source="pipe") == (0, "prediction\nhigh\n", "")


@pytest.mark.parametrize("last", ["oops,x", "1", '1,"x'])
def test_a_bad_last_line_leaves_no_output(predict, tiny, last):
    status, out, err = predict(f"a,b\n1,x\n9,y\n1,x\n{last}\n")
    assert (status, out, err.count("\n")) == (2, "", 1) and "line 5" in err


def test_nor_does_a_late_cell_that_the_model_refuses(predict, tiny):
    days = {"a": pd.to_datetime(["2024-01-01", "2024-03-01"])}
    fit(days, [0, 1], method="paper").model.save("m.json")
    status, out, err = predict("a\n2024-01-01\n2024-01-01T00:00Z\n")
    assert (status, out) == (2, "") and "time zone" in err and "line 3" in err


def test_predict_stops_when_its_reader_has_left(predict, tiny, monkeypatch):
    class Closed(io.StringIO):
        n_writes = 0

        def write(self, text):
            self.n_writes += 1
            raise BrokenPipeError

    monkeypatch.setattr(sys, "stdout", Closed())
    assert predict("a\n9\n9\n9\n")[::2] == (0, "") and sys.stdout.n_writes == 1


def test_a_full_disk_is_one_clear_error(predict, monkeypatch):
    class Full(io.BytesIO):
        def flush(self):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(chunks, "scratch_file", Full)
    status, out, err = predict("a\n9\n")
    assert (status, out) == (2, "") and "temporary file: No space left" in err


def test_memory_does_not_grow_with_the_rows(predict, monkeypatch):
    def peak(n_rows):
        Path("t.csv").write_text("a,b\n" + f"9,{'x' * 500}\n" * n_rows)
        tracemalloc.start()
        try:
            assert main(["predict", "m.json", "t.csv"]) == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    monkeypatch.setattr(chunks, "CHUNK_SIZE", 2**18)
    assert peak(6000) < 1.3 * peak(1500)
