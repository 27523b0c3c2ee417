"""Weights and controller tables, from the table to the instance."""

import random
from collections import Counter, defaultdict
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from messy_tables import messy_table
from sklearn.utils.class_weight import compute_sample_weight

from minmodel import InputError, fit
from minmodel.core.clashes import settle
from minmodel.tables.encoding import encode


def description(encoded):
    instance = encoded.instance
    conditions = [encoded.condition(feature) for feature in range(instance.n_features)]
    arrays = (instance.table.matrix(), instance.accepts, instance.weights)
    return encoded.classes, encoded.notes, conditions, [array.tolist() for array in arrays]


def totals(encoded):
    """The weight of each different pair of a row and a label."""
    instance, summed = encoded.instance, Counter()
    for row, label, weight in zip(
        instance.examples, instance.labels, instance.weights, strict=True
    ):
        summed[row, encoded.classes[label]] += weight
    return dict(summed)


@pytest.mark.parametrize("seed", range(60))
def test_whole_weights_are_repeated_rows(seed):
    rng = random.Random(seed)
    table = messy_table(rng)
    frame, y = table.frame(), np.array(table.y, object)
    weights = np.array([1, *(rng.choice([0, 0, 1, 2, 3]) for _ in y[1:])])
    options = dict(categorical=table.categorical, class_weight=rng.choice([None, "balanced"]))
    weighted = encode(frame, y, sample_weight=weights, **options)

    kept = np.flatnonzero(weights)
    without = encode(frame.iloc[kept], y[kept], sample_weight=weights[kept], **options)
    assert description(weighted) == description(without)
    assert weighted.positions.tolist() == kept.tolist()

    copies = np.repeat(np.arange(len(y)), weights)
    assert totals(weighted) == pytest.approx(
        totals(encode(frame.iloc[copies], y[copies], **options))
    )


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame])
def test_a_column_of_weights_is_not_tested(container):
    table = container({"x": [1, 5, 9], "w": [2.0, 0.0, 0.5], "y": ["a", "b", "c"]})
    encoded = encode(table, "y", sample_weight="w")
    assert (encoded.classes, encoded.instance.weights.tolist()) == (("a", "c"), [2, 0.5])
    assert encoded.instance.n_features == 1 and encoded.condition(0).test.value == 5


def test_an_unnamed_column_of_weights_is_found_by_position():
    encoded = encode(np.array([[1, 3], [2, 0], [3, 4]]), [0, 1, 1], sample_weight=-1)
    assert (encoded.instance.n_features, encoded.instance.weights.tolist()) == (1, [3, 4])


@pytest.mark.parametrize(
    "weights",
    [
        (2, 1),
        range(2, 0, -1),
        [Decimal(2), Fraction(1)],
        np.array([2, 1], np.uint8),
        pd.Series([2, 1], index=[1, 0], dtype="Int64"),
        pl.Series([2.0, 1.0]),
    ],
    ids=lambda weights: type(weights).__name__,
)
def test_weights_go_by_position_in_any_container(weights):
    assert encode([[0], [1]], [0, 1], sample_weight=weights).instance.weights.tolist() == [2, 1]


def test_a_row_without_weight_may_hold_anything():
    encoded = encode({"x": [1, "unknown", [], 3]}, [0, None, 2, 1], sample_weight=[1, 0, 0, 1])
    assert (encoded.classes, encoded.notes) == ((0, 1), ())
    assert encoded.condition(0).test.column.kind == "number"


def test_class_weights():
    X, y = [[0], [1], [2], [3]], ["a", "b", "c", "c"]
    encoded = encode(X, y, sample_weight=[1, 1, 2, 3], class_weight={"b": 0, "c": 10})
    assert (encoded.classes, encoded.positions.tolist()) == (("a", "c"), [0, 2, 3])
    assert encoded.instance.weights.tolist() == [1, 20, 30]
    assert encode(X, y, sample_weight=[0, 1, 1, 1], class_weight={"a": 2}).classes == ("b", "c")
    balanced = encode(X, y, class_weight="balanced").instance.weights
    assert balanced == pytest.approx(compute_sample_weight("balanced", y))


