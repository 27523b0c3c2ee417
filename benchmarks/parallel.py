"""One proof on one core, on two threads and on two Dask worker processes.

    python -m benchmarks.parallel TABLE[@ROWS] ... [--kind tree] [--errors SIZE] [--bound]

`@ROWS` takes a seeded sample. Only proofs that take one core 5 s or more are compared. With
`--bound`, the proof is that of the first lower bound that one core reaches after 5 s, which suits
tables whose optimum is out of reach. `--estimate` plays 16 and 256 workers on one core instead;
see `benchmarks.simulation`.
"""

import argparse
import logging
import statistics
import sys
from functools import partial
from pathlib import Path

import pandas as pd
from distributed import Client

from benchmarks.proofs import RECORD_KEYS
from benchmarks.simulation import Simulation
from benchmarks.tables import name_of
from minmodel.engines.kernels.planning import clock
from minmodel.engines.parallel.cluster import PACE
from minmodel.solving.attempts import attempt_at
from minmodel.solving.problem import Problem
from minmodel.solving.question import Question
from minmodel.tables.encoding import encode

LEAST_SECONDS = 5
DELAY_PER_TASK = 0.02


def prove(frame, options, is_enough, pool=None, **resources):
    """The seconds, and what was proved; None if the time limit came first."""
    question = Question(**options, **resources, progress=False)
    attempt = attempt_at(Problem(encode(frame, frame.columns[-1])), question)
    record, raise_bound, reached = attempt.record, attempt.record.raise_bound, []

    def watch(bound, core):
        is_news = bound > record.lower_bound
        raise_bound(bound, core)
        if is_news and is_enough(bound, clock() - started):
            reached.append(bound)
            record.stop("time")

    if is_enough:
        record.raise_bound = watch
    with question.pool() as real_pool:
        attempt.compile(real_pool)
        record.pool = pool or real_pool
        started = clock()
        attempt.search(started, None if pool else question.time_limit)
        seconds = clock() - started
    result = attempt.result(seconds)
    if reached:
        return seconds, ("bound", reached[0])
    return seconds, (result.status, result.size, result.errors) if attempt.is_over else None


def estimated(workers, run):
    """The heuristics are taken to run beside the workers, on the calling machine."""
    pool = Simulation(workers, PACE, delay=DELAY_PER_TASK)
    _, proved = run(pool=pool, memory_limit=workers * 2**28)
    sizes = f"{len(pool.item_seconds)} work items, {pool.busy:.1f} s in all, "
    print(f"{workers} workers: {sizes}longest {max(pool.item_seconds):.2f} s", file=sys.stderr)
    return pool.elapsed, proved


def on_two_workers(run):
    """A cluster of its own, with Dask's defaults. An idle one would slow the other runs."""
    local = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with Client(**local, host="127.0.0.1", silence_logs=logging.CRITICAL) as client:
        return run(client=client)


MEASURED = {"two threads": lambda run: run(n_jobs=2), "two Dask workers": on_two_workers}
ESTIMATED = {f"{count} workers": partial(estimated, count) for count in (16, 256)}


def fastest(repeats, run):
    return min((run() for _ in range(repeats)), key=lambda outcome: outcome[0])


def measure(path, options, by_bound, pools, repeats):
    file, _, rows = str(path).partition("@")
    frame, name = pd.read_csv(file), name_of(Path(file)) + f", {rows} rows" * bool(rows)
    frame = frame.sample(int(rows), random_state=1) if rows else frame
    alone, proved = prove(frame, options, by_bound and (lambda _, spent: spent >= LEAST_SECONDS))
    if proved is None or alone < LEAST_SECONDS:
        print(f"{name} is left out: {proved or 'no proof'} in {alone:.1f} s", file=sys.stderr)
        return []
    is_enough = proved[0] == "bound" and (lambda bound, _: bound >= proved[1])
    run, ratios = partial(prove, frame, options, is_enough), []
    alone = min([alone, *(run()[0] for _ in range(repeats - 1))])
    for pool, way in pools.items():
        seconds, also_proved = fastest(repeats, partial(way, run))
        if also_proved != proved:
            sys.exit(f"error: {name}: one core proves {proved}, and {pool} {also_proved}")
        ratios.append(alone / seconds)
    cells = [name, " ".join(map(str, proved)), f"{alone:.1f} s"]
    print(f"| {' | '.join(cells + [f'{ratio:.2f}×' for ratio in ratios])} |", flush=True)
    return [ratios]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--kind", choices=RECORD_KEYS, default="tree")
    goals = parser.add_mutually_exclusive_group()
    goals.add_argument("--errors", type=int, metavar="SIZE", help="minimise errors within a size")
    goals.add_argument("--bound", action="store_true")
    parser.add_argument("--estimate", action="store_true")
    parser.add_argument("--time-limit", type=float, default=60.0)
    parser.add_argument("--repeats", type=int, default=1, help="of each run; the fastest counts")
    arguments = parser.parse_args()

    family = arguments.kind.removesuffix("-ensemble")
    options = {"family": family, "ensemble": family != arguments.kind}
    options["time_limit"] = arguments.time_limit
    if arguments.errors:
        options |= {"minimize": "errors", "max_size": arguments.errors}
    pools, rows = ESTIMATED if arguments.estimate else MEASURED, []
    print(f"| table | proved | one core | {' | '.join(pools)} |\n|{'---|' * (3 + len(pools))}")
    for path in arguments.tables:
        rows += measure(path, options, arguments.bound, pools, arguments.repeats)
    for name, ratios in zip(pools, zip(*rows, strict=True), strict=False):
        print(f"{name}: {statistics.geometric_mean(ratios):.2f} times as fast, by geometric mean")


if __name__ == "__main__":
    main()
