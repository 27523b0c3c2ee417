"""Chromium and the built site, for the tests in this folder.

They are slow and need more than Python, so they run only under `pytest -m browser`. Once they are
asked for, nothing may skip them: a missing browser or site is a failure.
"""

import re
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

HERE = Path(__file__).parent
SITE = HERE.parents[1] / "_docs"
PROGRAMS = ["chromium", "chromium-browser", "google-chrome"]
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
OTHER_HOSTS = re.compile(r"^https?://(?!127\.0\.0\.1[:/])")
NOT_ASKED_FOR = "browser tests need Chromium and the built site; run them with: pytest -m browser"


def is_asked_for(config):
    return "browser" in config.option.markexpr


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.path.is_relative_to(HERE):
            item.add_marker(pytest.mark.browser)
            if not is_asked_for(config):
                item.add_marker(pytest.mark.skip(reason=NOT_ASKED_FOR))


def refuse_skip(report, config):
    if report.skipped and is_asked_for(config):
        report.outcome, report.longrepr = "failed", f"must not be skipped: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return refuse_skip((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return refuse_skip((yield), collector.config)


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if program is None:
        pytest.fail(f"none of {', '.join(PROGRAMS)} is on PATH", pytrace=False)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium, request):
    """A fresh tab that can reach only 127.0.0.1.

    The test fails on a console error, an uncaught exception or a request to another host, unless
    the message holds one of the texts in `@pytest.mark.browser(tolerate=[...])`.
    """
    problems = []

    def block(route):
        problems.append(f"request to another host: {route.request.url}")
        route.abort()

    def hear(message):
        if message.type == "error":
            problems.append(f"console error: {message.text} at {message.location['url']}")

    context = chromium.new_context(viewport={"width": 1366, "height": 768})
    context.set_default_timeout(60_000)
    context.route(OTHER_HOSTS, block)
    context.on("console", hear)
    context.on("weberror", lambda error: problems.append(f"uncaught: {error.error}"))
    yield context.new_page()
    marks = request.node.iter_markers("browser")
    tolerated = [text for mark in marks for text in mark.kwargs.get("tolerate", ())]
    faults = [problem for problem in problems if not any(text in problem for text in tolerated)]
    context.close()
    assert faults == []


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def site_url():
    """The address of the built site: nbs/a/b.ipynb is at f"{site_url}/a/b.html"."""
    if not SITE.is_dir():
        pytest.fail("there is no site yet; build it with: python -m website", pytrace=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=SITE)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
