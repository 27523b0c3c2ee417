"""The sizes of certificates, and the times to write and to check them.

    python -m benchmarks.certificates FOLDER [--max-size 4] [--time-limit 60]

The folder holds CSV files with the label last, or Witty's `instances.zip`. With `--max-size` the
question is the most accurate tree, and otherwise the smallest perfect one. A table is certified if
a fit with `proof` ends within the limit, and `verify` finds the tree optimal within the limit too.
"""

import signal
import statistics
import tempfile
from pathlib import Path
from unittest.mock import patch

import pandas as pd

import minmodel
from benchmarks.tables import name_of, parser_for
from benchmarks.witty import instances
from minmodel.certificates import certifying
from minmodel.engines.kernels.planning import clock

HEADING = [
    "table",
    "leaves",
    "kB",
    "search",
    "writing",
    "checking",
    "writing ÷ search",
    "checking ÷ search",
]


def timed(call, *arguments, **options):
    started = clock()
    return call(*arguments, **options), clock() - started


def verify_within(seconds, *arguments):
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return minmodel.verify(*arguments)
    except KeyboardInterrupt:
        return None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def measure(frame, path, options):
    """The leaves, the kilobytes and the three times; or the step that was too slow."""
    target, limit, certify, writing = (
        frame.columns[-1],
        options["time_limit"],
        certifying.certify,
        [],
    )

    def timed_certify(attempt, result, *others):
        if result.status == "optimal":
            result, seconds = timed(certify, attempt, result, *others)
            writing.append(seconds)
        return result

    with patch.object(certifying, "certify", timed_certify):
        result = minmodel.fit(frame, target, proof=path, progress=False, **options)
    if not writing or result.seconds > limit:
        return "writing" if writing else "search"
    checked, checking = timed(verify_within, limit, path, frame, target)
    if checked is not None and not checked.holds:
        raise SystemExit(f"error: {checked}")
    if checked is None or checked.status != "optimal":
        return "checking" if checked is None else "writing"
    return (
        result.size,
        path.stat().st_size / 1000,
        result.seconds - writing[0],
        writing[0],
        checking,
    )


def summary(name, values):
    return f"{name}: median {statistics.median(values):.3g}, most {max(values):.3g}"


def main():
    parser = parser_for(__doc__, time_limit=60)
    parser.add_argument("--max-size", type=int)
    parser.add_argument("--only", nargs="+", help="the names of some tables")
    arguments = parser.parse_args()
    options = {"time_limit": arguments.time_limit}
    options |= {"minimize": "errors", "max_size": arguments.max_size} if arguments.max_size else {}
    if (arguments.folder / "instances.zip").exists():
        frames = instances(arguments.folder)
    else:
        frames = {
            name_of(path): pd.read_csv(path) for path in sorted(arguments.folder.glob("*.csv*"))
        }
    print(f"| {' | '.join(HEADING)} |\n|{'---|' * len(HEADING)}")
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "proof")
        measure(minmodel.datasets.load("iris"), path, options)  # to warm up
        for name in arguments.only or frames:
            cells = measure(frames[name], path, options)
            if not isinstance(cells, str):
                lines.append(cells := [*cells, cells[3] / cells[2], cells[4] / cells[2]])
                cells = " | ".join(f"{cell:.3g}" for cell in cells)
            print(f"| {name} | {cells} |", flush=True)
    print(f"\ncertified {len(lines)} of {len(arguments.only or frames)}")
    for name, values in zip(HEADING[1:], zip(*lines, strict=True), strict=False):
        print(summary(name, values))


if __name__ == "__main__":
    main()
