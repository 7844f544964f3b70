"""Experiments through the real queue, follow-up and pages."""

import io
import json
import random
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import pytest
from playwright.sync_api import expect

from benchmarks.experiments import EMPATHY, FACTS, NO_REPLY
from counterspeech.drafting.prompts import STYLES
from counterspeech.errors import Stale, UserError
from counterspeech.moderation import deciding
from counterspeech.moderation.experiments import enrolment
from counterspeech.moderation.experiments.design import Design
from counterspeech.moderation.experiments.results import results_of
from counterspeech.moderation.replies import add_templates
from counterspeech.store import comments, deletion, experiments, posts, queue, replies
from counterspeech.store.posts import Arrival
from counterspeech.store.states import CommentState, ExperimentState
from counterspeech.team.accounts import LOCAL
from counterspeech.team.voice import Voice, save_voice
from counterspeech.ui.fields import Fields
from counterspeech.ui.queue import QueueTab
from counterspeech.ui.report import report_file
from tests.browser import Client, answer_questions, go_to, serving
from tests.helpers import generator_of
from tests.platforms.steps import HARMLESS, HATE, REPLY

pytestmark = pytest.mark.threshold
TEMPLATE = {"kind": "template", "value": REPLY}


def arrive(services, *posts):
    services.inbox.receive("forum", posts)
    services.inbox.catch_up()


def hate(key, author, text=HATE):
    return Arrival(key, text, author=author, author_name=author)


def start(db, *arms, **values):
    design = Design(name="Trial", seed=1, arms=arms, window_hours=24, **values)
    return experiments.get_experiment(
        db, experiments.start(db, "Trial", design.model_dump(mode="json"), {"authors": 60})
    )


def a_day_later(services, monkeypatch):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 25 * 3600)
    arrive(services)


@pytest.mark.parametrize("effect", [-0.5, 0])
def test_a_planted_effect_is_recovered_and_no_other_is_claimed(
    cli, services, db, monkeypatch, tmp_path, effect
):
    rng, tab = random.Random(0), QueueTab(services)
    arrive(services, *(hate(f"c{at}", f"member{at % 60}") for at in range(70)))
    experiment = start(db, NO_REPLY, TEMPLATE)
    later, answered = [], {}
    services.suggester.warm_up()
    while comment := queue.claim(db, LOCAL.name, queue.View()):
        sent = {"comment": comment.id, "seen": "waiting", "milliseconds": 5000}
        page = tab.screen(LOCAL, Fields(sent | {"eligible": "yes"})).html
        answered[comment.author] = "Leave the comment unanswered" not in page
        if answered[comment.author]:
            shown = page.partition('{"rank": 1, "reply": ')[2]
            tab.use(LOCAL, Fields(sent | {"reply": shown.partition("}")[0], "text": REPLY}))
            later.append(Arrival(f"r{comment.id}", REPLY, comment.source_id, "team"))
        else:
            tab.decide(LOCAL, Fields(sent | {"decision": "no_reply"}))
    for author, replied in answered.items():
        again = rng.random() < 0.7 + effect * replied
        later.append(
            Arrival(f"later {author}", HATE if again else "Nice weather today.", author=author)
        )
    arrive(services, *later)
    experiments.set_state(db, experiment.id, ExperimentState.STOPPED)
    experiment = experiments.get_experiment(db, experiment.id)
    early = results_of(db, experiment)
    assert (early.effects, {row["later_hate"] for row in early.rows}) == (None, {None})

    a_day_later(services, monkeypatch)
    results = results_of(db, experiment)
    found = results.effects["later_hate"]["template 2"]
    assert found.low <= effect <= found.high
    assert found.verdict == ("lower" if effect else "unclear")
    assert {row["incivility"] for row in results.rows} == {0}, "Our own reply does not count."
    assert sum(arm.authors for arm in results.arms.values()) == 60
    assert {(arm.overruled, arm.missing) for arm in results.arms.values()} == {(0, 0)}
    with serving(services) as url:
        assert results.sentences("later_hate")[0] in unescape(
            Client(url).act("experiments", "show")["html"]
        )
    report = report_file(services, "", "")
    assert ("later hate was lower" in report, "That may be chance" in report) == (
        bool(effect),
        not effect,
    )
    assert "It followed 60 authors for 24 hours each" in report
    assert "Experiment:" not in report_file(services, "2020-01-01", "2020-02-01")
    assert not any(private in report for private in (HATE, "member1", REPLY))

    cli("experiment", "export", 1, "--out", tmp_path / "rows.csv")
    assert "member" not in (tmp_path / "rows.csv").read_text()
    analysed = cli(
        "experiment", "analyse", tmp_path / "rows.csv", "--control", "no reply", "--json"
    )
    assert json.loads(analysed)["effects"]["later_hate"]["template 2"]["low"] == pytest.approx(
        found.low
    )


