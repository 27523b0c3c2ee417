"""One solver on one table. `benchmarks.proofs` starts this in a process of its own.

It prints a line when the solver is warm and the clock starts, and then the outcome as JSON.
"""

import json
import sys
import warnings
from importlib import import_module

import numpy as np

import minmodel
from minmodel.core.clashes import settle
from minmodel.core.features import distinct_features
from minmodel.engines.kernels.planning import clock
from minmodel.tables.encoding import encode

US = "minmodel"
PEERS = {
    "tree": "FastSmallTree",
    "set": "two_stage_sets",
    "list": "sat_lists",
    "bdd": "sat_diagrams",
    "tree-ensemble": "sat_tree_ensembles",
}


def as_bits(frame):
    """The instance of a table, and its different tests as a 0/1 matrix."""
    instance = encode(frame, frame.columns[-1]).instance
    tests = instance.table.matrix()[:, distinct_features(instance.table)]
    return instance, np.ascontiguousarray(tests, np.uint8)


def prepare_minmodel(frame, kind, time_limit):
    family = kind.removesuffix("-ensemble")

    def solve():
        options = {"family": family, "ensemble": family != kind, "time_limit": time_limit}
        result = minmodel.fit(frame, frame.columns[-1], **options)
        return {"status": result.status, "size": result.size, "lower_bound": result.lower_bound}

    return solve


def prepare_fast_small_tree(frame, time_limit):
    from imodels import FastSmallTreeClassifier
    from sklearn.tree import DecisionTreeClassifier

    instance, X = as_bits(frame)
    y = np.array(instance.labels)
    # So low a price per leaf that no number of leaves saved is worth one error.
    leaves = DecisionTreeClassifier(random_state=0).fit(X, y).get_n_leaves()
    peer = FastSmallTreeClassifier(1 / (len(y) * (leaves + 1)), time_limit=time_limit)

    def solve():
        peer.fit(X, y)
        if not peer.optimal_:
            return {"status": "unknown"}  # its tree so far may make errors
        return {"status": "optimal", "size": int(peer.n_leaves_)}

    return solve


def prepare_baseline(name, frame):
    instance, X = as_bits(frame)
    if instance.n_classes > 2 or settle(instance).forced_errors:
        return lambda: {"status": "unsuited"}
    y = np.array(instance.labels, np.uint8)
    smallest = import_module(f"benchmarks.baselines.{name}").smallest
    return lambda: {"status": "optimal", "size": int(smallest(X, y))}


def prepare(solver, frame, kind, time_limit):
    """A function that solves the table. All that it does is timed, and nothing else."""
    if solver == US:
        return prepare_minmodel(frame, kind, time_limit)
    if solver == "FastSmallTree":
        return prepare_fast_small_tree(frame, time_limit)
    return prepare_baseline(solver, frame)


def warm_up(solver, kind):
    prepare(solver, minmodel.datasets.load("multiplexer-6").iloc[::5], kind, 600)()


def main(solver, kind, path, time_limit):
    warnings.simplefilter("ignore")
    report, sys.stdout = sys.stdout, sys.stderr  # whatever a solver prints is not the report
    warm_up(solver, kind)
    solve = prepare(solver, minmodel.read_table(path), kind, float(time_limit))
    print("ready", file=report, flush=True)
    started = clock()
    outcome = solve()
    print(json.dumps({**outcome, "seconds": clock() - started}), file=report)


if __name__ == "__main__":
    main(*sys.argv[1:])
