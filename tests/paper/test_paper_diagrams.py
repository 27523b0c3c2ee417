import random
from collections import Counter
from itertools import combinations, combinations_with_replacement, product

import pytest
from oracles.small_models import (
    diagrams,
    graph_says,
    inner_vertices,
    keeps_to,
    random_instance,
    smallest_forms,
    truth_table,
)
from shared_data import needs_shared, tiny_cases

from minmodel.core.checker import check, is_free, is_ordered
from minmodel.core.errors import InputError
from minmodel.core.instance import Instance
from minmodel.core.support import delta, is_support_set
from minmodel.paper.diagrams import DIAGRAM_FAMILIES, DiagramRule, find_diagram
from minmodel.paper.ensembles_of_diagrams import (
    DiagramEnsembleRule,
    PartialEnsemble,
    find_diagram_ensemble,
)
from minmodel.paper.enumeration import all_minimum_models
from minmodel.paper.faster_diagrams import find_diagram_top_down
from minmodel.paper.framework import find_model_weakly
from minmodel.paper.partial_diagrams import (
    PartialDiagram,
    Vertex,
    renumbered,
    simple_extensions,
    vertices_owed,
)
from minmodel.paper.useful_features import useful_features

SEARCHES = [find_diagram, find_diagram_top_down, find_diagram_ensemble]
MAJORITY = truth_table(lambda row: sum(row) >= 2, 3)
NEEDS_A_SPARE_FEATURE = Instance.parse("0000:0 0010:1 0100:0 0110:0 1001:0 1010:0 1101:1 1110:0")


def piece_of(form, kept):
    """The partial diagram that some inner vertices of a nested diagram induce."""
    place = {0: 0, 1: 1} | {vertex: number for number, vertex in enumerate(kept, 2)}
    vertices = tuple(Vertex(f, place.get(zero), place.get(one)) for f, zero, one in kept)
    return PartialDiagram(vertices, place.get(form))


def random_piece(rng, most_vertices):
    piece = PartialDiagram()
    for _ in range(rng.randint(0, most_vertices)):
        piece = rng.choice(list(simple_extensions(piece, [rng.randrange(2)])))
    return piece


def is_partial_diagram(diagram):
    heads = {place: set(v[1:]) - {None} for place, v in enumerate(diagram.vertices, 2)}
    if any(
        v.zero == v.one is not None or diagram.root in heads[2 + i]
        for i, v in enumerate(diagram.vertices)
    ):
        return False
    while sinks := [place for place in heads if not heads[place] & heads.keys()]:
        del heads[sinks[0]]
    return not heads


def extensions_by_definition(piece, feature):
    """All partial diagrams that leave this piece when their last vertex is deleted."""
    new = piece.size

    def before_deletion(place):
        return [None, new] if place is None else [place]

    olds = [
        [Vertex(f, *arcs) for arcs in product(before_deletion(zero), before_deletion(one))]
        for f, zero, one in piece.vertices
    ]
    news = [Vertex(feature, *arcs) for arcs in product([None, *range(new + 1)], repeat=2)]
    candidates = product(product(*olds, news), before_deletion(piece.root))
    return set(filter(is_partial_diagram, (PartialDiagram(*each) for each in candidates)))


def test_lemma_8_lists_exactly_the_induced_extensions_within_its_count():
    rng = random.Random(8)
    loose = PartialDiagram((Vertex(0), Vertex(1), Vertex(0)))
    for piece in [loose, *(random_piece(rng, 3) for _ in range(40))]:
        made = list(simple_extensions(piece, [0, 5]))
        assert len(made) == len(set(made)) <= 2 * 2 * (piece.size + 1) ** 2 * 3 ** (piece.size - 2)
        assert set(made) == extensions_by_definition(piece, 0) | extensions_by_definition(piece, 5)
        for spare in range(-1, 4):
            affordable = [each for each in made if vertices_owed(each) <= spare]
            assert list(simple_extensions(piece, [0, 5], spare=spare)) == affordable


