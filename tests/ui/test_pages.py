"""The main journeys, in Chromium."""

import csv
import re
from pathlib import Path

from playwright.sync_api import expect

from admin.data.corpora import save_corpus
from admin.ui.server import create_app
from counterspeech.services import Services
from counterspeech.store import annotation, replies, studies
from counterspeech.team.voice import Comfort, save_comfort
from tests.browser import Client, choose, free_port, go_to, serving, serving_apart
from tests.helpers import (
    COMMENT,
    GOOD_REPLIES,
    add_people,
    generator_of,
    pairs,
    table,
    wait_until,
)

MARKUP = '<img src="http://127.0.0.1:9/x.png" onerror="throw 1"> **bold** ${1+1} {{x}} </textarea>'


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def draft(page, comment):
    page.get_by_label("Hate comment").fill(comment)
    page.get_by_role("button", name="Draft replies").click()


def first_card(page):
    """Opens the fold, since a small model's drafts may all be flagged."""
    page.locator("#reply-card-1").wait_for(state="attached", timeout=240_000)
    if not page.locator("#reply-card-1").is_visible():
        page.locator(".folded > summary").click()
    return page.locator("#reply-card-1")


def test_a_real_model_drafts_and_a_judgment_survives_a_restart(home, visit, talking_llama):
    port, model = free_port(), str(talking_llama)
    with serving_apart(port, COUNTERSPEECH_GENERATOR=model) as url:
        page = visit(url)
        draft(page, COMMENT)
        reply = first_card(page).locator("textarea").input_value()
        assert page.locator("article.card").count() == 5
        page.click("#reply-card-1-relevance-yes")
        expect(page.locator("#reply-card-1-relevance-yes")).to_have_attribute(
            "aria-pressed", "true"
        )
        page.close()
    with serving_apart(port, COUNTERSPEECH_GENERATOR=model, HF_HUB_OFFLINE="1") as url:
        page = visit(url)
        go_to(page, "Judgments")
        expect(page.locator("#judgments")).to_contain_text(COMMENT)
        (row,) = downloaded(page, page.get_by_role("link", name="Export"))
        assert (row["reply"].lstrip("'"), row["relevance"], row["model"]) == (
            reply,
            "yes",
            model,
        )
        assert all(row[column] for column in ("seed", "prompt", "classifier"))
        expect(page.locator("#header")).to_contain_text("Models ready")


def test_cards_errors_and_stopping(services, db, visit):
    generator = generator_of(services)
    with serving(services) as url:
        page = visit(url)
        expect(page.locator("#header")).to_contain_text("Models ready")
        draft(page, " ")
        expect(page.get_by_text("The comment is empty.")).to_be_visible()

        generator.lines = [*GOOD_REPLIES[:4], "Shut up, you stupid idiot."]
        draft(page, COMMENT)
        expect(page.locator(".folded")).to_contain_text("1 set aside")
        page.fill("#reply-card-1-text", MARKUP)
        page.click("#reply-card-1-suitability-no")
        expect(page.locator("#reply-card-1")).to_contain_text("Edited")
        page.click("#reply-card-1-copy")
        expect(page.locator("#cs-toast")).to_have_text("Copied.")
        assert page.evaluate("navigator.clipboard.readText()") == MARKUP
        assert [row.reply.text for row in replies.list_judgments(db)] == [MARKUP]

        generator.before_answering = lambda on_text: wait_until(lambda: on_text([MARKUP]))
        draft(page, COMMENT)
        expect(page.locator("#results")).to_contain_text(MARKUP)
        # Neither scoring an edit nor saving its judgment waits for the draft, which never ends.
        edit = {"reply": 1, "rank": 1, "text": "Please stop.", "criterion": "relevance"}
        Client(url).act("results", "judge", answer="yes", **edit)
        assert "Please stop." in [row.reply.text for row in replies.list_judgments(db)]
        page.get_by_role("button", name="Stop").click()
        expect(page.locator("#results")).to_have_text("Stopped.")

        generator.before_answering = lambda on_text: None
        draft(page, COMMENT)
        assert first_card(page).locator("textarea").input_value() in GOOD_REPLIES


