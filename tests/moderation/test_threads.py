"""Sources of files: threads, follow-up by itself, and privacy."""

import time

import pytest

from admin.data.team_corpus import team_rows
from counterspeech.errors import UserError
from counterspeech.moderation import deciding
from counterspeech.moderation.conversation import conversation_of
from counterspeech.moderation.report import date_range, make_report
from counterspeech.outcomes import Outcome
from counterspeech.sources.tables import read_table
from counterspeech.store import (
    comments,
    decisions,
    deletion,
    followups,
    posts,
    queue,
    replies,
    schema,
)
from counterspeech.store.states import CommentState
from counterspeech.team.periods import Periods, save_periods
from counterspeech.team.voice import Voice, save_voice
from tests.helpers import json_lines, table
from tests.platforms.steps import HARMLESS, HATE, REPLY, use, waiting

pytestmark = pytest.mark.threshold
LONG_AGO, HOUR = 1_700_000_000, 3600


def post(id, parent, author, body, hours=0, hostile="", start=LONG_AGO):
    return {
        "id": id,
        "parent_id": parent,
        "author": author,
        "body": body,
        "created_at": start + hours * HOUR,
        "hostile": hostile,
    }


FIRST = [post("1", "", "ada", HARMLESS), post("2", "1", "ben", HATE, 1)]
OURS = post("3", "2", "team", f"Hi. {REPLY}", 2)


@pytest.fixture
def bring(services, tmp_path):
    def imported(*rows):
        stored = services.inbox.import_file("forum", table(tmp_path / "threads.csv", rows)).stored
        services.inbox.catch_up()
        return stored

    return imported


def followup_of(db, comment_id=1):
    return followups.followups_of(db, [comment_id])[comment_id]


def test_two_imports_close_the_loop(cli, services, db, tmp_path):
    assert "Queued 1 comment" in cli(
        "import", table(tmp_path / "1.csv", FIRST), "--source", "forum"
    )
    comment = use(services, posting=False)
    assert [one.text for one in conversation_of(db, comment).above] == [HARMLESS]
    later = [
        post("4", "3", "ben", "Fair enough, I will think about it.", 3),
        OURS,
        post("2", "1", "[deleted]", "[deleted]", 1),
        FIRST[0],
    ]
    printed = cli("import", table(tmp_path / "2.csv", later), "--source", "forum")
    assert "Added 2 posts; 1 changed, and 1 were known" in printed
    (row,) = json_lines(cli("export", "comments", "--format", "jsonl"))
    expected = {
        "source_id": "2",
        "comment": HATE,
        "state": "replied",
        "source": "forum",
        "deleted": "yes",
        "observed_incivility": "low",
        "observed_reentry": "non_hateful",
        "observed_by": "model",
        "later_posts": 1,
    }
    assert expected.items() <= row.items()
    assert team_rows(db, observed_only=True)[0]["reentry"] == "non_hateful"


def test_outcomes_are_those_of_label_within_the_window_and_yield_to_a_person(
    cli, services, db, bring, tmp_path
):
    bring(*FIRST)
    use(services, posting=False)
    below = [
        post("4", "3", "ben", "a", 3, 1),
        post("5", "4", "cat", "b", 4, 0),
        post("6", "5", "ben", "c", 5, 1),
        post("7", "2", "dan", "beside our reply", 5, 1),
    ]
    bring(*below[::-1], post("8", "3", "eve", "too late", 80, 1))
    assert followup_of(db).ends_at is None
    bring(OURS)
    cli(
        "label",
        table(tmp_path / "all.csv", [*FIRST, OURS, *below]),
        "--out",
        tmp_path / "pairs.csv",
    )
    pair = next(
        row
        for _, row in read_table(tmp_path / "pairs.csv", ["reply"]).numbered(
            ["reply_id", "incivility_score", "reentry"]
        )
        if row["reply_id"] == "3"
    )
    found = followup_of(db)
    assert (found.incivility_score, found.reentry) == (
        float(pair["incivility_score"]),
        pair["reentry"],
    )
    assert (found.incivility, found.reentry, found.later_posts, found.later_hostile) == (
        "high",
        "hateful",
        2,
        2,
    )

    decisions.observe(db, 1, Outcome.REENTRY, "none")
    bring(post("9", "3", "ben", "d", 6, 1))
    assert decisions.decision_on(db, 1).observed == {"civility": "high", "reentry": "none"}


