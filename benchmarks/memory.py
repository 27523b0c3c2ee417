"""What a long search adds to its process, under a memory limit.

    python -m benchmarks.memory TABLE [KIND ...] [--limit 256] [--time-limit 60] [--errors SIZE]

It fails if a search exceeds the limit, or ends without a model. It reads /proc, so it needs Linux.
"""

import argparse
import multiprocessing
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import minmodel
from benchmarks.proofs import RECORD_KEYS


def mib_of(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(arguments, kind):
    family, frame = kind.removesuffix("-ensemble"), minmodel.read_table(arguments.table)
    goal = {"minimize": "errors", "max_size": arguments.errors} if arguments.errors else {}
    fit = partial(minmodel.fit, family=family, ensemble=family != kind, progress=False, **goal)
    fit([[0], [1]], [0, 1])
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    at_start = mib_of("VmRSS")
    resources = {"memory_limit": arguments.limit * 2**20, "n_jobs": arguments.threads}
    result = fit(frame, frame.columns[-1], time_limit=arguments.time_limit, **resources)
    return mib_of("VmHWM") - at_start, result.stop_reason, result.size, result.lower_bound


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", type=Path)
    parser.add_argument("kinds", nargs="*", help="such as tree or set-ensemble; by default, all")
    parser.add_argument("--limit", type=int, default=256, help="MiB")
    parser.add_argument("--time-limit", type=float, default=60.0)
    parser.add_argument("--errors", type=int, metavar="SIZE", help="minimise errors within a size")
    parser.add_argument("--threads", type=int, default=1, help="for each search")
    parser.add_argument("--jobs", type=int, default=1, help="searches at a time")
    arguments = parser.parse_args()

    print("| kind | memory gained | ended by | size | lower bound |\n|---|---|---|---|---|")
    kinds, context = arguments.kinds or list(RECORD_KEYS), multiprocessing.get_context("spawn")
    missed = []
    with ProcessPoolExecutor(arguments.jobs, context, max_tasks_per_child=1) as pool:
        measured = pool.map(partial(measure, arguments), kinds)
        for kind, (gained, reason, size, bound) in zip(kinds, measured, strict=True):
            print(f"| {kind} | {gained:.0f} MiB | {reason} | {size} | {bound} |", flush=True)
            if gained > arguments.limit or size is None:
                missed.append(kind)
    if missed:
        sys.exit(f"error: over the limit, or without a model: {', '.join(missed)}")


if __name__ == "__main__":
    main()
