import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from admin.data.corpora import corpus_path, read_corpus
from counterspeech.errors import Cancelled, UserError
from counterspeech.moderation.drafter import Drafter
from counterspeech.moderation.replies import add_own, as_written, on_offer
from counterspeech.moderation.report import date_range, make_report
from counterspeech.outcomes import Outcome
from counterspeech.sources.intake import import_pasted
from counterspeech.store import comments, decisions, queue, replies
from counterspeech.store.queue import View
from counterspeech.team.voice import Voice, save_voice
from tests.helpers import GOOD_REPLIES, generator_of

BACKLOG = "What a nice day.\nYou are a stupid worthless idiot.\n100% of them are lazy."


@pytest.fixture(autouse=True)
def backlog(db):
    import_pasted(db, BACKLOG)


def drafted(db):
    return [at for at in (1, 2, 3) if any(r.source == "draft" for r in replies.get_replies(db, at))]


def test_two_moderators_are_never_handed_the_same_comment(db, monkeypatch):
    with ThreadPoolExecutor(6) as pool:
        held = list(pool.map(lambda name: queue.claim(db, name, View()), "abcdef"))
    assert sorted(comment.id for comment in held if comment) == [1, 2, 3]
    with pytest.raises(UserError, match="Another moderator"):
        queue.claim(db, "late", View(), 1)
    with pytest.raises(UserError, match="someone else"):
        queue.decide(db, "late", 1, "waiting", "no_reply")
    later = time.time() + queue.CLAIM_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert queue.claim(db, "late", View()).id == 1


def test_drafting_goes_in_order_but_an_opened_comment_first_and_survives_a_restart(services, db):
    services.drafter.step()
    queue.claim(db, "mod", View(), 3)
    services.drafter.step()
    assert drafted(db) == [1, 3]
    restarted = Drafter(db, services.suggester, services.triage)
    assert [restarted.step(), restarted.step()] == [True, False]
    assert len(generator_of(services).requests) == 3


def test_opening_a_comment_interrupts_drafting_ahead(services, db):
    def open_another(on_text):
        queue.claim(db, "mod", View(), 3)
        services.drafter.notice_change()

    generator_of(services).before_answering = open_another
    with pytest.raises(Cancelled):
        services.drafter.step()
    services.drafter.step()
    assert drafted(db) == [3]


def test_a_comment_that_fails_is_tried_again_after_the_others(services, db):
    def fail(on_text):
        raise UserError("The server answered 500.")

    generator_of(services).before_answering = fail
    with pytest.raises(UserError, match="500"):
        services.drafter.step()
    generator_of(services).before_answering = lambda on_text: None
    services.drafter.step()
    services.drafter.step()
    assert drafted(db) == [2, 3]
    services.drafter.step()
    assert drafted(db) == [1, 2, 3]


def test_sort_filter_and_search(services, db):
    services.drafter.step()

    def listed(**view):
        return [row.id for row in queue.upcoming(db, "mod", View(**view), 9)]

    assert listed(order="newest") == [3, 2, 1]
    assert listed(order="severity")[-1] == 1
    assert listed(search="%") == listed(search="LAZY") == [3]


def test_undo_walks_back_through_decisions(db):
    queue.decide(db, "mod", 1, "waiting", "later")
    queue.decide(db, "mod", 1, "later", "escalated")
    with pytest.raises(UserError, match="decided"):
        queue.decide(db, "mod", 1, "later", "no_reply")
    assert [comments.get_comment(db, queue.undo(db, "mod")).state for _ in range(2)] == [
        "later",
        "waiting",
    ]
    with pytest.raises(UserError, match="nothing to undo"):
        queue.undo(db, "mod")


def test_undo_never_skips_to_an_earlier_decision(db):
    queue.decide(db, "ann", 1, "waiting", "no_reply")
    queue.decide(db, "ann", 2, "waiting", "escalated")
    queue.claim(db, "bob", View("escalated"))
    with pytest.raises(UserError, match="Another moderator"):
        queue.undo(db, "ann")
    assert queue.counts(db)["no_reply"] == 1


def test_templates_are_ranked_beside_the_drafts(services, db):
    template = "Our forum asks everyone to stay polite."
    save_voice(db, Voice(k=2, templates=[template]))
    services.drafter.step()
    stored = replies.get_replies(db, 1)
    assert sorted(reply.source for reply in on_offer(stored, Outcome.CIVILITY, [template])) == [
        "draft",
        "draft",
        "template",
    ]
    assert len(on_offer(stored, Outcome.CIVILITY, [])) == 2


def test_observed_outcomes_reach_the_report_and_a_corpus(cli, services, db):
    services.drafter.step()
    edit = as_written(db, services.scorer, "mod", 1, "Please think again.")
    queue.decide(db, "mod", 1, "waiting", "replied", edit, 12)
    (sent,) = decisions.latest(db, "replied", 9)
    assert sent.before_edit in GOOD_REPLIES
    decisions.observe(db, sent.id, Outcome.REENTRY, "none")
    with pytest.raises(UserError, match="recorded outcome"):
        queue.decide(db, "mod", 1, "replied", "no_reply")
    figures = make_report(db, *date_range("", ""))
    assert (figures.share_of_replies(edited=True), figures.median_seconds) == (1, 12)
    assert [
        (row.observed, row.predicted) for row in figures.comparisons if row.level == "none"
    ] == [(1, sent.reply.candidate.scores["reentry"]["none"])]
    cli("data", "team", "--name", "ours", "--observed")
    (row,) = read_corpus(corpus_path(services.settings, "ours"))
    assert (row["reply"], row["reentry"], row["incivility"]) == ("Please think again.", "none", "")


def test_an_edit_that_is_taken_back_is_the_draft_again(services, db):
    services.drafter.step()
    draft = replies.get_reply(db, 1)
    edit = as_written(db, services.scorer, "ann", 1, "Please think again.")
    assert as_written(db, services.scorer, "ann", edit, draft.text) == 1
    offered = on_offer(replies.get_replies(db, 1), Outcome.CIVILITY, [])
    assert [reply.origin for reply in offered] == ["draft"] * 5
    assert as_written(db, services.scorer, "ann", 1, "Please think again.") == edit


def test_own_words_are_stored_once_for_each_person(services, db):
    ids = [add_own(db, services.scorer, name, 1, "Please stop.") for name in ("ann", "ann", "bob")]
    assert [(reply.id, reply.person) for reply in replies.get_replies(db, 1)] == [
        (ids[1], "ann"),
        (ids[2], "bob"),
    ]
