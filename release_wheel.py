"""Build a wheel for this platform and Python that carries the engines' machine code.

    python release_wheel.py [--outdir dist] [FAMILY ...]

It needs minmodel's dependencies and `build`. Families that are left out compile at first use.
Compiling runs the code, so the wheel has that for AVX-512 only if this processor does.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from minmodel.engines.kernels.disk_cache import portable_targets
from minmodel.engines.kernels.internals import this_target

ROOT = Path(__file__).parent


def run(*arguments, **settings):
    usual = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    subprocess.run([sys.executable, "-m", *arguments], cwd=ROOT, env=usual | settings, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--outdir", type=Path, default=ROOT / "dist")
    parser.add_argument("families", nargs="*", help="(default: all)")
    arguments = parser.parse_args()
    if not (targets := portable_targets(this_target())):
        parser.error("this processor is too old to run the code of a release wheel")
    with tempfile.TemporaryDirectory() as cache:
        for _, processor, features in targets:
            target = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": features}
            run("minmodel", "compile", *arguments.families, NUMBA_CACHE_DIR=cache, **target)
        # By way of a source archive, so that no machine code stays behind in build/.
        run(
            *("build", "--outdir", arguments.outdir.resolve()),
            MINMODEL_MACHINE_CODE=os.path.join(cache, "minmodel"),
            MINMODEL_PINS=" ".join(f"{name}=={version(name)}" for name in ("numba", "llvmlite")),
        )


if __name__ == "__main__":
    main()
