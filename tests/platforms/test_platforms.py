"""What every platform must do. Matrix and WordPress are real servers, and the others are mocks."""

import time
import zipfile

import pytest
from markdown_it import MarkdownIt

from admin.data.backup import back_up, restore
from counterspeech.errors import UserError
from counterspeech.moderation.polling import Poller
from counterspeech.moderation.posting import Sender
from counterspeech.sources import connections
from counterspeech.sources.exports.format import html_text
from counterspeech.sources.platforms import PLATFORMS
from counterspeech.sources.platforms.inert import WORD_JOINER, inert, inert_markdown
from counterspeech.sources.platforms.protocol import Unavailable
from counterspeech.store import comments, decisions, followups, outbox, queue, replies, sources
from counterspeech.store.schema import posts
from tests.helpers import candidate
from tests.platforms.servers import MOCKED, REAL
from tests.platforms.steps import HARMLESS, HATE, REPLY, connect, poll, send, use, waiting

pytestmark = pytest.mark.threshold
LIVELY = (
    "@room, see <b>this</b> & *that*, u/someone [x](y) #news :smile:\n!ban me\n/kick\n1. one\n- two"
)


def on(*names):
    return pytest.mark.parametrize("community", names, indirect=True)


every_platform = on(*REAL, *MOCKED)


@every_platform
def test_a_reply_is_posted_once_under_its_comment_and_the_answer_is_followed(
    services, db, community
):
    connect(services, community)
    key = community.write(HATE, community.write(HARMLESS))
    poll(services)
    assert waiting(db) == [HATE]
    comment = use(services)
    assert comment.parent == HARMLESS
    assert not Sender(db).step(), "Undo has ten seconds."
    send(services)
    send(services)
    ((ours, parent, text),) = community.team_replies()
    assert (parent, html_text(text)) == (key, REPLY)
    with pytest.raises(UserError, match="gone out"):
        queue.undo(db, "mod")

    community.write("Fair enough, I will think about it.", ours)
    poll(services)
    followup = followups.followups_of(db, [comment.id])[comment.id]
    assert (followup.incivility, followup.reentry, followup.final) == ("low", "non_hateful", False)
    assert waiting(db) == []


@every_platform
@pytest.mark.parametrize("change", ["deleted", "changed"])
def test_a_comment_that_is_gone_or_changed_is_not_answered(services, db, community, change):
    connect(services, community)
    key, edited = community.write(HATE), "Women are too stupid for politics."
    poll(services)
    use(services)
    community.delete(key) if change == "deleted" else community.edit(key, edited)
    send(services)
    poll(services)
    assert community.team_replies() == []
    (trouble,) = outbox.troubles_of(db, "mod")
    assert change in trouble.error
    assert outbox.troubles_of(db, "other") == []
    assert decisions.decided(db) == []
    assert waiting(db) == [edited] * (change == "changed")


@every_platform
def test_polling_learns_of_a_deletion(services, db, community, monkeypatch):
    monkeypatch.setattr("counterspeech.moderation.polling.POLLS_BETWEEN_CHECKS", 0)
    connect(services, community)
    key = community.write(HATE)
    poll(services)
    community.delete(key)
    poll(services)
    assert comments.get_comment(db, 1).state == "withdrawn"
    assert followups.followups_of(db, [1])[1].deleted


@every_platform
def test_a_lost_answer_does_not_double_the_reply(services, db, community, monkeypatch):
    connect(services, community)
    community.write(HATE)
    poll(services)
    use(services, f"{REPLY} {LIVELY}")
    platform = PLATFORMS[community.kind]
    reply, calls = platform.reply, []

    def losing_the_answer(*arguments):
        calls.append(reply(*arguments))
        raise Unavailable("It timed out.")

    monkeypatch.setattr(platform, "reply", losing_the_answer)
    send(services)
    assert outbox.troubles_of(db, "mod")[0].state == "sending"
    send(services)
    assert len(calls) == 1
    assert outbox.troubles_of(db, "mod") == []
    ((_, _, held),) = community.team_replies()
    assert "@room" not in held
    assert "\n!ban" not in held
    assert community.kind == "matrix" or "<b>" not in held


