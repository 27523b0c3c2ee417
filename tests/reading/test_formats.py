"""Workbooks, Parquet, ARFF, PLA and controller files."""

import io
import json
import random
import re
import sys
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import product

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt

from minmodel import InputError, datasets, fit, load, read_table
from minmodel.cli.program import main
from minmodel.reading.files import ReadOptions, read_file


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def xlsx(rows=None, hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, cells in (sheets or {"data": rows}).items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in cells:
            sheet.append(row)
        for cell in (cell for row in sheet.iter_rows() for cell in row if cell.value == "=1+1"):
            cell.data_type = "s"
    return written(book.save)


def xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for line, row in enumerate(rows):
        for position, cell in enumerate(row):
            sheet.write(line, position, cell)
    return written(book.save)


def ods(rows):
    frame = pd.DataFrame(rows, dtype=object)
    return written(lambda file: frame.to_excel(file, engine="odf", header=False, index=False))


def parquet(rows):
    names, *body = rows
    columns = [pa.array([row[position] for row in body]) for position in range(len(names))]
    return written(lambda file: pq.write_table(pa.table(columns, names=names), file))


def controller(rows):
    frame = pd.DataFrame(rows[1:], columns=rows[0], dtype=object)
    return ("#NON-PERMISSIVE\n" + frame.to_csv(index=False)).encode()


def dtcontrol(rows):
    body = pd.DataFrame(rows[1:], dtype=object).to_csv(index=False, header=False)
    return f"#NON-PERMISSIVE\n#BEGIN {len(rows[0]) - 1} 1\n{body}".encode()


def pla(rows):
    (*inputs, output), *body = rows
    cubes = "".join(f"{''.join(map(str, bits))} {value}\n" for *bits, value in body)
    head = f".i {len(inputs)}\n.o 1\n.ilb {' '.join(inputs)}\n.ob {output}\n.type fr\n"
    return f"{head}.p {len(body)}\n{cubes}.e\n".encode()


NAMED = [xlsx, xls, ods, parquet, controller]
EVERY = [*NAMED, dtcontrol, pla]
HOSTILE = ['a"b', "</svg><script>", "x'); DROP TABLE t;--", "*/", "=1+1", "größe", "a\nb"]


def read(contents, **options):
    data = contents if isinstance(contents, bytes) else contents.encode()
    return read_table(io.BytesIO(data), **options)


def read_as(data, kinds, **options):
    return read_file(io.BytesIO(data), ReadOptions(**options), kinds, guess_others=False)


def notes(frame):
    return " ".join(frame.attrs.get("notes", []))


def cells(frame):
    return [
        [None if pd.isna(cell) else cell for cell in row] for row in frame.astype(object).values
    ]


def solve(frame, **options):
    return fit(frame, frame.columns[-1], method="paper", **options)


def command(capsys, *words):
    status = main(list(map(str, words)))
    return status, *capsys.readouterr()


SMALL = {
    "constant": ([0, 1], [4, 4], 1),
    "one row": ([0], [4], 1),
    "words": ([0, 1], ["no", "yes"], 2),
    "integers": ([0, 1], [7, -3], 2),
    "Booleans": ([0, 1], [True, False], 2),
    "three classes": ([0, 1, 2], ["a", "b", "c"], 3),
    "tiny": ([0, 1e-8], [0, 1], 2),
    "timestamps": ([1700000000, 1700000001], [0, 1], 2),
    "small thresholds": ([1e-7, 2e-7, 3e-7], [0, 1, 0], 3),
    "three decimals": ([1.125, 2.375, 1000], [0, 1, 0], 3),
    "gaps": ([1, 2, None, None], [0, 0, 1, 1], 2),
    "None and NA": (["None", "NA", None], [0, 1, 2], 3),
}


@pytest.mark.parametrize("write", [*NAMED, dtcontrol])
@pytest.mark.parametrize(("x", "y", "size"), SMALL.values(), ids=SMALL)
def test_small_tables_come_back_and_are_solved(write, x, y, size):
    rows = [list(row) for row in zip(x, y, strict=True)]
    frame = read(write([["x", "y"], *rows]))
    assert (cells(frame), notes(frame)) == (rows, "")
    result = solve(frame)
    assert (result.status, result.size) == ("optimal", size)
    assert list(map(repr, result.model.predict(frame).tolist())) == list(map(repr, y))


def edited(data, changes):
    """An archive with some of its XML replaced."""
    source, file = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in source.namelist():
            part = source.read(name).decode()
            for old, new in changes.items():
                part = part.replace(old, new)
            archive.writestr(name, part)
    return file.getvalue()


def xlsx_with_all_digits(rows):
    """openpyxl writes 16 digits where Excel writes 17, so the numbers are put in afterwards."""
    names, (first, _), (second, _) = rows
    changes = {"<v>111</v>": f"<v>{first!r}</v>", "<v>222</v>": f"<v>{second!r}</v>"}
    return edited(xlsx([names, [111, 0], [222, 1]]), changes)


@pytest.mark.parametrize("write", [xlsx_with_all_digits, parquet, dtcontrol])
@pytest.mark.parametrize("pair", [(0.3, 0.1 + 0.2), (2**53, 2**53 + 1), (-1.5e-300, 2.5)], ids=str)
def test_close_numbers_stay_apart(write, pair):
    frame = read(write([["x", "y"], [pair[0], 0], [pair[1], 1]]))
    assert tuple(frame.iloc[:, 0].tolist()) == pair and solve(frame).size == 2


@pytest.mark.parametrize("write", EVERY)
def test_the_command_line_fits_predicts_and_caps(write, tmp_path, capsys, monkeypatch):
    rows = [["a", "b", "c", "y"], *([*bits, int(all(bits))] for bits in product((0, 1), repeat=3))]
    table, model = tmp_path / "table", tmp_path / "model.json"
    table.write_bytes(write(rows))
    assert command(capsys, "fit", table, "--method", "paper", "-o", model)[0] == 0
    assert load(model).size == 4
    assert command(capsys, "fit", table, "--method", "paper", "--max-size", 2)[0] == 1
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(write(rows))))
    assert command(capsys, "predict", model, "-")[1].split() == ["prediction", *"00000001"]

    saved = model.read_bytes()
    table.write_bytes(write(rows)[:-8] if write in (pla, xlsx, ods, parquet) else write(rows)[:26])
    status, out, err = command(capsys, "fit", table, "-o", model)
    assert (status, out, model.read_bytes()) == (2, "", saved) and "Traceback" not in err


