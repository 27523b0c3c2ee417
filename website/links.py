"""Check a built site: links and anchors lead somewhere, and nothing is loaded from another host."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

REMOTE_IN_STYLES = re.compile(r"""(?:url\(|@import)\s*["']?((?:https?:)?//[^"')]*)""")


class Page(HTMLParser):
    """The anchors of a page, the addresses that it links to, and those that it loads."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.anchors = {""}
        self.links: set[str] = set()
        self.loads: set[str] = set()
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        for name, value in attrs:
            if value and name == "id":
                self.anchors.add(value)
            elif value and name in ("href", "src"):
                (self.links if tag == "a" else self.loads).add(value)


def _faults_of(path: Path, pages: dict[Path, Page], site: Path) -> Iterator[str]:
    for address in sorted(pages[path].links | pages[path].loads):
        url = urlsplit(address)
        if url.netloc and address in pages[path].loads:
            yield f"loads {address} from another host"
        if url.scheme or url.netloc:
            continue
        target = (path.parent / unquote(url.path)).resolve() if url.path else path
        if target.is_dir():
            target /= "index.html"
        if not (target.is_relative_to(site) and target.is_file()):
            yield f"{address} is not on the site"
        elif target in pages and unquote(url.fragment) not in pages[target].anchors:
            yield f"{address} has no such anchor"


def faults_in(site: Path) -> list[str]:
    """One line for each fault. Links to other sites are not followed."""
    site = site.resolve()
    pages = {path: Page(path) for path in sorted(site.rglob("*.html"))}
    faults = [(path, fault) for path in pages for fault in _faults_of(path, pages, site)]
    for path in sorted(site.rglob("*.css")):
        addresses = REMOTE_IN_STYLES.findall(path.read_text("utf-8"))
        faults += [(path, f"loads {address} from another host") for address in addresses]
    return [f"{path.relative_to(site).as_posix()}: {fault}" for path, fault in faults]
