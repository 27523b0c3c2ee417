import random
from itertools import combinations

import pytest

from minmodel.core.checker import FAMILIES, check, fits
from minmodel.core.errors import InputError
from minmodel.core.support import delta
from minmodel.paper.ensembles_of_diagrams import find_diagram_ensemble
from minmodel.paper.enumeration import all_minimum_models
from minmodel.paper.framework import find_ensemble
from minmodel.paper.hardness import (
    hitting_set_from_model,
    hitting_set_instance,
    model_from_hitting_set,
    model_from_vertex_cover,
    vertex_cover_instance,
)
from minmodel.paper.lists import ListRule
from minmodel.paper.sets import SetRule
from minmodel.paper.trees import TreeRule


def subsets(sets):
    universe = range(1 + max(map(max, sets)))
    return [set(each) for n in range(len(universe) + 1) for each in combinations(universe, n)]


def hitting_sets(sets):
    """Smallest first."""
    return [chosen for chosen in subsets(sets) if all(chosen & set(each) for each in sets)]


def random_families(count):
    rng = random.Random(14)
    for _ in range(count):
        yield [rng.sample(range(5), rng.randint(1, 3)) for _ in range(rng.randint(1, 5))]


@pytest.mark.parametrize("family", FAMILIES)
def test_theorem_14_in_both_directions(family):
    overhead = 1 if family in ("set", "tree") else 2
    for sets in random_families(15):
        instance, answers = hitting_set_instance(sets), hitting_sets(sets)
        assert delta(instance) == max(map(len, sets))
        for chosen in subsets(sets):
            model = model_from_hitting_set(chosen, family=family)
            assert FAMILIES[family](model) and model.size == len(chosen) + overhead
            assert fits(model, instance) == (chosen in answers)
        learnt = next(all_minimum_models(instance, family=family))
        answer = hitting_set_from_model(learnt, sets)
        assert answer in answers and len(answer) == len(answers[0]) == learnt.size - overhead


def test_ensembles_have_the_same_minima():
    for sets in random_families(8):
        instance, answers = hitting_set_instance(sets), hitting_sets(sets)
        found = [find_ensemble(rule, instance) for rule in (SetRule(), TreeRule(), ListRule())]
        found.append(find_diagram_ensemble(instance))
        assert [each.size - len(answers[0]) for each in found] == [1, 1, 2, 2]
        assert all(hitting_set_from_model(each, sets) in answers for each in found)


@pytest.mark.parametrize("family", ["set", "list"])
@pytest.mark.parametrize("short_terms", [False, True])
def test_theorem_15_counts_literals_and_not_size(family, short_terms):
    rng = random.Random(15)
    for _ in range(12):
        edges = rng.sample(list(combinations(range(5), 2)), rng.randint(1, 7))
        instance, covers = vertex_cover_instance(edges), hitting_sets(edges)
        assert delta(instance) == 2
        for chosen in subsets(edges):
            model = model_from_vertex_cover(chosen, family=family, short_terms=short_terms)
            if chosen not in covers:
                with pytest.raises(InputError, match="does not fit"):
                    hitting_set_from_model(model, edges)
                continue
            check(model, instance, family=family)
            k, lengths = len(chosen), [len(term) for term, _ in model.rules if term]
            assert lengths == ([1] * k if short_terms else [k])
            assert model.size == k + 1 + (len(lengths) if family == "list" else 0)
            assert hitting_set_from_model(model, edges) == chosen


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: hitting_set_instance([]), "at least one set"),
        (lambda: hitting_set_instance([{0}, set()]), "an element in every set"),
        (lambda: hitting_set_instance([{"a"}]), "numbers"),
        (lambda: hitting_set_instance([{-1, 2}]), "numbers"),
        (lambda: vertex_cover_instance([(1, 1)]), "two different vertices"),
        (lambda: model_from_hitting_set({0}, family="forest"), "not 'forest'"),
        (lambda: model_from_vertex_cover({0}, family="tree"), "not 'tree'"),
        (
            lambda: hitting_set_from_model(model_from_hitting_set({0, 9}, family="set"), [{0}]),
            "fit",
        ),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
