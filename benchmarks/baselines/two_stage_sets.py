"""The smallest decision set by the two-stage method: list all prime terms, then cover.

A prime term is a minimal set of literals that hits every row of the other class. They are listed
by a depth-first search in which each literal must keep a row that only it rejects. Of the terms
that cover the same rows only a shortest is kept, and HiGHS solves the cover as an integer program.
Sets of rows and sets of literals are Python integers.
"""

import highspy
import numpy as np


def _bitsets(matrix):
    packed = np.packbits(matrix, axis=1, bitorder="little")
    return [int.from_bytes(line.tobytes(), "little") for line in packed]


def _members(bits):
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


def prime_covers(wanted, forbidden, longest):
    """For each set of wanted rows that a prime term covers, the length of a shortest such term."""
    keeps, rejects, rejecting = _bitsets(wanted.T), _bitsets(~forbidden.T), _bitsets(~forbidden)
    lengths = {}

    def extend(covered, unrejected, private_rows, literals):
        length = len(private_rows) + 1
        branches = min((rejecting[r] & literals for r in _members(unrejected)), key=int.bit_count)
        for literal in _members(branches):
            literals ^= 1 << literal
            kept, rejected = covered & keeps[literal], rejects[literal]
            if not kept:
                continue
            still_private = [rows & ~rejected for rows in private_rows]
            if not all(still_private):
                continue
            if not (left := unrejected & ~rejected):
                lengths[kept] = min(length, lengths.get(kept, length))
            elif length < longest:
                extend(kept, left, [*still_private, unrejected & rejected], literals)

    extend((1 << len(wanted)) - 1, (1 << len(forbidden)) - 1, [], (1 << len(keeps)) - 1)
    return lengths


def cheapest_cover(lengths, n_rows, below):
    """The cost of a cheapest cover, or `below` if there is none that costs less."""
    if not lengths:
        return below
    entries = [list(_members(cover)) for cover in lengths]
    starts = np.cumsum([0, *map(len, entries)])
    count, total = len(lengths), int(starts[-1])
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("threads", 1)
    highs.setOptionValue("mip_rel_gap", 0.0)
    highs.setOptionValue("objective_bound", below - 0.5)
    highs.addRows(n_rows, np.ones(n_rows), np.full(n_rows, np.inf), 0, [], [], [])
    costs, bounds = np.array(list(lengths.values()), float), (np.zeros(count), np.ones(count))
    highs.addCols(
        count, costs, *bounds, total, starts[:-1], np.concatenate(entries), np.ones(total)
    )
    highs.changeColsIntegrality(count, np.arange(count), np.ones(count, np.uint8))
    highs.run()
    status = highs.getModelStatus()
    if status == highspy.HighsModelStatus.kOptimal:
        return min(below, round(highs.getInfo().objective_function_value))
    if status in (highspy.HighsModelStatus.kInfeasible, highspy.HighsModelStatus.kObjectiveBound):
        return below
    raise RuntimeError(f"HiGHS ended with {status}")


def smallest(X, y) -> int:
    """The size of a smallest decision set for a 0/1 matrix and 0/1 labels, without clashes."""
    X, y = np.asarray(X, bool), np.asarray(y, bool)
    if y.all() or not y.any():
        return 1
    holds = np.concatenate([X, ~X], axis=1)
    cost = X.size + 1
    # Rejecting the smaller class takes fewer terms, and its optimum limits the other's lengths.
    for is_wanted in sorted((y, ~y), key=np.count_nonzero, reverse=True):
        lengths = prime_covers(holds[is_wanted], holds[~is_wanted], longest=cost - 1)
        cost = cheapest_cover(lengths, int(is_wanted.sum()), below=cost)
    return cost + 1
