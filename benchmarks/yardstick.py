"""Smallest trees beside any program that reports its own time.

    python -m benchmarks.yardstick FOLDER PROGRAM.py [--time-limit 120]

The program is run as `PROGRAM.py TABLE.csv SECONDS`, and prints a JSON object with the `seconds`
of its search and the `size` that it proved.
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.proofs import measure
from benchmarks.solvers import US


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("program", type=Path)
    parser.add_argument("--time-limit", type=float, default=120.0)
    arguments = parser.parse_args()

    print("| table | leaves | minmodel | the program | ratio |\n|---|---|---|---|---|")
    ratios = []
    for path in sorted(arguments.folder.resolve().glob("*.csv")):
        ours = measure(path, "tree", US, arguments.time_limit)
        command = [sys.executable, arguments.program, path, str(arguments.time_limit)]
        theirs = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        if not ours.is_proved or theirs.get("size") not in (None, ours.size):
            sys.exit(f"error: {path.stem}: {ours}, against {theirs}")
        ratios.append(theirs["seconds"] / ours.seconds)
        caveat = "" if theirs.get("size") else ", unproved"
        times = f"{ours.seconds:.2f} s | {theirs['seconds']:.1f} s{caveat}"
        print(f"| {path.stem} | {ours.size} | {times} | {ratios[-1]:.1f} |", flush=True)
    print(f"\n{statistics.geometric_mean(ratios):.1f} times faster, by geometric mean")


if __name__ == "__main__":
    main()
