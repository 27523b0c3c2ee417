"""Every small model over a few features, by plain listing. It shares no logic with a search.

A model is a nested value here, equal for models that count as the same: a tree or diagram is a
class or (feature, zero, one); a list is a tuple of (term, class); a set is (rules, default).
"""

from functools import cache
from itertools import combinations, count, permutations, product

import numpy as np

from minmodel.core.instance import Instance
from minmodel.core.models import DecisionList, DecisionSet, Leaf


def random_instance(rng, n_features, n_rows, n_classes=2, lenient=0.0):
    """Distinct rows. Each accepts one class, and each other class with the chance `lenient`."""
    rows = rng.sample(list(product((0, 1), repeat=n_features)), n_rows)
    accepts = np.array([[rng.random() < lenient for _ in rows] for _ in range(n_classes)])
    accepts[[rng.randrange(n_classes) for _ in rows], range(n_rows)] = True
    return Instance(rows, accepts)


def truth_table(function, n_features):
    rows = list(product((0, 1), repeat=n_features))
    return Instance(rows, [int(function(row)) for row in rows])


def form_of(model, position=0):
    if isinstance(model, DecisionList):
        return tuple(map(tuple, model.rules))
    if isinstance(model, DecisionSet):
        return frozenset(map(tuple, model.rules)), model.default
    node = model.nodes[position]
    if isinstance(node, Leaf):
        return node.label
    return node.feature, form_of(model, node.zero), form_of(model, node.one)


@cache
def trees(size, n_features, n_classes):
    if size == 1:
        return list(range(n_classes))
    return [
        (feature, zero, one)
        for left in range(1, size)
        for zero in trees(left, n_features, n_classes)
        for one in trees(size - left, n_features, n_classes)
        for feature in range(n_features)
    ]


def inner_vertices(form):
    if isinstance(form, int):
        return set()
    return {form} | inner_vertices(form[1]) | inner_vertices(form[2])


@cache
def diagrams(size, n_features, n_classes):
    """Those without two vertices that root equal subdiagrams, or a vertex with equal heads."""
    if size <= n_classes:
        return list(range(n_classes)) if size == n_classes else []
    found = set()

    def add_above(nodes):
        for feature, (zero, one) in product(range(n_features), permutations(nodes, 2)):
            vertex = (feature, zero, one)
            if len(nodes) + 1 < size:
                if vertex not in nodes:
                    add_above([*nodes, vertex])
            elif nodes[-1] in (zero, one) or len(nodes) == n_classes:
                found.add(vertex)

    add_above(list(range(n_classes)))
    return [form for form in found if len(inner_vertices(form)) == size - n_classes]


def terms(length, n_features):
    for features in combinations(range(n_features), length):
        for values in product((0, 1), repeat=length):
            yield frozenset(zip(features, values, strict=True))


@cache
def lists(size, n_features, n_classes):
    if size == 0:
        return [()]
    return [
        ((term, label), *rest)
        for length in range(size)
        for term in terms(length, n_features)
        for label in range(n_classes)
        for rest in lists(size - length - 1, n_features, n_classes)
    ]


@cache
def sets(size, n_features, n_classes):
    found = {(frozenset(), default) for default in range(n_classes) if size == 1}
    for length in range(1, size):
        for rules, default in sets(size - length, n_features, n_classes):
            for new in product(terms(length, n_features), set(range(n_classes)) - {default}):
                if new not in rules:
                    found.add((rules | {new}, default))
    return found


def graph_says(form, row):
    while not isinstance(form, int):
        form = form[1 + row[form[0]]]
    return form


def labels_that_apply(rules, row):
    return [label for term, label in rules if all(row[f] == value for f, value in term)]


def list_says(form, row):
    return [*labels_that_apply(form, row), None][0]


def set_says(form, row):
    labels = set(labels_that_apply(form[0], row)) or {form[1]}
    return min(labels) if len(labels) == 1 else None


def paths(form):
    if isinstance(form, int):
        return [[]]
    return [[form[0], *rest] for rest in paths(form[1]) + paths(form[2])]


def keeps_to(family, form, n_features):
    if family == "free-bdd":
        return all(len(set(path)) == len(path) for path in paths(form))
    if family == "ordered-bdd":
        return any(
            all(path == [feature for feature in order if feature in path] for path in paths(form))
            for order in permutations(range(n_features))
        )
    return True


def smallest_forms(instance, family, max_size):
    """The optimum and all models that reach it, or (None, set()) if it is above the limit."""
    others = {"set": (sets, set_says), "list": (lists, list_says), "tree": (trees, graph_says)}
    forms, says = others.get(family, (diagrams, graph_says))
    wanted = [
        (row, set(np.flatnonzero(flags).tolist()))
        for row, flags in zip(instance.examples, instance.accepts.T, strict=True)
    ]
    for size in count(1):
        fitting = {
            form
            for form in forms(size, instance.n_features, instance.n_classes)
            if all(says(form, row) in labels for row, labels in wanted)
            and keeps_to(family, form, instance.n_features)
        }
        if fitting or size == max_size:
            return (size if fitting else None), fitting
