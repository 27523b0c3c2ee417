"""The fuzzing target for model files.

A model that is loaded must print, predict, and be the same after it is saved and loaded again.
"""

import copy
import json
import random
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from minmodel.core.errors import InputError
from minmodel.output.exports.formats import FORMATS
from minmodel.output.model import Model, model_from
from minmodel.output.saving import model_bytes
from minmodel.tables.columns import Column
from tests.fuzzers.mutations import ByteMutator

MAX_LENGTH = 20_000

_SAVED = Path(__file__).parents[1] / "saved"
_COUNTS = [0, 1, 2, 3, -1, 2**53 + 1, 2**63 - 1, 2**63, 10**30, 10**308, 10**400]
_AMOUNTS = [0.0, -0.0, 0.5, 5e-324, 1e-300, 1e300, 1.7e308]
_DECIMALS = ["0", "0.5", "-Infinity", "Infinity", "9007199254740993", "9.2e18", "-9.2e18", "1e-9"]
_DECIMALS += ["1e400", "1e999999999", "10e999999999", "1e-999999999", "0e999999999", "1" * 5000]
_NAMES = ["", " ", "\0", "\ud800", "a\nb", "'\"\\", "*/", "größe", "1", "True", "prediction"]
_CHOICES = ["number", "date", "text", "boolean", "ordered", "<=", ">", "==", "missing", "yn", "n"]
_CHOICES += ["set", "list", "tree", "bdd", "free-bdd", "optimal", "feasible", "size", "errors"]
_ALIKE: dict[type, list[Any]] = {
    int: _COUNTS + _AMOUNTS,
    float: _AMOUNTS + _COUNTS,
    str: _DECIMALS + _NAMES + _CHOICES,
    bool: [True, False],
}
_VALUES = [None, True, False, [], {}, [[0, 1]], *_COUNTS, *_AMOUNTS, *_ALIKE[str]]
_OPTIONAL = ["has_gaps", "zoned", "duration", "zero_one", "renamed", "weight", "weights", "limits"]
_OPTIONAL += ["max_size", "max_errors", "max_depth", "max_rule_length", "tally", "votes", "paths"]
TOKENS = [
    b"[" * 60,
    b'{"a":' * 12,
    b"NaN",
    b"1e999",
    b"\\ud800",
    b"\\u0000",
    b"\xef\xbb\xbf",
    b"\0",
]


def _stump(column: dict[str, Any], value: object) -> dict[str, Any]:
    """A small document, in which a change is likelier to hit something that matters."""
    tally = {"rows": 2, "wrong": 1, "by_class": [[0, 1], [1, 1]], "weights": [0.5, 2]}
    leaves = [{"class": label, "tally": tally} for label in (0, 1)]
    operator = "==" if column["kind"] in ("text", "boolean") else "<="
    return {
        **{"format": "minmodel", "version": 1, "family": "tree", "ensemble": False},
        **{"minimize": "size", "status": "feasible", "lower_bound": 0, "size": 2, "errors": 2.5},
        "limits": {"max_errors": 3},
        "table": {"rows": 4, "columns": 2, "target": "y", "target_position": 1, "weight": 5},
        "classes": [0, 1.5],
        "columns": [{"name": "x", "position": 0, "has_gaps": True} | column],
        "tests": [{"column": 0, "operator": operator, "value": value}],
        "members": [{"nodes": [{"test": 0, "yes": 1, "no": 2}, *leaves]}],
    }


def seeds() -> list[bytes]:
    documents = [json.loads(path.read_text()) for path in sorted(_SAVED.glob("*.json"))]
    documents += [
        _stump({"kind": "number"}, "1.5"),
        _stump({"kind": "number", "duration": True}, "60"),
        _stump({"kind": "date", "zoned": True}, "86400"),
        _stump({"kind": "ordered", "categories": ["low", "high"]}, "low"),
        _stump({"kind": "text"}, "red"),
        _stump({"kind": "boolean"}, True),
    ]
    return [json.dumps(document).encode() for document in documents if "format" in document]


