"""The report in a real browser, opened from disk."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from vlnce_lgk.cli.main import main
from vlnce_lgk.evaluation.report.log import RunLog
from vlnce_lgk.evaluation.report.page import Heading, write_page
from vlnce_lgk.evaluation.tables import cell
from vlnce_lgk.files import read_json, write_json

TEXTS = [
    (
        "en-US",
        "🙂 Pass the sofa </script><img src=x onerror=\"document.title='run'\"> &amp; {{ 1 }} <!-- <script>",
    ),
    ("hi-IN", "दरवाज़े से बाहर निकलें और सोफ़े के पास रुकें।"),
    ("te-IN", "తలుపు గుండా వెళ్లి సోఫా దగ్గర ఆగండి."),
]
ODD_ID = "<b>a/b c&#%</b>"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a run's report. A script's error, or a request beyond the disk, fails the test."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url)
    )

    def visit(folder):
        page.goto((folder / "report.html").as_uri())
        return page

    yield visit
    page.close()
    assert not faults


def column(page, number):
    return page.locator(f"#list td:nth-child({number})").all_text_contents()


def test_users_text_stays_text(run, small_root, tmp_path, visit):
    shutil.copytree(small_root, root := tmp_path / "root")
    file = root / "datasets/RxR_VLNCE_v0/val/val_guide.json.gz"
    episodes = read_json(file)["episodes"][:3]
    for episode, (language, text) in zip(episodes, TEXTS, strict=True):
        episode["instruction"] |= {"language": language, "instruction_text": text}
    episodes[0]["episode_id"] = ODD_ID
    write_json(file, {"episodes": episodes})
    file.with_name("val_guide_gt.json.gz").unlink()
    folder = run("eval", task="rxr-ce", data=root, out="résultats #1")
    assert main(["report", str(folder.path), "--episodes", ODD_ID]) == 0

    page = visit(folder.path)
    assert column(page, 4) == [text for _, text in TEXTS]
    assert page.locator("#languages tr").count() == 1 + len(TEXTS)
    page.locator("#list a").first.click()
    expect(page.locator("#panorama img")).to_be_visible()
    assert ODD_ID in page.text_content("#name")
    assert "sofa" in page.locator("#instruction mark").all_text_contents()
    for language, text in TEXTS:
        expect(page.locator("#instruction")).to_have_attribute("lang", language)
        assert page.text_content("#instruction") == text
        if page.is_enabled("#next"):
            page.click("#next")
    assert page.locator("img[src=x]").count() == 0 and page.title() != "run"
    assert f"report '{folder.path}' --episodes 3" in page.text_content("#command")


def test_the_list_sorts_and_filters(run, visit):
    folder = run("eval")
    page, rows, metrics = visit(folder.path), folder.rows(), folder.metrics()
    low, high = (cell("sr", end) for end in metrics["intervals"]["sr"])
    assert f"{cell('sr', metrics['sr'])}\n{low} to {high}" in page.inner_text("#metrics")
    assert "official: 500 actions, STOP required, success under 3 m" in page.text_content("header")

    for reverse in (False, True):
        page.click("#list th:has-text('NE (m)') button")
        assert column(page, 1) == [
            row["episode_id"] for row in sorted(rows, key=lambda row: row["ne"], reverse=reverse)
        ]
    page.click("#kinds [data-outcome=success]")
    assert set(column(page, 1)) == {row["episode_id"] for row in rows if row["sr"]}
    page.click("#kinds [data-outcome=success]")
    page.select_option("#scene", "west")
    assert column(page, 2) == ["west"] * 6
    page.fill("#search", "DOOR 7.")
    assert column(page, 4) == ["Walk to door 7."]

    page.click("#list td.words")
    expect(page.locator("#undrawn")).to_be_visible()
    for kind in ("floor", "reference", "walked"):
        assert page.locator(f"#maps .{kind}").first.get_attribute("d").startswith("M")
    page.go_back()
    expect(page.locator("#list td.words")).to_have_text("Walk to door 7.")


def test_stepping_grows_the_map(run, visit):
    folder = run("eval", agent="oracle", limit=1)
    assert main(["report", str(folder.path)]) == 0
    *going, last = folder.trace(folder.rows()[0]["episode_id"])["decisions"]
    page = visit(folder.path)
    page.click("#list a")
    assert going
    for number, decision in enumerate(going, 1):
        expect(page.locator("#maps .node")).to_have_count(number)
        assert page.locator("#maps .ghost").count() == len(decision["ghosts"])
        assert page.text_content("#verdict") == f"Go to {page.text_content('#maps .chosen')}"
        page.keyboard.press("ArrowRight")
    assert page.text_content("#verdict") == "Stop"
    assert page.locator("#maps .ghost").count() == len(last["ghosts"])
    page.click("#steps button")
    assert page.locator("#maps .node").count() == 1


def test_stepping_shows_what_the_network_saw_and_thought(run, tiny_checkpoint, visit):
    folder = run("eval", agent=tiny_checkpoint, limit=1)
    assert main(["report", str(folder.path)]) == 0
    trace = folder.trace(folder.rows()[0]["episode_id"])
    page = visit(folder.path)
    page.click("#list a")
    expect(page.locator("#steps button")).to_have_count(len(trace["decisions"]))
    for number, decision in enumerate(trace["decisions"], 1):
        assert page.text_content("#steps [aria-pressed=true]") == str(number)
        expect(page.locator("#panorama img")).to_have_js_property("naturalWidth", 1440)
        assert page.locator("#panorama .dot").count() == sum(entry > 0 for entry in decision["entries"])
        assert (
            page.locator("#choices .meter")
            .first.text_content()
            .endswith(f"{max(decision['probabilities']):.1%}")
        )
        assert page.text_content("#words") == trace["instruction"]
        assert (
            page.locator("#words span").first.get_attribute("title")
            == f"{decision['instruction_gate'][1]:.3f}"
        )

        box = page.locator("#panorama img").bounding_box()
        page.click("#panorama img", position={"x": box["width"] / 4, "y": 5})  # a quarter turn to the left
        facts = [trace["notes"]["facts"][str(fact)] for fact in decision["fact_ids"][3]]
        assert page.locator("#facts dd").all_text_contents() == facts
        page.keyboard.press("ArrowRight")
    assert "stop" in page.text_content("#verdict").lower()


def test_eleven_thousand_episodes_stay_a_small_page(run, tmp_path, visit):
    (course,) = RunLog(run("eval", agent="oracle", limit=1).path).courses()
    errors = np.random.default_rng(0).permutation(11_000) / 100
    rows = (course.row | {"episode_id": str(number), "ne": error} for number, error in enumerate(errors))
    write_page(tmp_path, Heading("Many", {}), (replace(course, row=row) for row in rows))
    assert (tmp_path / "report.html").stat().st_size < 11_000 * 1000

    page = visit(tmp_path)
    assert page.text_content("#count") == "11,000 of 11,000"
    assert page.locator("*").count() < 2000
    page.click("#list th:has-text('NE (m)') button")
    page.click("#later")
    assert column(page, 1) == [str(number) for number in errors.argsort()[50:100]]