@pytest.mark.parametrize(
    ("write", "first"), [(xlsx, 2), (xls, 2), (ods, 2), (parquet, 1), (dtcontrol, 3), (pla, 7)]
)
def test_clashes_are_named_by_their_lines(write, first, tmp_path, capsys):
    table = tmp_path / "table"
    table.write_bytes(write([["a", "b", "y"], [0, 1, 0], [0, 1, 1], [1, 1, 1]]))
    summary = json.loads(command(capsys, "fit", table, "--method", "paper", "--json")[1])
    assert (summary["errors"], summary["clashing_lines"]) == (1, [[first, first + 1]])
    assert solve(read_table(table), max_errors=0).status == "infeasible"


@pytest.mark.parametrize(("write", "line"), [(xlsx, 3), (parquet, 2), (dtcontrol, 4)])
def test_a_gap_in_the_target_is_named(write, line, tmp_path, capsys):
    (tmp_path / "table").write_bytes(write([["x", "y"], [1, 0], [2, None], [3, 1]]))
    status, _, err = command(capsys, "fit", tmp_path / "table")
    assert status == 2 and f"missing on line {line}" in err


@pytest.mark.parametrize("write", NAMED)
def test_names_and_values_stay_text(write):
    words = [word for word in HOSTILE if not (write is ods and word == "a\nb")]
    rows = [words, *([f"{word}{n}" if word != "=1+1" else "=1+1" for word in words] for n in "ab")]
    frame = read(write(rows))
    assert [list(frame), *cells(frame)] == rows


@pytest.mark.parametrize("write", [xlsx, parquet, controller])
def test_prediction_goes_by_name_and_by_known_kind(write):
    training = {"code": ["17", "a", "17", "17"], "x": [1, 1, 5, 2], "y": [0, 1, 1, 0]}
    model = solve(pd.DataFrame(training)).model
    rows = [["extra", "x", "code"], ["u", "-1e9", 17], ["v", "inf", 17], ["w", "1", 18]]
    kinds = {column.name: column.kind for column in model.columns}
    frame = read_as(write(rows), kinds).frame
    expected = model.predict({"x": [-1e9, np.inf, 1], "code": ["17", "17", "18"]})
    assert list(frame) == ["x", "code"] and model.predict(frame).tolist() == expected.tolist()
    with pytest.raises(InputError, match="no column 'z'"):
        read_as(write(rows), {"z": "number"})
    with pytest.raises(InputError, match="'extra' must hold numbers, but has 'u' on line"):
        read_as(write(rows), {"extra": "number"})


@pytest.mark.parametrize("write", [xlsx, parquet, dtcontrol])
def test_identifiers_get_their_note(write):
    frame = read(write([["id", "y"], ["p", 0], ["q", 1], ["r", 1]]))
    assert "like an identifier" in solve(frame).notes[0]


@pytest.mark.parametrize("write", [xlsx, parquet, controller, pla])
def test_repeated_names_and_missing_rows_are_refused(write):
    with pytest.raises(InputError, match="is repeated"):
        read(write([["a", "a", "y"], [0, 1, 1]]))
    with pytest.raises(InputError, match="no rows"):
        read(write([["a", "y"]]))


