"""Proving the fewest errors of a tree with so many leaves, beside pystreed.

python -m benchmarks.fewest_errors FOLDER [--leaves 6] [--time-limit 60]
"""

import statistics
import sys
from functools import partial
from typing import NamedTuple

import minmodel
from benchmarks.tables import bits_and_labels, measure_tables, parser_for
from minmodel.engines.kernels.planning import clock


class Outcome(NamedTuple):
    errors: int
    is_proved: bool
    seconds: float

    def __str__(self):
        return f"{self.errors}{'' if self.is_proved else ', unproved'} in {self.seconds:.3g} s"


def require_agreement(table, outcomes):
    if any(one.is_proved and other.errors < one.errors for one in outcomes for other in outcomes):
        sys.exit(f"error: on {table}, a proved optimum is beaten")


def ours(X, y, leaves, time_limit):
    started = clock()
    result = minmodel.fit(X, y, minimize="errors", max_size=leaves, time_limit=time_limit)
    return Outcome(result.errors, result.status == "optimal", clock() - started)


def peer(X, y, leaves, time_limit):
    from pystreed import STreeDClassifier

    tree = STreeDClassifier(max_depth=leaves - 1, max_num_nodes=leaves - 1, time_limit=time_limit)
    started = clock()
    tree.fit(X, y)
    seconds = clock() - started
    return Outcome(int((tree.predict(X) != y).sum()), tree.fit_result.is_optimal(), seconds)


def measure(path, leaves, time_limit):
    X, y = bits_and_labels(path)
    for solve in (ours, peer):
        solve(X, y, 3, time_limit)  # to warm up
    return [solve(X, y, leaves, time_limit) for solve in (ours, peer)]


def main():
    parser = parser_for(__doc__, time_limit=60)
    parser.add_argument("--leaves", type=int, default=6)
    arguments = parser.parse_args()
    each = partial(measure, leaves=arguments.leaves, time_limit=arguments.time_limit)
    measured = measure_tables(each, arguments, ["minmodel's errors", "pystreed's errors"])
    for name, pair in measured.items():
        require_agreement(name, pair)
    counts = [sum(one.is_proved for one in each) for each in zip(*measured.values(), strict=True)]
    print(f"of {len(measured)} tables, minmodel proves {counts[0]} and pystreed {counts[1]}")
    both = [pair for pair in measured.values() if all(each.is_proved for each in pair)]
    if ratios := [theirs.seconds / mine.seconds for mine, theirs in both]:
        mean = statistics.geometric_mean(ratios)
        print(f"{mean:.0f} times faster by geometric mean over the {len(both)} that both prove")


if __name__ == "__main__":
    main()