def test_pieces_are_equal_after_renumbering_and_owe_no_more_than_was_deleted():
    rng = random.Random(1)
    forms = sorted(diagrams(6, 2, 2), key=repr)
    for form in rng.sample(forms, 200):
        inner = sorted(inner_vertices(form), key=repr)
        kept = rng.sample(inner, rng.randint(0, 4))
        piece = piece_of(form, kept)
        assert renumbered(piece) == renumbered(piece_of(form, rng.sample(kept, len(kept))))
        assert vertices_owed(piece) <= 4 - len(kept)
        whole = renumbered(piece_of(form, inner))
        for row in product((0, 1), repeat=2):
            assert whole.classify(row) == whole.to_model().classify(row) == graph_says(form, row)


def test_lemma_9_size_bound():
    rng = random.Random(9)
    for _ in range(60):
        # Sparse rows keep δ far below the width, so that the bound says something.
        ones = {frozenset(rng.sample(range(60), rng.randint(0, 2))) for _ in range(40)}
        rows = sorted([feature in chosen for feature in range(60)] for chosen in ones)
        deciding = rng.choice([f for f in range(60) if any(row[f] for row in rows)])
        instance = Instance(rows, [row[deciding] for row in rows])
        for features in ([], [deciding], [deciding, 7], rng.sample(range(60), 2)):
            n, most = len(set(features)), delta(instance)
            bound = n + 2**n * 2 * most if is_support_set(instance, features) else most
            assert len(useful_features(instance, features)) <= bound < 60


@pytest.mark.parametrize("family", DIAGRAM_FAMILIES)
def test_lemma_9_claim_every_piece_of_a_smallest_diagram_grows_towards_it(family):
    rng, pieces = random.Random(family), 0
    for _ in range(12):
        instance = random_instance(rng, 4, rng.randint(3, 7), lenient=0.1)
        size, forms = smallest_forms(instance, family, 5)
        for form in sorted(forms, key=repr)[:4]:
            inner = inner_vertices(form)
            for kept in (kept for n in range(len(inner)) for kept in combinations(inner, n)):
                towards = {renumbered(piece_of(form, [*kept, new])) for new in inner - set(kept)}
                branches = DiagramRule(family=family).extend(instance, piece_of(form, kept), size)
                assert not towards.isdisjoint(branches)
                pieces += 1
    assert pieces > 50


def test_a_support_set_is_not_the_end_of_the_useful_features():
    instance = NEEDS_A_SPARE_FEATURE
    assert is_support_set(instance, {0, 1, 2})
    assert useful_features(instance, {0, 1, 2}) == [0, 1, 2, 3]
    rng = random.Random(3)
    for _ in range(4):
        shuffled = instance.take(rng.sample(range(8), 8))
        for search in SEARCHES:
            found = search(shuffled)
            assert found.size == 6 and 3 in found.features


def test_rows_that_accept_several_classes_may_need_several_representatives():
    # No two of these rows are opposite, but no class suits all three.
    accepts = [[True, True, False], [True, False, True], [False, True, True]]
    instance = Instance([[0, 0], [1, 0], [0, 1]], accepts)
    assert useful_features(instance, []) == [0, 1]
    assert [search(instance).size for search in SEARCHES] == [4, 4, 4]


@pytest.mark.parametrize(("rule", "extra"), [(DiagramRule, 0), (DiagramEnsembleRule, 3)])
def test_unpruned_rules_keep_to_table_1_and_find_the_same_optimum(rule, extra):
    rng = random.Random(10)
    for _ in range(10):
        instance, steps = random_instance(rng, 3, rng.randint(2, 5)), []
        found = find_model_weakly(rule(prune=False), instance, max_size=4, observer=steps.append)
        assert (found and found.size) == smallest_forms(instance, "bdd", 4)[0]
        for step in steps:
            if step.state is not None:
                s = step.state.size
                bound = 2 * (s + 2**s * 2 * delta(instance)) * (s + 1) ** 2 * 3 ** (s - 2)
                assert len(step.branches) <= bound + extra


