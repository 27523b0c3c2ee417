"""What ten times the rows, distinct values, classes or leaves cost outside the search.

    python -m benchmarks.scaling [SHAPE ...] [--kinds KIND ...] [--scale FACTOR]

Each table is fitted with no time to search, which gives a model that grows with it. Each cell is
the processor time of a step on the larger table, over its time on the smaller. "fit" is all of that
call but the search. It fails if a ratio is above 20.
"""

import argparse
import gc
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import minmodel
from benchmarks.big_tables import fresh, heading, line, noisy
from benchmarks.proofs import ONE_THREAD, RECORD_KEYS

MOST_RATIO = 20
FORMATS = ("python", "c", "sql", "dot", "svg", "markdown")
STEPS = ("fit", "print", "rules", "explain", "predict", "proba", "score", "save", "load", *FORMATS)


def names(count):
    """A different name on each row, and random labels."""
    labels = np.random.default_rng(0).integers(2, size=count)
    return {"name": [f"k{row}" for row in range(count)]}, labels


def numbers(count):
    """A different number on each row, and labels that alternate: a leaf for each row."""
    return np.arange(count)[:, None], np.arange(count) % 2


def classes(count, n_rows=5000):
    """A class for each stretch of a number, on a fixed number of rows."""
    return np.arange(n_rows)[:, None], [f"c{row * count // n_rows}" for row in range(n_rows)]


SHAPES = {  # how to make a table, and the smaller count
    "rows": (partial(noisy, n_columns=10), 5000),
    "values": (names, 2000),
    "classes": (classes, 200),
    "leaves": (numbers, 2000),
}


def seconds_of(step):
    """The least of some tries, in the time of this thread alone, since a search has its own."""
    tries, started = [], time.process_time()
    while len(tries) < 2 or time.process_time() - started < 0.1:
        before = time.thread_time()
        step()
        tries.append(time.thread_time() - before)
    return min(tries)


def measure(shape, kind, count):
    family, (X, y) = kind.removesuffix("-ensemble"), SHAPES[shape][0](count)
    options = {"family": family, "ensemble": family != kind, "time_limit": 0, "progress": False}
    fit = partial(minmodel.fit, X, y, **options)
    model = fit().model
    gc.freeze()  # or a step pays for a full collection of the libraries' objects
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        steps = [fit, model.__repr__, model.rules]
        steps += [partial(use, X) for use in (model.explain, model.predict, model.predict_proba)]
        steps += [
            partial(model.score, X, y),
            partial(model.save, path),
            partial(minmodel.load, path),
        ]
        steps += [partial(model.export, format) for format in FORMATS]
        return model.size, np.array([seconds_of(step) for step in steps])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shapes", nargs="*", help=f"of {', '.join(SHAPES)}; by default, all")
    kinds = ["tree", "set", "list", "free-bdd"]
    parser.add_argument("--kinds", nargs="+", choices=RECORD_KEYS, default=kinds)
    parser.add_argument("--scale", type=float, default=1, help="a factor for all counts")
    arguments = parser.parse_args()
    if unknown := set(arguments.shapes) - set(SHAPES):
        parser.error(f"there is no shape {min(unknown)!r}")
    os.environ.update(ONE_THREAD)
    heading("ten times the", "kind", "sizes", *STEPS, "in all")
    missed = []
    for shape in arguments.shapes or SHAPES:
        count = round(SHAPES[shape][1] * arguments.scale)
        for kind in arguments.kinds:
            small, before = fresh(measure, shape, kind, count)
            large, after = fresh(measure, shape, kind, 10 * count)
            ratios = dict(zip(STEPS, after / before, strict=True))
            cells = (f"{ratio:.0f}" for ratio in ratios.values())
            total = f"{before.sum():.2f} s, {after.sum():.1f} s"
            line(f"{count:,} {shape}", kind, f"{small:,}, {large:,}", *cells, total)
            missed += [f"{step} ({shape}, {kind})" for step in STEPS if ratios[step] > MOST_RATIO]
    if missed:
        sys.exit(f"error: over {MOST_RATIO} times as long: {', '.join(missed)}")


if __name__ == "__main__":
    main()
