import shutil
import threading

import pytest

from admin.data.team_lessons import lessons
from counterspeech.errors import UserError
from counterspeech.models.manifest import CLASSIFIER_FILE, SecondReading
from counterspeech.moderation import deciding
from counterspeech.moderation.replies import add_missing_fit, as_written
from counterspeech.moderation.report import date_range, make_report
from counterspeech.reading.detector import KINDS
from counterspeech.sources.intake import import_pasted
from counterspeech.store import comments, queue, replies
from counterspeech.store.preferences import remember
from counterspeech.store.queue import View
from counterspeech.team.voice import Voice, save_voice
from tests.helpers import BACKLOG, candidate, generator_of, json_lines, wait_until

pytestmark = pytest.mark.threshold
HARMLESS, HATE, GERMAN, ITALIAN, THREAT = range(1, 6)


@pytest.fixture(autouse=True)
def backlog(db):
    import_pasted(db, BACKLOG)


def settle(services):
    while services.drafter.step():
        pass


def listed(db, **view):
    return [row.id for row in queue.upcoming(db, "mod", View(**view), 9)]


def test_threats_come_first_and_the_harmless_wait_for_nobody(services, db):
    settle(services)
    assert listed(db) == [THREAT, HATE, GERMAN, ITALIAN]
    assert listed(db, order="newest") == [THREAT, ITALIAN, GERMAN, HATE]
    assert listed(db, under_threshold=True) == [HARMLESS]
    assert make_report(db, *date_range("", "")).to_decide == 4
    assert listed(db, kind="threat") == [THREAT]
    assert listed(db, language="de") == listed(db, target="women") == [GERMAN]

    queue.claim(db, "mod", View(), HARMLESS)
    assert not services.drafter.step()
    deciding.ask_for_more(db, HARMLESS)
    services.drafter.step()
    assert replies.get_replies(db, HARMLESS)


def test_threats_are_found_though_the_generator_cannot_load(services, db):
    def fail(chat):
        raise UserError("The download failed.")

    generator_of(services).warm_up = fail
    services.drafter.start()
    try:
        assert "The download failed." in wait_until(lambda: services.drafter.problem)
    finally:
        services.drafter.stop()
    assert listed(db) == [THREAT, HATE, GERMAN, ITALIAN]


def test_a_threat_that_arrives_while_the_generator_loads_is_found(services, db):
    loading, loaded = threading.Event(), threading.Event()
    generator_of(services).warm_up = lambda chat: (loading.set(), loaded.wait())
    services.drafter.start()
    try:
        wait_until(loading.is_set)
        import_pasted(db, f"Listen. {comments.get_comment(db, THREAT).text}")
        wait_until(lambda: comments.get_comment(db, THREAT + 1).kind == "threat", seconds=60)
    finally:
        loaded.set()
        services.drafter.stop()


def test_the_teams_threshold_never_hides_a_threat_or_an_unchecked_language(services, db):
    settle(services)
    for threshold, waiting in ((1, [THREAT, ITALIAN]), (0, [THREAT, 1, 2, 3, 4])):
        save_voice(db, Voice(threshold=threshold))
        services.triage.follow_threshold()
        assert listed(db) == waiting


def test_a_dismissal_spares_threats_and_held_comments_and_is_undone_whole(services, db):
    settle(services)
    queue.claim(db, "other", View(), ITALIAN)
    assert queue.dismiss(db, "mod", queue.dismissable(db, "mod", View())) == 2
    assert listed(db, state="not_hate") == [HATE, GERMAN]
    assert lessons(db, "detector") == []
    queue.undo(db, "mod")
    assert listed(db) == [THREAT, HATE, GERMAN]
    assert queue.counts(db)["not_hate"] == 0


def test_doubtful_comments_get_a_second_reading_only_from_the_right_generator(cli, services, db):
    def readings():
        exported = json_lines(cli("export", "comments", "--format", "jsonl"))
        return [row["reading"] for row in exported[:2]]

    settle(services)
    assert readings() == ["first", "first"]
    assert "needs ibm-granite" in services.triage.second.obstacle
    manifest, library = services.detector.manifest, services.library
    weights = dict.fromkeys(KINDS, (0, 1, 0))
    model = services.settings.generator
    manifest.second_reading = SecondReading(model=model, doubtful_from=0.5, weights=weights)
    folder = shutil.copytree(library.folder("detector"), library.root / "detector" / "mine")
    (folder / CLASSIFIER_FILE).write_text(manifest.model_dump_json())
    library.activate("detector", "mine")
    generator_of(services).next_token_logits = lambda chats, words: [[0, 9]] * len(chats)
    settle(services)
    assert comments.get_comment(db, HATE).under_threshold
    assert readings() == ["first", "second"]


def test_decisions_and_edits_become_lessons(services, db):
    (draft,) = replies.add_replies(db, HATE, [candidate("Be nice.")])
    edit = as_written(db, services.scorer, "mod", draft, "Refugees work here too.")
    queue.decide(db, "mod", HATE, "waiting", "replied", edit)
    queue.decide(db, "mod", HARMLESS, "waiting", "not_hate")
    queue.decide(db, "mod", GERMAN, "waiting", "no_reply")
    assert {row["comment"][:5]: row["hostile"] for row in lessons(db, "detector")} == {
        "These": "yes",
        "The b": "no",
    }
    replies.judge(db, "mod", edit, "effectiveness", False)
    assert [list(row.values())[1:] for row in lessons(db, "fit")] == [
        ["Refugees work here too.", "", "", "no"],
        ["Be nice.", "no", "", ""],
    ]


def test_the_teams_decisions_retrain_the_detector(cli, services, db):
    """This team takes no offence at being called slow."""
    texts = [text for at in range(30) for text in (f"You slow fool, {at}", f"Bus {at} is late")]
    import_pasted(db, "\n".join(texts))
    for comment_id, text in enumerate(texts, THREAT + 1):
        queue.decide(
            db, "mod", comment_id, "waiting", "not_hate" if "fool" in text else "escalated"
        )
    (before,) = services.detector.severities(["You slow fool."])
    cli("train", "team", "detector", "--name", "ours")
    cli("models", "activate", "detector", "ours")
    (after,) = services.detector.severities(["You slow fool."])
    assert before > services.library.manifest("detector", "bundled").threshold
    assert after < services.detector.threshold
    assert services.detector.manifest.training["baseline"]["name"] == "bundled"


def test_what_the_first_release_stored_joins_in(services, db):
    remember(db, "view of mod", {"state": "waiting", "order": "newest", "hostile_only": True})
    assert deciding.view_of(db, "mod") == View(order="newest")
    (old,) = replies.add_replies(db, HATE, [candidate(low=0.3)])
    assert replies.get_reply(db, old).candidate.as_json()["fit"] is None
    add_missing_fit(db, services.scorer, comments.get_comment(db, HATE))
    scored = replies.get_reply(db, old).candidate
    assert (0 < scored.fit < 1, scored.scores["incivility"]["low"]) == (True, 0.3)
