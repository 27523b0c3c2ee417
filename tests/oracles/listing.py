"""The fewest errors of every size and kind of model over three features, by listing them all."""

import math
from collections import Counter
from functools import cache
from itertools import product

import numpy as np
from oracles import small_models as plain

N_FEATURES = 3
ROWS = list(product((0, 1), repeat=N_FEATURES))


def limit_name(family):
    return "max_rule_length" if family in ("set", "list") else "max_depth"


def longest(family, form):
    if family not in ("set", "list"):
        return max(map(len, plain.paths(form)))
    return max((len(term) for term, _ in (form[0] if family == "set" else form)), default=0)


@cache
def single_answers(family, n_classes, size):
    """For each way that a model of this size answers all rows, its least depth or rule length."""
    forms, says = {
        "set": (plain.sets, plain.set_says),
        "list": (plain.lists, plain.list_says),
        "tree": (plain.trees, plain.graph_says),
    }.get(family, (plain.diagrams, plain.graph_says))
    found = {}
    for form in forms(size, N_FEATURES, n_classes):
        if plain.keeps_to(family, form, N_FEATURES):
            answers = tuple(says(form, row) for row in ROWS)
            found[answers] = min(found.get(answers, math.inf), longest(family, form))
    return found


def majority(votes):
    label, count = Counter(votes).most_common(1)[0]
    return label if 2 * count > len(votes) else None


@cache
def least_sizes(family, ensemble, n_classes, limit, max_size):
    """For each way to answer all rows, the least size of a model that does so."""
    sizes = {}
    for size in range(1, max_size + 1):
        for answers, length in single_answers(family, n_classes, size).items():
            if length <= (limit or length):
                sizes.setdefault(answers, size)
    members = list(sizes.items())

    def add_members(chosen, total, start):
        answers = tuple(map(majority, zip(*chosen, strict=True)))
        if len(chosen) > 1 and total < sizes.get(answers, math.inf):
            sizes[answers] = total
        for place in range(start, len(members)):
            answers, size = members[place]
            if total + size > max_size:
                break
            add_members([*chosen, answers], total + size, place)

    if ensemble:
        add_members([], 0, 0)
    return sizes


@cache
def as_arrays(*kind):
    sizes = least_sizes(*kind)
    answers = [[-1 if label is None else label for label in line] for line in sizes]
    return np.array(answers), np.array(list(sizes.values()))


def largest_size(family, n_classes):
    """As far as the listing goes in a second or so."""
    if "bdd" in family:
        return n_classes + 3 + (n_classes == 2)
    return {"tree": 7, "set": 7, "list": 7}[family] - n_classes


def random_case(rng):
    """A table whose three columns split it in three different ways, with clashes and weights."""
    while True:
        n_classes, rows = rng.choice([2, 3]), rng.choices(ROWS, k=rng.randint(6, 16))
        labels = rng.choices(range(n_classes), k=len(rows))
        splits = {tuple(row[f] != rows[0][f] for row in rows) for f in range(N_FEATURES)}
        if len(set(labels)) == n_classes and len(splits - {(False,) * len(rows)}) == N_FEATURES:
            break
    pool = rng.choice([[1], [1, 2, 5], [0.1, 0.25, 0.3], None])
    weights = [rng.choice(pool) if pool else rng.uniform(0.1, 3) for _ in rows]
    return rows, labels, weights


def staircase(family, ensemble, limit, rows, labels, weights):
    """The fewest errors within each size from 1 up."""
    n_classes, places = len(set(labels)), list(map(ROWS.index, rows))
    top = largest_size(family, n_classes)
    answers, sizes = as_arrays(family, ensemble, n_classes, limit, top)
    fewest = np.full(top, math.inf)
    np.minimum.at(fewest, sizes - 1, (answers[:, places] != labels) @ np.array(weights, float))
    return np.minimum.accumulate(fewest)


def least_size_within(fewest, errors):
    return next((size for size, each in enumerate(fewest, 1) if each <= errors + 1e-9), None)
