"""Reference tables and optima from the folder `shared` beside the checkout, where there is one."""

import json
from pathlib import Path

import pytest

from minmodel.core.instance import Instance

SHARED = Path(__file__).resolve().parents[2] / "shared"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="no ../shared with reference data")


def shared_json(name):
    return json.loads((SHARED / name).read_text(encoding="utf-8"))


def tiny_cases():
    """Each small reference instance, with its name and its optima by family."""
    for case in shared_json("tiny_optima.json"):
        rows = [[int(bit) for bit in row] for row in case["rows"]]
        labels = [int(label) for label in case["labels"]]
        yield case["name"], Instance(rows, labels), case["optimum"]
