"""The fuzzing target for certificates, which it holds against the irises.

An input is a certificate's unpacked contents, or else a whole file. Whatever verifies must agree
with the known optima.
"""

import gzip
import io
import json
import random
from pathlib import Path

import numpy as np

from minmodel import datasets
from minmodel.certificates.format import certificate_from
from minmodel.certificates.verifying import verified
from minmodel.core.errors import InputError
from tests.fuzzers import fuzz_model
from tests.fuzzers.mutations import ByteMutator

MAX_LENGTH = 30_000
TOKENS = [*fuzz_model.TOKENS, b"\xff\xff\xff\xff", b"\x02\0\0\0", b"true", b"null"]

_SAVED = Path(__file__).parents[1] / "saved" / "certificates"
_IRISES = datasets.load("iris")
_FEWEST_ERRORS = {1: 100, 2: 50, 3: 6, 4: 3, 5: 2, 6: 1, 7: 1}


def seeds() -> list[bytes]:
    files = [path.read_bytes() for path in sorted(_SAVED.glob("*.proof"))]
    return [*map(gzip.decompress, files), files[0]]


def mutate(data: bytes, seed: int, mutate_bytes: ByteMutator) -> bytes:
    rng = random.Random(seed)
    line, _, integers = data.partition(b"\n")
    try:
        header, numbers = json.loads(line), np.frombuffer(integers, "<u4").copy()
        if (choice := rng.random()) < 0.15:
            return mutate_bytes(data)
        if choice < 0.35 and len(numbers):
            numbers[rng.randrange(len(numbers))] = rng.choice([0, 2, 9, 2**32 - 1, *numbers[:9]])
        else:
            fuzz_model._change(header, rng)
        return json.dumps(header).encode() + b"\n" + numbers.tobytes()
    except (ValueError, IndexError, RecursionError):
        return mutate_bytes(data)


def check(data: bytes) -> bool:
    """Whether a certificate is read. Raises nothing unless it finds a fault."""
    file = data if data.startswith(b"\x1f") else gzip.compress(data, 1)
    try:
        certificate = certificate_from(io.BytesIO(file))
        checked = verified(certificate, _IRISES, "species")
    except InputError:
        return False
    assert checked.message.encode()
    if checked.message.startswith("Verified for 'species' on 150 rows: "):
        assert all(_FEWEST_ERRORS.get(k, 0) >= e for k, e in certificate.bounds if k)
    return True
