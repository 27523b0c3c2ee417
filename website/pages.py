"""A notebook or a Markdown file, made ready for Quarto.

nbdev's own filters would hide the exported code, which is the text of this book, and would import
each notebook to document it. These keep the code, and run nothing.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import nbformat
import yaml
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_raw_cell

OPENING = re.compile(r"\s*# (?P<title>.+)\n*(?P<summary>(?:> .*\n?)*)")
DIRECTIVE = re.compile(r"^#\| *([\w-]+):? *(.*)\n?", re.MULTILINE)
LIVE_WIDGET = "application/vnd.jupyter.widget-view+json"


def split_opening(text: str) -> tuple[str, str]:
    """Front matter made of the title and the summary that a page opens with, and the rest."""
    opening = OPENING.match(text)
    assert opening is not None  # title_of has looked
    fields = {"title": opening["title"]}
    if opening["summary"]:
        fields["subtitle"] = " ".join(line[2:] for line in opening["summary"].splitlines())
    return f"---\n{yaml.safe_dump(fields, allow_unicode=True)}---\n", text[opening.end() :]


def _without_scripts_from_elsewhere(output: NotebookNode) -> NotebookNode:
    """Hand HTML over as Markdown. On seeing HTML, Quarto would load jQuery from another host."""
    data = output.get("data", {})
    if "text/html" in data:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", data["text/html"]))])
        output.data = {"text/markdown": f"{fence}{{=html}}\n{data['text/html']}\n{fence}"}
    return output


def _is_long_import(code: str) -> bool:
    lines = code.splitlines()
    return len(lines) > 8 and all(re.match(r"import |from |\s|\)$|$", line) for line in lines)


def _shown(cell: NotebookNode, *, among_exercises: bool) -> Iterator[NotebookNode]:
    """The cells that stand for a code cell on the page."""
    directives = dict(DIRECTIVE.findall(cell.source))
    code = DIRECTIVE.sub("", cell.source)
    if module := directives.pop("default_exp", None):
        note = f"The cells with a bar at their side make up the module `minmodel.{module}`."
        yield new_markdown_cell(f"::: {{.module-note}}\n{note}\n:::")
    if "hide" in directives or not code.strip():
        return
    if directives.pop("export", None) is not None:
        directives["classes"] = "exported"
    # Quarto folds only the code, and the output would give a solution away.
    is_solution = among_exercises and directives.pop("code-fold", None) == "true"
    if _is_long_import(code):
        directives |= {"code-fold": "true", "code-summary": "Imports"}
    cell.source = "".join(f"#| {name}: {value}\n" for name, value in directives.items()) + code
    cell.metadata = {}
    stored = [output for output in cell.outputs if LIVE_WIDGET not in output.get("data", {})]
    cell.outputs = list(map(_without_scripts_from_elsewhere, stored))
    if is_solution:
        yield new_markdown_cell('<details class="solution"><summary>Solution</summary>')
    yield cell
    if is_solution:
        yield new_markdown_cell("</details>")


def staged_notebook(notebook: NotebookNode) -> NotebookNode:
    front_matter, notebook.cells[0].source = split_opening(notebook.cells[0].source)
    cells, among_exercises = [new_raw_cell(front_matter)], False
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cells += _shown(cell, among_exercises=among_exercises)
            continue
        for heading in re.findall(r"^## (.*)", cell.source, re.MULTILINE):
            among_exercises = heading.startswith("Exercise")
        cells.append(cell)
    notebook.cells = cells
    notebook.metadata.pop("widgets", None)
    return notebook


def title_of(source: Path) -> str:
    text = source.read_text("utf-8")
    if source.suffix == ".ipynb":
        text = "".join(line for cell in json.loads(text)["cells"][:1] for line in cell["source"])
    if (opening := OPENING.match(text)) is None:
        raise SystemExit(f"{source}: a page must open with '# Title'")
    return opening["title"]


def stage(source: Path, copy: Path) -> None:
    if source.suffix == ".md":
        copy.write_text("\n".join(split_opening(source.read_text("utf-8"))), "utf-8")
    else:
        nbformat.write(staged_notebook(nbformat.read(source, as_version=4)), copy)