def test_an_author_keeps_one_arm_whoever_enrols_them_and_whatever_is_undone(services, db):
    threat = hate("threat", "cat", "I know where you live and I am coming to hurt you.")
    arrive(
        services,
        *(hate(f"c{at}", f"member{at // 4}") for at in range(16)),
        threat,
        hate("nameless", ""),
    )
    experiment = start(db, NO_REPLY, EMPATHY)
    with pytest.raises(UserError, match="one experiment at a time"):
        start(db, NO_REPLY, TEMPLATE)
    queued = [comments.get_comment(db, at) for at in range(1, 19)]
    assert [enrolment.standing_of(db, one) for one in queued[16:]] == [None, None]
    assert enrolment.standing_of(db, queued[0]).arm is None
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda one: enrolment.screen(db, f"mod{one.id % 2}", one, True), queued[:14]))
    enrolled = experiments.enrolled(db, experiment.id)
    assert (
        len({(one.unit, one.arm) for one in enrolled}) == len({one.unit for one in enrolled}) == 4
    )

    before = enrolment.standing_of(db, queued[0])
    deciding.decide(db, "mod", queued[0], CommentState.NO_REPLY)
    queue.undo(db, "mod")
    enrolment.screen(db, "mod", queued[0], False)
    assert enrolment.standing_of(db, queued[0]) == before
    enrolment.screen(db, "mod", queued[14], False)
    with pytest.raises(Stale):
        enrolment.screen(db, "mod", queued[14], True)
    experiments.set_state(db, experiment.id, ExperimentState.PAUSED)
    assert enrolment.standing_of(db, queued[15]) is None
    arm = enrolment.standing_of(db, queued[12]).arm_name
    assert f"Keep to their arm, “{arm}”" in QueueTab(services)._drafts(LOCAL, queued[15])
    experiments.set_state(db, experiment.id, ExperimentState.STOPPED)
    with pytest.raises(UserError, match="windows are still open"):
        start(db, NO_REPLY, TEMPLATE)

    deletion.delete_comments(db, deletion.Selection(author_names=["member0"]))
    assert b"member0" not in db.path.read_bytes()
    assert sum(arm.missing for arm in results_of(db, experiment).arms.values()) == 1


def test_a_reply_that_was_used_counts_through_a_later_decision_and_an_edit(services, db):
    arrive(services, *(hate(f"c{at}", f"member{at}") for at in range(4)))
    experiment = start(db, NO_REPLY, TEMPLATE)

    def decide(comment_id, action, reply_id=None):
        deciding.decide(db, "mod", comments.get_comment(db, comment_id), action, reply_id)

    def overruled():
        return {(row["arm"], row["overruled"]) for row in results_of(db, experiment).rows}

    for comment in (comments.get_comment(db, at) for at in range(1, 5)):
        enrolment.screen(db, "mod", comment, True)
        add_templates(db, services.scorer, comment)
        offered = replies.get_replies(db, comment.id)
        own = deciding.reply_to_use(db, services.scorer, "mod", comment.id, None, REPLY)
        decide(comment.id, CommentState.REPLIED, offered[0].id if offered else own)
    control, treated = results_of(db, experiment).arms
    assert overruled() == {(control, "yes"), (treated, "no")}
    for comment_id in range(1, 5):
        decide(comment_id, CommentState.NO_REPLY)
    assert overruled() == {(control, "yes"), (treated, "no")}
    edit = "Women are too stupid for politics."
    arrive(services, *(hate(f"c{at}", f"member{at}", edit) for at in range(4)))
    assert overruled() == {(control, "yes"), (treated, "no")}


def test_enrolment_outlasts_drafting_an_edit_and_expiry_but_gives_way_to_a_threat(services, db):
    arrive(services, hate("c", "ben"))
    experiment = start(db, EMPATHY, FACTS)
    generator_of(services).before_answering = lambda _: enrolment.screen(
        db, "mod", comments.get_comment(db, 1), True
    )
    services.drafter.step()
    assert comments.get_comment(db, 1).wants_drafts
    save_voice(db, Voice(length="medium"))
    assert enrolment.voice_for(db, comments.get_comment(db, 1)).length == "short"

    arrive(
        services, hate("c", "ben", "Women are too stupid for politics."), hate("d", "ben", HARMLESS)
    )
    deciding.decide(db, "mod", comments.get_comment(db, 2), CommentState.NO_REPLY)
    assert results_of(db, experiment).rows[0]["overruled"] == "yes"
    assert posts.expire(db, time.time()) == 0
    arrive(services, hate("c", "ben", "I know where you live and I am coming to hurt you."))
    assert enrolment.standing_of(db, comments.get_comment(db, 3)) is None


