import random
from datetime import date
from itertools import permutations, product

import pytest
from oracles.small_models import smallest_forms

from minmodel.core.errors import InputError
from minmodel.core.instance import Instance
from minmodel.core.support import delta
from minmodel.paper.enumeration import all_minimum_models
from minmodel.paper.ordered_domains import encode, ordered_instance

LIMITS = {"set": 4, "list": 5, "tree": 3, "bdd": 4}


@pytest.mark.parametrize("family", LIMITS)
def test_the_optimum_is_that_over_every_conceivable_threshold(family):
    rng, sizes = random.Random(family), set()
    every_cut = list(product(range(2), [-0.5, 0.5, 1.5, 2.5]))
    for _ in range(10):
        rows = rng.sample(list(product(range(4), repeat=2)), rng.randint(2, 5))
        labels = [rng.randrange(2) for _ in rows]
        instance, thresholds = ordered_instance(rows, labels)
        model = next(all_minimum_models(instance, family=family, max_size=LIMITS[family]), None)
        bits = [[row[column] > cut for column, cut in every_cut] for row in rows]
        optimum, _ = smallest_forms(Instance(bits, labels), family, LIMITS[family])
        assert (model and model.size) == optimum
        sizes.add(optimum)
        if model:
            assert [model.classify(encode(row, thresholds)) for row in rows] == labels
    assert len(sizes) >= 3


def test_delta_grows_by_at_most_the_number_of_thresholds_in_a_column():
    rng = random.Random(0)
    for _ in range(50):
        rows = [[rng.choice([0, 0, 0, 0, 1, 2, 3]) for _ in range(6)] for _ in range(6)]
        instance, _ = ordered_instance(rows, [0, 0, 0, 1, 1, 1])
        pairs = product(rows[:3], rows[3:])
        in_columns = max(sum(x != y for x, y in zip(*pair, strict=True)) for pair in pairs)
        most_values = max(len(set(values)) for values in zip(*rows, strict=True))
        assert in_columns <= delta(instance) <= in_columns * (most_values - 1)


@pytest.mark.parametrize(("family", "size"), [("set", 2), ("list", 3), ("tree", 2), ("bdd", 3)])
def test_a_threshold_next_to_neither_the_example_nor_the_witness_is_tried(family, size):
    for values in permutations(range(4)):
        instance, _ = ordered_instance([[value] for value in values], [v > 1 for v in values])
        assert next(all_minimum_models(instance, family=family)).size == size


def test_values_are_compared_exactly_whatever_their_type():
    rows = [(2**53, "fair", date(2024, 2, 20)), (2**53 + 1, "good", date(2024, 2, 27))]
    assert ordered_instance(rows, [0, 1])[0].examples == ((0, 0, 0), (1, 1, 1))
    assert ordered_instance([[7], [7]], [1, 1])[0].n_features == 0


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "at least one row"),
        ([[1], [1, 2]], "same length"),
        ([[0, 1], [0, "a"]], "column 1"),
        ([[1], [None]], "column 0"),
        ([[1.0], [float("nan")]], "column 0"),
        ([[float("nan")]], "column 0"),
    ],
)
def test_bad_rows_name_their_cause(rows, cause):
    with pytest.raises(InputError, match=cause):
        ordered_instance(rows, [0] * len(rows))