@pytest.mark.parametrize("search", SEARCHES)
def test_constant_features_and_repeated_rows_add_no_nodes(search):
    padded = Instance([row + (0, 1) * 20 for row in MAJORITY.examples] * 5, MAJORITY.labels * 5)
    plain_steps, padded_steps = [], []
    search(MAJORITY, observer=plain_steps.append)
    search(padded, observer=padded_steps.append)
    assert len(plain_steps) == len(padded_steps)


@pytest.mark.parametrize("family", DIAGRAM_FAMILIES)
@pytest.mark.parametrize(("n_classes", "lenient"), [(2, 0), (2, 0.25), (3, 0), (3, 0.3)])
def test_searches_agree_with_brute_force(family, n_classes, lenient):
    rng, limit, sizes = random.Random(f"{family}{n_classes}{lenient}"), n_classes + 3, set()
    for _ in range(10):
        instance = random_instance(rng, 3, rng.randint(2, 8), n_classes, lenient)
        optimum, _ = smallest_forms(instance, family, limit)
        sizes.add(optimum)
        # Three members need more room than the limit gives, unless all are constant.
        for search in SEARCHES:
            found = search(instance, family=family, max_size=limit)
            assert (found and found.size) == optimum
            if found:
                check(found, instance, family=family)
                assert search(instance, family=family, max_size=optimum - 1) is None
    assert len(sizes) >= 2


@needs_shared
@pytest.mark.parametrize(
    ("search", "family", "key"),
    [
        *product(SEARCHES[:2], ["bdd"], ["bdd"]),
        *product(SEARCHES[:2], ["free-bdd"], ["fbdd"]),
        *product(SEARCHES[:2], ["ordered-bdd"], ["obdd"]),
        (find_diagram_ensemble, "bdd", "bdd_ensemble"),
    ],
)
def test_reference_optima(search, family, key):
    cases = [case for case in tiny_cases() if (case[2].get(key) or 7) <= 6]
    traps = [case for case in cases if case[0].startswith("trap_")]
    for name, instance, optima in traps + random.Random(key).sample(cases, 30):
        found = search(instance, family=family)
        check(found, instance, family=family)
        assert found.size == optima[key], name


def test_free_and_ordered_optima_are_searched_within_the_family():
    all_equal = truth_table(lambda row: len(set(row)) == 1, 4)
    general = find_diagram_top_down(all_equal)
    assert general.size == 8 and not is_free(general)
    assert find_diagram_top_down(all_equal, family="free-bdd").size == 9

    table = Instance(all_equal.examples, [int(bit) for bit in "1000110111100000"])
    free = list(all_minimum_models(table, family="free-bdd"))
    assert {each.size for each in free} == {8} and not any(map(is_ordered, free))
    assert find_diagram_top_down(table, family="ordered-bdd").size == 9


def under_one_root(piece):
    """A nested diagram with all paths of a piece over x0 and x1, joined by further features."""

    def nested(place):
        if place is None or place < 2:
            return 0
        feature, zero, one = piece.vertices[place - 2]
        return feature, nested(zero), nested(one)

    form = nested(2)
    for place in range(3, piece.size):
        form = (place - 1, form, nested(place))
    return form


@pytest.mark.parametrize("family", ["free-bdd", "ordered-bdd"])
def test_the_rules_drop_exactly_the_states_outside_the_family(family):
    piece = PartialDiagram((Vertex(0, 3, None), Vertex(1, 0, 1), Vertex(1, 0, None)))
    xor = truth_table(lambda row: row[0] != row[1], 2)
    everything = set(DiagramRule().extend(xor, piece, 9))
    within = set(DiagramRule(family=family).extend(xor, piece, 9))
    assert within == {each for each in everything if keeps_to(family, under_one_root(each), 5)}
    assert set() < within < everything
    ensembles = DiagramEnsembleRule(family=family).extend(xor, PartialEnsemble((piece,)), 9)
    assert {each.members[0] for each in ensembles if len(each.members) == 1} == within


