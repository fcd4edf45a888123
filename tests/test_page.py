"""report.html in headless Chromium."""

import shutil
import subprocess

import pytest
from conftest import HOLED_NAME, HOSTILE_AS_SHOWN
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def show(browser):
    """Opens a run's page, and afterwards checks that it fetched nothing and logged no error."""
    page = browser.new_page()
    strays = []
    page.on("request", lambda request: request.is_navigation_request() or strays.append(request.url))
    page.on("console", lambda message: strays.append(message.text))

    def show(run):
        page.goto((run.out / "report.html").as_uri())
        return page

    yield show
    page.close()
    assert strays == []


def test_the_page_opens_with_the_subject_and_the_verdict(show, any_run):
    opening = show(any_run).inner_text("header")
    subject = any_run.report["subject"]
    for fact in [subject["name"], subject["fingerprint"], subject["engine"], any_run.report["verdict"]]:
        assert fact and fact in opening


@pytest.mark.parametrize("width", [320, 1280])
def test_nothing_is_wider_than_the_screen(show, any_run, width):
    page = show(any_run)
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_every_link_leads_to_its_place_in_the_page(show, any_run):
    page = show(any_run)
    links = page.evaluate("[...document.links].map(link => link.getAttribute('href'))")
    places = page.evaluate("[...document.querySelectorAll('[id]')].map(element => '#' + element.id)")
    assert links and set(links) <= set(places)
    assert len(places) == len(set(places))


def test_every_check_case_claim_power_and_boundary_is_drawn(show, any_run):
    page, report = show(any_run), any_run.report
    graded = report["checks"] + report["claims"]
    assert page.locator("#cases .rows > li, #claims .rows > li").count() == len(graded)
    assert page.locator(".cases > li").count() == sum(len(item.get("cases", [])) for item in graded)
    assert page.locator(".powers tbody tr").count() == len(report.get("powers", []))
    assert page.locator(".kinds tbody tr").count() == len({it["kind"] for it in report.get("properties", [])})
    assert page.locator(".number-line").count() == sum("accepted" in item for item in graded)
    assert page.locator("#untested ul").first.locator("li").count() == max(1, len(report["untested"]))


def test_all_bars_share_one_scale(show, configured):
    measure = "parts => parts.map(part => [Number(part.textContent), part.getBoundingClientRect().width])"
    parts = show(configured).locator(".bar > span").evaluate_all(measure)
    assert sum(count for count, _ in parts) == len(configured.report["checks"])
    per_check = [width / count for count, width in parts]
    assert max(per_check) - min(per_check) < 0.1


@pytest.mark.parametrize("any_run", ["holed", "difference"], indirect=True)
def test_a_finding_is_drawn_and_its_command_replays_it(show, any_run):
    finding = show(any_run).locator(".finding").first
    transactions = any_run.report["findings"][0]["transactions"]
    assert finding.locator(".outputs").last.locator("> li").count() == len(transactions[-1]["outputs"]) > 0
    replay = subprocess.run(finding.locator(".command").inner_text(), shell=True, cwd=any_run.folder, check=False)
    assert replay.returncode == 1


def test_names_source_and_claims_stay_text(show, holed):
    page = show(holed)
    assert page.inner_text("h1") == HOLED_NAME
    assert HOSTILE_AS_SHOWN in page.inner_text("#source")
    assert HOSTILE_AS_SHOWN in page.inner_text("#claims")
    assert page.locator("img, script").count() == 0


def test_a_campaign_plots_rules_over_time(show, campaign):
    curve = show(campaign).locator(".plot .curve").bounding_box()
    assert curve["width"] > 500 and curve["height"] > 50


def test_the_page_is_dark_in_dark_mode_and_light_on_paper(show, holed):
    page = show(holed)

    def brightness(**media):
        page.emulate_media(**media)
        return page.evaluate("Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])")

    assert brightness(color_scheme="light") > 200
    assert brightness(color_scheme="dark") < 50
    assert brightness(color_scheme="dark", media="print") == 255
