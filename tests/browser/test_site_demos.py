"""The demos on the built site, where there is no kernel and no other host."""

import pytest
from playwright.sync_api import expect
from walks import WALKS, expect_to_fit_a_phone, walk_through


@pytest.mark.parametrize("notebook", WALKS)
def test_a_demo_works_on_precomputed_cases(page, site_url, notebook):
    page.goto(f"{site_url}/demos/{notebook}.html")
    recordings = page.locator(".mm-recording")
    expect(recordings.first).to_contain_text("precomputed cases")
    expect(recordings.first).to_contain_text(f"voila nbs/demos/{notebook}.ipynb")
    walk_through(recordings, notebook)
    expect_to_fit_a_phone(page)


def test_what_is_not_recorded_is_greyed_out(page, site_url):
    page.goto(f"{site_url}/demos/04_hardness.html")
    expect(page.get_by_role("button", name="Add an element")).to_be_disabled()
    expect(page.get_by_label("Sets", exact=True)).to_be_disabled()
    expect(page.get_by_title("a in set 1")).to_be_enabled()
