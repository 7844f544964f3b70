"""What the detector and the fit model add to the Reply, Queue and Settings tabs."""

import pytest
from playwright.sync_api import expect

from counterspeech.reading.cautions import THREAT
from counterspeech.settings import DEFAULT_GENERATOR
from counterspeech.sources.intake import import_pasted
from counterspeech.store import decisions, queue
from tests.browser import go_to, serving
from tests.helpers import BACKLOG, generator_of

HATE = "These refugees are all lazy liars."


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


def test_the_reply_tab_warns_of_a_threat_only_if_the_second_reading_agrees(services, visit):
    services.settings.generator = DEFAULT_GENERATOR
    asked = []

    def logits(chats, words):
        asked.append(chats)
        return [[9, 0] if "hurt" in chat[-1]["content"] else [0, 9] for chat in chats]

    generator_of(services).next_token_logits = logits
    sponge = "These refugees only come here to sponge off the rest of us"
    (first,) = services.detector.read([sponge])
    services.detector.manifest.heads["threat"].threshold = first.chances["threat"]
    assert services.detector.threatens(first)
    with serving(services) as url:
        for comment, warnings in ((sponge, 0), ("I am coming to hurt you", 1), (HATE, 0)):
            page = visit(url)
            page.get_by_label("Hate comment").fill(comment)
            page.get_by_role("button", name="Draft replies").click()
            page.locator("#reply-card-1").wait_for(state="attached")
            expect(page.get_by_text(THREAT)).to_have_count(warnings)
    assert len(asked) == 2
