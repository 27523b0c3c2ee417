"""The reading order. Within a folder it is the order of the file names."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

Entry = str | dict[str, object]  # a page or a section, as Quarto's sidebar takes them

FOLDERS_IN_ORDER = ["trees", "sets", "lists", "diagrams", "ensembles", "tradeoff"]
TITLES = {"tradeoff": "Size against errors"}


def pages_in(folder: Path) -> list[str]:
    """The notebooks and Markdown files below a folder, as relative paths."""
    paths = [path.relative_to(folder) for path in folder.rglob("*")]
    return sorted(
        path.as_posix()
        for path in paths
        if path.suffix in (".ipynb", ".md") and not any(part[0] in "._" for part in path.parts)
    )


def _section(title: str, entries: Iterable[Entry]) -> list[Entry]:
    contents = list(entries)
    return [{"section": title, "contents": contents}] if contents else []


def _place(folder: str) -> tuple[int, str]:
    return [*FOLDERS_IN_ORDER, folder].index(folder), folder


def _nested(pages: list[str], folder: str) -> list[Entry]:
    """A folder's own pages, and then a section for each folder in it."""
    below = {page: PurePosixPath(page).relative_to(folder).parts for page in pages}
    entries: list[Entry] = [page for page in pages if len(below[page]) == 1]
    for name in sorted({parts[0] for parts in below.values() if len(parts) > 1}, key=_place):
        inside = [page for page in pages if below[page][0] == name]
        entries += _section(
            TITLES.get(name, name.capitalize()), _nested(inside, f"{folder}/{name}")
        )
    return entries


def sidebar(pages: list[str]) -> list[Entry]:
    """Every page, in reading order. Those that no section claims come last."""
    left = list(pages)

    def take(*starts: str) -> list[str]:
        taken = [page for page in left if page.startswith(starts)]
        left[:] = [page for page in left if page not in taken]
        return taken

    def folder(title: str, name: str) -> list[Entry]:
        return _section(title, _nested(take(f"{name}/"), name))

    start = [{"text": "Start", "href": page} for page in take("index.")]
    tutorial = take("guides/00_")
    how_tos = take(*(f"guides/{digit}" for digit in range(10)))
    own_type = [{"text": "A new model type", "href": page} for page in pages if "_own_type" in page]
    book = [*folder("Preliminaries", "core"), *folder("The paper", "paper")]
    internals = [
        *folder("Tables", "tables"),
        *folder("Output", "output"),
        *_section("Top level", take(*(page for page in left if "/" not in page))),
        *folder("Widgets", "widgets"),
    ]
    return [
        *start,
        *tutorial,
        *_section("How-tos", [*how_tos, *own_type]),
        *folder("Demos", "demos"),
        *_section("The book", [*book, *take("guides/paper_map.")]),
        *folder("Engines", "engines"),
        *_section("Internals", internals),
        *take("guides/reference."),
        *take("guides/benchmarks."),
        *take("guides/architecture."),
        *left,
    ]
