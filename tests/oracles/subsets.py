"""Trees, lists and sets of up to 16 rows, by a table with an entry for every subset of the rows.

There is no bound, pruning or cache here, and no code of the package. A set of rows is an integer.
Each function gives the fewest errors within each size from 1 up, until more size buys nothing.
"""

import numpy as np
from numba import njit

NEVER = 10_000


def literals_of(splits, n_rows):
    masks = {sum(1 << row for row in split) for split in splits}
    return np.array(sorted(masks | {~mask & (2**n_rows - 1) for mask in masks}))


def weights_of_subsets(weights):
    totals = np.zeros(1)
    for weight in weights:
        totals = np.concatenate([totals, totals + weight])
    return totals


def rows_by_class(labels):
    return [sum(1 << row for row, own in enumerate(labels) if own == c) for c in set(labels)]


def purity(labels):
    subsets = np.arange(2 ** len(labels))
    return np.any([subsets & ~rows == 0 for rows in rows_by_class(labels)], axis=0)


def terms_of(literals, n_rows, longest):
    """Every set of rows that a term applies to, and the length of its shortest term."""
    lengths, newest = {}, np.array([2**n_rows - 1])
    for length in range(1, (longest or n_rows) + 1):
        newest = np.setdiff1d(newest[:, None] & literals, list(lengths)).astype(int)
        lengths |= dict.fromkeys(newest.tolist(), length)
    return np.array(list(lengths)), np.array(list(lengths.values()))


def staircase(sizes, errors):
    is_possible = sizes < NEVER
    fewest = np.full(sizes[is_possible].max(), np.inf)
    np.minimum.at(fewest, sizes[is_possible] - 1, errors[is_possible])
    return np.minimum.accumulate(fewest)


@njit
def tree_sizes(sizes, of_subtrees, literals):
    for rows in range(len(sizes)):
        for literal in literals:
            split = of_subtrees[rows & literal] + of_subtrees[rows & ~literal]
            sizes[rows] = min(sizes[rows], split)


@njit
def list_sizes(sizes, is_pure, terms, lengths):
    for rows in range(len(sizes)):
        for place in range(len(terms)):
            if is_pure[rows & terms[place]]:
                sizes[rows] = min(sizes[rows], lengths[place] + 1 + sizes[rows & ~terms[place]])


@njit
def set_sizes(sizes, terms, lengths):
    for rows in range(len(sizes)):
        for place in range(len(terms) if sizes[rows] < NEVER else 0):
            covered = rows | terms[place]
            sizes[covered] = min(sizes[covered], sizes[rows] + lengths[place])


def trees(literals, labels, weights, max_depth):
    sizes = np.where(purity(labels), 1, NEVER)
    for _ in range(max_depth or 1):
        tree_sizes(sizes, sizes.copy() if max_depth else sizes, literals)
    return staircase(sizes, weights_of_subsets(weights)[::-1])


def lists(literals, labels, weights, longest):
    is_pure = purity(labels)
    sizes = np.where(is_pure, 1, NEVER)
    list_sizes(sizes, is_pure, *terms_of(literals, len(labels), longest))
    return staircase(sizes, weights_of_subsets(weights)[::-1])


def sets_of_two_classes(literals, labels, weights, longest):
    subsets = np.arange(2 ** len(labels))
    sizes = np.where(subsets == 0, 1, NEVER)
    set_sizes(sizes, *terms_of(literals, len(labels), longest))
    errors = [weights_of_subsets(weights)[subsets ^ rows] for rows in rows_by_class(labels)]
    return staircase(sizes, np.min(errors, axis=0))
