"""The features of an encoded table are all the tests of its columns, and no others."""

import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from messy_tables import RECIPES, messy_table, named
from scipy import sparse

from minmodel import InputError
from minmodel.core.models import DecisionTree
from minmodel.output.wording import condition_text
from minmodel.tables.encoding import encode
from minmodel.tables.thresholds import number_threshold


def as_split(answers):
    """Tests that split the rows alike or oppositely count as one."""
    return tuple(bool(answer) != bool(answers[0]) for answer in answers)


def naive_splits(cells, recipe):
    places = [
        None if cell is None else next(at for at, v in enumerate(recipe.values) if v is cell)
        for cell in cells
    ]
    tests = [[place is None for place in places]]
    for cut in range(len(recipe.values)):
        if recipe.is_ordered:
            tests.append([place is not None and place <= cut for place in places])
            tests.append([place is not None and place > cut for place in places])
        else:
            tests.append([place == cut for place in places])
    return {split for split in map(as_split, tests) if any(split)}


def splits(encoded):
    return set(map(as_split, encoded.instance.table.matrix().T))


def wordings(X, **options):
    encoded = encode(X, [0] * len(next(iter(X.values())) if isinstance(X, dict) else X), **options)
    return [condition_text(encoded.condition(f)) for f in range(encoded.instance.n_features)]


