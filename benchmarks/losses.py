"""Regression trees and risk trees, beside pystreed and scikit-learn.

    python -m benchmarks.losses FOLDER proofs [--peer TABLE ...] [--peer-limit 600]
    python -m benchmarks.losses FOLDER training
    python -m benchmarks.losses FOLDER held-out [--minimize brier]

The target is the last column. For `brier`, only tables of two classes count.
"""

import statistics
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.tree import DecisionTreeRegressor

import minmodel
from benchmarks.tables import measure_tables, name_of, parser_for
from minmodel.core.features import distinct_features
from minmodel.engines.kernels.planning import clock
from minmodel.tables.encoding import encode

SIZES = 4, 8, 16, 32


def read(path):
    """The columns as they are, the same with text as zeros and ones, and the target."""
    frame = pd.read_csv(path)
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    return X, pd.get_dummies(X).to_numpy(float), y


def timed_fit(X, y, time_limit, **shape):
    options = {"minimize": "squared_error", "time_limit": time_limit, "progress": False}
    minmodel.fit(X[:20], y[:20], max_size=3, **options)  # to warm up
    started = clock()
    result = minmodel.fit(X, y, **options, **shape)
    return result, clock() - started


def streed(X, y, time_limit):
    """Its loss at depth 3 over every threshold, and its seconds."""
    from pystreed import STreeDRegressor

    table = encode(X, y, numeric=True).instance.table
    bits = table.matrix()[:, distinct_features(table)].astype(np.int32)
    tree = STreeDRegressor(max_depth=3, cost_complexity=0, time_limit=time_limit)
    started = clock()
    tree.fit(bits, y.to_numpy(float))
    seconds = clock() - started
    return ((tree.predict(bits) - y) ** 2).sum(), seconds


def proofs(path, arguments):
    X, _, y = read(path)
    shapes = {"max_size": 4}, {"max_size": 8, "max_depth": 3}
    runs = [timed_fit(X, y, arguments.time_limit, **shape) for shape in shapes]
    cells = [f"{seconds:.3g} s{', unproved' * (r.status != 'optimal')}" for r, seconds in runs]
    if name_of(path) not in arguments.peer:
        return [*cells, "", ""]
    (result, ours), (loss, seconds) = runs[1], streed(X, y, arguments.peer_limit)
    if result.status == "optimal" and loss < result.errors * (1 - 1e-9):
        raise SystemExit(f"error: on {path}, a proved optimum is beaten")
    stopped = "over " * (seconds >= arguments.peer_limit)
    return [*cells, f"{stopped}{seconds:.3g} s", f"{stopped}{seconds / ours:.0f}"]


def training(path, arguments):
    (X, numbers, y), cells = read(path), []
    for size in SIZES:
        greedy = DecisionTreeRegressor(max_leaf_nodes=size, random_state=0).fit(numbers, y)
        result, _ = timed_fit(X, y, arguments.time_limit, max_size=size)
        cells.append(f"{result.errors / ((greedy.predict(numbers) - y) ** 2).sum():.3f}")
    return cells


def greedy_trees(numbers, y):
    """One of each size, and the smallest within a standard error of the best in five folds.

    On zeros and ones, the squared error makes the splits of the Gini index, and a leaf's mean is
    its probability.
    """
    sizes, folds = list(range(2, SIZES[-1] + 1)), KFold(5, shuffle=True, random_state=0)
    tree, scoring = partial(DecisionTreeRegressor, random_state=0), "neg_mean_squared_error"
    search = GridSearchCV(tree(), {"max_leaf_nodes": sizes}, scoring=scoring, cv=folds, refit=False)
    results = search.fit(numbers, y).cv_results_
    means, errors = results["mean_test_score"], results["std_test_score"] / 2
    chosen = sizes[np.argmax(means >= means.max() - errors[means.argmax()])]
    return [tree(max_leaf_nodes=size).fit(numbers, y) for size in (*SIZES, chosen)]


def held_out(path, arguments):
    """Ours and scikit-learn's: the mean score at each size, at the chosen one, and that size."""
    (X, numbers, y), is_risk = read(path), arguments.minimize == "brier"
    if is_risk and y.nunique() != 2:
        return None
    y, score = ((y == y.max()).astype(int), roc_auc_score) if is_risk else (y, r2_score)
    options = {
        "minimize": arguments.minimize,
        "time_limit": arguments.time_limit,
        "progress": False,
    }
    ours, theirs = [], []
    for train, test in KFold(5, shuffle=True, random_state=1).split(X):
        curve = minmodel.frontier(X.iloc[train], y.iloc[train], max_size=SIZES[-1], cv=5, **options)
        models, rows = (
            [*(curve[size - 1].model for size in SIZES), curve.chosen.model],
            X.iloc[test],
        )
        guesses = [
            each.predict_proba(rows)[:, 1] if is_risk else each.predict(rows) for each in models
        ]
        ours.append([*(score(y.iloc[test], each) for each in guesses), models[-1].size])
        trees = greedy_trees(numbers[train], y.iloc[train])
        scores = [score(y.iloc[test], each.predict(numbers[test])) for each in trees]
        theirs.append([*scores, trees[-1].get_n_leaves()])
    pairs = zip(np.mean(ours, axis=0), np.mean(theirs, axis=0), strict=True)
    return [
        f"{mine:.3f} / {other:.3f}" if mine < 1.001 else f"{mine:.1f} / {other:.1f}"
        for mine, other in pairs
    ]


LEAVES = [f"{size} leaves" for size in SIZES]
PARTS = {
    "proofs": (proofs, ["4 leaves", "depth 3", "pystreed at depth 3", "ratio"]),
    "training": (training, LEAVES),
    "held-out": (held_out, [*LEAVES, "chosen", "its leaves"]),
}


def main():
    parser = parser_for(__doc__, time_limit=10)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--minimize", default="squared_error", choices=["squared_error", "brier"])
    parser.add_argument("--peer", nargs="+", default=[], help="the tables that pystreed gets")
    parser.add_argument("--peer-limit", type=float, default=600)
    arguments = parser.parse_args()
    measure, heading = PARTS[arguments.part]
    measured = measure_tables(partial(measure, arguments=arguments), arguments, heading)
    if arguments.part == "held-out":
        for name, cells in zip(heading, zip(*measured.values(), strict=True), strict=True):
            sides = zip(*(map(float, cell.split("/")) for cell in cells), strict=True)
            print(f"mean of {name}:", " / ".join(f"{statistics.mean(each):.3f}" for each in sides))


if __name__ == "__main__":
    main()