def test_an_outcome_is_pending_until_the_source_has_reported_after_its_window(
    services, db, bring, monkeypatch
):
    now = time.time()
    rows = [post("2", "", "ben", HATE, -1, start=now), post("3", "2", "team", REPLY, 0, start=now)]
    bring(rows[0])
    use(services, posting=False)
    bring(*rows)
    monkeypatch.setattr(time, "time", lambda: now + 73 * HOUR)
    services.inbox.catch_up()
    assert not followup_of(db).final
    assert team_rows(db, observed_only=True) == []
    bring(*rows)
    assert decisions.decision_on(db, 1).observed == {"civility": "medium", "reentry": "none"}


def test_a_comment_with_no_reply_is_followed_too(cli, services, db, bring):
    bring(*FIRST, post("3", "2", "ben", "again", 2, 1), post("4", "", "ben", "elsewhere", 3, 0))
    deciding.decide(db, "mod", comments.get_comment(db, 1), CommentState.NO_REPLY)
    found = followup_of(db)
    assert (found.incivility_score, found.reentry, found.later_posts, found.later_hostile) == (
        0.8,
        "hateful",
        2,
        1,
    )
    ((earlier, decision),) = conversation_of(db, comments.get_comment(db, 2)).earlier
    assert (earlier.text, decision.person) == (HATE, "mod")
    decisions.observe(db, decision.id, Outcome.REENTRY, "none")
    row = json_lines(cli("export", "comments", "--format", "jsonl"))[0]
    observed = [row[f"observed_{name}"] for name in ("incivility", "reentry", "by")]
    assert observed == ["high", "none", "model and person"]


def test_a_comeback_that_was_removed_at_once_is_still_hateful(services, db, bring):
    bring(*FIRST)
    use(services, posting=False)
    removed = post("4", "3", "ben", "Women are too stupid for politics.", 3)
    rows = [OURS | {"deleted": 0}, removed | {"deleted": 1}]
    bring(*rows)
    assert (followup_of(db).reentry, waiting(db)) == ("hateful", [])
    assert bring(*rows).unchanged == 2
    assert posts.get_post(db, 4).text == ""


def test_an_older_file_or_a_blank_body_undoes_no_edit(db, bring):
    bring(post("1", "", "ben", HARMLESS))
    bring(post("1", "", "ben", HATE))
    assert bring(post("1", "", "ben", HARMLESS), post("1", "", "ben", "")).updated == 0
    assert waiting(db) == [HATE]


def test_reddits_ids_are_adopted_and_our_own_reply_is_no_new_work(
    cli, services, db, bring, tmp_path
):
    comment = post("t1_b", "t3_a", "ben", HATE)
    cli("import", table(tmp_path / "plain.csv", [comment]))
    use(services, posting=False)
    bring(comment, post("t1_c", "t1_b", "team", REPLY, 1, hostile=1))
    assert (waiting(db), followup_of(db).reentry) == ([], "none")


def test_posts_numbered_from_zero_are_threaded_and_other_columns_are_refused(db, bring):
    rows = [post("0", "", "ada", HARMLESS), post("1", "0", "ben", HATE, 1)]
    bring(*rows)
    assert comments.get_comment(db, 1).parent == HARMLESS
    with pytest.raises(UserError, match="has a thread id, unlike earlier files"):
        bring(*(row | {"thread_id": "x"} for row in rows))