@pytest.mark.parametrize("seed", range(6))
def test_features_are_exactly_the_tests_of_the_columns(seed):
    rng = random.Random(seed)
    for _ in range(50):
        table = messy_table(rng)
        expected = set()
        for name, cells in table.columns.items():
            expected |= naive_splits(cells, table.recipes[name])
        forms = [table.frame()]
        if RECIPES["sizes"] not in table.recipes.values():
            forms += [table.columns, table.frame().to_dict("records")]
        for X in forms:
            encoded = encode(X, table.y, categorical=table.categorical)
            assert splits(encoded) == expected, table
            assert [encoded.classes[k] for k in encoded.instance.labels] == table.y


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", "i8", "u8", "f2", "f4", "f8", "g", "?", ">i4"])
@pytest.mark.parametrize("spread", [2, 9, 127])
def test_blocks_are_ranked_like_single_columns(dtype, spread):
    rng = np.random.default_rng(spread)
    matrix = rng.integers(-spread * (dtype != "?") // 2, spread, (12, 6)).astype(dtype)
    if matrix.dtype.kind == "f":
        matrix[rng.random(matrix.shape) < 0.2] = np.nan
    objects = {f"x{at}": [*column] for at, column in enumerate(matrix.T)}
    block, single = (encode(X, [0] * 12).instance.table for X in (matrix, objects))
    assert np.array_equal(block.codes, single.codes)
    assert wordings(matrix) == wordings(objects)


def test_every_container_gives_the_same_tests():
    rows = [[1, 0, 7], [2, 0, 7], [0, 5, 7]]
    columns = {f"x{at}": list(cells) for at, cells in enumerate(zip(*rows, strict=True))}
    frame = pd.DataFrame(columns, index=[9, 4, 7])
    for X in [
        *[rows, list(map(tuple, rows)), iter(rows), np.array(rows), np.array(rows, object)],
        *[np.asfortranarray(rows), list(np.array(rows)), sparse.csr_array(rows), columns, frame],
        *[frame.to_records(index=False), frame.convert_dtypes(), frame.astype({"x1": float})],
        *[pl.DataFrame(columns), frame.to_dict("records"), np.ma.array(rows)],
    ]:
        encoded = encode(X, pd.Series([0, 1, 1], index=[2, 1, 0]))
        found = [condition_text(encoded.condition(feature)) for feature in range(3)]
        assert found == ["x0 > 0.5", "x0 > 1.5", "x1 > 2"], X
        assert encoded.instance.labels == (0, 1, 1) and encoded.instance.n_features == 3


def test_polars_types():
    frame = pl.DataFrame(
        {
            "big": [2**53, 2**53 + 1, None],
            "size": pl.Series(["low", "high", "high"], dtype=pl.Enum(["low", "mid", "high"])),
            "kind": pl.Series(["a", "b", "a"], dtype=pl.Categorical),
            "flag": [True, None, True],
            "day": [date(2024, 1, 1), date(2024, 1, 3), date(2024, 1, 3)],
            "at": [datetime(2024, 1, day, tzinfo=UTC) for day in (1, 1, 5)],
            "wait": [timedelta(seconds=n) for n in (1, 1, 3)],
            "price": [Decimal("0.10"), Decimal("0.20"), Decimal("0.20")],
        }
    ).with_columns(pl.col("at").dt.convert_time_zone("Asia/Tokyo"))
    assert wordings(frame) == [
        *["big > 9007199254740992 or missing", "big is missing", "big is not missing"],
        *["big > 9007199254740992", "size > low", "kind is b", "flag is missing"],
        *["day > 2024-01-02", "at > 2024-01-03 UTC", "wait > 2 s", "price > 0.15"],
    ]
    beside_a_null = pl.DataFrame({"a": [1, 1, 1], "big": frame["big"]})
    assert wordings(beside_a_null) == wordings(frame)[:4]


@pytest.mark.parametrize(
    ("X", "expected"),
    [
        ([[0], [1e-8]], ["x0 > 5e-9"]),
        ([[1e-7], [2e-7], [3e-7]], ["x0 > 1.5e-7", "x0 > 2.5e-7"]),
        ([[0.3], [0.1 + 0.2]], ["x0 > 0.3"]),
        ([[1700000000], [1700000001]], ["x0 > 1700000000.5"]),
        ([[2**53, 0.5], [2**53 + 1, 0.5]], ["x0 > 9007199254740992"]),
        ([[-1, 2**63], [-1, 2**63 + 1]], ["x1 > 9223372036854775808"]),
        ([[0.0], [-0.0]], []),
        ([[], []], []),
        ([[True, 0], [False, 1]], ["x0 is True", "x1 = 1"]),
        (np.float32([[0.1], [0.2]]), ["x0 > 0.15"]),
        (np.array([["a"], ["b"]]), ["x0 is b"]),
        (np.array([[b"a"], [b"b"]]), ["x0 is b"]),
        (np.array([["2024-01"], ["2024-02"]], "M8[M]"), ["x0 > 2024-01-17"]),
        (np.ma.array([[1], [2]], mask=[[0], [1]]), ["x0 is missing"]),
        (pd.DataFrame({2024: [1, 3], ("a", "b"): [1, 1]}), ["'2024' > 2"]),
        (pd.DataFrame({"c": pd.Categorical([30, 10, 20])}), ["c is 10", "c is 20", "c is 30"]),
        (pd.DataFrame({"c": pd.Categorical([1.0, 3.0], ordered=True)}), ["c > 2"]),
        (pd.DataFrame({"c": pd.cut([1, 5], [0, 2, 9])}), ["c > (0, 2]"]),
    ],
)
def test_wording_of_awkward_columns(X, expected):
    assert wordings(X) == expected


def test_thresholds_are_shortest_and_nearest_the_middle():
    def length(number):
        whole, _, fraction = f"{abs(number):f}".partition(".")
        return len(fraction.rstrip("0")), len((whole + fraction).strip("0"))

    rng = random.Random(0)
    for _ in range(300):
        low = rng.randint(-300, 1200)
        high, unit = (
            low + rng.choice([1, 2, rng.randint(1, 200)]),
            Decimal(10) ** -rng.randint(0, 3),
        )
        between = [tenth * unit / 10 for tenth in range(10 * low + 1, 10 * high)]
        middle = (low + high) * unit / 2
        best = min((length(each), abs(each - middle)) for each in between)
        found = number_threshold(float(low * unit), float(high * unit))
        assert (length(found), abs(found - middle)) == best, (low, high, unit)


def test_the_callers_decimal_precision_is_ignored():
    X = {"at": pd.to_datetime(["2024-01-01 10:01", "2024-01-01 10:03"]), "n": [123456, 123458]}
    with localcontext(prec=2):
        assert wordings(X) == ["at > 2024-01-01 10:02", "n > 123457"]


def test_exclude_and_categorical():
    X = {"ab": [1, 2, 3], "a": [1, 2, 2], "junk": [[], [], []]}
    assert wordings(X, exclude={"junk", "ab"}) == ["a > 1.5"]
    assert wordings(X, exclude=["junk", "a"], categorical="ab") == ["ab is 1", "ab is 2", "ab is 3"]
    assert wordings([[1, 2], [3, 4]], exclude=0) == wordings([[1, 2], [3, 4]], exclude="x0")
    sizes = {"size": pd.Categorical(["s", "m", "l"], ["s", "m", "l"], ordered=True)}
    assert wordings(sizes, categorical="size") == ["size is l", "size is m", "size is s"]
    codes = encode(X, [0, 1, 1], exclude="junk", categorical=["ab"])
    assert codes.condition(0).test.column.kind == "number"


@pytest.mark.parametrize(
    ("y", "classes", "target"),
    [
        (np.array(["b", "a"]), ("a", "b"), None),
        (np.array([[7], [-3]]), (-3, 7), None),
        ([[7], [-3]], (-3, 7), None),
        ([np.float32(0.5), np.float32(2)], (0.5, 2.0), None),
        (pd.Series([True, False], dtype="boolean", name="ill"), (False, True), "ill"),
        (pd.Series([2, 1], dtype="category", name=3), (1, 2), "3"),
        (pd.DataFrame({"ill": ["b", "a"]}), ("a", "b"), "ill"),
        (pl.Series("ill", [2**60 + 1, 2**60]), (2**60, 2**60 + 1), "ill"),
        (range(2), (0, 1), None),
        ([4, 4], (4,), None),
        ("x1", (5, 6), "x1"),
        (-1, (5, 6), "x1"),
    ],
)
def test_labels_are_plain_python_values(y, classes, target):
    encoded = encode([[0, 5], [1, 6]], y)
    assert (repr(encoded.classes), encoded.target) == (repr(classes), target)


def test_notes():
    X = {
        "name": list("abcd"),
        "PassengerId": [4, 3, 2, 1],
        "age": [1, 2, 3, 4],
        "n": [True, "u", "u", "v"],
    }
    name, number, mixed = encode(X, [0, 1, 0, 1]).notes
    assert "exclude=['name']" in name and "--exclude name" in name
    assert "'PassengerId'" in number and "'n' mixes" in mixed
    assert not encode(X, [0, 1, 0, 1], exclude=["name", "PassengerId", "n"]).notes
    [note] = encode({"a": [1] * 20, "price": np.linspace(0, 1, 20)}, "price").notes
    assert "'price'" in note and "measurement" in note


@pytest.mark.parametrize(
    ("X", "y", "options", "complaint"),
    [
        ([], [], {}, "no rows"),
        ([1, 2], [0, 1], {}, "a list of values for each row"),
        (np.zeros(2), [0, 1], {}, "rows and columns"),
        ("table.csv", "y", {}, "read_table"),
        (None, [0], {}, "not NoneType"),
        (pl.LazyFrame({"a": [1]}), [0], {}, "collect"),
        ([[1, 2], [3]], [0, 1], {}, "row 1 has 1 values"),
        ({"a": [1, 2], "b": [3]}, [0, 1], {}, "column 'b' has 1 values"),
        ({"a": 1}, [0], {}, "single row"),
        ([[1], [2]], [0], {}, "2 rows, but y has 1"),
        ([[1], [2]], None, {}, "y must be"),
        ([[1], [2]], np.eye(2), {}, "one column of labels"),
        ([[1], [2], [3]], [0, None, 1], {}, "missing in row 1"),
        ([[1], [2]], np.array([0, np.nan]), {}, "missing in row 1"),
        ([[1], [2]], [0, np.inf], {}, "finite float"),
        ([[1], [2]], [1j, 2j], {}, "a label must be"),
        ([[1], [2]], [{}, {}], {}, "a label must be"),
        ({"class": [1]}, "clas", {}, "did you mean 'class'"),
        ({"a": [1]}, [0], {"exclude": "b"}, "no column 'b' to exclude"),
        ({"a": [1]}, [0], {"categorical": ["b"]}, "no column 'b' to read as codes"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], {}, "2 columns are named 'a'"),
        ({1: [1], "1": [2]}, [0], {}, "2 columns are named '1'"),
        ([[1j]], [0], {}, "column 'x0': row 0 holds a complex"),
        ([[Fraction(1, 3)]], [0], {}, "neither a float nor a decimal"),
        ({"at": [datetime.min, datetime.now(UTC)]}, [0, 1], {}, "time zone"),
        (np.zeros((20_000, 1)), np.arange(20_000), {}, "too many"),
        (sparse.csr_array((10**5, 10**5)), [0], {}, "too large"),
    ],
)
def test_bad_input_is_named(X, y, options, complaint):
    with pytest.raises(InputError, match=complaint):
        encode(X, y, **options)


def test_the_callers_data_is_untouched_and_not_kept():
    frame = pd.DataFrame({"a": [1.0, np.nan, 3.0], "y": [0, 1, 1]})
    original = frame.copy()
    stump = DecisionTree.split(0, DecisionTree.leaf(0), DecisionTree.leaf(1))
    model = named(stump, encode(frame, "y"))
    pd.testing.assert_frame_equal(frame, original)
    frame.iloc[:, 0] = 0.0
    assert model.predict(original).tolist() == [0, 1, 1]


@pytest.mark.parametrize("shape", [(30, 10_000), (300_000, 2)])
def test_large_tables_keep_one_code_per_cell(shape):
    X = np.random.default_rng(0).random(shape)
    table = encode(X, np.arange(len(X)) % 2).instance.table
    assert table.n_features == X.size - shape[1]
    assert np.array_equal(table.codes.T, X.argsort(axis=0).argsort(axis=0))