@pytest.mark.parametrize("search", SEARCHES)
def test_the_order_of_an_ordered_diagram_is_searched_too(search):
    selector_in_the_middle = truth_table(lambda row: row[2] if row[1] else row[0], 3)
    assert search(selector_in_the_middle, family="ordered-bdd").size == 5


class ThreeMembers(DiagramEnsembleRule):
    """No small ensemble beats one diagram, so only a forced start shows that voting works."""

    def seeds(self, instance):
        bare = [PartialDiagram(root=root) for root in (0, 1, None)]
        return map(PartialEnsemble, combinations_with_replacement(bare, 3))


def smallest_triple(instance):
    members = [(size, form) for size in (2, 3, 4) for form in diagrams(size, 3, 2)]
    right = {
        (
            size,
            tuple(
                graph_says(form, row) == label
                for row, label in zip(instance.examples, instance.labels, strict=True)
            ),
        )
        for size, form in members
    }
    cheap = [member for member in right if member[0] < 4]
    triples = product(right, cheap, cheap)
    sizes = [
        a + b + c
        for (a, x), (b, y), (c, z) in triples
        if min(map(sum, zip(x, y, z, strict=True))) >= 2
    ]
    return min(size for size in [*sizes, 9] if size <= 9)


def test_ensembles_of_three_members_agree_with_brute_force():
    rng, sizes = random.Random(12), Counter()
    for _ in range(14):
        instance = random_instance(rng, 3, rng.randint(2, 5))
        found = find_model_weakly(ThreeMembers(), instance, max_size=8)
        sizes[found.size if found else 9] += 1
        assert (found.size if found else 9) == smallest_triple(instance)
    assert len(sizes) >= 3


def test_members_that_are_wrong_on_a_row_may_be_outvoted():
    found = find_model_weakly(ThreeMembers(), MAJORITY, max_size=9)
    check(found, MAJORITY, family="bdd")
    assert [member.size for member in found.members] == [3, 3, 3]


def test_the_ensemble_rule_reaches_three_members_and_repeats_one():
    stumps = [PartialDiagram((Vertex(feature, 0, 1),), 2) for feature in range(3)]
    state = PartialEnsemble((stumps[0],))
    for members in (2, 3):
        branches = DiagramEnsembleRule().extend(MAJORITY, state, 9)
        (state,) = [
            each for each in branches if each.members.count(PartialDiagram()) == members - 1
        ]
    assert len(state.members) == 3
    # Within size 6 there is no room for two more members to outvote the first.
    assert not list(DiagramEnsembleRule().extend(MAJORITY, PartialEnsemble((stumps[0],)), 6))


@pytest.mark.parametrize("search", SEARCHES)
def test_constants_clashes_and_bad_options(search):
    for label in (0, 1):
        constant = search(Instance([[0], [1]], [label, label]))
        assert constant.size == 2 and constant.classify((0,)) == label
    assert search(Instance([[]], [1])).size == 2
    assert search(Instance([[0]], [1]), max_size=1) is None
    assert search(Instance.parse("01:0 01:1")) is None
    with pytest.raises(InputError, match="one of bdd, free-bdd, ordered-bdd"):
        search(MAJORITY, family="tree")
    with pytest.raises(InputError, match="max_size"):
        search(MAJORITY, max_size=-1)


@pytest.mark.parametrize("search", SEARCHES)
def test_the_observer_sees_the_whole_tree_and_can_stop_the_search(search):
    steps = []
    assert search(MAJORITY, max_size=5, observer=steps.append) is None
    assert len(steps) == sum(len(step.branches) + (step.depth == 0) for step in steps)
    assert sorted({step.max_size for step in steps}) == [1, 2, 3, 4, 5]

    def stop(step):
        if step.max_size == 4:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        search(MAJORITY, observer=stop)
