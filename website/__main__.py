"""Build the site in _docs/ from the notebooks' stored outputs, and check its links."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from nbdev.quarto_render import render_quarto

from website.contents import pages_in, sidebar
from website.links import faults_in
from website.pages import stage

ROOT = Path(__file__).parents[1]
NOTEBOOKS, SITE, THEME = ROOT / "nbs", ROOT / "_docs", ROOT / "website" / "quarto"
PICTURES_AND_DATA = {".svg", ".png", ".csv", ".json"}
NO_QUARTO = """\
The site needs Quarto 1.7 or later on PATH. Install it from https://quarto.org/docs/get-started/,
or from conda-forge and then activate that environment."""


def write_project(project: Path) -> None:
    """Make a Quarto project of the theme, the pages, and the files that they may link to."""
    shutil.copytree(THEME, project)
    pages = pages_in(NOTEBOOKS)
    files = [path for path in NOTEBOOKS.rglob("*") if path.suffix in PICTURES_AND_DATA]
    for source in [*(NOTEBOOKS / page for page in pages), *files]:
        copy = project / source.relative_to(NOTEBOOKS)
        copy.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copy if source.suffix in PICTURES_AND_DATA else stage)(source, copy)
    contents = {"website": {"sidebar": {"contents": sidebar(pages)}}}
    (project / "_sidebar.yml").write_text(yaml.safe_dump(contents), "utf-8")


def render_some(project: Path, site: Path, pages: list[str]) -> None:
    """Render some pages over a copy of the last build."""
    if SITE.is_dir():
        shutil.copytree(SITE, site)
    command = ["quarto", "render", *pages, "--quiet", "--no-clean", "--output-dir", site.name]
    subprocess.run(command, cwd=project, check=True)


def _page(text: str) -> str:
    pages = {NOTEBOOKS.resolve() / page: page for page in pages_in(NOTEBOOKS)}
    if (page := pages.get(Path(text).resolve())) is None:
        raise argparse.ArgumentTypeError(f"{text} is no notebook or Markdown file in nbs/")
    return page


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m website", description=__doc__)
    add = parser.add_argument
    add("pages", nargs="*", type=_page, metavar="PAGE", help="rebuild only these; check no links")
    add("--jobs", type=int, default=min(4, os.cpu_count() or 1), help="Quarto processes at once")
    arguments = parser.parse_args()
    if shutil.which("quarto") is None:
        sys.exit(NO_QUARTO)
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        site = project / "_site"
        write_project(project)
        if arguments.pages:
            render_some(project, site, arguments.pages)
        else:
            print("Quarto takes a second or two for each page.", flush=True)
            render_quarto(project, site, arguments.jobs)
        shutil.rmtree(SITE, ignore_errors=True)
        shutil.move(site, SITE)
    if not arguments.pages and (faults := faults_in(SITE)):
        sys.exit("\n".join(faults))
    print("The site is in _docs/. To read it: python -m http.server -d _docs")


if __name__ == "__main__":
    main()
