"""The built site, as a reader meets it."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from website.contents import address_of, pages_in

ROOT = Path(__file__).parents[2]
PAGES = list(map(address_of, pages_in(ROOT / "nbs")))
NARROW = {"width": 375, "height": 700}

FLAWS = """() => {
    const main = document.querySelector("main"), flaws = [];
    const edge = document.documentElement.clientWidth;
    const scrolls = (box) => box !== main &&
        (getComputedStyle(box).overflowX !== "visible" || scrolls(box.parentElement));
    if (document.documentElement.scrollWidth > edge) flaws.push("the page scrolls sideways");
    for (const part of main.querySelectorAll("*")) {
        const sticksOut = part.getBoundingClientRect().right > edge + 1 && part.checkVisibility();
        if (sticksOut && !scrolls(part.parentElement))
            flaws.push(`sticks out: ${part.outerHTML.slice(0, 80)}`);
    }
    for (const image of main.querySelectorAll("img"))
        if (!image.naturalWidth) flaws.push(`broken image: ${image.src}`);
    for (const code of main.querySelectorAll("pre"))
        if (code.textContent.startsWith("#| ")) flaws.push(`directive: ${code.textContent}`);

    const prose = main.cloneNode(true);
    for (const part of prose.querySelectorAll("pre, code, math, script, style, .cell-output"))
        part.remove();
    const markup = /.{0,30}(\\$|\\\\[a-z]{2}|:::|\\*\\*|`|\\]\\(|\\|-{3}).{0,30}/g;
    return [...flaws, ...(prose.textContent.match(markup) ?? []).map((text) => `markup: ${text}`)];
}"""


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_clean_wide_and_narrow(page, site_url, name):
    page.goto(f"{site_url}/{name}")
    expect(page.locator("main h1")).to_have_count(1)
    assert page.locator("#quarto-sidebar a.active").count() > 0
    assert page.evaluate(FLAWS) == []
    page.set_viewport_size(NARROW)
    page.evaluate("document.querySelectorAll('details').forEach((fold) => fold.open = true)")
    assert page.evaluate(FLAWS) == []


def test_the_front_page_shows_a_result_in_its_first_screen(page, site_url):
    page.goto(site_url)
    expect(page.locator(".cell-output img").first).to_be_in_viewport(ratio=1)


def test_the_sidebar_is_in_reading_order(page, site_url):
    page.goto(site_url)
    entries = page.locator(".sidebar-menu-container > ul > li > div .menu-text").all_inner_texts()
    assert entries[2:8] == ["How-tos", "Demos", "The book", "Engines", "Certificates", "Internals"]
    assert entries[8:12] == ["Reference", "Python interface", "Benchmarks", "Architecture"]
    page.locator(".nav-page-next a").click()
    expect(page).to_have_url(re.compile("tutorial"))


def test_a_chapter_shows_its_code_and_mathematics_and_hides_its_solutions(page, site_url):
    page.goto(f"{site_url}/paper/04_trees.html")
    expect(page.locator(".exported", has_text="class TreeRule")).to_be_visible()
    expect(page.locator("main math").first).to_be_visible()
    solution = page.locator("details.solution").first
    for part in ("pre", "img"):
        expect(solution.locator(part)).to_be_hidden()
    solution.locator("summary").click()
    for part in ("pre", "img"):
        expect(solution.locator(part)).to_be_visible()


def test_search_leads_to_a_chapter(page, site_url):
    page.goto(site_url)
    page.locator("#quarto-search button").click()
    page.locator(".aa-Input").fill("triage chart")
    page.locator(".aa-Item a", has_text="Your own model type").first.click()
    expect(page.locator("main h1")).to_have_text("Your own model type")


def test_the_theme_follows_the_system_and_the_switch(page, site_url):
    page.emulate_media(color_scheme="dark")
    page.goto(f"{site_url}/guides/00_tutorial.html")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 29)")
    for text in ("main > p", ".cell-output pre", ".cell-output pre code", ".cell-output td"):
        expect(page.locator(text).first).to_have_css("color", "rgb(227, 232, 238)")
    page.locator(".quarto-color-scheme-toggle").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_the_menu_opens_on_a_phone(page, site_url):
    page.set_viewport_size(NARROW)
    page.goto(site_url)
    page.locator(".quarto-btn-toggle").click()
    page.locator("#quarto-sidebar a", has_text="Reference").click()
    expect(page.locator("main h1")).to_have_text("Reference")
