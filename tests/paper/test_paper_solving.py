"""The paper's searches as `fit` runs them."""

from itertools import count, product
from random import Random

import numpy as np
import pytest
from shared_data import needs_shared, tiny_cases

import minmodel
from minmodel.core.checker import FAMILIES, check
from minmodel.core.errors import InputError
from minmodel.core.features import FeatureTable
from minmodel.core.instance import Instance
from minmodel.paper.solving import StoppedEarly, solve

KEYS = {
    "ds": ("set", False),
    "dl": ("list", False),
    "dt": ("tree", False),
    "bdd": ("bdd", False),
    "fbdd": ("free-bdd", False),
    "obdd": ("ordered-bdd", False),
    "ds_ensemble": ("set", True),
    "dl_ensemble": ("list", True),
    "dt_ensemble": ("tree", True),
    "bdd_ensemble": ("bdd", True),
}
each_kind = pytest.mark.parametrize(("family", "ensemble"), list(product(FAMILIES, (False, True))))


def never():
    return False


def ignore(bound):
    pass


def reference_cases(key):
    """Each instance whose optimum is in reach of the paper's searches, and every trap."""
    reach = 6 if "bdd" in key else 7
    for name, instance, optima in tiny_cases():
        optimum = optima.get(key)
        if optimum is not None and (optimum <= reach or name.startswith("trap_")):
            yield name, instance, optimum


def assert_matches(key, cases):
    family, ensemble = KEYS[key]
    assert cases
    for name, instance, optimum in cases:
        result = minmodel.fit(
            np.array(instance.examples),
            instance.labels,
            family=family,
            ensemble=ensemble,
            method="paper",
            time_limit=None,
        )
        assert (result.status, result.size, result.errors) == ("optimal", optimum, 0), name


@needs_shared
@pytest.mark.parametrize("key", KEYS)
def test_a_share_of_the_reference_optima(key):
    quick = 5 if key == "bdd_ensemble" else 7
    assert_matches(key, [case for case in reference_cases(key) if case[2] <= quick][::12])


@needs_shared
@pytest.mark.exhaustive
@pytest.mark.parametrize("key", KEYS)
def test_all_reference_optima_within_reach(key):
    cases = list(reference_cases(key))
    assert_matches(key, cases)
    print(f"{key}: {len(cases)} optima matched")


@pytest.mark.parametrize("n_classes", [2, 3])
def test_paper_and_engine_agree_on_trees(n_classes):
    random, sizes = Random(n_classes), set()
    for _ in range(25):
        n_rows = random.randint(4, 11)
        X = [[random.randrange(levels) for levels in (2, 2, 3, 4)] for _ in range(n_rows)]
        y = [random.randrange(n_classes) for _ in range(n_rows)]
        paper, engine = (minmodel.fit(X, y, method=method) for method in ("paper", "engine"))
        assert paper.status == engine.status == "optimal"
        assert (paper.size, paper.errors) == (engine.size, engine.errors), (X, y)
        sizes.add(paper.size)
    assert len(sizes) > 3


@each_kind
def test_models_come_back_in_the_numbers_of_the_instance(family, ensemble):
    instance = Instance.parse("10010:0 10011:0 11100:0 11101:1")
    bounds = []
    model = solve(instance, family, ensemble, None, bounds.append, never)
    check(model, instance, family=family)
    assert model.features == {1, 4}
    assert bounds == list(range(1, model.size + 1))

    bounds = []
    assert solve(instance, family, ensemble, model.size - 1, bounds.append, never) is None
    assert bounds[-1] == model.size


@each_kind
@pytest.mark.parametrize("rows", [[[]], [[0, 1]]])
def test_one_row_gives_a_constant(family, ensemble, rows):
    instance = Instance(rows, [1])
    model = solve(instance, family, ensemble, None, ignore, never)
    check(model, instance, family=family)
    assert model.size == (2 if "bdd" in family else 1)


@each_kind
def test_clashing_rows_are_nil(family, ensemble):
    assert solve(Instance.parse("01:0 01:1 11:1"), family, ensemble, None, ignore, never) is None


@each_kind
def test_stops_at_the_first_poll_that_says_so(family, ensemble):
    rows = list(product((0, 1), repeat=5))
    instance, polls, bounds = Instance(rows, [sum(row) % 2 for row in rows]), count(1), []
    with pytest.raises(StoppedEarly):
        solve(instance, family, ensemble, None, bounds.append, lambda: next(polls) >= 300)
    assert next(polls) == 301
    assert bounds[-1] > 2


def test_polls_while_the_branches_of_one_node_are_listed():
    """The seed has 128 branches and the first one fits, so there are hardly any nodes."""
    columns = [(0, 1, *bits) for bits in product((0, 1), repeat=7)]
    instance, polls = Instance(np.array(columns).T, [0, 1] + [0] * 7), count()
    assert solve(instance, "tree", False, None, ignore, lambda: next(polls) < 0).size == 2
    assert next(polls) > 128


def test_a_huge_table_is_refused_before_it_is_written_out():
    codes = np.tile(np.arange(50_000, dtype=np.int32), (20, 1))
    table = FeatureTable(codes, np.full(20, 50_000), np.ones(20, bool))
    with pytest.raises(InputError, match="engine"):
        solve(Instance(table, np.arange(50_000) % 2), "tree", False, None, ignore, never)


def test_an_unknown_family_is_refused():
    with pytest.raises(InputError, match="forest"):
        solve(Instance.parse("0:0"), "forest", False, None, ignore, never)
