import random
from itertools import product

import pytest
from oracles.small_models import form_of, random_instance, smallest_forms, truth_table

from minmodel.core.checker import FAMILIES
from minmodel.core.errors import InputError
from minmodel.core.instance import Instance
from minmodel.paper.diagrams import DIAGRAM_FAMILIES, DiagramRule
from minmodel.paper.enumeration import all_minimum_models
from minmodel.paper.framework import weak_search


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("n_classes", "lenient"), [(2, 0), (2, 0.25), (3, 0), (3, 0.3)])
def test_enumeration_equals_brute_force(family, n_classes, lenient):
    rng, several = random.Random(f"{family}{n_classes}{lenient}"), 0
    limit = {"set": 7 - n_classes, "list": 8 - n_classes, "tree": 4}.get(family, n_classes + 3)
    for _ in range(12):
        instance = random_instance(rng, 3, rng.randint(1, 6), n_classes, lenient)
        found = [
            form_of(each) for each in all_minimum_models(instance, family=family, max_size=limit)
        ]
        assert len(found) == len(set(found))
        assert set(found) == smallest_forms(instance, family, limit)[1]
        several += len(found) > 1
    assert several


@pytest.mark.parametrize("family", DIAGRAM_FAMILIES)
def test_both_diagram_searches_meet_every_smallest_diagram_of_four_vertices(family):
    for instance in (
        truth_table(lambda row: sum(row) >= 2, 3),
        truth_table(lambda row: sum(row) == 1 and row[2] == 0, 3),
    ):
        size, expected = smallest_forms(instance, family, 6)
        assert size == 6
        assert set(map(form_of, all_minimum_models(instance, family=family))) == expected
        states = weak_search(DiagramRule(family=family), instance, size)
        assert {form_of(state.to_model()) for state in states} == expected


@pytest.mark.parametrize("family", FAMILIES)
def test_enumeration_is_lazy(family):
    wide = Instance([(x,) * 12 + (y,) * 12 for x, y in product((0, 1), repeat=2)], [0, 0, 0, 1])
    steps = []
    models = all_minimum_models(wide, family=family, observer=steps.append)
    assert not steps
    next(models)
    early = len(steps)
    assert len(list(models)) >= 12 * 12 - 1
    assert 2 * early < len(steps)


def test_clashing_rows_have_no_models_and_a_bad_family_is_refused_at_once():
    clash = Instance.parse("0:0 0:1")
    assert not any(list(all_minimum_models(clash, family=family)) for family in FAMILIES)
    with pytest.raises(InputError, match="not 'forest'"):
        all_minimum_models(clash, family="forest")
