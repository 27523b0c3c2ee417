"""The public names, and the page that their docstrings make: `python -m website.api` writes it.

The page is plain Markdown, so that it reads as well in a clone. nbdev's `show_doc` leaves most
sections of a NumPy docstring unparsed, and Markdown then takes an example for nested quotations.
"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).parents[1].resolve() / "nbs/guides/api.md"
STALE = f"{PAGE.name} is behind the docstrings; run python -m website.api"

# What users import, by module.
INTERFACE = {
    "minmodel": "fit Result frontier Frontier compare alternatives SmallestClassifier"
    " SmallestRegressor Model load verify read_table InputError",
    "minmodel.datasets": "names load",
    "minmodel.widgets": "playground stepper useful_features hardness explorer",
}
# What users are only handed, after the name that leads to it. Its module is not public.
RETURNED = {
    "compare": [("minmodel.result", "Comparison")],
    "alternatives": [("minmodel.alternative_models", "Alternatives")],
    "verify": [("minmodel.certificates.verifying", "Verification")],
    "Model": [("minmodel.output.scoring", name) for name in ("Score", "RegressionScore")],
}
BOOK = {
    "minmodel.core.instance": "Instance",
    "minmodel.core.support": "differences delta is_support_set",
    "minmodel.core.models": "BooleanModel Literal Rule rule DecisionSet DecisionList Leaf Branch"
    " DecisionTree DecisionDiagram Ensemble",
    "minmodel.core.checker": "check fits mistakes is_free is_ordered",
    "minmodel.core.errors": "CheckError",
    "minmodel.paper.framework": "StrongRule WeakRule AnnotatedModel Witness PartialModel Step"
    " find_model find_ensemble find_model_weakly",
    "minmodel.paper.lists": "ListRule",
    "minmodel.paper.sets": "SetRule",
    "minmodel.paper.trees": "TreeRule",
    "minmodel.paper.partial_diagrams": "PartialDiagram Vertex simple_extensions",
    "minmodel.paper.useful_features": "useful_features",
    "minmodel.paper.diagrams": "DiagramRule find_diagram",
    "minmodel.paper.ensembles_of_diagrams": "DiagramEnsembleRule find_diagram_ensemble",
    "minmodel.paper.faster_diagrams": "find_diagram_top_down",
    "minmodel.paper.enumeration": "all_minimum_models",
    "minmodel.paper.hardness": "hitting_set_instance vertex_cover_instance model_from_hitting_set"
    " model_from_vertex_cover hitting_set_from_model",
    "minmodel.paper.ordered_domains": "ordered_instance encode Threshold",
    "minmodel.paper.full_sets": "find_counterexample Counterexample DefinedRule",
    "minmodel.output.drawing": "draw side_by_side Graph Box Arrow",
}
MADE_BY_MINMODEL = {
    "Result",
    "Frontier",
    "Comparison",
    "Alternatives",
    "Model",
    "Score",
    "RegressionScore",
    "Verification",
}

OPENING = """\
# Python interface

> Every public function, class and method, as `help` shows it.

<!-- Made from the docstrings by `python -m website.api`. Edit those, in the notebooks. -->
<!-- fmt:off -->

The [reference](reference.md) says what is promised of these names, and holds what concerns several
of them: sizes, new rows, clusters, limits and the command line. The examples take `import minmodel`
for granted.
`Comparison`, `Score` and `RegressionScore` are only returned, and not imported.

Modules are named from below `minmodel`. Those after `widgets` belong to the book. They work on
instances with numbered features and classes, and their examples take each other's names for
granted. Each is explained in its chapter; see [the map of the paper](paper_map.md).
"""


def public(module: str) -> Iterator[tuple[str, object]]:
    """Each public name of a module and its object, with a class's documented members after it."""
    for listed in (INTERFACE | BOOK)[module].split():
        for home, name in [(module, listed), *RETURNED.get(listed, [])]:
            thing = getattr(import_module(home), name)
            yield name, thing
            for key, member in vars(thing).items() if inspect.isclass(thing) else ():
                is_code = isinstance(member, property | cached_property | classmethod)
                if (is_code or inspect.isfunction(member)) and member.__doc__ and key[0] != "_":
                    yield f"{name}.{key}", getattr(thing, key)


def parameters(name: str, thing: object) -> list[inspect.Parameter] | None:
    """What a user passes to it, or None if users do not call it."""
    is_error = inspect.isclass(thing) and issubclass(thing, Exception)
    is_protocol = getattr(thing, "_is_protocol", False)
    if not callable(thing) or is_error or is_protocol or name in MADE_BY_MINMODEL:
        return None
    found = inspect.signature(thing).parameters.values()
    return [each.replace(annotation=each.empty) for each in found if each.name != "self"]


def sections(thing: object) -> dict[str, str]:
    """The text under each heading of a NumPy docstring. The opening has the heading ""."""
    parts = ["", *re.split(r"\n\n(\w+)\n-+\n", inspect.cleandoc(thing.__doc__))]
    return dict(zip(parts[::2], parts[1::2], strict=True))


def entries(section: str) -> list[tuple[str, str, str]]:
    """The names, the type and the description of each entry of a section such as Parameters."""
    return re.findall(r"^(\S.*?)(?: : (.*))?\n((?:    .*\n?)+)", section, re.MULTILINE)


def _section(heading: str, text: str) -> str:
    if heading in ("", "Notes"):
        return f"**Notes**\n\n{text}" if heading else text
    if heading == "Examples":
        return f"```python\n{text}\n```"
    lines = [f"**{heading}**", ""]
    for names, kind, description in entries(text):
        shown = ", ".join(f"`{name}`" for name in names.split(", "))
        lines.append(f"- {shown}{f' ({kind})' if kind else ''}: {' '.join(description.split())}")
    return "\n".join(lines)


def _blocks(module: str) -> Iterator[str]:
    is_top = module == "minmodel"
    if not is_top:
        yield f"## `{module.removeprefix('minmodel.')}`"
    for name, thing in public(module):
        yield f"{'#' * (3 - is_top + name.count('.'))} `{name}`"
        if (taken := parameters(name, thing)) is not None:
            call = textwrap.fill(f"{name}{inspect.Signature(taken)}", 90, subsequent_indent="    ")
            yield f"```python\n{call}\n```"
        yield from (_section(*each) for each in sections(thing).items())


def page() -> str:
    blocks = [block for module in INTERFACE | BOOK for block in _blocks(module)]
    return "\n\n".join([OPENING.rstrip(), *blocks]) + "\n"


def is_current() -> bool:
    return PAGE.read_text("utf-8") == page()


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