BAD = [
    (dict(sample_weight=[0, 0, 0]), "all weights are zero"),
    (dict(sample_weight=[1, -1, 1]), "row 1 .* has -1"),
    (dict(sample_weight=np.array([1, 1, np.nan])), "row 2 .* has nan"),
    (dict(sample_weight=[np.inf, 1, 1]), "row 0 .* has inf"),
    (dict(sample_weight=[1, None, 1]), "row 1 .* has None"),
    (dict(sample_weight=pd.array([1, None, 1])), "row 1 .* has <NA>"),
    (dict(sample_weight=[1, 10**400, 1]), "finite number .* row 1"),
    (dict(sample_weight=[1, Decimal("1e-400"), 1]), "row 1"),
    (dict(sample_weight=["1", "2", "3"]), "row 0 .* has '1'"),
    (dict(sample_weight=np.arange(3).astype("m8[ns]")), "row 0"),
    (dict(sample_weight=np.ones((3, 2))), "row 0 .* has array"),
    (dict(sample_weight=[1, 1]), "3 rows, but sample_weight has 2"),
    (dict(sample_weight=[1e308] * 3), "too large or too small"),
    (dict(sample_weight=[5e-324] * 3), "too large or too small"),
    (dict(sample_weight=[1e200] * 3, class_weight={"a": 1e200}), "too large or too small"),
    (dict(sample_weight=[1e-200, 1, 1], class_weight={"a": 1e-200}), "too large or too small"),
    (dict(sample_weight=[5e-324, 1, 1], class_weight="balanced"), "too large or too small"),
    (dict(sample_weight=2.5), "a number for each row or a column's name"),
    (dict(sample_weight={0: 1}), "a number for each row or a column's name"),
    (dict(sample_weight="w"), "no column 'w' to use as the weights"),
    (dict(sample_weight="y"), "both target and weights"),
    (dict(class_weight={"z": 1}), "names 'z', but no row has that label; the labels are 'a', 'b'"),
    (dict(class_weight={None: 1}), "names None"),
    (dict(class_weight={"a": -1}), "class weight of 'a' must be"),
    (dict(class_weight={"a": np.nan}), "class weight of 'a' must be"),
    (dict(class_weight={"a": "2"}), "class weight of 'a' must be"),
    (dict(class_weight={"a": 0, "b": 0}), "all weights are zero"),
    (dict(class_weight="even"), "'balanced' or a mapping"),
    (dict(class_weight=[1, 2]), "'balanced' or a mapping"),
    (dict(permissive="yes"), "permissive must be"),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("options", "complaint"), BAD)
def test_bad_weights_are_named(options, complaint):
    with pytest.raises(InputError, match=complaint):
        encode({"x": [1, 2, 3], "y": ["a", "b", "b"]}, "y", **options)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_messages_count_the_dropped_rows_too(class_weight):
    options = dict(sample_weight=[0, 1, 1], class_weight=class_weight)
    with pytest.raises(InputError, match="missing in row 2"):
        encode([[1], [2], [3]], [0, 1, None], **options)
    with pytest.raises(InputError, match="row 2 holds a list"):
        encode({"x": [1, 2, [3]]}, [0, 1, 1], **options)


def test_the_callers_weights_are_untouched_and_not_kept():
    weights, by_class = np.array([1.0, 2.0]), {0: 3}
    instances = [
        encode([[0], [1]], [0, 1], sample_weight=weights, class_weight=given).instance
        for given in (None, by_class)
    ]
    assert (weights.tolist(), by_class) == ([1, 2], {0: 3})
    weights[:] = 9
    assert [instance.weights.tolist() for instance in instances] == [[1, 2], [3, 2]]


def random_controller(rng):
    rows = [
        (rng.choice([1.5, 2, None]), rng.choice("pq"), rng.randrange(2), rng.choice("abc"), weight)
        for weight in [1, *rng.choices(range(4), k=rng.randrange(25))]
    ]
    allowed = defaultdict(dict)
    for position, (*state, action, weight) in enumerate(rows):
        if weight:
            allowed[tuple(state)][position] = (action, weight)
    return pd.DataFrame(rows, columns=["u", "v", "w", "action", "weight"]), allowed


def accepted(encoded, instance):
    return [{encoded.classes[at] for at in np.flatnonzero(row)} for row in instance.accepts.T]


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("exclude", [[], ["w"], ["u", "v", "w"]], ids=len)
def test_each_state_is_one_row_and_never_gains_an_action(seed, exclude):
    frame, allowed = random_controller(random.Random(seed))
    encoded = encode(frame, "action", sample_weight="weight", permissive=True, exclude=exclude)
    actions = [{action for action, _ in pairs.values()} for pairs in allowed.values()]
    assert accepted(encoded, encoded.instance) == actions
    assert encoded.positions.tolist() == [min(pairs) for pairs in allowed.values()]
    heaviest = [max(weight for _, weight in pairs.values()) for pairs in allowed.values()]
    assert encoded.instance.weights.tolist() == heaviest

    alike = defaultdict(list)
    for state, own in zip(allowed, actions, strict=True):
        alike[state[: 3 - len(exclude)]].append(own)
    settled = settle(encoded.instance)
    for group, kept, clashes in zip(
        alike.values(), accepted(encoded, settled.instance), settled.clashing, strict=True
    ):
        assert set.intersection(*group) == (set() if clashes else kept)
    has_cost_freedom = any(own != group[0] for group in alike.values() for own in group)
    assert any("excluded columns" in note for note in encoded.notes) == has_cost_freedom


def heater():
    frame = pd.DataFrame({"room": [0, 0, 1], "degrees": [20, 20, 20], "action": ["a", "b", "b"]})
    frame.attrs.update(permissive=True, state_width=2)
    return frame


def test_a_frame_can_say_that_it_is_permissive():
    frame = heater()
    assert encode(frame, "action").instance.n_rows == 2
    assert encode(frame.iloc[:, :-1], frame["action"]).permissive
    assert encode(frame, "action", permissive=False).instance.n_rows == 3
    result = fit(frame, "action", max_errors=0, method="paper")
    assert (result.size, result.errors, result.clashes) == (1, 0, ())


def test_dropping_a_state_column_does_not_pool_actions_unasked():
    part = heater().drop(columns="room")
    with pytest.raises(InputError, match="had 2 state columns and now has 1"):
        encode(part, "action")
    assert encode(part, "action", permissive=True).instance.n_rows == 1
