"""Build the site in _docs/ from the notebooks' stored outputs, and check its links."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from website import api
from website.contents import pages_in, sidebar
from website.links import faults_in
from website.pages import title_of
from website.rendering import render

ROOT = Path(__file__).parents[1].resolve()
NOTEBOOKS, SITE = ROOT / "nbs", ROOT / "_docs"
FEWEST_IN_A_BATCH = 8  # starting Quarto costs as much as several pages
NO_QUARTO = """\
The site needs Quarto on PATH, version 1.9 or later. Install it from
https://quarto.org/docs/get-started/, or from conda-forge and then activate that environment."""


def _page(text: str) -> str:
    pages = {NOTEBOOKS / page: page for page in pages_in(NOTEBOOKS)}
    if (page := pages.get(Path(text).resolve())) is None:
        raise argparse.ArgumentTypeError(f"{text} is no notebook or Markdown file in nbs/")
    return page


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m website", description=__doc__)
    add = parser.add_argument
    add("pages", nargs="*", type=_page, metavar="PAGE", help="rebuild only these; check no links")
    add("--jobs", type=int, default=min(8, os.cpu_count() or 1), help="Quarto processes at once")
    arguments = parser.parse_args()
    if shutil.which("quarto") is None:
        sys.exit(NO_QUARTO)
    titles = {page: title_of(NOTEBOOKS / page) for page in pages_in(NOTEBOOKS)}
    pages = arguments.pages or list(titles)
    if api.PAGE in (NOTEBOOKS / page for page in pages) and not api.is_current():
        sys.exit(api.STALE)
    jobs = max(1, min(arguments.jobs, len(pages) // FEWEST_IN_A_BATCH))
    print(f"Pages to render: {len(pages)}, at a second or two each, {jobs} at a time.", flush=True)
    if not arguments.pages:
        shutil.rmtree(SITE, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        batches = [pages[start::jobs] for start in range(jobs)]
        render(NOTEBOOKS, batches, sidebar(titles), Path(scratch), SITE)
    if not arguments.pages and (faults := faults_in(SITE)):
        sys.exit("\n".join(faults))
    print("The site is in _docs/. To read it: python -m http.server -d _docs")


if __name__ == "__main__":
    main()
