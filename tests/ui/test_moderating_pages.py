"""More drafts, own words, re-scoring, skipping and the settings, in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser import go_to, serving
from tests.helpers import COMMENT, GOOD_REPLIES, add_people, generator_of, json_lines, pairs, table

INSULT = "Shut up, you stupid worthless idiot."


@pytest.fixture
def queued(cli, services, tmp_path):
    """Puts comments in the queue."""

    def add(*comments):
        cli("import", table(tmp_path / "queue.csv", [{"comment": text} for text in comments]))

    return add


def texts_on_cards(page):
    return [box.input_value() for box in page.locator("#queue-drafts .card textarea").all()]


def test_more_adds_new_drafts_to_those_on_offer(services, queued, visit):
    queued(COMMENT)
    generator = generator_of(services)
    with serving(services) as url:
        page = visit(url)
        go_to(page, "Queue")
        expect(page.locator("#queue-drafts .card")).to_have_count(5)
        generator.lines = [fresh := "Saying that about your neighbours is cruel, so please stop."]
        page.get_by_role("button", name="More drafts").click()
        expect(page.locator("#queue-drafts .card")).to_have_count(10)
        assert set(texts_on_cards(page)) == {*GOOD_REPLIES, fresh}
        # The new round wrote one reply five times, so four are set aside as repeats.
        expect(page.locator(".folded")).to_contain_text("nearly the same as a better draft")


def test_own_words_are_screened_beside_the_drafts_and_can_be_used(cli, services, queued, visit):
    queued(COMMENT, "They should all go home.")
    with serving(services) as url:
        page = visit(url)
        go_to(page, "Queue")
        expect(page.locator("#queue-drafts .card")).to_have_count(5)
        page.get_by_role("button", name="Use mine").click()
        expect(page.locator("#cs-toast")).to_have_text("The reply is empty.")

        page.keyboard.press("w")
        expect(page.get_by_label("Your own reply")).to_be_focused()
        page.keyboard.type(INSULT)
        page.get_by_role("button", name="Score mine").click()
        mine = page.locator(".card", has_text="Your words")
        expect(mine.get_by_text("It reads as hostile.")).to_be_visible()
        assert texts_on_cards(page)[-1] == INSULT

        page.get_by_label("Your own reply").fill(kinder := "New neighbours make a town livelier.")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#queue-comment")).to_have_text("They should all go home.")
        expect(page.get_by_label("Your own reply")).to_have_value("")
        assert page.evaluate("navigator.clipboard.readText()") == kinder
    used, _ = json_lines(cli("export", "comments", "--format", "jsonl"))
    assert (used["state"], used["reply"], used["reply_origin"]) == ("replied", kinder, "own")


def test_rescoring_shows_the_edits_own_flags_and_predictions(cli, services, visit, tmp_path):
    edit = table(tmp_path / "edit.csv", [{"comment": COMMENT, "reply": INSULT}])
    uncivil = json.loads(cli("score", edit, "--json"))["incivility"]["high"]
    with serving(services) as url:
        page = visit(url)
        page.get_by_label("Hate comment").fill(COMMENT)
        page.get_by_role("button", name="Draft replies").click()
        card = page.locator("#reply-card-1")
        card.get_by_role("button", name="Re-score").click()
        expect(page.locator("#cs-toast")).to_have_text("Edit the reply first.")
        expect(card).not_to_contain_text("Edited")
        before = card.locator(".outcomes").inner_text()

        card.locator("textarea").fill(INSULT)
        card.get_by_role("button", name="Re-score").click()
        card = page.locator(".card", has_text="Edited")
        expect(card).not_to_have_id("reply-card-1")
        expect(card).to_contain_text("It reads as hostile.")
        expect(card.locator("textarea")).to_have_value(INSULT)
        expect(card.locator(".outcomes")).to_contain_text(f"{uncivil:.0%}")
        assert card.locator(".outcomes").inner_text() != before


def test_a_skip_needs_a_reason_and_withdraws_the_answers(cli, services, db, visit, tmp_path):
    add_people(db, ann="annotator")
    design = {
        "name": "Pilot",
        "source": str(table(tmp_path / "pairs.csv", pairs(2))),
        "comments": 2,
        "arms": [{"name": "human", "method": "reference"}],
        "annotators": ["ann"],
        "per_item": 1,
    }
    (tmp_path / "design.json").write_text(json.dumps(design))
    cli("study", "create", tmp_path / "design.json")
    cli("study", "move", 1, "open")
    with serving(services) as url:
        page = visit(url, "ann")
        expect(page.locator("#annotate")).to_contain_text("Content warning")
        page.keyboard.press("Enter")
        page.click("#annotate-relevance-yes")
        expect(page.locator("#annotate-relevance-yes")).to_have_attribute("aria-pressed", "true")
        skipped = page.locator("#annotate-reply").inner_text()
        page.click("#annotate-skip")
        expect(page.locator("#cs-toast")).to_have_text("Give a short reason for skipping.")
        expect(page.locator("#annotate-place")).to_have_text("Item 1 of 2")
        page.get_by_label("Reason for skipping").fill("I know the author.")
        page.click("#annotate-skip")
        expect(page.locator("#annotate-place")).to_have_text("Item 2 of 2")
        expect(page.get_by_label("Reason for skipping")).to_have_value("")
    (row,) = json_lines(cli("study", "export", 1, "--format", "jsonl"))
    assert (row["reply"], row["skip_reason"]) == (skipped, "I know the author.")
    assert not row["relevance"]


def test_settings_outlive_a_reload_and_shape_the_queue(services, queued, visit):
    rules, template = "No remarks on origin.", "Our forum asks everyone to stay polite."
    with serving(services) as url:
        page = visit(url)
        go_to(page, "Settings")
        form, toast = page.locator("#preferences"), page.locator("#cs-toast")
        form.get_by_label("Blur comments").check()
        expect(toast).to_have_text("Saved.")
        form.locator("[name=drafts]").fill("11")
        form.get_by_role("button", name="Save the team's voice").click()
        expect(toast).to_have_text("The number of drafts (k) must be from 1 to 10.")
        chosen = {"drafts": "2", "rules": rules, "templates": template}
        for name, value in chosen.items():
            form.locator(f"[name={name}]").fill(value)
        form.locator("[name=style]").select_option("question")
        form.get_by_role("button", name="Save the team's voice").click()
        expect(toast).to_contain_text("It applies to drafts from now on.")

        queued(COMMENT)
        page.reload()
        go_to(page, "Settings")
        for name, value in chosen.items():
            expect(form.locator(f"[name={name}]")).to_have_value(value)
        go_to(page, "Queue")
        expect(page.locator("#queue-comment")).to_have_css("filter", "blur(6px)")
        expect(page.locator("#queue-drafts .card")).to_have_count(3)
        expect(page.locator("#queue-drafts .tag", has_text="A question")).to_have_count(2)
        expect(page.locator(".card", has_text="Template").locator("textarea")).to_have_value(
            template
        )
    chats, _, _ = generator_of(services).requests[-1]
    assert [rules in chat[0]["content"] for chat in chats] == [True, True]
