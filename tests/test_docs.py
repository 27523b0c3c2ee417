"""The README's examples run, and the guides name only what exists."""

import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest

import minmodel
from minmodel.cli import main

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")
PAGES = [ROOT / "README.md", *ROOT.glob("nbs/**/*.md"), *ROOT.glob("nbs/**/[0-9]*.ipynb")]


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", README, re.MULTILINE | re.DOTALL)


def test_the_readme_shows_what_iris_prints():
    assert str(minmodel.fit(minmodel.datasets.load("iris"), "species")) in README


def test_the_readmes_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    lines = [line for block in blocks("sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("minmodel")]
    assert len(commands) > 3
    for _, *words in commands:
        arguments, _, file = " ".join(words).partition(" > ")
        assert main(arguments.split()) == 0
        printed = capsys.readouterr().out
        if file:
            Path(file).write_text(printed, "utf-8")
    (program,) = blocks("python")
    exec(program, {})
    assert capsys.readouterr().out.startswith("optimal")


def test_the_public_names_of_the_book_exist():
    reference = (ROOT / "nbs/guides/reference.md").read_text("utf-8")
    rows = re.findall(r"^\| `(\w+\.\w+)` \| (.*?)(?:;.*)? \|$", reference, re.MULTILINE)
    assert len(rows) > 10
    for module, names in rows:
        for name in re.findall(r"`(\w+)`", names):
            assert hasattr(import_module(f"minmodel.{module}"), name), (module, name)


@pytest.mark.parametrize("suffix", [".md", ".ipynb"])
def test_links_lead_somewhere(suffix):
    pages = [page for page in PAGES if page.suffix == suffix and ".ipynb_check" not in str(page)]
    links = [
        (page, target)
        for page in pages
        for target in re.findall(r"\]\(([\w./-]+\.(?:md|ipynb|py))", page.read_text("utf-8"))
    ]
    assert links
    assert [link for link in links if not (link[0].parent / link[1]).exists()] == []
