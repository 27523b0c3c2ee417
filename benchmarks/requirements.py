"""Trees under requirements that bind: what is proved, and the errors beside scikit-learn's.

    python -m benchmarks.requirements FOLDER proofs [--time-limit 60]
    python -m benchmarks.requirements FOLDER met
    python -m benchmarks.requirements FOLDER training

Each requirement is set from the best tree of 4 leaves without any, so that this tree breaks it,
or for `met` so that it just keeps it.
"""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

import minmodel
from benchmarks.tables import measure_tables, parser_for
from minmodel.core.requirements import unmet
from minmodel.engines.kernels.planning import clock
from minmodel.solving.attempts import attempt_at
from minmodel.solving.problem import Problem
from minmodel.solving.question import Question
from minmodel.solving.requirements import goal_for
from minmodel.tables.encoding import encode

NAMES = ["min_samples_leaf", "monotonic_cst", "min_recall", "max_columns"]


def timed_fit(frame, size, time_limit, **options):
    options |= {"minimize": "errors", "max_size": size, "progress": False}
    minmodel.fit(frame, frame.columns[-1], time_limit=0, **options)  # to warm up
    started = clock()
    result = minmodel.fit(frame, frame.columns[-1], time_limit=time_limit, **options)
    return result, clock() - started


def directions(frame, binding):
    """One that the best tree breaks, or keeps, on the first of its columns that has one."""
    encoded = encode(frame, frame.columns[-1])
    attempt = attempt_at(Problem(encoded), Question(minimize="errors", max_size=4, progress=False))
    attempt.compile()
    attempt.search(clock(), None)
    tree = attempt.record.answer(4).model
    for node in (each for each in tree.nodes if hasattr(each, "feature")):
        column = encoded.condition(node.feature).test.column
        for way in (1, -1) if column.kind == "number" and len(encoded.classes) == 2 else ():
            needs = goal_for(Question(monotonic_cst={column.name: way}), encoded).requirements
            if bool(unmet(needs, tree, encoded.instance)) == binding:
                return {column.name: way}
    return None


def settings(frame, model, binding):
    """Twice the smallest leaf, half the misses of the worst class, and one column fewer."""
    least, recall = int(model.rules().rows.min()), model.score(frame).recall
    worst, width = recall.idxmin(), len(model.columns_used)
    if not binding:
        return [least, directions(frame, False), {worst: recall[worst]}, width]
    least = min(2 * least, max(least + 1, len(frame) // 5))
    return [least, directions(frame, True), {worst: (1 + recall[worst]) / 2}, width - 1 or None]


def proofs(path, time_limit, binding):
    frame, cells = pd.read_csv(path), []
    free, _ = timed_fit(frame, 4, None)
    for name, value in zip(NAMES, settings(frame, free.model, binding), strict=True):
        if value is None:
            cells.append("")
            continue
        result, seconds = timed_fit(frame, 4, time_limit, **{name: value})
        if binding:
            proved = "" if result.status == "optimal" else ", unproved"
            cells.append(f"{result.errors - free.errors:+} in {seconds:.3g} s{proved}")
        else:
            cells.append(f"{seconds / timed_fit(frame, 4, None)[1]:.2f}")
    return cells


def training(path, time_limit):
    """With leaves of 2%; and with the directions of the correlations, every third reversed."""
    frame, cells = pd.read_csv(path), []
    X, y = pd.get_dummies(frame.iloc[:, :-1]).astype(float), frame.iloc[:, -1]
    asked = [({"min_samples_leaf": 0.02},) * 2]
    if y.nunique() == 2:
        ways = np.sign(X.corrwith((y == y.max()) * 1.0)).fillna(0).astype(int)
        ways = ways[ways.index.isin(frame.columns) & X.notna().all()]
        ways.iloc[::3] *= -1
        theirs = [ways.get(name, 0) for name in X]
        asked.append(({"monotonic_cst": ways}, {"monotonic_cst": theirs}))
    for (ours, theirs), size in ((pair, size) for pair in asked for size in (8, 16)):
        numbers = X.fillna(X.max() + 1) if "monotonic_cst" in theirs else X
        peer = DecisionTreeClassifier(max_leaf_nodes=size, random_state=0, **theirs).fit(numbers, y)
        result, _ = timed_fit(frame, size, time_limit, **ours)
        cells.append(f"{result.errors} / {(peer.predict(numbers) != y).sum()}")
    return cells + [""] * (4 - len(cells))


def main():
    parser = parser_for(__doc__, time_limit=10)
    parser.add_argument("part", choices=["proofs", "met", "training"])
    arguments = parser.parse_args()
    if arguments.part == "training":
        heading = [f"{name}, {size} leaves" for name in NAMES[:2] for size in (8, 16)]
        measure_tables(partial(training, time_limit=arguments.time_limit), arguments, heading)
    else:
        how = {"time_limit": arguments.time_limit, "binding": arguments.part == "proofs"}
        measure_tables(partial(proofs, **how), arguments, NAMES)


if __name__ == "__main__":
    main()