@pytest.mark.parametrize("write", [xlsx, xls, ods, parquet, pla])
def test_a_cut_off_file_is_never_another_table(write, capfd):
    data = write([["a", "b", "y"], [0, 1, 1], [1, 0, 0], [1, 1, 1]])
    whole, refused = read(data), 0
    lengths = range(8, len(data), max(1, len(data) // 40))
    for length in lengths:
        try:
            pd.testing.assert_frame_equal(read(data[:length]), whole)
        except InputError:
            refused += 1
    assert refused > len(lengths) / 2 and capfd.readouterr() == ("", "")


@pytest.mark.parametrize("write", EVERY)
def test_a_damaged_file_gives_a_table_or_one_clear_error(write):
    rng, data, refused = random.Random(0), write([["a", "y"], [0, 1], [1, 0]]), 0
    for _ in range(25):
        start = rng.randrange(min(len(data), 2000))
        try:
            read(data[:start] + rng.randbytes(3) + data[start + 3 :])
        except InputError as error:
            refused += 1
            assert "\n" not in str(error)
    assert refused


@pytest.mark.parametrize(
    ("write", "engine", "extra"),
    [(xlsx, "python_calamine", "excel"), (xls, "xlrd", "excel"), (parquet, "pyarrow", "parquet")],
)
def test_a_missing_engine_names_its_extra(write, engine, extra, monkeypatch):
    data = write([["x", "y"], [1, 0]])
    monkeypatch.setitem(sys.modules, engine, None)
    with pytest.raises(InputError, match=rf"minmodel\[{extra}\]"):
        read(data)


@pytest.mark.parametrize(
    ("write", "options"),
    [
        (xlsx, {"separator": ";"}),
        (parquet, {"sheet": 0}),
        (pla, {"missing": "x"}),
        (dtcontrol, {"header_line": 0}),
        (lambda _: b"a,b\n1,2\n", {"pla_output": "f"}),
        (xlsx, {"sheet": 1.5}),
        (pla, {"pla_output": True}),
    ],
)
def test_options_that_do_not_suit_are_refused(write, options):
    with pytest.raises(InputError, match=next(iter(options))):
        read(write([["x", "y"], [1, 0]]), **options)


@pytest.mark.parametrize("search", ["fit", "frontier", "compare"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [("u:y\n1:a\n", "--separator :"), ('"u,y"\n"1,a"\n', "unquote"), ("y\na\nb\n", "were lost")],
)
def test_a_table_of_only_labels_is_refused_with_its_cause(search, text, cause, tmp_path, capsys):
    (tmp_path / "table").write_text(text)
    status, out, err = command(capsys, search, tmp_path / "table")
    assert (status, out) == (2, "") and "only one column" in err and cause in err


def test_a_tsv_is_not_taken_for_a_pla():
    assert read("suffix\tfiles\n.i\t2\n.o\t1\n")["files"].tolist() == [2, 1]


def test_contents_count_for_more_than_the_suffix(tmp_path):
    (tmp_path / "text.xls").write_text("PAR1,y\n1,0\n")
    (tmp_path / "book.csv").write_bytes(xlsx([["PAR1", "y"], [1, 0]]))
    pd.testing.assert_frame_equal(
        read_table(tmp_path / "text.xls"), read_table(tmp_path / "book.csv")
    )
    for text, message in [("", "empty"), ("01 1\n", r"needs a line such as '\.i")]:
        (tmp_path / "bare.PLA").write_text(text)
        with pytest.raises(InputError, match=message):
            read_table(tmp_path / "bare.PLA")


CLEAN = [["größe", "colour", "y"], [1.125, "red", "yes"], [None, "None", "no"], [-3, "NA", "no"]]
KEPT = {
    "title": ([["Survey"], [], *CLEAN], "Line 1 was skipped"),
    "margins": ([[], [], *([None, None, *row] for row in CLEAN)], ""),
    "empty rows": ([*CLEAN[:2], [], [" "], *CLEAN[2:]], "2, from line 3"),
    "padding": (
        [[f" {cell}\u00a0" if isinstance(cell, str) else cell for cell in row] for row in CLEAN],
        "",
    ),
    "question mark": ([*CLEAN[:2], ["?", "None", "no"], CLEAN[3]], ""),
    "error": ([*CLEAN[:2], ["#DIV/0!", "None", "no"], CLEAN[3]], "gaps, on line 3"),
    "formula": (
        [*CLEAN[:2], ["=A2*2", "None", "no"], CLEAN[3]],
        "no result are read as gaps, on line 3",
    ),
    "number as text": ([*CLEAN[:3], ["-3", "NA", "no"]], ""),
    "units": ([CLEAN[0], ["mm"], *CLEAN[1:]], "row of units"),
    "totals": ([*CLEAN, [-1.875, "Total"]], "row of totals"),
    "totals without results": ([*CLEAN, ["=SUM(A2:A4)", "Total"]], "row of totals"),
    "decimal comma": ([*CLEAN[:3], ["-3,0", "NA", "no"]], "decimal comma"),
}


@pytest.mark.parametrize(("rows", "note"), KEPT.values(), ids=KEPT)
def test_sheets_as_people_keep_them(rows, note):
    frame = read(xlsx(rows))
    assert [list(frame), *cells(frame)] == CLEAN
    assert note in notes(frame) if note else not frame.attrs["notes"]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (
            [date(2024, 2, 1), datetime(2024, 2, 1, 9, 30)],
            pd.to_datetime(["2024-02-01 00:00", "2024-02-01 09:30"]),
        ),
        ([date(2024, 2, 1), "31.01.2024"], pd.to_datetime(["2024-02-01", "2024-01-31"])),
        ([timedelta(days=2), timedelta(seconds=1.5)], [172800, 1.5]),
        ([time(9, 30), time(17)], ["09:30:00", "17:00:00"]),
        ([1, True, 0, False], ["1", "TRUE", "0", "FALSE"]),
        ([1.5, 2, "many"], ["1.5", "2", "many"]),
        (["007", 7], ["007", "7"]),
    ],
    ids=lambda cells: str(cells[0]),
)
def test_cells_of_every_type(column, values):
    assert read(xlsx([["x", "y"], *([cell, "k"] for cell in column)]))["x"].tolist() == list(values)


def test_options_work_on_a_sheet():
    data = xlsx([["Survey"], [2023, 2024], [1.125, "1.125"], [-99, "2"]])
    frame = read(data, header_line=2, decimal=",", missing=-99)
    assert [list(frame), *cells(frame)] == [["2023", "2024"], [1.125, 1125], [None, 2]]
    assert list(read_as(data, {"2023": "number"}, header_line=2).lines) == [3, 4]


def test_choosing_a_sheet():
    tables = {name: [["x", "y"], [1, name]] for name in ("old", "May", "2024")}
    data = xlsx(blank=[], **tables, about=[["Read me"]], hidden=["old"])
    assert read(data)["y"][0] == "May" and "Sheet 'May' was read" in notes(read(data))
    for choice, name in [("old", "old"), (2, "May"), ("2", "May"), (2024, 2024)]:
        frame = read(data, sheet=choice)
        assert (frame["y"][0], frame.attrs["notes"]) == (name, [])
    for choice, message in [
        ("June", "sheets are 'blank', 'old'"),
        (-1, "no sheet"),
        (0, "is empty"),
    ]:
        with pytest.raises(InputError, match=message):
            read(data, sheet=choice)
    with pytest.raises(InputError, match=r"on sheet 'about', .* no rows.* sheet='May'"):
        read(xlsx(about=[["Read", "me"]], May=tables["May"]))
    assert read(xlsx(about=[["Read me"], ["first"]], May=tables["May"]))["y"][0] == "May"
    assert list(read(xlsx(old=tables["old"], new=[["x"], [1]], hidden=["old"]))) == ["x"]
    with pytest.raises(InputError, match="workbook is empty"):
        read(xlsx([]))


def test_escapes_in_the_text_of_excel():
    frame = read(xlsx([["x", "y"], ["one_x000D_\ntwo", "a_x005F_x0041_"]]))
    assert cells(frame) == [["one\ntwo", "a_x0041_"]]


def test_old_excel_has_cells_of_every_type():
    book = xlwt.Workbook()
    book.add_sheet("old").write(0, 0, "hidden")
    book.get_sheet(0).visibility, sheet = 1, book.add_sheet("data")
    columns = {"YYYY-MM-DD": [45323, 45324], "[h]:mm": [2, 0.5], "h:mm": [0.5, 0.25], "0": [7, 1.5]}
    for position, (form, values) in enumerate(columns.items()):
        for line, value in enumerate([f"c{position}", *values]):
            sheet.write(line, position, value, xlwt.easyxf(num_format_str=form))
    sheet.write(0, 4, "flag")
    sheet.write(1, 4, True)
    sheet.row(2).set_cell_error(4, "#DIV/0!")
    frame = read(written(book.save))
    assert cells(frame) == [
        [pd.Timestamp(2024, 2, 1), 172800, "12:00:00", 7, True],
        [pd.Timestamp(2024, 2, 2), 43200, "06:00:00", 1.5, None],
    ]
    assert "gaps, on line 3" in notes(frame)


def open_cell(kind, value, text, more=""):
    name = "value" if kind in ("float", "percentage") else f"{kind}-value"
    stored = "" if value is None else f'office:{name}="{value}"'
    start = f'<table:table-cell office:value-type="{kind}" {stored}{more}>'
    return f"{start}<text:p>{text}</text:p></table:table-cell>"


def open_row(*cells, repeated=1):
    padding = '<table:table-cell table:number-columns-repeated="16000"/>'
    start = f'<table:table-row table:number-rows-repeated="{repeated}">'
    return f"{start}{''.join(cells)}{padding}</table:table-row>"


def libreoffice(*rows):
    """A sheet with the columns x and y, filled up with empty rows as LibreOffice does."""
    ending = "".join([*rows, open_row(repeated=1_048_000), "</table:table>"])
    return edited(ods([["x", "y"]]), {"</table:table>": ending})


REMARK = "<office:annotation><text:p>remark</text:p></office:annotation><text:p>"
OPEN_CELLS = {
    "Booleans": ([("boolean", "true", "WAHR"), ("boolean", "false", "FALSCH")], [True, False]),
    "comparisons": ([("float", 1, "TRUE"), ("float", 0, "FALSE")], [True, False]),
    "numbers": ([("percentage", 0.125, "13%"), ("float", 1200.5, "1.200,50")], [0.125, 1200.5]),
    "dates": ([("date", "2024-02-01T09:30:00", "1.2.")], [pd.Timestamp(2024, 2, 1, 9, 30)]),
    "durations": ([("time", "PT48H00M03S", ""), ("time", "PT00H01M30S", "")], [172803, 90]),
    "times": ([("time", "PT09H30M00S", "9:30")], ["09:30:00"]),
    "paragraphs": ([("string", None, "a</text:p><text:p>b")], ["a\nb"]),
    "white space": (
        [("string", None, 'a<text:s text:c="2"/>b<text:tab/>c<text:line-break/>d')],
        ["a  b\tc\nd"],
    ),
    "errors": (
        [("float", 2, "2"), ("string", "", "#DIV/0!", ' calcext:value-type="error"')],
        [2, None],
    ),
}


@pytest.mark.parametrize("name", OPEN_CELLS)
def test_cells_as_libreoffice_saves_them(name):
    column, values = OPEN_CELLS[name]
    label = open_cell("string", None, "k").replace("<text:p>", REMARK)
    frame = read(libreoffice(*(open_row(open_cell(*cell), label) for cell in column)))
    assert list(map(repr, cells(frame))) == [repr([value, "k"]) for value in values]
    assert ("gaps, on line 3" in notes(frame)) == (name == "errors")


def repeated(cell, times):
    return cell.replace("-cell ", f'-cell table:number-columns-repeated="{times}" ', 1)


ONE = open_cell("float", 1, "1")


def test_repeated_cells_and_rows_are_written_out():
    assert cells(read(libreoffice(open_row(repeated(ONE, 2), repeated=3)))) == [[1, 1]] * 3


def with_stray_cell(address, *rows):
    book = openpyxl.Workbook()
    book.active["A1"], book.active[address] = "x", "note"
    second = book.create_sheet()
    for row in rows:
        second.append(row)
    return written(book.save)


def xls_with_stray_cell():
    book = xlwt.Workbook()
    book.add_sheet("data").write(65535, 255, "note")
    return written(book.save)


def with_shared_text():
    row = "<row>" + '<c t="s"><v>0</v></c>' * 100 + "</row>"
    file = io.BytesIO(edited(xlsx([["x", "y"]]), {"</sheetData>": row * 100 + "</sheetData>"}))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'w' * 10**6}</t></si></sst>")
    return file.getvalue()


