"""Imports go one way, as the architecture page says."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = Path(__file__).parents[2] / "minmodel"
ENGINES = ["kernels", "search", "parallel", "generic"]
ENGINES += ["trees", "rules", "sets", "lists", "diagrams", "ensembles", "requirements"]
ENGINES = [f"engines.{name}" for name in ENGINES]
LOWER = ["core", "paper", "reading", "tables", "output", *ENGINES]
CALLS = ["datasets", "fitting", "frontiers", "comparing", "alternative_models", "estimator"]
MAY_IMPORT = {
    "core": [],
    "paper": ["core"],
    "reading": ["core"],
    "tables": ["core", "reading"],
    "output": ["core", "reading", "tables"],
    **{name: ["core", *ENGINES[:at]] for at, name in enumerate(ENGINES)},
    "result": LOWER,
    "solving": [*LOWER, "result"],
    "certificates": [*LOWER, "result", "solving"],
    **{
        name: [*LOWER, "result", "solving", "certificates", *CALLS]
        for name in [*CALLS, "cli", "widgets"]
    },
    "__main__": ["cli"],
}


def module_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)


def imports():
    """The modules that each module imports, inside its functions too."""
    paths = [path for path in PACKAGE.rglob("*.py") if path.stem not in ("__init__", "_modidx")]
    graph = {module_of(path): set() for path in paths}
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                package = module_of(path).rpartition(".")[0]
                origin = resolve_name("." * node.level + (node.module or ""), package)
                names = {origin, *(f"{origin}.{alias.name}" for alias in node.names)}
                graph[module_of(path)] |= names & graph.keys()
    return graph


def layer_of(module):
    parts = module.split(".")[1:]
    return ".".join(parts[:2]) if parts[0] == "engines" else parts[0]


def test_each_layer_imports_only_what_it_may():
    pairs = {(module, other) for module, others in imports().items() for other in others}
    assert len(pairs) > 1000
    assert not {
        (module, other)
        for module, other in pairs
        if layer_of(other) not in [layer_of(module), *MAY_IMPORT[layer_of(module)]]
    }


def test_there_is_no_cycle():
    graph = imports()
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)
