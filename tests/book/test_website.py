"""The parts of the site's build that need no Quarto."""

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from website.contents import address_of, sidebar
from website.links import faults_in
from website.pages import LIVE_WIDGET, split_opening, staged_notebook, title_of


def flat(entries):
    for entry in entries:
        yield from flat(entry["contents"]) if "contents" in entry else [entry["href"]]


def test_the_sidebar_takes_in_new_pages_in_reading_order():
    order = [
        *["index.ipynb", "guides/00_tutorial.ipynb", "guides/07_new.ipynb", "demos/00_a.ipynb"],
        *["core/00_a.ipynb", "paper/00_a.ipynb", "engines/20_a.ipynb", "engines/trees/00_a.ipynb"],
        *["engines/sets/00_a.ipynb", "engines/sets/new/00_a.ipynb", "tables/00_a.ipynb"],
        *["00_result.ipynb", "widgets/00_a.ipynb", "guides/reference.md", "new/00_a.ipynb"],
    ]
    assert list(flat(sidebar(dict.fromkeys(order[::-1], "Title")))) == list(map(address_of, order))


def test_a_page_opens_with_its_title_and_summary(tmp_path):
    front_matter, rest = split_opening("# A: b\n\n> One\n> line.\n\n> A lemma.")
    assert front_matter == "---\nsubtitle: One line.\ntitle: 'A: b'\n---\n"
    assert rest.strip() == "> A lemma."
    (tmp_path / "page.md").write_text("No title")
    with pytest.raises(SystemExit, match="must open"):
        title_of(tmp_path / "page.md")


def test_code_is_kept_and_what_needs_a_kernel_is_not():
    outputs = [
        new_output("display_data", {LIVE_WIDGET: {}, "text/plain": "Slider()"}),
        new_output("display_data", {"text/html": "<b>```</b>"}),
    ]
    cells = [new_markdown_cell("# Title"), new_code_cell("#| export\nx = 1", outputs=outputs)]
    cell = staged_notebook(new_notebook(cells=cells)).cells[-1]
    assert cell.source == "#| classes: exported\nx = 1"
    assert [output.data for output in cell.outputs] == [
        {"text/markdown": "````{=html}\n<b>```</b>\n````"}
    ]


def test_only_long_runs_of_imports_are_folded():
    imports = "import os\n" * 9
    cells = [new_markdown_cell("# Title"), *map(new_code_cell, [imports, imports + "x = 1"])]
    staged = staged_notebook(new_notebook(cells=cells)).cells[-2:]
    assert ["code-fold" in cell.source for cell in staged] == [True, False]


@pytest.mark.parametrize(
    ("html", "fault"),
    [
        ('<a href="b.html#here"></a><a href="https://example.org"></a><a href="./#"></a>', None),
        ('<a href="b.ipynb"></a>', "b.ipynb is not on the site"),
        ('<a href="/b.html"></a>', "/b.html is not on the site"),
        ('<a href="../beside.html"></a>', "../beside.html is not on the site"),
        ('<img src="b.svg">', "b.svg is not on the site"),
        ('<a href="b.html#there"></a>', "b.html#there has no such anchor"),
        ('<a href="#here"></a>', "#here has no such anchor"),
        ('<script src="//example.org/a.js"></script>', "loads //example.org/a.js"),
    ],
)
def test_the_link_check(tmp_path, html, fault):
    site = tmp_path / "site"
    site.mkdir()
    (tmp_path / "beside.html").touch()
    (site / "b.html").write_text('<p id="here"></p>')
    (site / "index.html").write_text(html)
    assert [fault in line for line in faults_in(site)] == ([True] if fault else [])


def test_the_link_check_reads_styles(tmp_path):
    (tmp_path / "a.css").write_text('@import"https://example.org/font";')
    assert faults_in(tmp_path) == ["a.css: loads https://example.org/font from another host"]