def test_a_pending_outcome_keeps_its_posts_but_not_for_ever(db, bring):
    now = time.time()
    bring(post("1", "", "ben", HATE, start=now), post("2", "1", "cat", HARMLESS, start=now))
    assert posts.expire(db, now + 7 * 24 * HOUR) == 0
    assert posts.expire(db, now + 40 * 24 * HOUR) == 1


def test_erasing_a_name_lists_the_accounts_that_used_it(db, bring):
    bring(*(post(at, "", "John", HARMLESS) | {"author_id": f"u{at}"} for at in "12"))
    reach = deletion.deletion_reach(db, deletion.Selection(author_names=["John"]))
    assert sorted(reach.accounts) == ["u1 (forum)", "u2 (forum)"]


def test_an_edit_replaces_a_waiting_comment_but_never_what_was_judged(services, db, bring):
    second, third = "Women are too stupid for politics.", "Gay people are all disgusting."
    bring(*FIRST)
    bring(post("2", "1", "ben", second, 1))
    assert comments.queue_texts(db) == [second]
    reply_id = deciding.reply_to_use(db, services.scorer, "mod", 2, None, REPLY)
    replies.judge(db, "mod", reply_id, "relevance", False)
    bring(post("2", "1", "ben", third, 1))
    assert waiting(db) == [third]
    assert [one.comment for one in replies.list_judgments(db)] == [second]
    bring(post("2", "1", "", "[removed]", 1))
    bring(*FIRST)
    assert waiting(db) == []


def test_a_source_keeps_the_decisions_of_a_plain_import_and_follows_the_threshold(
    cli, services, db, bring, tmp_path
):
    cli("import", table(tmp_path / "plain.csv", FIRST[1:]))
    use(services, posting=False)
    bring(*FIRST, OURS)
    assert (waiting(db), followup_of(db).reentry) == ([], "none")
    save_voice(db, Voice(threshold=0))
    services.triage.follow_threshold()
    services.inbox.catch_up()
    assert waiting(db) == [HARMLESS]


def test_ids_that_repeat_across_threads_and_circles_of_parents_do_no_harm(db, bring):
    rows = [
        post(a, b, "ben", f"{thread} {a}", hostile=1) | {"thread_id": thread}
        for thread in "xy"
        for a, b in ("12", "21")
    ]
    assert bring(*rows).added == 4
    assert [one.text for one in conversation_of(db, comments.get_comment(db, 3)).above] == ["y 2"]


def test_a_file_without_ids_is_refused_and_leaves_no_source(cli, tmp_path):
    assert "no id column" in cli(
        "import", table(tmp_path / "a.csv", [{"comment": HATE}]), "--source", "forum", fails=True
    )
    assert cli("sources", "list") == ""


def test_unflagged_posts_expire_and_outcomes_and_counts_stay(services, db, bring):
    rows = [*FIRST, post("3", "2", "cat", "Good morning, all.", 2)]
    bring(*rows)
    assert posts.expire(db, time.time() - HOUR) == 0
    assert posts.expire(db, time.time()) == 2
    assert b"Good morning" not in db.path.read_bytes()
    bring(post("4", "2", "cat", "Long after.", 900, 0))
    assert followup_of(db).incivility_score == -0.2
    bring(*rows)
    report = make_report(db, *date_range("2023-11-01", "2023-11-30"))
    assert (report.posts, report.flagged) == (3, 1)
    with pytest.raises(UserError, match="longer than the window"):
        save_periods(db, Periods.checked({"window_hours": 48, "keep_days": 2}))