def sparse_arff(n_rows, width):
    attributes = "".join(f"@attribute a{at} numeric\n" for at in range(width))
    return f"@relation r\n{attributes}@data\n" + "{}\n" * n_rows


FAR_ROW = '<row r="1048576">' + "<c><v>1</v></c>" * 90 + "</row></sheetData>"
EXPANDING = {
    "row 1,048,576 and column 26": lambda: with_stray_cell("Z1048576"),
    "row 1,048,576 and column 16,384": lambda: with_stray_cell("XFD1048576"),
    "row 1,048,576 and column 90": lambda: edited(xlsx([["x"]]), {"</sheetData>": FAR_ROW}),
    "row 65,536 and column 256": xls_with_stray_cell,
    "row 900,001 and column 99": lambda: libreoffice(open_row(repeated(ONE, 99), repeated=900_000)),
    "row 900,002 and column 50": lambda: libreoffice(
        open_row(repeated=900_000), open_row(ONE * 50)
    ),
    "repeats long texts": with_shared_text,
    "repeats long": lambda: libreoffice(
        open_row(open_cell("string", None, "w" * 9000), repeated=10**5)
    ),
    "long texts": lambda: libreoffice(
        open_row(open_cell("string", None, '<text:s text:c="2000000000"/>'))
    ),
    "unpacks to": lambda: edited(
        xlsx([["x"]]), {"</sheetData>": " " * 150_000_000 + "</sheetData>"}
    ),
    "30,000 sparse rows": lambda: sparse_arff(30_000, 500),
}


