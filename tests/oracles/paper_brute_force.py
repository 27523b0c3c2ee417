"""Smallest sets, lists, trees and their ensembles, by listing what every small model answers.

A model is known here only by its answers, one per row. No code of the package is used.
"""

from itertools import product


def _terms(rows):
    """For each choice of rows that a term applies to, the fewest literals, and that choice."""
    shortest = {}
    for wanted in product((None, 0, 1), repeat=len(rows[0])):
        applies = [
            all(want in (None, bit) for want, bit in zip(wanted, row, strict=True)) for row in rows
        ]
        length = sum(want is not None for want in wanted)
        shortest[tuple(applies)] = min(length, shortest.get(tuple(applies), length))
    return [(length, applies) for applies, length in shortest.items()]


def _cheapest(starts, successors, limit):
    """The least cost, if within the limit, of everything that can be reached."""
    costs, waiting = dict(starts), list(starts)
    while waiting:
        state = waiting.pop()
        for extra, successor in successors(state, limit - costs[state]):
            if costs[state] + extra < costs.get(successor, limit + 1):
                costs[successor] = costs[state] + extra
                waiting.append(successor)
    return costs


def _lists(rows, classes, limit):
    terms = _terms(rows)

    def appended(answers, room):
        for (length, applies), label in product(terms, classes):
            if length < room:
                pairs = zip(answers, applies, strict=True)
                yield length + 1, tuple(label if old is None and hit else old for old, hit in pairs)

    costs = _cheapest({(None,) * len(rows): 0}, appended, limit)
    return {answers: cost for answers, cost in costs.items() if cost}


def _sets(rows, classes, limit):
    terms = _terms(rows)

    def added(state, room):
        default, answers = state
        for (length, applies), label in product(terms, classes):
            if length <= room and label != default:
                new = (
                    (label if old in (default, label) else None) if hit else old
                    for old, hit in zip(answers, applies, strict=True)
                )
                yield length, (default, tuple(new))

    costs = _cheapest({(label, (label,) * len(rows)): 1 for label in classes}, added, limit)
    return {answers: costs[_, answers] for _, answers in sorted(costs, key=costs.get, reverse=True)}


def _trees(rows, classes, limit):
    by_size = {1: [(label,) * len(rows) for label in classes]}
    costs = dict.fromkeys(by_size[1], 1)
    for size in range(2, limit + 1):
        joined = {
            tuple(sides[row[feature]][place] for place, row in enumerate(rows))
            for left in range(1, size)
            for sides in product(by_size[left], by_size[size - left])
            for feature in range(len(rows[0]))
        }
        by_size[size] = list(joined - costs.keys())
        costs |= dict.fromkeys(by_size[size], size)
    return costs


def _ensembles(members, limit):
    """The size and the members' answers of every multiset within the limit."""
    members = sorted(members.items(), key=lambda item: item[1])

    def grow(chosen, size, first):
        for place in range(first, len(members)):
            answers, cost = members[place]
            if size + cost > limit:
                return
            yield size + cost, (*chosen, answers)
            yield from grow((*chosen, answers), size + cost, place)

    return grow((), 0, 0)


def smallest_size(rows, accepted, n_classes, family, *, ensemble, limit):
    """The optimum, or None if it is over the limit. `accepted` holds a set of classes per row."""
    listing = {"set": _sets, "list": _lists, "tree": _trees}[family]
    models = listing(rows, range(n_classes), limit)
    alone = ((cost, (answers,)) for answers, cost in models.items())
    sizes = (
        size
        for size, members in (_ensembles(models, limit) if ensemble else alone)
        if all(
            any(2 * votes.count(label) > len(votes) for label in labels)
            for votes, labels in zip(zip(*members, strict=True), accepted, strict=True)
        )
    )
    return min(sizes, default=None)
