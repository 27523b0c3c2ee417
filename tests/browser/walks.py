"""A reader's walk through each demo. The live widget and its recording must both pass it."""

import re

from playwright.sync_api import expect

expect.set_options(timeout=90_000)


def card(widget, title):
    return widget.locator(f'.mm-card[aria-label="{title}"]')


def press(widget, text):
    widget.get_by_role("button", name=text, exact=True).click()


def choose(widget, label, option):
    widget.get_by_label(label, exact=True).select_option(option)


def run_all_cells(page):
    """In JupyterLab."""
    expect(page.locator("#jp-bottom-panel")).to_contain_text("Idle")
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator('.lm-Menu [data-command="runmenu:run-all"]').click()


def expect_drawn(widget, title, texts):
    """The picture on a card has these words, in any order, apart from the 0s and 1s."""
    words = card(widget, title).locator("svg text").filter(has_not_text=re.compile("^[01]?$"))
    expect(words).to_have_count(len(texts))
    for text in set(texts):
        expect(words.filter(has_text=re.compile(f"^{text}$"))).to_have_count(texts.count(text))


def expect_sizes(widget, sizes):
    titles = ["Set", "List", "Tree", "Diagram", "Ensemble"]
    headings = [f"{title} size {size}" for title, size in zip(titles, sizes, strict=True)]
    expect(widget.locator(".mm-heading")).to_have_text(headings)


def playground(widget):
    expect_sizes(widget, [5, 7, 4, 5, 5])
    expect_drawn(widget, "Tree", ["x0", "x1", "x1"])
    last_row = widget.get_by_title("Change the class of 11")
    last_row.click()  # x0 or x1
    expect_sizes(widget, [3, 4, 3, 4, 3])
    expect_drawn(widget, "Diagram", ["x0", "x1"])
    last_row.click()
    expect(last_row).to_have_text("absent")
    expect(widget).to_contain_text("δ = 1 on 3 rows")
    for bits in ("01", "10", "00", "00"):
        widget.get_by_title(f"Change the class of {bits}").click()
    expect(widget.get_by_role("alert")).to_contain_text("Every row is absent")
    choose(widget, "Table", "majority of 3")
    expect_sizes(widget, [7, 9, 6, 6, 6])
    expect(card(widget, "Ensemble").locator("svg")).to_have_count(3)
    expect(widget.get_by_role("alert")).to_have_count(0)


def stepper(widget):
    expect(card(widget, "Annotated model")).to_contain_text("Nil")
    press(widget, "Next round")
    press(widget, "Step")
    expect(widget).to_contain_text("Step 4 of")
    expect_drawn(widget, "Annotated model", ["stay", "row 0"])
    expect(card(widget, "Examples")).to_contain_text("differs from the witness, row 0, on dry")
    expect(card(widget, "1 branch")).to_contain_text("δ(s + 1), which is 9 for s = 2 and δ = 3")
    expect(card(widget, "1 branch")).to_contain_text("Put the test “dry” above the leaf “stay”")
    press(widget, "Back")
    expect(widget).to_contain_text("Step 3 of")
    widget.locator("[role=slider], [type=range]").press("ArrowRight")
    expect(widget).to_contain_text("Step 4 of")
    press(widget, "Play")
    expect(widget).to_contain_text(re.compile("Step [6-9] of"))
    press(widget, "End")
    expect(widget).to_contain_text("The model fits")
    expect(widget.get_by_role("button", name="Play")).to_be_disabled()
    expect(card(widget, "Annotated model")).to_contain_text("size 4")
    press(widget, "Rewind")
    expect(widget).to_contain_text("Step 1 of")
    choose(widget, "Type", "diagram")
    expect(card(widget, "Partial model")).to_contain_text("Nil")
    press(widget, "End")
    expect_drawn(widget, "Partial model", ["dry", "warm", "windy", "stay", "go"])


def own_type(widget):
    expect(card(widget, "Annotated model")).to_contain_text("Nil")
    press(widget, "End")
    expect(card(widget, "Annotated model").locator(".mm-chip")).to_have_text("x0 or x2")


def useful_features(widget):
    useful = card(widget, "Useful features").locator(".mm-chip")
    expect(useful).to_have_text(["x2"])
    for number, feature in enumerate(["x1", "x0", "x3", "x2"], 3):
        press(widget, feature)
        expect(card(widget, "Partial diagram")).to_contain_text(f"size {number}")
    expect(card(widget, "Groups")).to_contain_text("8 groups")
    expect(useful).to_have_text(["x0", "x1", "x2", "x3"])
    expect_drawn(widget, "Partial diagram", ["x0", "x1", "x2", "x3", "v1", "v2", "v3", "v4"])
    arcs = {"v2, 1-arc": 0, "v3, 0-arc": 0, "v3, 1-arc": 1, "v4, 0-arc": 0, "v4, 1-arc": 1}
    for arc, label in arcs.items():
        choose(widget, arc, f"class {label}")
    expect(card(widget, "Partial diagram")).to_contain_text("It fits every row")
    press(widget, "Clear")
    expect(useful).to_have_text(["x2"])


def hardness(widget):
    expect(card(widget, "Hitting set")).to_contain_text("The model reads ce")
    expect_drawn(widget, "Tree", ["c", "e"])
    widget.get_by_title("e in set 3").click()
    expect(card(widget, "Hitting set")).to_contain_text("3 elements")
    expect(card(widget, "Tree")).to_contain_text("size 4")
    choose(widget, "Start from", "a square")
    expect(card(widget, "Vertex cover")).to_contain_text("2 vertices")
    widget.get_by_title("Edge from a to c").click()
    widget.get_by_title("Edge from b to d").click()
    expect(card(widget, "Vertex cover")).to_contain_text("3 vertices")
    choose(widget, "Start from", "a pentagon")
    choose(widget, "Learn a", "diagram")
    expect(card(widget, "Diagram")).to_contain_text("size 5")
    expect(card(widget, "Instance")).to_contain_text("δ = 2")


# For each notebook, a walk through each of its widgets.
WALKS = {
    "01_playground": [playground],
    "02_stepper": [stepper, own_type],
    "03_useful_features": [useful_features],
    "04_hardness": [hardness],
}


def walk_through(widgets, notebook):
    expect(widgets).to_have_count(len(WALKS[notebook]))
    for number, walk in enumerate(WALKS[notebook]):
        walk(widgets.nth(number))


def expect_to_fit_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    edges = "cards => cards.map((card) => card.getBoundingClientRect().right)"
    assert max(page.locator(".mm-card").evaluate_all(edges)) <= 375