@pytest.mark.parametrize("cause", EXPANDING)
def test_a_small_file_is_refused_before_it_expands(cause):
    with pytest.raises(InputError, match=f"would expand past the limit.* {cause}"):
        read(EXPANDING[cause]())


def test_only_the_cells_of_the_chosen_sheet_count():
    assert cells(read(with_stray_cell("Z1048576", ["x", "y"], [1, 2]), sheet=1)) == [[1, 2]]
    styled = '<row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>'
    assert cells(read(edited(xlsx([["x", "y"], [1, 2]]), {"</sheetData>": styled}))) == [[1, 2]]


PLANTS = """@relation plants
@attribute height numeric
@attribute 'leaf' {'long thin',round}
@attribute y {a,b}
@data
1.5,'long thin',a
?,round,b
0,?,b
"""
WEKA = {
    "clean": PLANTS,
    "comments": "% it's\n\n% old\n" + PLANTS.replace("\n", " % a 'remark\n%\n"),
    "capitals": re.sub(r"@\w+|numeric", lambda word: word[0].upper(), PLANTS),
    "double quotes": PLANTS.replace("'", '"'),
    "padding": PLANTS.replace(",", " , ").replace("{", "{ ").replace("@", "  @"),
    "tabs": re.sub(r"(?<=[e'ty]) (?!thin)|,(?!round\}|b\})", "\t", PLANTS),
    "windows": PLANTS.replace("\n", "\r\n").encode("utf-8-sig"),
    "ranges": PLANTS.replace("numeric", "real [0, 9]"),
    "sparse": PLANTS.replace("1.5,'long thin',a", "{0 1.5}").replace("0,?,b", "{1 ?, 2 b}"),
    "weights": PLANTS.replace(",a\n", ",a,{2}\n").replace("0,?,b", "{1 ?,2 b}, {0.5}"),
}