def test_an_erased_author_is_gone_everywhere_and_stays_gone(cli, services, db, bring, tmp_path):
    rows = [
        post("1", "", "Benedikt", "A quiet word of mine."),
        post("2", "1", "Benedikt", HATE, 1),
        post("3", "2", "cat", "Women are too stupid for politics.", 2),
    ]
    bring(*rows)
    cli(
        "import",
        table(
            tmp_path / "plain.csv", [{"comment": "An older word of mine.", "author": "Benedikt"}]
        ),
    )
    while services.drafter.step():
        pass
    assert "Benedikt" not in cli("export", "comments", "--pseudonyms")
    assert deletion.delete_comments(db, deletion.Selection(author_names=["Benedikt"])) == 2
    bring(*rows)
    db.forget_deleted()
    stored = db.path.read_bytes().lower()
    assert not any(word in stored for word in (b"benedikt", b"word of mine", b"lazy liars"))
    assert queue.counts(db)["waiting"] == 1
    assert len(db.rows(schema.posts.select())) == 3


def test_levels_follow_the_communitys_quartiles_once_there_are_enough_replies(
    services, db, bring, monkeypatch
):
    monkeypatch.setattr("counterspeech.moderation.followup.REPLIES_FOR_QUARTILES", 4)
    bring(*(post(f"c{at}", "", "ben", f"comment {at}", hostile=1) for at in range(4)))
    for _ in range(4):
        use(services, posting=False)
    answers = [
        post(f"a{at}.{n}", f"r{at}", f"reader {n}", "fine", 2, 0)
        for at in range(4)
        for n in range(at + 1)
    ]
    bring(*(post(f"r{at}", f"c{at}", "team", REPLY, 1) for at in range(4)), *answers)
    assert [followup_of(db, at).incivility for at in (1, 2, 3, 4)] == [
        "high",
        "medium",
        "medium",
        "low",
    ]


def test_a_reply_that_was_posted_before_its_decision_is_still_ours_once_deleted(
    services, db, bring
):
    bring(*FIRST, OURS | {"hostile": 0}, post("4", "3", "ben", "Fair enough.", 3, 0))
    use(services, posting=False)
    services.inbox.catch_up()
    bring(OURS | {"body": "[deleted]"}, post("5", "3", "ben", "again", 4, 1))
    assert followup_of(db).reentry == "hateful"


def test_our_words_in_a_members_post_do_not_hide_it(services, db, bring):
    bring(*FIRST)
    use(services, posting=False)
    bring(OURS)
    bring(post("4", "2", "cat", f"{REPLY} Idiots.", 3, 1))
    assert waiting(db) == [f"{REPLY} Idiots."]


def test_an_edit_after_a_decision_comes_back_on_undo_or_as_a_threat(services, db, bring):
    edited, threat = (
        "Women are too stupid for politics.",
        "I know where you live and I am coming to hurt you.",
    )
    bring(*FIRST)
    use(services, posting=False)
    bring(post("2", "1", "ben", edited, 1))
    assert waiting(db) == []
    queue.undo(db, "mod")
    services.inbox.catch_up()
    assert waiting(db) == [edited]
    use(services, posting=False)
    bring(post("2", "1", "ben", threat, 1))
    bring(post("2", "1", "ben", "[deleted]", 1))
    assert waiting(db) == [threat]


@pytest.mark.parametrize("way", ["erased", "expired", "deleted"])
def test_a_parents_words_go_with_it_even_after_an_edit(db, bring, way):
    bring(*FIRST)
    bring(post("1", "", "ada", "[deleted]" if way == "deleted" else "The bus leaves at ten."))
    if way == "erased":
        deletion.delete_comments(db, deletion.Selection(author_names=["ada"]))
    elif way == "expired":
        posts.expire(db, time.time())
    assert comments.get_comment(db, 1).parent == ""


def test_a_post_with_nothing_to_see_is_not_queued_and_a_removed_source_keeps_its_rate(
    cli, db, bring
):
    bring(*FIRST, post("3", "2", "cat", "\u200b", 2, 1))
    assert waiting(db) == [HATE]
    cli("sources", "remove", "forum", "--yes")
    report = make_report(db, *date_range("2023-11-01", ""))
    assert (report.posts, report.flagged, cli("sources", "list")) == (3, 1, "")
