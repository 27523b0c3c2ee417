"""Random tables with every kind of column, and random models of every family over them."""

import math
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pandas as pd

from minmodel.core.checker import mistakes
from minmodel.core.instance import Instance
from minmodel.core.models import (
    Branch,
    DecisionDiagram,
    DecisionList,
    DecisionSet,
    DecisionTree,
    Ensemble,
    Leaf,
    rule,
)
from minmodel.output.model import named_model

HOSTILE = [
    *['a"b', "</svg><script>", "x'); DROP TABLE t;--", "*/", "=1+1", "größe", "two\nlines"],
    *['"""', "\\", "nul\0", "nul", "", " ", "missing", "not red", "\u202eder", "coding: utf-7"],
    *["\rimport os", "{row}", "a or missing", "\u2028"],
]
SIZES = ["tiny", "small", "medium", "large", "huge"]
EAST = timezone(timedelta(hours=9))


class Recipe(NamedTuple):
    """How to make a column: its values in rising order, and the pandas type that holds them."""

    values: list
    dtype: object
    is_ordered: bool = True
    unseen: tuple = ()


FAR = (-1e9, 1e9, math.inf, -math.inf, 0.5, 0.15, Decimal("0.15"), np.float32(0.15), 2**70)
RECIPES = {
    "bits": Recipe([0, 1], "Int8", unseen=FAR),
    "integers": Recipe([-7, 0, 3, 4, 250, 10**6], "Int64", unseen=FAR),
    "big": Recipe([-(2**63), 2**53, 2**53 + 1, 2**53 + 2, 2**63 - 1], "Int64", unseen=FAR),
    "unsigned": Recipe([1, 2**64 - 3, 2**64 - 2, 2**64 - 1], "UInt64", unseen=FAR),
    "huge": Recipe([-(10**400), 0.5, 2**53, 2**53 + 1, 2.0**53 + 2, 10**30], object, unseen=FAR),
    "floats": Recipe([-math.inf, 0, 1e-8, 0.1, 0.2, 0.3, 0.1 + 0.2, math.inf], float, unseen=FAR),
    "extreme": Recipe([-math.inf, -1.7976931348623157e308, 5e-324, 1e23], float, unseen=FAR),
    "float32": Recipe(list(np.float32([0.1, 0.2, 1, 1.0000001, 3e38])), "float32", unseen=FAR),
    "decimals": Recipe(
        [Decimal(x) for x in ("0.1", "0.2", "0.3", "0.3" + "0" * 40 + "1")], object, unseen=FAR
    ),
    "days": Recipe([date(1, 1, 1), date(2024, 2, 28), date(2024, 2, 29), date.max], object),
    "moments": Recipe(
        [pd.Timestamp("1969-12-31 23:59:59") + pd.Timedelta(n) for n in (0, 1, 2, 10**10, 10**15)],
        "datetime64[ns]",
        unseen=(date(1970, 1, 2), datetime(3000, 1, 1), np.datetime64("1970-01-01T00:00")),
    ),
    "zoned": Recipe(
        [datetime(2024, 1, 1, hour, tzinfo=EAST) for hour in (0, 1, 9, 23)],
        pd.DatetimeTZDtype("us", EAST),
        unseen=(datetime(2023, 12, 31, 20, tzinfo=UTC),),
    ),
    "durations": Recipe(
        [timedelta(seconds=n) for n in (-5, 0, 0.25, 1, 86400)],
        "timedelta64[us]",
        unseen=(np.timedelta64(3, "h"), pd.Timedelta(1)),
    ),
    "sizes": Recipe(SIZES, pd.CategoricalDtype(SIZES, ordered=True), unseen=("vast",)),
    "words": Recipe(["blue", "green", "red"], "string", False, ("pink", 7)),
    "hostile": Recipe(HOSTILE, object, False, ("pink",)),
    "mixed": Recipe([1, 2.5, False, "many"], object, False, (1.0, np.int8(1), "2.5")),
    "codes": Recipe([-1, 5, 2**53, 2**53 + 1], "Int64", False, FAR),
    "flags": Recipe([False, True], "boolean", False, (0, 1.0, np.True_)),
}
GAPS = [None, math.nan, pd.NA, pd.NaT]
LABELS = [["no", "yes"], [7, -3, 2**70], [True, False], [0.5, 2.0], HOSTILE[:7], [1, "1", 2.5], [4]]