@pytest.mark.parametrize("name", WEKA)
def test_arff_as_weka_writes_it(name):
    frame = read(WEKA[name])
    assert list(frame) == ["height", "leaf", "y"]
    assert cells(frame) == [[1.5, "long thin", "a"], [None, "round", "b"], [0, None, "b"]]
    assert "first on line 6" in notes(frame) if name == "weights" else not notes(frame)


def test_arff_attributes_of_every_type():
    text = r"""@relation 'r: -C 1'
    @attribute 'it\'s, 5%' string
    @attribute n integer
    @attribute day date 'dd/MM/yyyy HH:mm'
    @attribute moment date
    @attribute zone {1,0,02}
    @data
    'a\'b\n\\c, 5\% {d}',9007199254740993,'01/02/2024 09:30',2024-02-01T09:30:00,02
    {0 7,2 ?,3 ?}
    {0 7,2 ?,3 ?,4 0}"""
    frame, moment = read(text), pd.Timestamp(2024, 2, 1, 9, 30)
    assert frame.columns[0] == "it's, 5%" and frame["zone"].dtype == "category"
    assert cells(frame) == [
        ["a'b\n\\c, 5% {d}", 2**53 + 1, moment, moment, "02"],
        ["7", 0, None, None, "1"],
        ["7", 0, None, None, "0"],
    ]


def test_arff_at_the_command_line(tmp_path, capsys):
    table, model = tmp_path / "table", tmp_path / "model.json"
    table.write_text("@relation r\n@attribute x {1,2,3}\n@attribute y {0,1}\n@data\n1,0\n2,1\n3,0")
    assert command(capsys, "fit", table, "--method", "paper", "-o", model)[0] == 0
    assert load(model).size == 2
    assert command(capsys, "predict", model, table)[1].split() == ["prediction", *"010"]
    assert json.loads(command(capsys, "score", model, table, "--json")[1])["errors"] == 0


@pytest.mark.parametrize("name", ["penguins", "synthetic-parcels", "cruise-control"])
def test_examples_survive_parquet(name):
    table = datasets.load(name)
    frame = read(written(table.to_parquet))
    pd.testing.assert_frame_equal(frame, table)
    for key in ("permissive", "state_width"):
        assert frame.attrs.get(key) == table.attrs.get(key)
    assert frame.attrs["notes"] == []


def test_parquet_keeps_its_types():
    columns = {
        "big": [2**53 + 1, None],
        "price": [Decimal("0.10"), Decimal("2.50")],
        "day": [date(2024, 2, 29), None],
        "flag": [True, None],
        "digits": ["1", "0"],
        "size": pl.Series(["small", "large"], dtype=pl.Enum(["small", "large"])),
    }
    frame = read(written(pl.DataFrame(columns).write_parquet))
    assert cells(frame) == [list(row) for row in zip(*columns.values(), strict=True)]
    sizes = pd.DataFrame({"size": pd.Categorical(["s", "l"], ["s", "m", "l"], ordered=True)})
    pd.testing.assert_frame_equal(read(written(sizes.to_parquet)), sizes)


def test_parquet_text_is_kept():
    data = parquet([["c", "n"], ["red", -99], ["red ", 2**53 + 1], ["?", 3]])
    assert read(data)["c"].tolist() == ["red", "red ", "?"]
    assert cells(read(data, missing=["?", -99])) == [["red", None], ["red ", 2**53 + 1], [None, 3]]


