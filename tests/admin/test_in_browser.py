"""A user's first day, in real Chromium against a real server."""

import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.model_server import ToolCall

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Needs Chromium.")
expect.set_options(timeout=40_000)


@pytest.fixture
def site(new_site):
    return new_site().start()


@pytest.fixture
def page(site):
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        page, faults = browser.new_page(base_url=site.url), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(site.url) or faults.append(request.url))
        yield page
        assert faults == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def fill(page, **values):
    for name, value in values.items():
        page.fill(f"[name={name}]", value)


def sign_in(page, site):
    page.goto("/admin/")
    fill(page, username="admin", password=(site.home / "admin_password").read_text().strip())
    page.keyboard.press("Enter")
    page.wait_for_selector(".cs-verdict")


def test_from_signing_in_to_a_mended_delivery(site, page, model, webhook):
    sign_in(page, site)
    page.get_by_role("link", name="Set the model").click()
    fill(page, **model.settings)
    press(page, "Test the model")
    expect(page.get_by_text("The model answered")).to_be_visible()
    press(page, "Save")
    expect(page.get_by_text("Saved.")).to_be_visible()

    page.goto("/admin/jobs/job/add/")
    expect(page.locator("[name=every]")).to_be_hidden()
    fill(page, name="Briefing", schedule="61 9 1 1 *", message="Say hello.\nBriefly.")
    page.get_by_label("Channel").select_option("webhook")
    fill(page, chat_id="team")
    press(page, "Save")
    expect(page.locator("#id_schedule_error")).to_contain_text("61")
    fill(page, schedule="0 9 1 1 *")
    expect(page.locator("#preview li")).to_have_count(5)
    press(page, "Save")

    may_answer = threading.Event()
    model.default = lambda request: may_answer.wait(60) and "Good **morning**"
    press(page, "Run now")
    expect(page.locator("#run-status")).to_contain_text("Running")
    may_answer.set()
    expect(page.locator("#output strong")).to_have_text("morning")
    expect(page.locator("#run-status")).to_contain_text("Not delivered")
    run_page = page.url

    page.get_by_role("link", name="Add the account").click()
    fill(page, **webhook.account["config"])
    press(page, "Save")
    expect(page.get_by_text("Saved.")).to_be_visible()
    page.goto(run_page)
    press(page, "Send again")
    expect(page.locator("#run-status")).to_contain_text("Delivered")
    assert webhook.texts("team").count("Good **morning**") == 1

    job_id = site.runs()[0]["job_id"]
    page.goto(f"/admin/jobs/job/{job_id}/change/")
    assert site.job(job_id)["message"] == "Say hello.\nBriefly."
    site.call("PUT", f"jobs/{job_id}", {"message": "Edited meanwhile"})
    page.get_by_label("Interval").check()
    fill(page, every="2h")
    press(page, "Save")
    expect(page.get_by_text("Every 2 hours")).to_be_visible()
    assert site.job(job_id)["message"] == "Edited meanwhile"

    model.script.extend([ToolCall("delete_job", {"job": job_id}), "Shall I?"])
    page.goto("/admin/ask/")
    fill(page, text="Delete the briefing")
    page.keyboard.press("Enter")
    press(page, "Do it")
    expect(page.locator("#answers .cs-badge")).to_have_text("Deleted")


def test_by_keyboard_alone_and_with_the_server_gone(site, page):
    def keys(*names):
        for name in names:
            page.keyboard.press(name)

    job_id, focused = site.add(), page.locator(":focus")
    sign_in(page, site)
    page.goto("/admin/jobs/job/")
    keys("Tab", "Enter", "Tab")
    expect(focused).to_have_text("New job")

    for toggle, first in (("Filters", "All"), ("admin", "Light")):
        page.get_by_role("button", name=toggle).press("Enter")
        expect(focused).to_contain_text(first)
        opened = focused.element_handle()
        keys("Escape")
        opened.wait_for_element_state("hidden")
        expect(focused).to_contain_text(toggle)

    page.locator(f"input[value='{job_id}']").press("Space")
    expect(page.locator("select[name=action]")).to_be_visible()
    keys("Enter", "p")
    expect(page.locator("button[name=index]")).to_be_visible()
    keys("Tab", "Enter")
    expect(page.get_by_text("Done for 1 of 1.")).to_be_visible()
    assert not site.job(job_id)["enabled"]

    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_role("button", name="Menu", exact=True).press("Enter")
    expect(focused).to_have_attribute("href", "/admin/")

    page.clock.install()
    page.goto("/admin/")
    warning = page.get_by_text("Cronsite did not answer")
    expect(warning).to_be_hidden()
    site.stop("serve")
    page.clock.fast_forward(11_000)
    expect(warning).to_be_visible()
