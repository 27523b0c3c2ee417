import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn.datasets

from minmodel import datasets


@pytest.mark.parametrize("name", ["iris", "wine", "breast-cancer", "digits"])
def test_real_tables_equal_what_scikit_learn_loads(name):
    theirs = getattr(sklearn.datasets, "load_" + name.replace("-", "_"))()
    ours = datasets.load(name)
    assert np.array_equal(ours.iloc[:, :-1].to_numpy(), theirs.data)
    classes = ["first", "second", "third"] if name == "wine" else theirs.target_names
    assert ours.iloc[:, -1].tolist() == [classes[label] for label in theirs.target]
    their_names = [text.removesuffix(" (cm)").replace("_", " ") for text in theirs.feature_names]
    assert [text.replace("_", " ") for text in ours.columns[:-1]] == their_names


def test_loading_imports_neither_scikit_learn_nor_numba():
    script = (
        "import sys; from minmodel import datasets; [datasets.load(n) for n in datasets.names()];"
        "sys.exit(bool({'sklearn', 'numba'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("name", "columns", "class_sizes"),
    [
        ("multiplexer-6", 6, [32, 32]),
        ("multiplexer-11", 11, [1024, 1024]),
        ("parity", 4, [8, 8]),
        ("majority", 5, [16, 16]),
        ("tic-tac-toe", 9, [626, 332]),
        ("monk-1", 6, [216, 216]),
    ],
)
def test_generated_tables_list_each_case_once(name, columns, class_sizes):
    table = datasets.load(name)
    assert table.shape[1] == columns + 1
    assert table.iloc[:, -1].value_counts().tolist() == class_sizes
    assert not table.iloc[:, :-1].duplicated().any()


def test_parcels_have_every_kind_of_column_and_follow_their_rule():
    parcels = datasets.load("synthetic-parcels")
    assert [dtype.kind for dtype in parcels.dtypes] == list("OMbifO")
    assert parcels["weight"].isna().any()
    for parcel in parcels.itertuples():
        december = (parcel.sent.month, parcel.sent.day) >= (12, 10)
        slow = not parcel.express and (parcel.region == "islands" or december)
        assert (parcel.delivery == "late") == (np.isnan(parcel.weight) or slow)


def test_changing_a_loaded_table_leaves_the_next_one_alone():
    del datasets.load("iris")["species"]
    assert "species" in datasets.load("iris")


def test_penguins_have_text_and_gaps_and_the_label_last():
    penguins = datasets.load("penguins")
    measures = ["bill length", "bill depth", "flipper length", "body mass"]
    assert list(penguins) == ["island", *measures, "sex", "year", "species"]
    assert (len(penguins), penguins.isna().sum().tolist()) == (344, [0, 2, 2, 2, 2, 11, 0, 0])
    assert "Gorman" in penguins.attrs["description"]


def test_customers_follow_their_rule_but_for_the_noise():
    customers = datasets.load("synthetic-churn")
    assert customers[["payment", "age"]].isna().any().all()
    flipped = 0
    for each in customers.itertuples():
        leaves = {"monthly": each.fee > 70 or each.complaints >= 3, "yearly": pd.isna(each.payment)}
        flipped += leaves.get(each.contract, False) != (each.customer == "leaves")
    assert 0.05 < flipped / len(customers) < 0.12


def test_the_cruise_control_allows_exactly_the_actions_after_which_the_car_can_match_speeds():
    def can_match_speeds(distance, speed):
        roll = speed * (abs(speed) - 1) // 2
        return abs(speed) <= 3 and 1 <= distance <= 20 and 1 <= distance - roll <= 20

    table = datasets.load("cruise-control")
    assert table.attrs["permissive"]
    assert list(table.itertuples(index=False, name=None)) == [
        (distance, speed, action)
        for distance in range(1, 21)
        for speed in range(-3, 4)
        for change, action in enumerate(["brake", "coast", "accelerate"], -1)
        if can_match_speeds(distance - speed - change, speed + change)
    ]