def test_only_a_named_index_is_a_column():
    frame = pd.DataFrame({0: [1, 2, 3, 4]}, index=[9, 4, 7, 2])
    assert read(written(frame.to_parquet)).to_dict() == {"0": {0: 1, 1: 2, 2: 3, 3: 4}}
    assert read(written(frame.rename_axis("id").to_parquet))["id"].tolist() == [9, 4, 7, 2]


@pytest.mark.parametrize("kind", ["f", "fd", "fr", "fdr", "r", "dr", None])
@pytest.mark.parametrize("seed", range(12))
def test_a_pla_means_what_its_type_says(kind, seed):
    rng = random.Random(seed)
    n_inputs = rng.choice([1, 3, 4, 9])
    cubes = [
        ("".join(rng.choices("01-", k=n_inputs)), "".join(rng.choices("0011-~", k=2)))
        for _ in range(rng.randrange(8))
    ]
    head = f".i {n_inputs}\n.o 2\n" + (f".type {kind}\n" if kind else "")
    text = head + "".join(f"{inputs} {outputs}\n" for inputs, outputs in cubes) + ".e\n"
    expected = []
    for point in product("01", repeat=n_inputs):
        said = {
            outputs[1]
            for inputs, outputs in cubes
            if all(symbol in (bit, "-") for symbol, bit in zip(inputs, point, strict=True))
        }
        if not ("-" in said and kind in ("fd", "fdr", "dr", None)):
            only = "0" not in said if kind in ("r", "dr") else "1" in said
            values = sorted(said & {"0", "1"}) if kind in ("fr", "fdr") else [only]
            expected += [[*map(int, point), int(value)] for value in values]
    if expected:
        assert read(text, pla_output=1).to_numpy().tolist() == expected
    else:
        with pytest.raises(InputError, match="no rows"):
            read(text, pla_output="y1")


OR = ".i 2\n.o 1\n.ilb a b\n.ob f\n.p 2\n1- 1\n-1 1\n.e\n"
SPELT = {
    "comments": (
        "# or, of two\n" + OR.replace("1\n", "1 # one\n").replace("b\n", "b # both\n"),
        "",
    ),
    "title": ("or gate\n" + OR, "Line 1 was skipped"),
    "windows": (OR.replace("\n", " \r\n\r\n").encode("utf-16"), ""),
    "tabs and a mark": (OR.replace(" ", "\t").encode("utf-8-sig"), ""),
    "bars and synonyms": (OR.replace("1- 1", "1 2|4"), ""),
    "the synonym of a tilde": (OR.replace(".p 2", "00 3"), ""),
    "long lines": (OR.replace("1- 1", "1-\n1").replace("a b", "a \\\n b"), ""),
    "no end": (OR.replace(".e\n", ""), ""),
    "no count": (OR.replace(".p 2\n", "").replace(".e", ".end"), ""),
    "wrong count": (OR.replace(".p 2", ".p 3"), "promises 3 cubes"),
    "phase": (OR.replace(".p 2", ".phase 0"), "'.phase' on line 5 was ignored"),
    "more after the end": (OR + "00 1\n", "above line 9"),
}


@pytest.mark.parametrize(("text", "note"), SPELT.values(), ids=SPELT)
def test_plas_as_people_write_them(text, note):
    frame = read(text)
    assert frame.to_dict("list") == {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "f": [0, 1, 1, 1]}
    assert note in notes(frame) if note else not frame.attrs["notes"]


def test_a_pla_may_be_wide_and_have_any_names():
    names = [word for word in HOSTILE if word.split() == [word]] + [f"v{n}" for n in range(95)]
    rows = [[*names, "#y"], [0] * 99 + [1, 0], [1] + [0] * 99 + [1]]
    frame = read(pla(rows))
    assert [list(frame), *cells(frame)] == rows


