"""Training errors beside those of heuristic learners, at the size of their models.

python -m benchmarks.same_size FOLDER [--time-limit 10]
"""

import statistics
import sys
from functools import partial
from typing import NamedTuple

import minmodel
from benchmarks import learners
from benchmarks.tables import bits_and_labels, measure_tables, parser_for

PEERS = {
    **{
        f"scikit-learn, {leaves} leaves": ("tree", partial(learners.best_first_tree, leaves=leaves))
        for leaves in (4, 8, 16, 32)
    },
    "RIPPER": ("set", learners.ripper),
    "greedy rule list": ("list", learners.greedy_list),
}


class Pair(NamedTuple):
    ours: int
    theirs: int
    note: str

    def __str__(self):
        return f"{self.ours} / {self.theirs}{self.note}"


def measure(path, time_limit):
    X, y = bits_and_labels(path)
    pairs = []
    for family, learn in PEERS.values():
        peer = learn(X, y)
        options = {"family": family, "max_size": peer.size, "time_limit": time_limit}
        result = minmodel.fit(X, y, minimize="errors", progress=False, **options)
        note = "" if family == "tree" else f" at size {peer.size}"
        pairs.append(Pair(result.errors, peer.errors(X, y), note))
    return pairs


def main():
    arguments = parser_for(__doc__, time_limit=10).parse_args()
    measured = measure_tables(partial(measure, time_limit=arguments.time_limit), arguments, PEERS)
    for name, pairs in zip(PEERS, zip(*measured.values(), strict=True), strict=True):
        saved = statistics.mean(1 - pair.ours / pair.theirs if pair.theirs else 0 for pair in pairs)
        print(f"{saved:.0%} fewer errors than {name}, on average")
    if worse := [name for name, pairs in measured.items() if any(p.ours > p.theirs for p in pairs)]:
        sys.exit(f"error: worse than a peer on {', '.join(worse)}")


if __name__ == "__main__":
    main()