@on(*MOCKED)
def test_a_gateways_time_out_is_not_retried_by_the_client(services, community):
    connect(services, community)
    community.write(HATE)
    poll(services)
    use(services)
    community.lose_answers = 3
    send(services)
    send(services)
    assert len(community.team_replies()) == 1


@every_platform
def test_a_wrong_secret_is_refused_and_nothing_is_kept(db, community):
    wrong = {
        name: "wrong" if value == community.secret else value
        for name, value in community.given.items()
    }
    with pytest.raises(UserError, match=r"40[13]"):
        connections.add_platform(db, "town", community.kind, wrong)
    assert sources.list_sources(db) == []


@on(*MOCKED)
def test_a_burst_is_paged_and_a_rate_limit_is_honoured(services, db, community):
    connect(services, community)
    written = {community.write(f"{HARMLESS} {at}") for at in range(230)}
    community.fault = (429, {"retry-after": "600"})
    source = poll(services)
    assert source.next_poll_at > time.time() + 590
    assert "429" in source.error
    assert community.secret not in source.error
    community.fault = None
    assert poll(services).error == ""
    assert set(db.values(posts.select().with_only_columns(posts.c.key))) == written


@on("discourse")
def test_polling_backs_off_and_posting_waits_while_the_server_is_down(services, db, community):
    connect(services, community)
    community.write(HATE)
    poll(services)
    use(services)
    community.stop()
    waits = [round(poll(services).next_poll_at - time.time()) for _ in range(4)]
    assert waits == [1, 2, 4, 8]
    send(services)
    assert "did not answer" in outbox.troubles_of(db, "mod")[0].error
    community.start()
    send(services)
    assert len(community.team_replies()) == 1


@on("discourse")
def test_nothing_is_posted_unless_it_is_on_and_stays_on_and_is_not_undone(services, db, community):
    source = connect(services, community, posting=False)
    community.write(HATE)
    community.write(HATE, author="team")
    poll(services)
    assert waiting(db) == [HATE]
    use(services, posting=False)
    send(services)
    queue.undo(db, "mod")
    connections.switch(db, source, posting=True)
    with pytest.raises(UserError, match="just been turned on"):
        use(services, posting=False)
    use(services)
    queue.undo(db, "mod")
    send(services)
    use(services)
    connections.switch(db, source, posting=False)
    send(services)
    assert len(community.team_replies()) == 1
    assert "turned off" in outbox.troubles_of(db, "mod")[0].error
    assert waiting(db) == [HATE]


@on("discourse")
def test_a_secret_is_in_no_backup_and_a_restored_outbox_posts_nothing_twice(
    cli, services, db, community, monkeypatch, tmp_path
):
    monkeypatch.setattr("sys.stdin.readline", lambda: f"{community.secret}\n")
    cli(
        "sources",
        "add",
        "town",
        "--platform",
        "discourse",
        "--address",
        community.url,
        "--user",
        "team",
    )
    assert "posting off" in cli("sources", "list")
    cli("sources", "change", "town", "--posting")
    community.write(HATE)
    poll(services)
    use(services)
    with zipfile.ZipFile(backup := back_up(db)) as archive:
        assert not any(
            community.secret.encode() in archive.read(name) for name in archive.namelist()
        )
    assert community.secret not in cli("sources", "list") + cli("export", "comments")
    send(services)

    restore(tmp_path / "elsewhere", backup)
    monkeypatch.setenv("COUNTERSPEECH_HOME", str(tmp_path / "elsewhere"))
    assert "enter it again" in cli("sources", "test", "town", fails=True)
    cli("sources", "change", "town", "--secret")
    restored = services.open(services.settings.model_copy(update={"home": tmp_path / "elsewhere"}))
    send(restored)
    assert list(outbox.deliveries(restored.db, [1]).values()) == ["posted"]
    assert len(community.team_replies()) == 1
    cli("sources", "remove", "town", "--yes")
    assert list((tmp_path / "elsewhere" / "secrets").iterdir()) == []
    assert REPLY in cli("export", "comments")


