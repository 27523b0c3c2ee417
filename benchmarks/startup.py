"""The one-time compilation beside FastSmallTree's, and a whole command beside two imports.

python -m benchmarks.startup [KIND ...]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time

from benchmarks.solvers import PEERS, US


def seconds_of(*arguments, cache):
    started = time.perf_counter()
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


def compile_seconds(solver, kind, cache):
    """What the first use takes beyond the second."""
    code = f"from benchmarks.solvers import warm_up; warm_up({solver!r}, {kind!r})"
    return seconds_of("-c", code, cache=cache) - seconds_of("-c", code, cache=cache)


def main(kinds):
    with tempfile.TemporaryDirectory() as cache:
        peer = compile_seconds(PEERS["tree"], "tree", cache)
        print(f"{PEERS['tree']} compiles in {peer:.0f} s")
        for kind in ["tree", *kinds]:
            ours = compile_seconds(US, kind, os.path.join(cache, kind))
            print(f"{kind} compiles in {ours:.0f} s, {ours / peer:.2f} times as long")

        commands = [("-m", "minmodel", "fit", "example:iris"), ("-c", "import numba, pandas")]
        warm = os.path.join(cache, "tree")
        rounds = [[seconds_of(*command, cache=warm) for command in commands] for _ in range(9)]
        fit, imports = map(statistics.median, zip(*rounds, strict=True))
        print(f"fitting iris takes {fit:.2f} s, {fit / imports:.2f} times the two imports")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kinds", nargs="*", help="further kinds to compile, such as set")
    main(parser.parse_args().kinds)
