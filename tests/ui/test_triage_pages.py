"""What the detector and the fit model add to the Queue and Settings tabs."""

import pytest
from playwright.sync_api import expect

from counterspeech.sources.intake import import_pasted
from counterspeech.store import decisions, queue
from tests.browser import go_to, serving
from tests.helpers import BACKLOG, generator_of


@pytest.mark.threshold
def test_a_backlog_is_triaged_reranked_and_dismissed(services, db, visit):
    import_pasted(db, BACKLOG)
    generator_of(services).lines = [
        "Calling refugees lazy liars is unfair to people who fled for their lives.",
        "That is a hateful thing to say, so please stop.",
    ]
    while services.drafter.step():
        pass
    with serving(services) as url:
        page = visit(url)
        go_to(page, "Queue")
        expect(page.locator("#queue-reading .threat")).to_have_text("Threat")
        expect(page.locator("#queue-escalated")).to_have_class("primary")
        page.keyboard.type("y")
        page.keyboard.type("Knows his address")
        page.keyboard.press("Enter")
        expect(page.locator("#queue-reading")).to_contain_text("Against migrants")
        assert decisions.decision_on(db, 5).reason == "Knows his address"

        expect(page.locator("#queue-card-1 .merit")).to_contain_text("= fit")
        page.fill("#queue-card-1-text", "I tried that recipe last weekend.")
        page.click("#queue-card-1-rescore")
        expect(page.locator("#queue-card-1-text")).to_have_value(generator_of(services).lines[1])

        page.select_option("#queue-language", "de")
        expect(page.locator("#queue-comment")).to_contain_text("Frauen")
        page.keyboard.type("h")
        expect(page.locator("#queue-state")).to_contain_text("Not hate (1)")
        page.select_option("#queue-language", "")
        expect(page.locator("#queue-comment")).to_contain_text("refugees")
        page.select_option("#queue-state", "under")
        expect(page.locator("#queue-comment")).to_contain_text("bus")
        page.dblclick("#queue-dismiss")
        expect(page.locator("#queue-state")).to_contain_text("Not hate (2)")
        page.keyboard.type("u")
        expect(page.locator("#queue-state")).to_contain_text("Under the threshold (1)")

        go_to(page, "Settings")
        expect(page.locator("select[name=threshold]")).to_contain_text("50%: finds")
        page.select_option("select[name=threshold]", "0.0")
        page.get_by_role("button", name="Save the team's voice").click()
        expect(page.locator("#cs-toast")).to_contain_text("Saved")
        assert queue.counts(db)["waiting"] == 3