@on("discourse")
def test_an_answered_comment_gets_no_second_reply_and_keeps_its_escalation(services, db, community):
    connect(services, community)
    key = community.write(HATE)
    poll(services)
    queue.decide(db, "mod", 1, "waiting", "escalated", reason="A regular")
    (reply_id,) = replies.add_replies(db, 1, [candidate()])
    queue.decide(db, "mod", 1, "escalated", "replied", reply_id, post_at=0)
    community.write("Other words of ours.", key, author="team")
    send(services)
    assert len(community.team_replies()) == 1
    assert "already answered" in outbox.troubles_of(db, "mod")[0].error
    assert decisions.decision_on(db, 1).reason == "A regular"


@on(REAL[0])
def test_a_reply_in_a_matrix_thread_stays_there_and_mentions_nobody(services, community):
    connect(services, community)
    root = community.write(HARMLESS)
    relation = {"rel_type": "m.thread", "event_id": root, "m.in_reply_to": {"event_id": root}}
    key = community.send(
        f"> <@someone:town.invalid> {HARMLESS}\n\n{HATE}", {"m.relates_to": relation}
    )
    poll(services)
    assert use(services).text == HATE
    send(services)
    (event,) = community.team_events()
    assert event["content"]["m.relates_to"] == relation | {"m.in_reply_to": {"event_id": key}}
    assert event["content"]["m.mentions"] == {}


@on(REAL[1])
def test_a_held_wordpress_comment_comes_in_once_it_is_approved(services, db, community):
    connect(services, community)
    community.set_status(key := community.write(HATE), "hold")
    for at in range(12):
        community.write(f"{HARMLESS} {at}")
    poll(services)
    assert waiting(db) == []
    community.set_status(key, "approved")
    poll(services)
    assert waiting(db) == [HATE]


@pytest.mark.parametrize(
    "address", ["http://forum.example", "ftp://127.0.0.1", "https://me:pw@forum.example", "forum"]
)
def test_an_unsafe_address_is_refused_before_any_request(db, address, monkeypatch):
    monkeypatch.setattr("httpx.Client.send", lambda *arguments, **options: pytest.fail("sent"))
    with pytest.raises(UserError, match="https://"):
        connections.add_platform(
            db, "town", "discourse", {"address": address, "user": "u", "key": "k"}
        )


def test_a_reply_reads_the_same_after_markdown_and_holds_no_trigger():
    rendered = MarkdownIt().render(
        inert_markdown(f"{LIVELY}\n\n    code `x`\n# big\n> quote\n===\n![a](b)")
    )
    assert not set(rendered.replace("<p>", "").replace("</p>", "")) & set("<>")
    assert html_text(MarkdownIt().render(inert_markdown(LIVELY))).replace(WORD_JOINER, "") == LIVELY
    assert not any(
        trigger in inert(LIVELY)
        for trigger in ("@room", "u/someone", "#news", ":smile:", "!ban", "\n/")
    )
    assert inert("Stop! It is 50/50, or so: your call.") == "Stop! It is 50/50, or so: your call."
    cited = "See https://forum.example/@team/our_rules#hate or write to mods@forum.example."
    assert inert(cited) == inert_markdown(cited) == cited


@pytest.mark.parametrize("community", ["discourse"], indirect=True)
def test_a_long_gap_is_read_between_rate_limits(services, db, community, monkeypatch):
    community.write(HARMLESS)
    connect(services, community)
    for at in range(170):
        community.write(f"{HARMLESS} {at}")
    answer, allowed = community.answer, []
    monkeypatch.setattr(
        community, "answer", lambda *a: answer(*a) if allowed and allowed.pop() else (429, {})
    )
    for _ in range(4):
        allowed[:] = [True, True]
        Poller(db).poll(sources.find_source(db, "town"))
    assert (len(db.rows(posts.select())), sources.find_source(db, "town").error) == (171, "")


@pytest.mark.parametrize("community", ["discourse"], indirect=True)
def test_a_reply_that_a_rate_limit_refused_can_be_undone(services, db, community, monkeypatch):
    connect(services, community)
    community.write(HATE)
    poll(services)
    use(services)
    answer = community.answer
    monkeypatch.setattr(community, "answer", lambda *a: (429, {}) if a[2] else answer(*a))
    send(services)
    assert "429" in outbox.troubles_of(db, "mod")[0].error
    queue.undo(db, "mod")
    assert waiting(db) == [HATE]
