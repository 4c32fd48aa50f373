"""The report, in a real browser."""

import html
import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import modelist
from modelist import InputError, write_report

ESTIMATORS = [name for name in modelist.__all__ if name.endswith("Regressor")]
SCRIPT = "<script>alert(1)</script>"
QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
HIDDEN_FIGURES = """images => images.filter(image => {
    const box = image.getBoundingClientRect();
    const canvas = Object.assign(document.createElement("canvas"), {width: 60, height: 40});
    const pen = canvas.getContext("2d");
    if (image.naturalWidth) pen.drawImage(image, 0, 0, 60, 40);
    const drawn = new Set(pen.getImageData(0, 0, 60, 40).data).size > 10;
    return !(drawn && box.width > 250 && box.height > 150 && box.right <= innerWidth);
}).map(image => "hidden: " + image.alt)"""


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Chromium is not on the path, so the report was not tested in a browser.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET.split())


def visit(browser, path):
    """Open a file at desktop and phone width and in print. Return its text, and every fault."""
    page, faults = browser.new_page(), []
    page.on("console", lambda message: faults.append(f"console: {message.text}"))
    page.on("pageerror", lambda error: faults.append(f"error: {error}"))
    page.on("dialog", lambda dialog: (faults.append("dialog"), dialog.dismiss()))
    page.on("request", lambda sent: sent.url == path.as_uri() or faults.append("request"))
    page.goto(path.as_uri())
    for width, media in [(1200, "screen"), (360, "screen"), (680, "print")]:
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        faults += page.eval_on_selector_all("img", HIDDEN_FIGURES)
        if page.evaluate("document.documentElement.scrollWidth") > width:
            faults.append(f"wider than {width}")
    faults += ["markup"] * page.locator("script, b").count()
    text, figures = page.inner_text("body"), page.locator("img").count()
    page.close()
    return text, figures, faults


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_report_in_a_browser(browser, diagnosed, awkward, name, tmp_path):
    model, diagnosis = diagnosed(name)
    path = tmp_path / "report.html"
    write_report(model, *awkward, path, diagnosis=diagnosis, source=SCRIPT, notes=[SCRIPT])
    text, figures, faults = visit(browser, path)
    assert not faults
    assert figures >= 9
    assert f"Effect of {SCRIPT}" in text
    opening = ['"><b>$y$', "for the mean", "What matters", "What to beware of", "How well"]
    assert sorted(opening, key=text.index) == opening


def test_the_browser_notices_faults(browser, tmp_path):
    path = tmp_path / "faulty.html"
    path.write_text(f'<img src="absent.png" alt="plot"><p style="width:900px">wide{SCRIPT}')
    faults = set(visit(browser, path)[2])
    assert {"request", "dialog", "markup", "hidden: plot", "wider than 360"} <= faults
    assert any(fault.startswith("console") for fault in faults)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_table_with_nothing_to_learn(name, tmp_path):
    X, y = np.ones((10, 1)), np.arange(10.0)
    write_report(getattr(modelist, name)().fit(X, y), X, y, tmp_path / "report.html")
    assert "no better than the mean" in (tmp_path / "report.html").read_text("utf-8")


def test_a_failure_leaves_the_old_page(diagnosed, awkward, tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(InputError, match="lack"):
        write_report(diagnosed("NestedRegressor")[0], awkward[0][["wet"]], awkward[1], path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def page_text(model, X, y, path):
    diagnosis = model.fit(X, y).diagnose(X, y, folds=3)
    write_report(model, X, y, path / "report.html", diagnosis=diagnosis)
    return html.unescape(
        re.sub(
            r"<style>.*</style>|<[^>]*>", " ", (path / "report.html").read_text("utf-8"), flags=re.S
        )
    )


def test_plain_words_come_first_and_the_leading_interaction_is_drawn(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.uniform(-1, 1, 150), "wet": rng.random(150) < 0.5})
    y = X.dose * (2 + 4 * X.wet) + 2 * X.dose**2 + 0.1 * rng.normal(size=150)
    text = page_text(modelist.SubsetRegressor(interactions="all"), X, y, tmp_path)
    plain, closing = text.split("For specialists")
    for term in ("bailing in", "PWM", "Duda-Hart", "code length"):
        assert term in closing
        assert term not in plain
    assert "misses some detail" in plain
    assert "Effect of dose, by wet" in plain


def test_classes_stay_text_in_a_browser(browser, awkward, tmp_path):
    X, y = awkward[0], np.where(awkward[1] > 2, SCRIPT, "$b$")
    page_text(modelist.SubsetClassifier(), X, y, tmp_path)
    text, _, faults = visit(browser, tmp_path / "report.html")
    assert not faults
    for part in ("Brier score", "AUC", "Can the probabilities be trusted?", f"predicted {SCRIPT}"):
        assert part in text
    assert "RMSE" not in text


def test_columns_that_help_only_within_groups_are_not_called_useless(tmp_path):
    rng, site = np.random.default_rng(0), np.arange(96) % 12
    X = pd.DataFrame({"dose": rng.normal(size=96), "site": site})
    y = 0.3 * X.dose + 5 * rng.normal(size=12)[site] + 0.1 * rng.normal(size=96)
    text = page_text(modelist.SubsetRegressor(random_effect="site"), X, y, tmp_path)
    assert "That helps for a known 'site', but not for a new one." in text
    assert "For a new row of a known 'site'" in text
