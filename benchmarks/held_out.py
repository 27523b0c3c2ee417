"""Accuracy on unseen rows, and size, when each learner chooses its own size.

python -m benchmarks.held_out FOLDER [--time-limit 5] [--max-size 16]
"""

import statistics
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedKFold

from benchmarks import learners
from benchmarks.tables import bits_and_labels, measure_tables, parser_for
from minmodel import SmallestClassifier


class Score(NamedTuple):
    accuracy: float
    size: float

    def __str__(self):
        return f"{self.accuracy:.1%} at {self.size:.1f}"


def ours(X, y, **options):
    classifier = SmallestClassifier(cv=5, **options).fit(X, y)
    return learners.Learnt(classifier.result_.size, classifier.predict)


def measure(path, contenders):
    X, y = bits_and_labels(path)
    folds = list(StratifiedKFold(5, shuffle=True, random_state=1).split(X, y))

    def score(learn, train, test):
        learnt = learn(X[train], y[train])
        return 1 - learnt.errors(X[test], y[test]) / len(test), learnt.size

    return [Score(*np.mean([score(learn, *fold) for fold in folds], 0)) for learn in contenders]


def main():
    parser = parser_for(__doc__, time_limit=5)
    parser.add_argument("--max-size", type=int, default=16)
    arguments = parser.parse_args()
    limited = partial(ours, max_size=arguments.max_size, time_limit=arguments.time_limit)
    contenders = {
        "our tree": partial(limited, family="tree"),
        "pruned tree, best mean": partial(learners.pruned_tree, by_standard_error=False),
        "pruned tree, one standard error": partial(learners.pruned_tree, by_standard_error=True),
        "our set": partial(limited, family="set"),
        "RIPPER": learners.ripper,
    }
    each = partial(measure, contenders=list(contenders.values()))
    measured = measure_tables(each, arguments, contenders)
    for name, scores in zip(contenders, zip(*measured.values(), strict=True), strict=True):
        accuracies, sizes = zip(*scores, strict=True)
        print(f"{name}: {Score(statistics.mean(accuracies), statistics.geometric_mean(sizes))}")


if __name__ == "__main__":
    main()
