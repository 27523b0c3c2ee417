"""The table explorer against a live kernel, and its recording on the built site."""

import live
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from walks import card, choose, expect_to_fit_a_phone, press, run_all_cells

import minmodel
from minmodel.widgets.uploads import MOST_BYTES

COMPILING = 600_000  # milliseconds
# Voilà's page asks another host for icons, which is refused. The widget uses none.
under_voila = pytest.mark.browser(tolerate=["@fortawesome/fontawesome-free"])


@pytest.fixture(scope="module")
def voila(tmp_path_factory):
    with live.voila(tmp_path_factory.mktemp("voila")) as address:
        yield address("voila/render/05_explorer.ipynb")


def upload(page, name, text):
    with page.expect_file_chooser() as chooser:
        page.locator(".mm-upload").click()
    chooser.value.set_files({"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def download(page, name, folder):
    with page.expect_download() as event:
        card(page, "Download").get_by_role("link", name=name, exact=True).click()
    event.value.save_as(path := folder / event.value.suggested_filename)
    return path


def walk_among_penguins(page, slider, folder):
    penguins, caption = minmodel.datasets.load("penguins"), page.locator(".mm-curve b")
    expect(page.locator(".mm [role=status]")).to_have_text(
        "Done: 6 of 6 sizes proved.", timeout=COMPILING
    )
    expect(page.locator(".mm-proved")).to_have_count(6)
    for size in (5, 4, 3):
        slider.press("ArrowLeft")
        expect(caption).to_contain_text(f"Size at most {size}:")
    expect(card(page, "Model").locator(".mm-heading")).to_have_text("Model size 3")

    for size in (1, 6, 3):
        page.locator(".mm-curve circle").nth(size - 1).click()
        expect(card(page, "Model").locator(".mm-heading")).to_have_text(f"Model size {size}")

    model = minmodel.load(download(page, "JSON", folder))
    wrong = np.flatnonzero(model.predict(penguins) != penguins.species)
    assert model.size == 3
    expect(caption).to_have_text(f"Size at most 3: {len(wrong)} errors, proved")
    assert download(page, "SQL", folder).read_text("utf-8") == model.export("sql")

    unlit = card(page, "Model").inner_html()
    press(page, "Next error")
    expect(card(page, "Prediction")).to_contain_text(f"row {wrong[0]}, an error")
    expect(card(page, "Prediction")).to_contain_text(model.explain(penguins).reason[wrong[0]])
    assert card(page, "Model").inner_html() != unlit


@under_voila
def test_an_example_under_voila(page, voila, tmp_path):
    page.goto(voila)
    walk_among_penguins(page, page.locator(".noUi-handle"), tmp_path)
    expect(page.locator(".mm-recording")).to_have_count(0)
    expect(page.locator("body")).not_to_contain_text("Compiling the search")
    expect_to_fit_a_phone(page)


@under_voila
def test_uploads_and_the_stop_button(page, voila, tmp_path):
    page.goto(voila)
    status = page.locator(".mm [role=status]")
    upload(page, "nothing.csv", "\n")
    expect(page.locator(".mm-alert")).to_be_visible()

    upload(page, "<i>days.csv", "id,plan,<i>wind $x$\n1,<b>go,3\n2,<b>go,5\n3,stay,20\n")
    expect(card(page, "Rows")).to_contain_text("3 rows, 3 columns")
    expect(page.locator(".mm-alert")).to_have_count(0)
    choose(page, "Target", "plan")
    expect(card(page, "Rows").locator("th").nth(3)).to_have_text("plan")
    choose(page, "Leave out", "id")
    expect(page.get_by_title("Put it back")).to_have_text("id ✕")
    press(page, "Fit")
    expect(status).to_contain_text("Done", timeout=COMPILING)
    page.get_by_label("Row", exact=True).fill("1")
    page.keyboard.press("Enter")
    expect(card(page, "Prediction")).to_contain_text("says '<b>go' and the table says '<b>go'")
    expect(card(page, "Prediction")).to_contain_text("<i>wind $x$")

    noise = pd.DataFrame(np.random.default_rng(0).integers(1000, size=(600, 20))).add_prefix("x")
    noise["coin"] = noise.pop("x0") % 2
    upload(page, "noise.csv", noise.to_csv(index=False))
    expect(card(page, "Rows")).to_contain_text("600 rows")
    choose(page, "Largest size", "16")
    press(page, "Fit")
    expect(status).to_contain_text("Searching")
    expect(page.locator(".mm-proved").nth(1)).to_be_visible()
    press(page, "Stop")
    expect(status).to_contain_text("Stopped")
    expect(page.get_by_role("button", name="Continue")).to_be_enabled()
    model = minmodel.load(download(page, "JSON", tmp_path))
    n_wrong = (model.predict(noise) != noise.coin).sum()
    assert model.status == "feasible" and n_wrong < noise.coin.value_counts().min()
    expect(page.locator(".mm-curve b")).to_contain_text(f"16: {n_wrong} errors, lower bound")
    expect(page.locator(".mm-open").last).to_be_visible()


def upload_too_much_and_then_little(page):
    expect(card(page, "Rows")).to_contain_text("344 rows")
    for _ in range(2):
        upload(page, "large.csv", "a,b\n" * 3_000_000)
        expect(page.locator(".mm-alert")).to_contain_text("12.0 MB, and the limit for an upload")
        upload(page, "small.csv", "a,b\n1,2\n3,4\n")
        expect(page.locator(".mm-alert")).to_have_count(0)
        expect(card(page, "Rows")).to_contain_text("2 rows")
    line = f"{'x' * 1021},y\n"
    upload(page, "just.csv", "a,b\n" + line * (MOST_BYTES // len(line) - 1) + line[4:])
    expect(card(page, "Rows")).to_contain_text(f"{MOST_BYTES // len(line):,} rows")


@under_voila
def test_the_limit_on_uploads_under_voila(page, voila):
    page.goto(voila)
    upload_too_much_and_then_little(page)


def test_the_limit_on_uploads_in_jupyterlab(page, tmp_path):
    with live.jupyterlab(tmp_path) as address:
        page.goto(address("lab/tree/05_explorer.ipynb"))
        run_all_cells(page)
        upload_too_much_and_then_little(page)
        page.goto("about:blank")  # before the server goes


@under_voila
def test_the_label_of_a_wide_table_is_in_sight(page, voila):
    page.goto(voila)
    names = [f"a measurement with the number {n}" for n in range(40)]
    upload(page, "wide.csv", f"{','.join(names)},outcome\n" + f"{'1,' * 40}well\n" * 3)
    for width in (1366, 375):
        page.set_viewport_size({"width": width, "height": 1500})
        expect(card(page, "Rows").locator("th").nth(9)).not_to_be_in_viewport()
        for word in ("outcome", "well"):
            expect(card(page, "Rows").get_by_text(word).first).to_be_in_viewport(ratio=0.95)


def test_the_recording_on_the_site(page, site_url, tmp_path):
    page.goto(f"{site_url}/demos/05_explorer.html")
    recording = page.locator(".mm-recording")
    expect(recording).to_contain_text("precomputed cases")
    expect(recording).to_contain_text("voila nbs/demos/05_explorer.ipynb")
    walk_among_penguins(page, recording.get_by_role("slider"), tmp_path)
    expect(recording.get_by_role("button", name="Stop")).to_be_disabled()
    choose(recording, "Family", "list")
    expect(card(page, "Model")).to_contain_text("decision list")
    expect_to_fit_a_phone(page)