WIDE = ".i 40\n.o 1\n.type fr\n"
BROKEN = {
    "short cube": (OR.replace("1- 1", "1 1"), "line 6 should have 2 \\+ 1 symbols.* has 2"),
    "long cube": (OR.replace("1- 1", "1-0 1"), "line 6 should have"),
    "short last cube": (OR.replace("-1 1", "-1"), "line 7 should have"),
    "strange input": (OR.replace("1- 1", "1x 1"), "line 6 has the symbol 'x'"),
    "strange output": (OR.replace("1- 1", "1- 7"), "symbol '7'"),
    "few names": (OR.replace("a b", "a"), "line 3: .ilb needs 2 names, but has 1"),
    "many names": (OR.replace("a b", "a b c"), "line 3: .ilb needs 2 names, but has 3"),
    "output named as an input": (OR.replace(".ob f", ".ob a"), "'a' is repeated"),
    "no outputs": (".i 2\n11 1\n", r"such as '\.o"),
    "two sizes": (OR.replace(".p 2", ".i 3"), "line 5 contradicts the .i on line 1"),
    "absurd size": (".i 99999999999\n.o 1\n.e", "line 1: .i needs a number"),
    "other type": (OR.replace(".p 2", ".type esop"), "line 5: the type must be"),
    "many values": (".mv 3 1 4 2\n", "many values"),
    "fewer cubes": (OR[: OR.index("-1 1")], "cut off: line 5 promises 2 cubes"),
    "which output": (".i 1\n.o 2\n.ob f g\n1 10\n", "2 outputs, 'f', 'g'; .* pla_output='f'"),
    "too many inputs": (".i 21\n.o 1\n.e\n", "more than 1,048,576 rows"),
    "huge cube": (WIDE + "-" * 40 + " 1\n", "too large"),
    "large cube": (WIDE + "0" * 19 + "-" * 21 + " 1\n", "too large"),
    "many large cubes": (WIDE + ("0" * 20 + "-" * 20 + " 1\n") * 17, "too large"),
    "short row of ARFF": (PLANTS + "1,round\n", "line 9 should have 3 values"),
    "open quote in ARFF": (PLANTS + "1,'long,a\n", "line 9 should have 3 values"),
    "sparse row too wide": (PLANTS + "{3 1}\n", "line 9 should have 3 values"),
    "word in a numeric attribute": (PLANTS + "tall,round,a\n", "'tall' on line 9"),
    "relational attribute": (PLANTS.replace("numeric", "relational"), "line 2 should declare"),
    "attribute twice": (PLANTS.replace("height", "y"), "'y' is repeated"),
    "no data": (PLANTS[: PLANTS.index("@data")], "no rows"),
    "no mode": ("#BEGIN 1 1\n1,2\n", "must start with #PERMISSIVE"),
    "no sizes": ("#PERMISSIVE\n1,2\n3,4\n", "#BEGIN 3 1"),
    "one size": ("#PERMISSIVE\n#BEGIN 2\n1,2\n", "line 2 must give"),
    "no actions": ("#PERMISSIVE\n#BEGIN 2 0\n1,2\n", "line 2 must give"),
    "absurd sizes": ("#PERMISSIVE\n#BEGIN 999999999 1\n1,2\n", "line 2 must give"),
    "narrow rows": ("#PERMISSIVE\n#BEGIN 2 1\n1,2\n3,4\n", "line 3 should have 3 cells, but has 2"),
    "wide rows": ("#PERMISSIVE\n#BEGIN 1 1\n1,2,3\n", "line 3 should have 2 cells, but has 3"),
    "no pairs": ("#PERMISSIVE\n#BEGIN 1 1", "no rows"),
    "only the mode": ("#PERMISSIVE\n", "empty"),
}


@pytest.mark.parametrize(("text", "message"), BROKEN.values(), ids=BROKEN)
def test_broken_text_gets_a_clear_error(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


ROOMS = "#PERMISSIVE\n#BEGIN 1 2\n18.5,1.0,0\n20,1,0.0\n20,0.5,1\n"
RESAVED = {
    "clean": ROOMS,
    "windows": ROOMS.replace("\n", "\r\n").encode("utf-16"),
    "spreadsheet": ROOMS.replace("E\n", "E,,\n").replace("2\n", "2,,\n"),
    "european": ROOMS.replace(",", ";").replace(".", ","),
    "loose": "Two rooms\n\n" + ROOMS.lower().replace(",", " , ").replace("\n", " \n\n"),
}


@pytest.mark.parametrize("text", RESAVED.values(), ids=RESAVED)
def test_the_columns_of_an_action_are_one_label(text):
    frame = read(text)
    assert frame.to_dict("list") == {
        "x0": [18.5, 20, 20],
        "action": ["(1, 0)", "(1, 0)", "(0.5, 1)"],
    }
    result = solve(frame, max_errors=0)
    assert (result.size, result.model.predict([[20]]).tolist()) == (1, ["(1, 0)"])


def test_joined_actions_keep_gaps_and_never_run_together():
    text = b'#PERMISSIVE\n#BEGIN 1 2\n0,"a, b",c\n1,a,"b, c"\n2,a,\n'
    actions = read_as(text, {"action": "text"}).frame["action"]
    assert actions.nunique() == 2 and pd.isna(actions[2])


def test_only_a_permissive_file_has_no_clashes(tmp_path, capsys):
    for mode, errors in [("#PERMISSIVE", 0), ("#NON-PERMISSIVE", 1)]:
        (tmp_path / "rooms.csv").write_text(ROOMS.replace("#PERMISSIVE", mode))
        out = command(capsys, "fit", tmp_path / "rooms.csv", "--method", "paper", "--json")[1]
        assert json.loads(out)["errors"] == errors


def test_a_small_parquet_file_of_too_many_rows_is_refused_unread(monkeypatch):
    data = written(pl.DataFrame({"x": [0] * 1000}).write_parquet)
    monkeypatch.setattr("minmodel.core.limits.MOST_ROWS", 999)
    monkeypatch.setattr("pyarrow.parquet.ParquetFile.read", None)
    with pytest.raises(InputError, match="1,000 rows"):
        read(data)