def test_sixty_comments_are_cleared_by_keyboard_across_a_restart(services, db, visit, tmp_path):
    rows = [{"Nr": f"{at:03}", "Post": f"{MARKUP} Go home {at}."} for at in range(60)]

    def clear(page, numbers):
        go_to(page, "Queue")
        for at in numbers:
            expect(page.locator("#queue-comment")).to_have_text(rows[at]["Post"])
            if at % 4 < 2:
                page.locator("#queue-card-1").wait_for()
            if at % 4 == 1:
                page.keyboard.press("e")
                expect(page.locator("#queue-card-1-text")).to_be_focused()
                page.keyboard.type("Please. ")
            if at == 2:
                page.dblclick("#queue-no_reply", delay=150)
            else:
                page.keyboard.press(["1", "Control+Enter", "n", "x"][at % 4])

    with serving(services) as url:
        page = visit(url)
        go_to(page, "Add comments")
        page.locator("input[type=file]").first.set_input_files(table(tmp_path / "c.csv", rows))
        expect(page.get_by_text("Read c.csv: 60 rows")).to_be_visible()
        choose(page, "Comment", "Post")
        choose(page, "Id", "Nr")
        page.get_by_role("button", name="Add the file's comments").click()
        expect(page.get_by_text("Added 60 comments.")).to_be_visible()
        clear(page, range(30))
        expect(page.locator("#queue-comment")).to_have_text(rows[30]["Post"])
        expect(page.locator("#queue-drafts")).to_contain_text(
            "Nearly the same reply was sent lately"
        )
        page.keyboard.press("l")
        expect(page.locator("#queue-comment")).to_have_text(rows[31]["Post"])
        page.keyboard.press("u")
        expect(page.locator("#queue-comment")).to_have_text(rows[30]["Post"])
        page.close()

    restarted = Services.open(services.settings, generator_of(services))
    restarted.suggester.scorer = services.scorer
    save_comfort(db, "local", Comfort(blur=True))
    with serving(restarted) as url:
        page = visit(url)
        go_to(page, "Queue")
        expect(page.locator("#queue-comment")).to_have_css("filter", "blur(6px)")
        page.keyboard.press("r")
        expect(page.locator("#queue-comment")).to_have_css("filter", "none")
        clear(page, range(30, 60))
        expect(page.locator("#queue")).to_contain_text("Nothing is left here")
        go_to(page, "Follow-up")
        page.get_by_label("The comment's author").first.select_option("non_hateful")
        expect(page.locator("#cs-toast")).to_have_text("Saved.")
        go_to(page, "Report")
        expect(page.locator("#report")).to_contain_text("Predicted against observed")
        go_to(page, "Admin", "Export and delete")
        exported = downloaded(page, page.locator("#export-comments"))
    assert [(row["source_id"], row["comment"]) for row in exported] == [
        (row["Nr"], row["Post"]) for row in rows
    ]
    decisions = [
        ("replied", "draft"),
        ("replied", "edited draft"),
        ("no_reply", ""),
        ("escalated", ""),
    ]
    assert [(row["state"], row["reply_origin"]) for row in exported] == decisions * 15


