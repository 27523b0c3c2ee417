"""Run Quarto on batches of pages, side by side, and join what they give.

Each batch is a project of its own. Naming single files to Quarto, as nbdev does, would have it
compile the theme and read the whole book again for each.
"""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from website.contents import Entry, address_of
from website.pages import stage

THEME = Path(__file__).with_name("quarto")
PICTURES_AND_DATA = {".svg", ".png", ".csv", ".json"}


def _write_project(project: Path, sources: Path, pages: list[str], sidebar: list[Entry]) -> None:
    shutil.copytree(THEME, project)
    files = [path for path in sources.rglob("*") if path.suffix in PICTURES_AND_DATA]
    for source in [*(sources / page for page in pages), *files]:
        copy = project / source.relative_to(sources)
        copy.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copy if source.suffix in PICTURES_AND_DATA else stage)(source, copy)
    contents = {"website": {"sidebar": {"contents": sidebar}}}
    (project / "_sidebar.yml").write_text(yaml.safe_dump(contents), "utf-8")


def _run_quarto(project: Path) -> None:
    run = subprocess.run([shutil.which("quarto"), "render"], cwd=project, capture_output=True)
    if run.returncode:
        raise SystemExit(f"Quarto failed:\n{run.stderr.decode(errors='replace')[-3000:]}")


def _join(output: Path, pages: list[str], site: Path) -> None:
    addresses = set(map(address_of, pages))
    if "index.html" not in addresses:
        (output / "index.html").unlink(missing_ok=True)  # Quarto made one up
    entries = json.loads((output / "search.json").read_bytes())
    if (index := site / "search.json").exists():
        others = json.loads(index.read_bytes())
        entries += [entry for entry in others if entry["href"].partition("#")[0] not in addresses]
    shutil.copytree(output, site, dirs_exist_ok=True)
    index.write_text(json.dumps(entries), "utf-8")


def render(
    sources: Path, batches: list[list[str]], sidebar: list[Entry], scratch: Path, site: Path
) -> None:
    """Add the pages of all batches to a site, or replace them there."""
    projects = [scratch / f"batch-{number}" for number in range(len(batches))]
    for project, pages in zip(projects, batches, strict=True):
        _write_project(project, sources, pages, sidebar)
    with ThreadPoolExecutor(len(projects)) as pool:
        list(pool.map(_run_quarto, projects))
    for project, pages in zip(projects, batches, strict=True):
        _join(project / "_site", pages, site)
