"""Find the smallest interpretable model of a table, and prove that nothing smaller fits."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    import minmodel.datasets as datasets

    from .alternative_models import alternatives as alternatives
    from .certificates.verifying import verify as verify
    from .comparing import compare as compare
    from .core.errors import InputError as InputError
    from .estimator import SmallestClassifier as SmallestClassifier
    from .estimator import SmallestRegressor as SmallestRegressor
    from .fitting import fit as fit
    from .frontiers import Frontier as Frontier
    from .frontiers import frontier as frontier
    from .output.model import Model as Model
    from .output.model import load as load
    from .reading.files import read_table as read_table
    from .result import Result as Result

# Names are imported on first use, so that loading a model and predicting never import Numba.
_HOMES = {
    "Frontier": ".frontiers",
    "InputError": ".core.errors",
    "Model": ".output.model",
    "Result": ".result",
    "SmallestClassifier": ".estimator",
    "SmallestRegressor": ".estimator",
    "alternatives": ".alternative_models",
    "compare": ".comparing",
    "fit": ".fitting",
    "frontier": ".frontiers",
    "load": ".output.model",
    "read_table": ".reading.files",
    "verify": ".certificates.verifying",
}
_PUBLIC_MODULES = ["datasets", "widgets"]

__all__ = ["Frontier", "InputError", "Model", "Result", "SmallestClassifier", "compare", "datasets"]
__all__ += ["SmallestRegressor", "alternatives", "fit", "frontier", "load", "read_table", "verify"]


def __getattr__(name: str) -> Any:
    if name in _PUBLIC_MODULES:
        return import_module(f".{name}", __name__)
    if name in _HOMES:
        return getattr(import_module(_HOMES[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
