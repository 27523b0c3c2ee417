import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

NBS = Path(__file__).resolve().parents[2] / "nbs"
MAP = NBS / "guides" / "paper_map.md"
OVERVIEW = NBS / "paper" / "00_overview.ipynb"
ROWS = [line.split("|")[1:4] for line in MAP.read_text("utf-8").splitlines() if "| [" in line]
NUMBERED = {
    "Algorithm": [1, 2, 3],
    "Observation": [1],
    "Theorem": [2, 3, 4, 14, 15],
    "Lemma": [5, 8, 9, 10, 12],
    "Corollary": [6, 7, 11, 13],
    "Table": [1],
    "Figure": [1],
}


def links(text):
    return re.findall(r"\]\((?!https:)([^)#]+\.(?:ipynb|md))", text)


@pytest.mark.parametrize(
    "statement", [f"{kind} {number}" for kind, numbers in NUMBERED.items() for number in numbers]
)
def test_each_statement_leads_to_a_notebook_that_cites_it(statement):
    cited = re.compile(rf"{statement}\b")
    (notebook,) = [links(link)[0] for name, link, _ in ROWS if cited.search(name)]
    assert cited.search((MAP.parent / notebook).read_text("utf-8"))


def test_each_row_names_code_that_exists():
    for statement, _, code in ROWS:
        names = re.findall(r"`(.+?)`", code)
        assert names and all(resolve_name(f"minmodel.{name}") for name in names), statement


def test_links_of_the_map_and_the_chapters_lead_somewhere():
    for page in (MAP, *OVERVIEW.parent.glob("*.ipynb")):
        for link in links(page.read_text("utf-8")):
            assert (page.parent / link).is_file(), (page.name, link)


def test_the_overview_leads_to_every_chapter():
    chapters = {path.name for path in OVERVIEW.parent.glob("*.ipynb")} - {OVERVIEW.name}
    assert chapters <= set(links(OVERVIEW.read_text("utf-8")))
