"""The fuzzing target for PLA files. The first byte of an input chooses the output.

A file that is read must hold only bits, and must also be encoded.
"""

import io

from minmodel.core.errors import InputError
from minmodel.reading.files import ReadOptions, read_file
from minmodel.tables.encoding import encode
from tests.fuzzers.fuzz_table import small_plas
from tests.fuzzers.mutations import ByteMutator, mutate_text

MAX_LENGTH = 1000

_OPTIONS = [ReadOptions(pla_output=choice) for choice in (None, 0, 1, "y0", "lamp")]
_KEYWORDS = ".i 3,.o 1,.o 2,.p 2,.ilb a b c,.ob y,.ob x0,.e,.end,.mv 3,.phase 1,.type,# note,. \\"
_WORDS = [
    *_KEYWORDS.split(","),
    *(f".type {letters}" for letters in ("f", "fd", "fr", "fdr", "r", "dr")),
    *["0", "1", "2", "8", "9", "65", "200", "999999999", "9" * 30, "²", "--- 1", "1-0 ~", "012|4"],
]
_LINES = [word.encode() for word in _WORDS]
TOKENS = [*_LINES, b" \\\n", b"----", b"\r", b"\0", b"\x1c", b"\xc2\x85", b"\xe9", b"\xff\xfe"]

_SEEDS = [
    ".i 2\n.o 1\n11 1\n.e\n",
    ".i 3\n.o 2\n.ilb switch dark \\\nmoving\n.ob lamp alarm\n.p 3\n11- 10\n-11 11\n10- -0\n.e\n",
    "An adder\n# of bits\n.i 3\n.o 1\n.type fdr\n1-\n2 | 1 # carry\n000 0\n001 -\n.end\nrest",
    ".i 2\n.o 1\n.type dr\n.phase 1\n0- 0\n11 2\n",
    f".i 70\n.o 1\n.type fr\n{'01' * 34}-- 1\n{'1' * 70} 0\n",
]


def seeds() -> list[bytes]:
    return [b"\1" + seed.encode() for seed in _SEEDS]


def mutate(data: bytes, seed: int, mutate_bytes: ByteMutator) -> bytes:
    options = bytes([seed >> 8 & 255]) if seed % 16 == 0 or not data else data[:1]
    return options + mutate_text(data[1:], seed, mutate_bytes, [_LINES])


def check(data: bytes) -> bool:
    """Whether a PLA is read. Raises nothing unless it finds a fault."""
    file = io.BytesIO(data[1:])
    file.name = "function.pla"
    options = _OPTIONS[sum(data[:1]) % len(_OPTIONS)]
    try:
        with small_plas():
            table = read_file(file, options, {}, guess_others=True)
    except InputError:
        return False
    assert set(table.frame.to_numpy().flat) <= {0, 1}
    assert encode(table.frame, table.frame.columns[-1]).instance.n_rows == len(table.lines)
    return True
