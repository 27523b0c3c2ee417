"""Widgets for notebooks. They need the extra `widgets`."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .building import useful_features as useful_features
    from .exploring import explorer as explorer
    from .reducing import hardness as hardness
    from .stepping import stepper as stepper
    from .truth_tables import playground as playground

_HOMES = {
    "explorer": ".exploring",
    "hardness": ".reducing",
    "playground": ".truth_tables",
    "stepper": ".stepping",
    "useful_features": ".building",
}
_NEEDED = ("ipywidgets", "markupsafe", "pygraphviz")

__all__ = ["explorer", "hardness", "playground", "stepper", "useful_features"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if missing := [package for package in _NEEDED if find_spec(package) is None]:
        raise ImportError(f'the widgets need {", ".join(missing)}: pip install "minmodel[widgets]"')
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
