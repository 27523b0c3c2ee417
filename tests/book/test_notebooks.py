"""Every notebook runs from top to bottom.

Starting a Jupyter kernel and importing the libraries takes longer than most notebooks do. So each
runs in an IPython shell, in a copy of one process that has imported the libraries and nothing of
ours. `pytest --nbmake nbs` uses real kernels.
"""

import json
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "nbs"
NOTEBOOKS = [path for path in FOLDER.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts]
SHARED_BY_ENGINES = ["kernels", "search", "parallel"]
LIBRARIES = ["pandas", "pytest", "sklearn.datasets", "fastcore.test", "IPython"]
LIBRARIES += ["numba", "numba.np.arraymath", "numba.np.linalg", "numba.cpython.unicode", "highspy"]


def run_cells(path):
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    os.chdir(path.parent)
    os.environ["MPLBACKEND"] = "agg"
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    for cell in json.loads(path.read_text("utf-8"))["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "code" and not (outcome := shell.run_cell(source)).success:
            return f"{outcome.error_in_exec or outcome.error_before_exec!r} in\n{source}"
    return None


def first_failure(path):
    can_fork = "forkserver" in multiprocessing.get_all_start_methods()
    context = multiprocessing.get_context("forkserver" if can_fork else "spawn")
    if can_fork:
        context.set_forkserver_preload(LIBRARIES)
    with ProcessPoolExecutor(1, context) as process:
        return process.submit(run_cells, path).result()


def case(path):
    """The families' engine chapters compile their kernels anew each time, which takes minutes."""
    name = path.relative_to(FOLDER)
    compiles = name.parts[0] == "engines" and name.parts[1] not in SHARED_BY_ENGINES
    return pytest.param(name.as_posix(), marks=[pytest.mark.exhaustive] * compiles)


@pytest.mark.parametrize("name", [case(path) for path in sorted(NOTEBOOKS)])
def test_a_notebook_runs(name):
    assert first_failure(FOLDER / name) is None


def test_a_failing_example_is_noticed(tmp_path):
    cells = [{"cell_type": "code", "source": [line]} for line in ("size = 2", "assert size == 3")]
    (tmp_path / "wrong.ipynb").write_text(json.dumps({"cells": cells}))
    assert "assert size == 3" in first_failure(tmp_path / "wrong.ipynb")
