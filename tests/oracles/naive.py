"""A table's tests and its smallest tree, straight from their definitions. No package code."""

from collections import Counter
from functools import cache


def splits_of(columns):
    """The set of rows on which each test holds, for columns given as lists with None for a gap."""
    splits = set()
    for cells in columns:
        known = [(row, cell) for row, cell in enumerate(cells) if cell is not None]
        splits.add(frozenset(row for row, cell in enumerate(cells) if cell is None))
        for _, value in known:
            if isinstance(value, str | bool):
                splits.add(frozenset(row for row, cell in known if cell == value))
            elif any(cell > value for _, cell in known):
                splits.add(frozenset(row for row, cell in known if cell <= value))
                splits.add(frozenset(row for row, cell in known if cell > value))
    return splits


def fewest_errors_and_leaves(splits, allowed, rows=None):
    """Of the trees with the fewest errors, the smallest. `allowed` has a set of classes per row."""

    @cache
    def best(rows):
        right = max(Counter(label for row in rows for label in allowed[row]).values())
        options = [(len(rows) - right, 1)]
        if right < len(rows):
            for side in {split & rows for split in splits} - {rows, frozenset()}:
                (errors, leaves), (more_errors, more_leaves) = best(side), best(rows - side)
                options.append((errors + more_errors, leaves + more_leaves))
        return min(options)

    return best(frozenset(range(len(allowed)) if rows is None else rows))


def random_table(rng, n_rows, n_classes, n_columns):
    """Columns of numbers, text and Booleans with gaps, some repeated rows, and labels."""
    pools = [[0.5, 1, 2, 3.25, 7], [1, 2, 3], ["red", "green", "blue"], [False, True]]
    columns = {}
    for number in range(n_columns):
        pool = rng.choice(pools) + [None] * rng.randrange(2)
        columns[f"c{number}"] = rng.choices(pool, k=n_rows)
    repeats = rng.choices(range(n_rows), k=rng.randrange(5))
    columns = {name: cells + [cells[row] for row in repeats] for name, cells in columns.items()}
    return columns, rng.choices("abcd"[:n_classes], k=n_rows + len(repeats))