def test_deleting_an_authors_later_hate_does_not_undo_it(services, db, monkeypatch):
    arrive(services, hate("c", "ben"))
    experiment = start(db, NO_REPLY, EMPATHY)
    enrolment.screen(db, "mod", comments.get_comment(db, 1), True)
    arrive(services, hate("d", "ben", "Women are too stupid for politics."))
    deletion.delete_comments(db, deletion.Selection(comment_id=2))
    a_day_later(services, monkeypatch)
    (enrolled,) = experiments.enrolled(db, experiment.id)
    assert (enrolled.final, enrolled.later_hostile) == (True, 1)


def test_an_experiment_is_designed_run_stopped_and_read_in_the_browser(
    services, db, visit, monkeypatch, tmp_path
):
    arrive(services, *(hate(f"c{at}", f"member{at}") for at in range(6)))
    scripted = generator_of(services)
    empathy = "Refugees who fled a war read this, and being called lazy liars hurts them."

    def by_style(on_text):
        asked = scripted.requests[-1][0][0][-1]["content"]
        scripted.lines = [empathy if STYLES["empathy"].cue in asked else REPLY]

    scripted.before_answering = by_style
    save_voice(db, Voice(k=1, style="facts"))
    with serving(services) as url:
        page, other = visit(url), visit(url)
        go_to(page, "Admin", "Experiments")
        page.fill("#experiment-design [name=name]", "<b>Trial</b>")
        page.fill("#experiment-design [name=window_hours]", "24")
        page.click("#experiment-plan")
        expect(page.locator("#plan")).to_contain_text("788 authors")
        page.click("#experiment-start")
        expect(page.locator("#cs-toast")).to_contain_text("ethical review")
        page.get_by_label("We have settled consent").check()
        page.dblclick("#experiment-start")
        expect(page.locator("#experiment-state")).to_have_text("Running")
        registered = page.request.get(f"{url}/export/experiment?experiment=1&format=md").text()
        design = Design(**experiments.running(db).design)
        assert f"| Seed | {design.seed} |" in registered

        go_to(other, "Queue")
        question, overruled = answer_questions(other, True), False
        for at in range(6):
            expect(other.locator("#queue .columns")).to_have_attribute("data-item", str(at + 1))
            expect(other.locator("#queue-experiment")).not_to_contain_text("author's arm")
            expect(other.locator("#queue-card-1")).to_have_count(0)
            other.keyboard.press("i")
            expect(other.locator("#queue-experiment b")).to_have_text(design.arm_at(at))
            if design.arm_at(at) != "no reply":
                expect(other.locator("#queue-card-1")).to_contain_text("Empathy")
                other.keyboard.press("1")
            elif overruled:
                other.keyboard.press("n")
            else:
                other.reload()
                go_to(other, "Queue")
                question, overruled = answer_questions(other, True), True
                expect(other.locator("#queue-experiment b")).to_have_text("no reply")
                other.click("#queue-overrule")
                other.click("#queue-card-1-use")
                assert "overrules" in question()
        expect(other.locator("#queue .empty")).to_be_visible()

        page.get_by_role("button", name="Pause", exact=True).click()
        expect(page.locator("#experiment-arms tr").nth(1).locator("td").nth(2)).to_have_text("1")
        page.get_by_role("button", name="Stop", exact=True).click()
        expect(page.locator("#experiment")).to_contain_text("once every window has ended")
        a_day_later(services, monkeypatch)
        page.click("#experiment-refresh")
        expect(page.locator("#experiment-result")).to_contain_text("too few to tell")
        with page.expect_download() as download:
            page.get_by_text("Data and codebook").click()
        with zipfile.ZipFile(io.BytesIO(download.value.path().read_bytes())) as archive:
            assert archive.read("preregistration.md").decode() == registered
            assert len(archive.read("enrolments.csv").splitlines()) == 7

        go_to(page, "Follow-up", "Report")
        expect(page.locator("#report .tiles")).to_contain_text("of 6 posts")
        expect(page.locator(".js-plotly-plot:visible")).to_have_count(6)
        with page.expect_download() as download:
            page.click("#report-download")
        download.value.save_as(tmp_path / "report.html")
        page.fill("#report-first", "2020-01-01")
        page.fill("#report-last", "2020-02-01")
        page.click("#report-show")
        expect(page.locator("#report .empty")).to_be_visible()
        expect(page.locator(".js-plotly-plot:visible")).to_have_count(0)
    offline = page.context.browser.new_context(offline=True).new_page()
    offline.goto((tmp_path / "report.html").as_uri())
    expect(offline.locator(".js-plotly-plot")).to_have_count(6)
    expect(offline.locator("h2")).to_contain_text("<b>Trial</b>")
