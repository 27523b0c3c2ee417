"""The fuzzing target for tables. The first byte of an input chooses the options.

A table that is read must also be encoded, and must be the same when it is read in small chunks.
"""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from unittest.mock import patch

import pandas as pd

from minmodel.core.errors import InputError
from minmodel.reading import pla
from minmodel.reading.chunks import read_chunks
from minmodel.reading.files import ReadOptions, read_file
from minmodel.tables.encoding import encode
from tests.fuzzers.mutations import ByteMutator, mutate_text

MAX_LENGTH = 2000

_ENCODINGS = ["cp1251", "utf-16", "utf-8-sig", "shift_jis", "utf-7"]
OPTIONS = [
    *[ReadOptions()] * 8,
    *(ReadOptions(header_line=line) for line in (0, 1, 2)),
    *(ReadOptions(separator=mark) for mark in " ,]"),
    *(ReadOptions(encoding=name) for name in _ENCODINGS),
    ReadOptions(decimal=",", date_order="day-first"),
    ReadOptions(decimal=".", date_order="month-first"),
    ReadOptions(missing=["0", "a"]),
]

_NUMBERS = "0 1 -1 007 1.5 2,5 1.234 1,234 1'000 1.234,5 −7 １２ .5 5. -0.0 1e5 inf -inf $5 5%"
_EXTREMES = "1e308 1e999 5e-324 1e-999 1e99999999999999999999 9007199254740993 -9223372036854775808"
_DATES = "2024-01-31 01/02/2024 31/01/2024 1/31/24 31.01.2024 0000-01-01 0001-01-01 9999-12-31"
_TIMES = "T00:00 T24:00 T23:59:60 T12:00Z T00:00+05:30 T00:00-99:99 T23:59:59.999999999"
_OTHERS = '? NA - #DIV/0! true FALSE yes Total a A. x0 x1 "" "a,b" "a""b" " größe e\u0301 \u00a0'
_DAYS = ["2024-02-29", "0001-01-01", "9999-12-31", "01/02/2024"]
_WORDS = [
    [*_NUMBERS.split(), *_EXTREMES.split(), "9" * 20, "9" * 320, "", "NA"],
    [*_DATES.split(), "31 Jan 2024", "May 1, 2024 1:30 pm", "?"],
    [day + time for day in _DAYS for time in _TIMES.split()],
    [*_OTHERS.split(" "), " ", '"a" ', '"a\nb"'],
]
_CELLS = [[word.encode() for word in words] for words in _WORDS]
TOKENS = [
    *(cell for cells in _CELLS for cell in cells if 0 < len(cell) < 20),
    *(time.encode() for time in _TIMES.split()),
    *[
        b"\r\n",
        b"\r",
        b"\0",
        b"\x1c",
        b"\x85",
        b"\xe9",
        b"\xef\xbb\xbf",
        b"\xff\xfe",
        b"\xed\xa0\x80",
    ],
    *[b"+2AA-", b"sep=;\n", b"#PERMISSIVE\n", b"#NON-PERMISSIVE\n", b"#BEGIN 1 2\n", b".i 2\n"],
    *[b"```\n", b"'", b'\\"', b"mm", b"@attribute x real\n", b"@data\n", b"{0 1}", b"%"],
    *[b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15", b"\x1f\x8b"],
]

_SEEDS = [
    "a,y\n1,no\n2.5,yes\n",
    "a;b\n1.234;2,5\n980;NA\n",
    "Survey\n\nn\tday\n1\t01/02/2024\n\t\n2\t31/01/2024\n",
    'größe,note\r\n"1","two\r\nlines" \r\n?,"a""b"\r\n',
    "t,y\n2024-02-29T12:00Z,true\n2024-02-29T00:00+05:30,FALSE\n",
    "n\n1\n1.5\n1e5\n",
    "t\n2024-01-31\n2024-02-29T00:00\n",
    "n\n" + "\n".join(map(str, range(160))),
    "t,y\n2024-01-01,a\n1999-12-31 23:59:59.5,b\n3 May 24,a\n",
    "1,2,0\n3,4,1\n",
    ",a,\n0,x,\n1,Total,\n",
    'x\n1\n""\n9007199254740993\n',
    "item,x,y\n,mm,\np,1,a\nq,2,b\nTotal,3,\n",
    '"u" "y"\n"1" 1.5 "a\\"b"\n"2" NA NA\n',
    "```\n'a','b'\n'O''Brien',1\n```\n",
    "x\ty\nc\td\n\tclass\n1\ta\n",
    "@relation r\n@attribute d date yyyy\n@attribute y {a,'b c'}\n@data\n2024,a,{2}\n{1 'b c'}\n",
    "sep=:\na:b\n1:2\n",
    "#PERMISSIVE\n#BEGIN 1 2\n18.5,1,0\n18.5,0,1\n",
    "#NON-PERMISSIVE\nstate,action\n1,up\n2,down\n",
]


def seeds() -> list[bytes]:
    plain = [b"\0" + seed.encode() for seed in _SEEDS]
    encoded = [b"\0" + _SEEDS[3].encode(name) for name in ("utf-16", "cp1252")]
    with_options = [bytes([number]) + _SEEDS[0].encode() for number in range(8, len(OPTIONS))]
    return plain + encoded + with_options


def mutate(data: bytes, seed: int, mutate_bytes: ByteMutator) -> bytes:
    options = bytes([seed >> 8 & 255]) if seed % 16 == 0 or not data else data[:1]
    return options + mutate_text(data[1:], seed, mutate_bytes, _CELLS)


@contextmanager
def small_plas() -> Iterator[None]:
    """Lower the limits, or most of the time would go into writing out a million points."""
    with patch.multiple(pla, _MAX_ROWS=2**8, _MAX_CELLS=2**13, _MAX_POINTS=2**11, _MAX_WIDTH=200):
        yield


def cells_of(frames: Iterable[pd.DataFrame]) -> list[list[object]]:
    """The rows of some frames, with None for each gap."""
    rows = (row for frame in frames for row in frame.astype(object).to_numpy().tolist())
    return [[None if pd.isna(cell) else cell for cell in row] for row in rows]


def _kind(cells: pd.Series) -> str:
    return {"i": "number", "f": "number", "M": "date", "b": "boolean"}.get(cells.dtype.kind, "text")


def _compare_with_chunks(data: bytes, options: ReadOptions, kinds: dict[str, str]) -> None:
    whole = read_file(io.BytesIO(data), options, kinds, guess_others=False)
    try:
        with read_chunks(io.BytesIO(data), options, kinds, size=1 + len(data) // 4) as chunks:
            frames, lines = zip(*chunks, strict=True)
    except InputError as error:
        raise AssertionError("only the chunks are refused") from error
    assert [line for part in lines for line in part] == list(whole.lines)
    assert cells_of(frames) == cells_of([whole.frame])


def check(data: bytes) -> bool:
    """Whether a table is read. Raises nothing unless it finds a fault."""
    options, contents = OPTIONS[sum(data[:1]) % len(OPTIONS)], data[1:]
    with small_plas():
        try:
            frame = read_file(io.BytesIO(contents), options, {}, guess_others=True).frame
        except InputError:
            return False
        with suppress(InputError):
            if len(data) % 4:
                encode(frame, [row % 2 for row in range(len(frame))])
            else:
                encode(frame, frame.columns[-1])
        if len(data) % 5 == 0:  # it takes as long as all the rest, so only a share gets it
            with suppress(InputError):
                kinds = {name: _kind(frame[name]) for name in frame.columns[:3]}
                _compare_with_chunks(contents, options, kinds)
    return True