class Messy(NamedTuple):
    columns: dict  # from name to a list of values, with None for a gap
    recipes: dict
    y: list

    @property
    def categorical(self):
        return [name for name, recipe in self.recipes.items() if recipe is RECIPES["codes"]]

    def frame(self):
        return pd.DataFrame(
            {name: typed(cells, self.recipes[name].dtype) for name, cells in self.columns.items()}
        )

    def new_rows(self, rng, n_rows):
        """Rows with the known values, unseen ones and every sort of gap."""
        # An unseen blank would count as a gap, or as another blank that training had.
        seen = {
            name: [
                value
                for value in recipe.values
                if recipe.values is not HOSTILE or value in self.columns[name]
            ]
            for name, recipe in self.recipes.items()
        }
        return [
            {
                name: rng.choice([*seen[name] * 2, *recipe.unseen, *GAPS])
                for name, recipe in self.recipes.items()
            }
            for _ in range(n_rows)
        ]


def typed(cells, dtype):
    if dtype in ("Int8", "Int64", "UInt64", "boolean") and None not in cells:
        dtype = "bool" if dtype == "boolean" else dtype.lower()
    return pd.Series(cells, dtype=dtype)


def messy_table(rng):
    n_rows = rng.randint(1, 14)
    names = rng.sample([*HOSTILE, "age", "colour", "petal width"], rng.randint(1, 5))
    recipes = {name: rng.choice(list(RECIPES.values())) for name in names}
    columns = {}
    for name, recipe in recipes.items():
        pool = rng.sample(recipe.values, rng.randint(1, len(recipe.values)))
        pool += [None] * rng.choice([0, 0, 1, 2])
        columns[name] = rng.choices(pool, k=n_rows)
        if recipe is RECIPES["mixed"]:
            columns[name][0] = "many"  # without a word, the column would be numbers
    return Messy(columns, recipes, rng.choices(rng.choice(LABELS), k=n_rows))


def random_tree(rng, n_features, n_classes, depth=4):
    if not n_features or not depth or rng.random() < 0.15:
        return DecisionTree.leaf(rng.randrange(n_classes))
    below = [random_tree(rng, n_features, n_classes, depth - 1) for _ in range(2)]
    return DecisionTree.split(rng.randrange(n_features), *below)


def random_diagram(rng, n_features, n_classes):
    inner = rng.randint(0, 7) if n_features else 0
    branches = [
        Branch(rng.randrange(n_features), *rng.choices(range(at + 1, inner + n_classes)[:4], k=2))
        for at in range(inner)
    ]
    return DecisionDiagram((*branches, *map(Leaf, range(n_classes))), n_classes)


def random_rules(rng, n_features, n_classes):
    def term():
        length = min(n_features, rng.choice([0, 1, 1, 1, 2, 2, 3]))
        return {feature: rng.randrange(2) for feature in rng.sample(range(n_features), length)}

    return [rule(term(), rng.randrange(n_classes)) for _ in range(rng.randint(0, 4))]


def random_member(rng, family, n_features, n_classes):
    if family == "tree":
        return random_tree(rng, n_features, n_classes)
    if family == "bdd":
        return random_diagram(rng, n_features, n_classes)
    rules, default = random_rules(rng, n_features, n_classes), rng.randrange(n_classes)
    if family == "list":
        return DecisionList(rules)
    return DecisionSet([each for each in rules if each.label != default], default)


def random_model(rng, encoded, family, ensemble):
    """A Boolean model, and the same model with names."""
    shape = encoded.instance.n_features, len(encoded.classes)
    members = [random_member(rng, family, *shape) for _ in range(rng.randint(1, 4))]
    logic = Ensemble(members) if ensemble else members[0]
    return logic, named(logic, encoded, family)


def parity_diagram(n_bits):
    """Two nodes for each bit, for an even and an odd count so far, and 2 ** n_bits paths."""
    nodes = [Branch(0, 1, 2)]
    for bit in range(1, n_bits):
        even = 2 * bit + 1
        nodes += [Branch(bit, even, even + 1), Branch(bit, even + 1, even)]
    return DecisionDiagram((*nodes, Leaf(0), Leaf(1)))


def weighed(encoded, weights, accepts=None):
    """The same table with other weights, and perhaps other classes that its rows accept."""
    accepts = encoded.instance.accepts if accepts is None else accepts
    return replace(encoded, instance=Instance(encoded.instance.table, accepts, weights=weights))


def named(logic, encoded, family="tree"):
    errors = encoded.instance.weights[mistakes(logic, encoded.instance)].sum()
    return named_model(
        logic, encoded, family=family, status="feasible", lower_bound=0, errors=errors
    )


def exported(model):
    """The `predict` of a model's Python export, compiled from bytes as a file would be."""
    namespace = {}
    exec(compile(model.export("python").encode(), "exported.py", "exec"), namespace)
    return namespace["predict"]
