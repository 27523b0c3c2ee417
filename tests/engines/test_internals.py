"""A new Numba fails here first, and the chapter `kernels/internals` is the place to mend."""

import json
import re
from pathlib import Path

import numba

ROOT = Path(__file__).parents[2]


def test_numba_is_as_the_chapter_expects():
    notebook = json.loads((ROOT / "nbs/engines/kernels/09_internals.ipynb").read_text("utf-8"))
    cells = ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"]
    try:
        exec("\n".join(cells), {"__name__": "__main__"})
    except Exception as error:
        error.add_note(f"The internals of Numba {numba.__version__} are not as minmodel expects.")
        raise


def test_no_other_module_reaches_inside():
    paths = (ROOT / "minmodel").rglob("*.py")
    inside = [
        path.name for path in paths if re.search(r"numba\.(core|misc)", path.read_text("utf-8"))
    ]
    assert inside == ["internals.py"]


def test_the_users_own_functions_are_compiled_as_ever():
    import minmodel.engines.kernels.compiling  # noqa: F401

    total = numba.njit(lambda count: sum(list(range(count))))  # it allocates, which ours cannot
    assert total(4) == 6
    assert type(total.overloads[numba.int64,].library).__module__ == "numba.core.codegen"