def test_a_whole_study_leaks_nothing_to_its_annotators(tiny_services, visit):
    services, db = tiny_services, tiny_services.db
    add_people(db, ann="annotator", bob="annotator")
    save_corpus(services.settings, "secret-corpus", pairs(3))
    with serving(services) as url:
        lead = visit(url, "lead")
        go_to(lead, "Admin", "New study")
        lead.get_by_label("Study name").fill("Pilot")
        choose(lead, "Comments from", "secret-corpus")
        choose(lead, "Annotators", "ann", "bob")
        for label, value in (
            ("Comments", "3"),
            ("Practice items (0 to 3)", "1"),
            ("Attention checks (0 to 4)", "1"),
        ):
            lead.get_by_label(label, exact=True).fill(value)
        for number, method in ((1, "prompt"), (2, "human references")):
            choose(lead, f"Arm {number}", method)
            lead.get_by_label(f"Name {number}").fill(f"secret-arm-{number}")
        lead.get_by_role("button", name="Create the study").click()
        expect(lead.get_by_text("Created.")).to_be_visible()
        go_to(lead, "Studies")
        lead.get_by_role("button", name="Open to annotators").click(timeout=240_000)
        expect(lead.locator("#study-state")).to_have_text("open")

        heard = {"ann": [], "bob": []}
        for name, keys in (("ann", "yyn"), ("bob", "ynn")):
            page = visit(url, name, heard[name])
            assert page.get_by_role("tab").all_inner_texts() == ["Annotate", "Settings"]
            expect(page.locator("#annotate")).to_contain_text("Content warning")
            page.keyboard.press("Enter")
            for place in range(1, 9):
                expect(page.locator("#annotate-place")).to_have_text(f"Item {place} of 8")
                expect(page.locator("#annotate [aria-pressed=true]")).to_have_count(0)
                # Typed without a pause, so the note starts while the answers are being saved.
                page.keyboard.type(f"{keys}tsecret-note-{name}\n")
            expect(page.locator("#annotate")).to_contain_text("You have finished")
            page.keyboard.press("b")
            expect(page.locator("#annotate-relevance-yes")).to_have_attribute(
                "aria-pressed", str(name == "ann").lower()
            )
            expect(page.locator("#annotate-note")).to_have_value(f"secret-note-{name}")
            # A response's body reaches `heard` a moment after it reaches the page.
            wait_until(lambda p=page, n=name: p.title() and "secret-note" in "".join(heard[n]))

        items = studies.list_items(db, 1)
        secrets = [
            "secret-arm",
            "secret-corpus",
            "outcomes@",
            "expected",
            services.settings.generator,
        ]
        secrets += [item.handle for item in items] + [
            f"{item.civility_score:.4f}"[:-1] for item in items if item.arm
        ]
        for name, other in (("ann", "bob"), ("bob", "ann")):
            everything = " ".join(heard[name])
            assert f"secret-note-{name}" in everything
            others = [
                f"secret-note-{other}",
                annotation.assigned_item(db, other, 1, step=1).token,
            ]
            assert [secret for secret in secrets + others if secret in everything] == []
            # Without texts, tokens and places, every unanswered pair or check looks the same.
            fresh = [
                body
                for body in heard[name]
                if "annotate-place" in body
                and 'aria-pressed=\\"true' not in body
                and "Practice" not in body
            ]
            bare = {
                re.sub(
                    r'large[ a-z]*\\">.*?</p>|[0-9a-f]{24}|\d+', "", body[body.index('{"html"') :]
                )
                for body in fresh
            }
            assert (len(fresh), len(bare)) == (7, 1)

        lead.get_by_role("button", name="Close and adjudicate").click()
        for left in range(6, 0, -1):
            expect(lead.locator("#study")).to_contain_text(f"{left} of 6 left")
            assert "secret-arm" not in lead.locator("#study").inner_html()
            lead.click("#settle-relevance-yes")
            expect(lead.locator("#settle-relevance-yes")).to_have_attribute("aria-pressed", "true")
            if left > 1:
                lead.get_by_role("button", name="Next unsettled").click()
                expect(lead.locator("#settle-relevance-yes")).to_have_attribute(
                    "aria-pressed", "false"
                )
        lead.get_by_role("button", name="Unblind").click()
        expect(lead.locator("#arms")).to_contain_text(
            re.compile(r"secret-arm-1\s*3\s*1.00 .*1.00 .*0.00", re.S)
        )
        expect(lead.locator(".js-plotly-plot")).to_have_count(3)
        rows = downloaded(lead, lead.get_by_role("button", name="Export", exact=True))
    assert len(rows) == 16
    assert {
        (row["annotator"], row["relevance"], row["agreed_relevance"]) for row in rows if row["arm"]
    } == {("ann", "yes", "yes"), ("bob", "no", "yes")}


def test_a_job_is_launched_watched_activated_and_drafted_with(tiny_services, visit):
    save_corpus(tiny_services.settings, "pairs", pairs(90))
    with serving(tiny_services) as url:
        page = visit(url)
        page.get_by_label("Finetuned").check()
        expect(page.get_by_text("Unavailable.")).to_be_visible()
        go_to(page, "Admin", "Jobs")
        page.locator("#job-form summary").click()
        for name, value in (("name", "mine"), ("epochs", "8"), ("learning_rate", "0.01")):
            page.fill(f"[name=option_{name}]", value)
        page.select_option("[name=option_only]", "civility")
        page.uncheck("[name=option_screened]")
        page.get_by_role("button", name="Start the job").click()
        expect(page.locator("#job-1-state")).to_have_text("done", timeout=240_000)
        expect(page.locator(".js-plotly-plot")).to_be_visible()
        go_to(page, "Models")
        expect(page.locator("#models .tag", has_text="unavailable")).to_have_count(3)
        page.click("#activate-finetuned-mine")
        page.locator("#roll-back-finetuned").wait_for()
        expect(page.get_by_role("button", name="Roll back")).to_have_count(1)
        go_to(page, "Reply")
        expect(page.get_by_text("Unavailable.")).to_be_hidden()
        draft(page, "those people ruin town 1")
        first_card(page)
        assert "What happened to you?" in [
            box.input_value() for box in page.locator(".card textarea").all()
        ]


def test_old_page_loads_are_forgotten(services, monkeypatch):
    monkeypatch.setattr("counterspeech.ui.page._REMEMBERED_PAGE_LOADS", 10)
    loads = create_app(services).state.page.state_holder
    for number in range(15):
        loads[f"load {number}"]
        loads["in use"]
    assert len(loads.session_data) == 10
    assert "in use" in loads
    assert "load 0" not in loads
