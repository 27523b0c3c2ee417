"""How good the tree is when there is no time for a proof, beside scikit-learn's fully grown one.

python -m benchmarks.unproved FOLDER [--time-limit 1]
"""

import argparse
import statistics
import sys
from pathlib import Path

import numpy as np
from sklearn.tree import DecisionTreeClassifier

import minmodel
from benchmarks.solvers import as_bits


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--time-limit", type=float, default=1.0)
    arguments = parser.parse_args()

    print("| table | leaves | lower bound | errors | scikit-learn's leaves | its errors |")
    print("|---|---|---|---|---|---|")
    ratios, worse = [], []
    for path in sorted(arguments.folder.glob("*.csv")):
        frame = minmodel.read_table(path)
        ours = minmodel.fit(frame, frame.columns[-1], time_limit=arguments.time_limit)
        instance, X = as_bits(frame)
        y = np.array(instance.labels)
        peer = DecisionTreeClassifier(random_state=0).fit(X, y)
        leaves, errors = peer.get_n_leaves(), int((peer.predict(X) != y).sum())
        cells = path.stem, ours.size, ours.lower_bound, ours.errors, leaves, errors
        print(f"| {' | '.join(map(str, cells))} |")
        ratios.append(ours.size / leaves)
        if ours.size > leaves or ours.errors > errors:
            worse.append(path.stem)
    print(f"\n{1 - statistics.geometric_mean(ratios):.0%} fewer leaves, by geometric mean")
    if worse:
        sys.exit(f"error: worse than scikit-learn on {', '.join(worse)}")


if __name__ == "__main__":
    main()
