"""How promptly each search ends at the time limit and on Ctrl-C, and the memory that it takes.

    python -m benchmarks.stopping [KIND ...] [--errors]

It fails if a limit of 1 s takes over 1.5 s, Ctrl-C takes over 0.5 s, or memory exceeds the cap.
"""

import argparse
import multiprocessing
import os
import resource
import signal
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import minmodel
from benchmarks.proofs import RECORD_KEYS
from minmodel.engines.kernels.planning import clock
from minmodel.engines.search.size_bounds import MEMORY_LIMIT


def peak_mib():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def seconds_to_stop(fit, reason, **options):
    rng = np.random.default_rng(0)
    X, y = rng.random((200, 10)), rng.integers(2, size=200)
    started = clock()
    result = fit(X, y, **options)
    if (result.status, result.stop_reason) != ("feasible", reason):
        raise RuntimeError(f"expected an unproved model, and got: {result}")
    return clock() - started


def measure(kind, goal):
    family = kind.removesuffix("-ensemble")
    fit = partial(minmodel.fit, family=family, ensemble=family != kind, progress=False, **goal)
    fit([[0], [1]], [0, 1])
    at_rest = peak_mib()
    limited = seconds_to_stop(fit, "time", time_limit=1)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # ignored in a background job
    threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
    interrupted = seconds_to_stop(fit, "interrupt", time_limit=None) - 1

    # Any of ten disjoint pairs: the other class has 1,024 prime terms.
    X = np.random.default_rng(0).integers(2, size=(5000, 20))
    y = (X[:, 0::2] & X[:, 1::2]).any(axis=1)
    if any(fit(X, labels, time_limit=2).model is None for labels in (y, ~y)):
        raise RuntimeError("expected a model")
    return limited, interrupted, peak_mib() - at_rest


def main(kinds, goal):
    print("| kind | limit of 1 s | after Ctrl-C | memory |\n|---|---|---|---|")
    missed = []
    for kind in kinds or RECORD_KEYS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh_process:
            limited, interrupted, memory = fresh_process.submit(measure, kind, goal).result()
        print(f"| {kind} | {limited:.2f} s | {interrupted:.2f} s | {memory:.0f} MiB |", flush=True)
        if limited > 1.5 or interrupted > 0.5 or memory > MEMORY_LIMIT / 2**20:
            missed.append(kind)
    if missed:
        sys.exit(f"error: too slow to stop, or too large: {', '.join(missed)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kinds", nargs="*", help="such as tree or set-ensemble; by default, all")
    parser.add_argument("--errors", action="store_true", help="minimise errors within size 20")
    arguments = parser.parse_args()
    main(arguments.kinds, {"minimize": "errors", "max_size": 20} if arguments.errors else {})
