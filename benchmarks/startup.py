"""The first answer, from a clone beside an earlier commit, and from a release wheel.

    python -m benchmarks.startup [--before COMMIT] [--wheel FILE]

Each is installed in a fresh environment, and each first run has an empty cache.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from minmodel.core.goals import FAMILY_NAMES

ROOT = Path(__file__).parents[1].resolve()
IRISES, ERRORS = "fit example:iris", "fit example:penguins --minimize errors --max-size 4"
FROM_A_CLONE = [IRISES, ERRORS, "compare example:multiplexer-6"]
OF_EVERY_KIND = [
    IRISES,
    ERRORS,
    "fit example:penguins --minimize brier --max-size 4",
    "fit example:iris --target 'petal width' --minimize squared_error --max-size 4",
    *(
        f"fit example:multiplexer-6 --family {family} {options}".strip()
        for family in FAMILY_NAMES
        for options in ("", "--minimize errors --max-size 5", "--ensemble --time-limit 0.3")
    ),
]


def installed(source, folder):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", source], check=True)
    return folder / "bin/minmodel"


def seconds_of(words, cache):
    environment, started = os.environ | {"NUMBA_CACHE_DIR": cache}, time.perf_counter()
    subprocess.run(words, env=environment, cwd=cache, check=True, capture_output=True)
    return time.perf_counter() - started


def first_and_second(program, command):
    with tempfile.TemporaryDirectory() as cache:
        return [seconds_of([program, *shlex.split(command)], cache) for _ in range(2)]


def from_clones(before, folder):
    now, then = (
        installed(ROOT, folder / "now"),
        installed(f"git+file://{ROOT}@{before}", folder / "then"),
    )
    print(
        f"| command | first run | at {before} | ratio | second run | at {before} |\n{'|---' * 6}|"
    )
    for command in FROM_A_CLONE:
        (first, second), (old, again) = (first_and_second(each, command) for each in (now, then))
        cells = f"{first:.1f} s | {old:.1f} s | {first / old:.2f} | {second:.2f} s | {again:.2f} s"
        print(f"| `{command}` | {cells} |", flush=True)


def from_wheel(wheel, folder):
    program, ratios = installed(wheel, folder / "wheel"), []
    for command in OF_EVERY_KIND:
        first, second = first_and_second(program, command)
        ratios.append(first / second)
        print(f"{command}: {first:.2f} s, and then {second:.2f} s", flush=True)
    print(f"first ÷ second: median {statistics.median(ratios):.2f}, most {max(ratios):.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--before", metavar="COMMIT", help="to compare this checkout with")
    parser.add_argument("--wheel", type=Path, help="from release_wheel.py")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.wheel:
            from_wheel(arguments.wheel, Path(folder))
        if arguments.before:
            from_clones(arguments.before, Path(folder))


if __name__ == "__main__":
    main()
