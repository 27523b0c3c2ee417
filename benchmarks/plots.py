"""Draw how many tables each solver has proved as time passes, from the CSVs of benchmarks.proofs.

python -m benchmarks.plots PICTURE.svg MEASUREMENTS.csv [MEASUREMENTS.csv ...]
"""

import argparse
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.solvers import US

COLUMNS = 3


def draw_kind(ax, kind, runs):
    longest = runs.seconds.max()
    for solver, own in runs.groupby("solver", sort=False):
        seconds = sorted(own.seconds[own.status == "optimal"])
        counts = [0, *range(1, len(seconds) + 1), len(seconds)]
        style = {"color": "#0072b2"} if solver == US else {"color": "#d55e00", "linestyle": "--"}
        label = solver.replace("_", " ").replace("sat", "SAT")
        ax.step([1e-4, *seconds, max(longest, 10)], counts, where="post", label=label, **style)
    ax.set(title=kind, xscale="log", xlim=(1e-3, 10), ylim=(0, runs.table.nunique() * 1.45))
    ax.legend(loc="upper left", frameon=False, fontsize=8)
    ax.spines[["top", "right"]].set_visible(False)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("picture", type=Path)
    parser.add_argument("measurements", type=Path, nargs="+")
    arguments = parser.parse_args()
    kinds = pd.concat(map(pd.read_csv, arguments.measurements)).groupby("kind", sort=False)
    lines = -(-len(kinds) // COLUMNS)
    figure = Figure(figsize=(8, 2.3 * lines), layout="constrained")
    for place, (kind, runs) in enumerate(kinds, 1):
        draw_kind(figure.add_subplot(lines, COLUMNS, place), kind, runs)
    figure.supxlabel("seconds")
    figure.supylabel("tables proved")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "minmodel"}):
        figure.savefig(arguments.picture, metadata={"Date": None})


if __name__ == "__main__":
    main()
