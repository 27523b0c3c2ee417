"""The reading order. Within a folder it is the order of the file names."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath

Entry = dict[str, object]  # a link or a section, as Quarto's sidebar takes them

FOLDERS_IN_ORDER = ["kernels", "search", "parallel", "generic"]
FOLDERS_IN_ORDER += ["trees", "rules", "sets", "lists", "diagrams", "ensembles", "requirements"]
FOLDERS_IN_ORDER += ["heuristics", "perfect", "errors"]
FOLDER_TITLES = {"generic": "For any family", "perfect": "Perfect models", "errors": "With errors"}
OWN_TYPE = "paper/13_own_type.ipynb"  # a chapter of the book that is also a how-to


def pages_in(folder: Path) -> list[str]:
    """The notebooks and Markdown files below a folder, as relative paths."""
    paths = [path.relative_to(folder) for path in folder.rglob("*")]
    return sorted(
        path.as_posix()
        for path in paths
        if path.suffix in (".ipynb", ".md") and not any(part[0] in "._" for part in path.parts)
    )


def address_of(page: str) -> str:
    return str(PurePosixPath(page).with_suffix(".html"))


def _link(page: str, text: str) -> Entry:
    return {"text": text, "href": address_of(page)}


def _section(title: str, entries: list[Entry]) -> list[Entry]:
    return [{"section": title, "contents": entries}] if entries else []


def _place(folder: str) -> tuple[int, str]:
    return [*FOLDERS_IN_ORDER, folder].index(folder), folder


def sidebar(titles: Mapping[str, str]) -> list[Entry]:
    """Every page, in reading order. Those that no section claims come last."""
    left = dict(sorted(titles.items()))

    def take(*starts: str) -> list[Entry]:
        return [_link(page, left.pop(page)) for page in list(left) if page.startswith(starts)]

    def folder(title: str, start: str) -> list[Entry]:
        """A folder's own pages, and then a section for each folder in it."""
        inside = [page.removeprefix(start) for page in left if page.startswith(start)]
        entries = take(*(start + page for page in inside if "/" not in page))
        for name in sorted({page.split("/")[0] for page in inside if "/" in page}, key=_place):
            entries += folder(FOLDER_TITLES.get(name, name.capitalize()), f"{start}{name}/")
        return _section(title, entries)

    own_type = [_link(OWN_TYPE, "A new model type")] if OWN_TYPE in titles else []
    return [
        *(entry | {"text": "Start"} for entry in take("index.")),
        *take("guides/00_"),
        *_section("How-tos", [*take(*(f"guides/{digit}" for digit in range(10))), *own_type]),
        *folder("Demos", "demos/"),
        *_section(
            "The book",
            folder("Preliminaries", "core/") + folder("The paper", "paper/") + take("guides/paper"),
        ),
        *folder("Engines", "engines/"),
        *folder("Certificates", "certificates/"),
        *_section(
            "Internals",
            [
                *folder("Reading files", "reading/"),
                *folder("Tables", "tables/"),
                *folder("Output", "output/"),
                *folder("Solving", "solving/"),
                *_section("Top level", take(*(page for page in left if "/" not in page))),
                *folder("Command line", "cli/"),
                *folder("Widgets", "widgets/"),
            ],
        ),
        *take("guides/reference."),
        *take("guides/api."),
        *take("guides/benchmarks."),
        *take("guides/architecture."),
        *take(""),
    ]
