"""A frontier of lists or sets that is stopped early has a model for each size."""

import numpy as np
import pytest
from test_tradeoff_rules import both_families, check_entries, random_instance

from minmodel.core.costs import Costs
from minmodel.core.goals import Goal
from minmodel.engines.generic.catalogue import tradeoff_module
from minmodel.engines.search.pareto_front import ParetoFront
from minmodel.engines.search.portfolio import enter_constant, work_through
from minmodel.engines.search.size_bounds import Stopped
from minmodel.tables.encoding import encode


def stopped_at_once(instance, family, max_size):
    front = ParetoFront(Costs.of(instance), Goal("errors", max_size), every_size=True)
    enter_constant(front, family, ensemble=False)
    front.stop("time")
    with pytest.raises(Stopped):
        work_through(front, tradeoff_module(family).portfolio(front, family))
    check_entries(front, instance, family)
    return front


@both_families
def test_the_first_turn_leaves_no_long_flat_stretch(family):
    X = np.random.default_rng(0).random((1000, 6))
    front = stopped_at_once(encode(X, X.sum(axis=1) > 3).instance, family, max_size=16)
    assert front.entries[-1].size >= 12
    assert all(front.upper(size + 3) < front.upper(size) for size in range(1, 10))


@both_families
def test_cuts_have_their_true_costs_with_any_classes_and_weights(family):
    n_entries = 0
    for seed in range(18):
        instance = random_instance(seed, 90, [2, 2, 2, 4, 7], 2 + seed // 2 % 3)
        n_entries += len(stopped_at_once(instance, family, max_size=12).entries)
    assert n_entries > 4 * 18
