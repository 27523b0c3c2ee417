"""The demos against a live kernel."""

import live
import pytest
from playwright.sync_api import expect
from walks import WALKS, card, expect_drawn, expect_to_fit_a_phone, run_all_cells, walk_through

LIVE_WIDGETS = ".mm.jupyter-widgets"
# Voilà's page asks another host for icons, which is refused. The widgets use none.
pytestmark = pytest.mark.browser(tolerate=["@fortawesome/fontawesome-free"])


@pytest.fixture(scope="module")
def voila(tmp_path_factory):
    with live.voila(tmp_path_factory.mktemp("voila")) as address:
        yield lambda notebook: address(f"voila/render/{notebook}.ipynb")


@pytest.mark.parametrize("notebook", WALKS)
def test_a_demo_under_voila(page, voila, notebook):
    page.goto(voila(notebook))
    walk_through(page.locator(LIVE_WIDGETS), notebook)
    expect(page.locator(".mm-recording")).to_have_count(0)
    expect_to_fit_a_phone(page)


def test_typed_sets_stay_text_and_bad_ones_get_a_message(page, voila):
    page.goto(voila("04_hardness"))
    entry = page.locator(f"{LIVE_WIDGETS} input[type=text]")
    entry.fill("{a, b} c")
    entry.press("Enter")
    expect(page.locator(".mm-alert")).to_contain_text("Write each set in braces")
    expect(page.locator(".mm-card")).to_have_count(0)
    expect(entry).to_have_value("{a, b} c")
    entry.fill("{<i>hub, $x$} {<i>hub, y}")
    entry.press("Enter")
    expect_drawn(page, "Tree", ["<i>hub"])
    expect(card(page, "Instance").locator("th")).to_contain_text(["$x$", "<i>hub", "y"])
    expect(page.locator(".mm-alert")).to_have_count(0)


def test_the_playground_in_jupyterlab(page, tmp_path):
    with live.jupyterlab(tmp_path) as address:
        page.goto(address("lab/tree/01_playground.ipynb"))
        run_all_cells(page)
        walk_through(page.locator(LIVE_WIDGETS), "01_playground")
        page.goto("about:blank")  # before the server goes
