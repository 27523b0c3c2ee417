"""Most accurate models on raw tables: the sizes that are proved, and trees beside ConTree.

    python -m benchmarks.measurements FOLDER --kind tree --sizes 3 4 5 6
    python -m benchmarks.measurements FOLDER --depth 3 --time-limit 120

ConTree takes only tables that are all numbers without gaps. If the folder has an `errors.json`,
trees are held against it.
"""

import json
import statistics
import sys
import warnings
from functools import partial

import pandas as pd

import minmodel
from benchmarks.fewest_errors import Outcome, require_agreement
from benchmarks.tables import measure_tables, name_of, parser_for
from minmodel.engines.kernels.planning import clock

QUICK, REPEATS = 0.5, 5  # a run of fewer seconds is repeated, and the fastest counts


def fastest(solve):
    runs = [solve()]
    runs += [solve() for _ in range(REPEATS - 1) if runs[0].seconds < QUICK]
    return min(runs, key=lambda outcome: outcome.seconds)


def ours(frame, time_limit, **goal):
    started = clock()
    result = minmodel.fit(
        frame, frame.columns[-1], minimize="errors", time_limit=time_limit, progress=False, **goal
    )
    return Outcome(result.errors, result.status == "optimal", clock() - started)


def contree(frame, time_limit, depth):
    from pycontree import ConTree

    X, y = frame.iloc[:, :-1].to_numpy(float), pd.factorize(frame.iloc[:, -1])[0]
    started = clock()
    with warnings.catch_warnings(action="ignore"):
        tree = ConTree(max_depth=depth, time_limit=time_limit).fit(X, y)
    seconds = clock() - started
    return Outcome(int((tree.predict(X) != y).sum()), seconds < time_limit, seconds)


def recorded(path, key):
    file = path.with_name("errors.json")
    records = json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}
    errors = records.get(name_of(path), {}).get(key)
    return [] if errors is None else [Outcome(errors, is_proved=True, seconds=0)]


def by_size(path, family, sizes, time_limit):
    frame, outcomes = pd.read_csv(path), []
    ours(frame[:50], time_limit, family=family, max_size=3)  # to warm up
    for size in sizes:
        if outcomes and not (outcomes[-1] and outcomes[-1].is_proved):
            outcomes.append("")  # a larger size is harder still
            continue
        outcomes.append(ours(frame, time_limit, family=family, max_size=size))
        if family == "tree":
            require_agreement(path, [outcomes[-1], *recorded(path, str(size))])
    return outcomes


def by_depth(path, depth, time_limit):
    frame = pd.read_csv(path)
    columns = frame.iloc[:, :-1]
    if columns.select_dtypes("number").dropna().shape != columns.shape:
        return None
    solvers = partial(ours, max_size=2**depth, max_depth=depth), partial(contree, depth=depth)
    for solve in solvers:
        solve(frame[:20], time_limit)  # to warm up
    pair = [fastest(partial(solve, frame, time_limit)) for solve in solvers]
    require_agreement(path, [*pair, *recorded(path, f"depth {depth}")])
    return pair


def report_sizes(arguments):
    sizes = sorted(arguments.sizes)
    each = partial(by_size, family=arguments.kind, sizes=sizes, time_limit=arguments.time_limit)
    measured = measure_tables(each, arguments, [f"size {size}" for size in sizes])
    for size, outcomes in zip(sizes, zip(*measured.values(), strict=True), strict=True):
        proved = sum(outcome.is_proved for outcome in outcomes if outcome)
        print(f"size {size}: {proved} of {len(outcomes)} proved")


def report_depth(arguments):
    each = partial(by_depth, depth=arguments.depth, time_limit=arguments.time_limit)
    pairs = list(measure_tables(each, arguments, ["minmodel", "ConTree"]).values())
    if not pairs:
        sys.exit("error: no table is all numbers without gaps")
    counts = [sum(one.is_proved for one in each) for each in zip(*pairs, strict=True)]
    print(f"of {len(pairs)} tables, minmodel proves {counts[0]} and ConTree {counts[1]}")
    if ratios := [theirs.seconds / mine.seconds for mine, theirs in pairs if mine.is_proved]:
        mean, span = statistics.geometric_mean(ratios), f"{min(ratios):.1f} to {max(ratios):.1f}"
        print(f"on those, at least {mean:.1f} times faster by geometric mean (from {span})")


def main(argv=None):
    parser = parser_for(__doc__, time_limit=10)
    parser.add_argument("--kind", default="tree", help="a family")
    questions = parser.add_mutually_exclusive_group(required=True)
    questions.add_argument("--sizes", type=int, nargs="+")
    questions.add_argument("--depth", type=int)
    arguments = parser.parse_args(argv)
    (report_sizes if arguments.sizes else report_depth)(arguments)


if __name__ == "__main__":
    main()
