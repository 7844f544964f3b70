"""Pages in a real Chromium."""

import pytest

from benchmarks.harness.served import Client as Client
from benchmarks.harness.served import answers as answers
from benchmarks.harness.served import free_port as free_port
from benchmarks.harness.served import go_to as go_to
from benchmarks.harness.served import launch as launch
from benchmarks.harness.served import serving as serving
from benchmarks.harness.served import serving_apart as serving_apart
from tests.helpers import PASSWORD


@pytest.fixture
def visit():
    """Open a page in a browser of its own. It may not ask another host, or throw an error."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    faults = []
    with sync_playwright() as playwright:
        browser = launch(playwright)

        def open_page(url, name=None, heard=None):
            permissions = ["clipboard-read", "clipboard-write"]
            page = browser.new_context(
                viewport={"width": 1280, "height": 900}, permissions=permissions
            ).new_page()
            page.set_default_timeout(60_000)
            page.on(
                "request",
                lambda r: r.url.startswith((url, "data:", "blob:")) or faults.append(r.url),
            )
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("dialog", lambda dialog: dialog.accept())
            if heard is not None:
                page.on("requestfinished", lambda request: heard.append(_body(request)))
            page.goto(url)
            if name:
                page.get_by_label("Name").fill(name)
                page.get_by_label("Password").fill(PASSWORD)
                page.keyboard.press("Enter")
            page.get_by_role("tab", name="Settings").wait_for()
            return page

        yield open_page
        browser.close()
    assert not faults


def _body(request):
    response = request.response()
    if "/assets/" in request.url or "/static/" in request.url or 300 <= response.status < 400:
        return ""
    return f"{response.headers} {response.text()}"


def choose(page, label, *options):
    """Pick in one of Gradio's dropdowns."""
    page.get_by_label(label, exact=True).click()
    for option in options:
        page.get_by_role("option", name=option, exact=True).click()
    page.keyboard.press("Escape")
    page.get_by_label(label, exact=True).blur()
    page.locator("li[role=option]").first.wait_for(state="detached")


def answer_questions(page, yes):
    """Answer the page's questions from now on. Returns a function that waits for the next one."""
    page.evaluate("yes => { asked = []; confirm = text => asked.push(text) && yes; }", yes)

    def next_question():
        page.wait_for_function("asked.length")
        return page.evaluate("asked.shift()")

    return next_question
