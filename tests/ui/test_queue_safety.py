"""Two moderators in one queue: no key does what was not meant, and no stale page strands them.

A server and a browser are slow to start, so each test takes several steps on one page.
"""

import threading

from playwright.sync_api import expect
from sqlalchemy import update

from counterspeech.sources.intake import import_pasted
from counterspeech.store import decisions, deletion, queue, schema
from counterspeech.team.voice import Voice, save_voice
from tests.browser import Client, answer_questions, go_to, serving
from tests.helpers import add_people, generator_of, wait_until

INSULT = "Shut up, you stupid worthless idiot."
KIND = "That is a cruel thing to say, so please stop."


def shows(page, number):
    expect(page.locator("#queue-comment")).to_have_text(f"Go home {number}.")


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


def typing_before_the_drafts_is_text(page, db):
    page.keyboard.type("enlux")
    expect(page.locator("#queue-own")).to_have_value("nlux")
    assert queue.counts(db)["waiting"] == 12


def an_own_reply_outlives_leaving_and_the_list_has_pages(page, db):
    page.click("#queue-next")
    page.get_by_role("button", name="Go home 11.").click()
    shows(page, 11)
    page.click("#queue-previous")
    page.get_by_role("button", name="Go home 1.").click()
    expect(page.locator("#queue-own")).to_have_value("nlux")


def keys_are_shortcuts_after_choosing_an_order(page, db):
    page.focus("#queue-order")
    page.keyboard.press("ArrowDown")
    shows(page, 12)
    page.focus("#queue-order")
    page.keyboard.press("n")
    shows(page, 11)
    page.select_option("#queue-order", "oldest")
    shows(page, 1)


def an_insult_is_shown_before_it_is_used(page, db):
    page.evaluate("navigator.clipboard.writeText('untouched')")
    question = answer_questions(page, yes=False)
    page.fill("#queue-own", INSULT)
    page.keyboard.press("Control+Enter")
    assert "It reads as hostile." in question()
    expect(page.locator("#cs-toast")).to_have_text("Nothing was changed.")
    assert (queue.counts(db)["replied"], clipboard(page)) == (0, "untouched")


def own_words_are_stored_once(page):
    page.click("#queue-score-own")  # The step before has sent the same words.
    expect(page.locator("#cs-toast")).to_contain_text("Scored")
    expect(page.locator(".card", has_text="Your words")).to_have_count(1)


def a_draft_that_is_restored_is_no_edit(page):
    expect(page.locator(".card", has_text="Select")).to_have_count(5)
    card = page.locator("#queue-card-1")
    for text, edits in ((KIND, 1), (card.locator("textarea").input_value(), 0)):
        card.locator("textarea").fill(text)
        page.click("#queue-card-1-relevance-yes")
        expect(card.locator(".tag", has_text="Edited")).to_have_count(edits)


def a_stale_comment_is_named_and_left_behind(page, db, bob):
    toast = page.locator("#cs-toast")
    page.locator("#queue-card-1").wait_for()
    db.change(update(schema.comments).values(claimed_until=0))
    bob.act("queue", "open", other=1)
    page.click("#queue-card-1-use")
    expect(toast).to_contain_text("Another moderator has that comment open.")
    shows(page, 2)
    assert clipboard(page) == "untouched"
    deletion.delete_comments(db, deletion.Selection(2))
    page.keyboard.press("x")
    expect(toast).to_contain_text("has been deleted")
    shows(page, 3)


def logging_out_frees_a_comment(db, bob):
    bob.http.post("/logout")
    assert queue.upcoming(db, "ann", queue.View(), 1)[0].id == 1


def a_sent_reply_is_not_replaced_unasked(page, db, bob):
    bob.act("queue", "use", comment=4, seen="waiting", text=KIND)
    question = answer_questions(page, yes=False)
    page.select_option("#queue-state", "replied")
    shows(page, 4)
    page.locator("#queue-card-1").wait_for()
    expect(page.locator(".card", has_text="bob's words")).to_have_count(1)
    for key in "n2":
        page.keyboard.press(key)
        assert f"the reply that bob sent: “{KIND}”" in question()
    assert decisions.decision_on(db, 4).reply.text == KIND
    assert bob.act("queue", "undo")["message"] == "Undone."


def drafts_from_before_the_rules_are_marked(page, db):
    page.select_option("#queue-state", "waiting")
    page.locator(".card", has_text="Select").first.wait_for()
    expect(page.get_by_text("before the community's rules changed")).to_have_count(0)
    save_voice(db, Voice(rules="No remarks on origin."))
    page.click("#queue-more")
    expect(page.locator(".card", has_text="Select")).to_have_count(10)
    expect(page.get_by_text("before the community's rules changed")).to_have_count(5)


def a_failure_in_drafting_is_shown(page, services):
    def fail(on_text):
        raise MemoryError  # It has no message of its own.

    generator_of(services).before_answering = fail
    page.click("#queue-more")
    expect(page.locator("#queue-drafts")).to_contain_text("The app failed with MemoryError")


def test_a_shared_queue(services, db, visit):
    add_people(db, ann="moderator", bob="moderator")
    import_pasted(db, "\n".join(f"Go home {number}." for number in range(1, 13)))
    may_answer = threading.Event()
    generator_of(services).before_answering = lambda on_text: may_answer.wait()
    with serving(services) as url:
        page, bob = visit(url, "ann"), Client(url, "bob")
        go_to(page, "Queue")
        shows(page, 1)
        try:
            typing_before_the_drafts_is_text(page, db)
        finally:
            may_answer.set()
        an_own_reply_outlives_leaving_and_the_list_has_pages(page, db)
        keys_are_shortcuts_after_choosing_an_order(page, db)
        an_insult_is_shown_before_it_is_used(page, db)
        own_words_are_stored_once(page)
        a_draft_that_is_restored_is_no_edit(page)
        a_stale_comment_is_named_and_left_behind(page, db, bob)
        logging_out_frees_a_comment(db, bob)
        wait_until(lambda: queue.upcoming(db, "bob", queue.View(search="home 4"), 1)[0].ready)
        a_sent_reply_is_not_replaced_unasked(page, db, Client(url, "bob"))
        drafts_from_before_the_rules_are_marked(page, db)
        a_failure_in_drafting_is_shown(page, services)