def _places(value: Any) -> Iterator[tuple[Any, Any]]:
    """Every container in a document, with each of its keys."""
    keys = value if type(value) is dict else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield value, key
        yield from _places(value[key])


def _change(document: Any, rng: random.Random) -> None:
    places = list(_places(document))
    # Each name of a field is as likely as any other, however many nodes there are.
    name = rng.choice(list(dict.fromkeys(key for _, key in places)))
    namesakes = [container for container, key in places if key == name]
    container, choice = rng.choice(namesakes), rng.random()
    if choice < 0.5:
        new = rng.choice(_ALIKE.get(type(container[name]), _VALUES))
    else:
        new = rng.choice(_VALUES) if choice < 0.6 else rng.choice(namesakes)[name]
    if choice < 0.75:
        container[name] = copy.deepcopy(new)
    elif choice < 0.87:
        del container[name]
    elif type(container) is list:
        container.insert(name, copy.deepcopy(new))
    else:
        container[rng.choice(_OPTIONAL)] = copy.deepcopy(rng.choice([True, new]))


def _size(family: str, member: dict[str, Any]) -> int:
    if family in ("set", "list"):
        conditions = sum(len(set(map(tuple, rule["if"]))) for rule in member["rules"])
        return conditions + (1 if family == "set" else len(member["rules"]))
    inner = sum("test" in node for node in member["nodes"])
    return inner + (1 if family == "tree" else max(2, member["terminals"]))


def mutate(data: bytes, seed: int, mutate_bytes: ByteMutator) -> bytes:
    """Mostly, change a field or two, and then mend the size that the document claims."""
    rng = random.Random(seed)
    if rng.random() < 0.1:
        return mutate_bytes(data)
    try:
        document = json.loads(data)
        for _ in range(rng.choice([1, 1, 2])):
            _change(document, rng)
        with suppress(LookupError, TypeError, OverflowError):
            document["size"] = sum(_size(document["family"], each) for each in document["members"])
        return json.dumps(document).encode()
    except (ValueError, IndexError, RecursionError):
        return mutate_bytes(data)


def _cells(column: Column, n_rows: int) -> list[Any]:
    zone = UTC if column.zoned else None
    values: list[Any] = {
        "number": [0, 1, 2**62] if column.position % 2 else [-np.inf, 0.5, 1e300],
        "date": [datetime(year, 1, 1, tzinfo=zone) for year in (1, 2000, 9999)],
        "boolean": [True, False, True],
    }.get(column.kind, [*column.categories[-2:], "", "red", "\0"])
    return [*values[: n_rows - 1], None]


def _export(format: str, model: Model, _: object) -> None:
    with suppress(InputError):  # each format has its limits
        text = model.export(format)
        if format == "python":
            compile(text, "model.py", "exec")


def _check_probabilities(model: Model, rows: object) -> None:
    assert np.allclose(model.predict_proba(rows).sum(axis=1), 1)


_USES: list[Callable[[Model, Any], object]] = [
    *(partial(_export, format) for format in FORMATS if format != "svg"),  # Graphviz is not ours
    _check_probabilities,
    Model.explain,
    lambda model, _: model.rules(),
]


def check(data: bytes) -> bool:
    """Whether a model is loaded. Raises nothing unless it finds a fault."""
    try:
        model = model_from(data)
    except InputError:
        return False
    rows = {column.name: _cells(column, 4) for column in model.columns} or {"x": [0]}
    assert str(model).encode() and set(model.predict(rows)) <= set(model.classes)
    saved = model_bytes(model)
    again = model_from(saved)
    assert (again.tests, again.classes, model_bytes(again)) == (model.tests, model.classes, saved)
    _USES[zlib.crc32(data) % len(_USES)](model, rows)  # one at a time, since they are slow
    return True
