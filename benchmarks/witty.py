"""Smallest perfect trees on Witty's benchmark, beside Witty's published log.

    python -m benchmarks.witty FOLDER [--time-limit 10] [--output FILE.csv]

The folder holds `instances.zip`, of CSV files with the label last, and `witty.csv`, with the
`leaves` and `seconds` of each `instance` that Witty solved. That log is from another machine.
One warm process fits the instances in turn, and all of `minmodel.fit` is timed.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path
from zipfile import ZipFile

import pandas as pd

from benchmarks.proofs import Contradiction, Measurement, require_agreement, write_csv
from benchmarks.solvers import US, prepare_minmodel
from minmodel.engines.kernels.planning import clock


def instances(folder):
    with ZipFile(folder / "instances.zip") as archive:
        return {name: pd.read_csv(archive.open(name)) for name in sorted(archive.namelist())}


def measure(name, frame, time_limit, log):
    solve = prepare_minmodel(frame, "tree", time_limit)
    started = clock()
    outcome = solve()
    ours = Measurement(name, "tree", US, seconds=clock() - started, **outcome)
    print(f"{name:40}{ours.status} {ours.size} in {ours.seconds:.3f} s", file=sys.stderr)
    if name in log.index:
        require_agreement(name, {US: ours.bounds, "Witty": (log.leaves[name],) * 2})
    return ours


def summary(measurements, log, time_limit):
    lines = [f"| seconds | {US} proves | Witty's log |", "|---|---|---|"]
    for limit in [*(each for each in (0.1, 1, 10) if each < time_limit), time_limit]:
        proved = sum(m.is_proved and m.seconds <= limit for m in measurements)
        lines.append(f"| {limit:g} | {proved} | {(log.seconds <= limit).sum()} |")
    logged = [m for m in measurements if m.table in log.index and m.is_proved]
    slowest = max((m.seconds for m in logged), default=0)
    left = Counter(m.table.rpartition("_")[0] for m in measurements if not m.is_proved)
    lines += [
        f"\nproved {len(logged)} of the {len(log)} in the log, the slowest in {slowest:.2f} s",
        f"unproved: {', '.join(f'{count} of {name}' for name, count in left.items()) or 'none'}",
    ]
    return "\n".join(lines)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--time-limit", type=float, default=10.0, help="seconds for each run")
    parser.add_argument("--output", type=Path, help="a CSV file for the measurements")
    arguments = parser.parse_args(argv)
    try:
        frames, limit = instances(arguments.folder), arguments.time_limit
        log = pd.read_csv(arguments.folder / "witty.csv", index_col="instance").dropna()
        prepare_minmodel(next(iter(frames.values())), "tree", limit)()  # to compile
        measurements = [measure(name, frame, limit, log) for name, frame in frames.items()]
    except (Contradiction, FileNotFoundError) as error:
        sys.exit(f"error: {error}")
    if arguments.output:
        write_csv(arguments.output, [measurements])
    print(summary(measurements, log, limit))


if __name__ == "__main__":
    main()
