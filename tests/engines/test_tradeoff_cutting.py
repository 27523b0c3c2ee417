"""A frontier of lists or sets that is stopped early has a model for each size."""

import numpy as np
import pytest
from test_tradeoff_rules import both_families, check_entries, random_instance

from minmodel.core.costs import Costs
from minmodel.core.goals import Goal
from minmodel.engines.lists.errors import engine
from minmodel.engines.search.ledger import Ledger
from minmodel.engines.search.run import Stopped
from minmodel.engines.search.team import enter_constant, work_through
from minmodel.tables.encoding import encode


def stopped_at_once(instance, family, max_size):
    engine.warm_up(family)
    ledger = Ledger(Costs.of(instance), Goal("errors", max_size), every_size=True)
    enter_constant(ledger, family, ensemble=False)
    ledger.stop("time")
    with pytest.raises(Stopped):
        work_through(ledger, engine.team(ledger, family))
    check_entries(ledger, instance, family)
    return ledger


@both_families
def test_the_first_turn_leaves_no_long_flat_stretch(family):
    X = np.random.default_rng(0).random((1000, 6))
    ledger = stopped_at_once(encode(X, X.sum(axis=1) > 3).instance, family, max_size=16)
    assert ledger.entries[-1].size >= 12
    assert all(ledger.upper(size + 3) < ledger.upper(size) for size in range(1, 10))


@both_families
def test_cuts_have_their_true_costs_with_any_classes_and_weights(family):
    n_entries = 0
    for seed in range(18):
        instance = random_instance(seed, 90, [2, 2, 2, 4, 7], 2 + seed // 2 % 3)
        n_entries += len(stopped_at_once(instance, family, max_size=12).entries)
    assert n_entries > 4 * 18
