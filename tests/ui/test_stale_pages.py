"""A page that is old, or whose save failed, neither loses work nor shows what is untrue.

A server and a browser are slow to start, so each test takes several steps on one page.
"""

import shutil
from contextlib import contextmanager

import psutil
from playwright.sync_api import expect

from admin.data.corpora import save_corpus
from admin.jobs.supervisor import Supervisor
from admin.studies import course
from admin.studies.design import Arm, Design, create_study
from benchmarks.harness.studies import opened
from counterspeech.models.library import BUNDLED
from counterspeech.store import annotation, comments, jobs, queue, replies, users
from counterspeech.team import accounts
from counterspeech.team.voice import Comfort, Voice, save_comfort, save_voice, team_voice
from tests.browser import Client, answer_questions, choose, go_to, serving
from tests.helpers import (
    COMMENT,
    add_people,
    candidate,
    generator_of,
    pairs,
    table,
    wait_until,
)

PANEL_CALLS = "**/component_server"


def toast(page):
    return page.locator("#cs-toast")


def is_panel(response, holding):
    return response.url.endswith("component_server") and holding in response.text()


def fits_a_phone(page, panel):
    page.set_viewport_size({"width": 390, "height": 800})
    controls = page.locator(f"#{panel} :is(button, select, input):visible")
    assert controls.count()
    edges = controls.evaluate_all("all => all.map(one => one.getBoundingClientRect().right)")
    assert max(edges) <= 390
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.set_viewport_size({"width": 1280, "height": 900})


def results_name_their_method_and_a_failure_reaches_the_page(page, services):
    def fail(on_text):
        raise IndexError("probabilities are not numbers")

    page.get_by_label("Hate comment").fill(COMMENT)
    page.get_by_role("button", name="Draft replies").click()
    expect(page.locator("#results h2")).to_have_text("Select · A civil thread")
    generator_of(services).before_answering = fail
    page.get_by_role("button", name="Draft replies").click()
    expect(page.locator("#results")).to_contain_text("The app failed with IndexError")
    generator_of(services).before_answering = lambda on_text: None


def a_paste_is_previewed_and_a_failure_clears_the_last_success(page, db):
    go_to(page, "Add comments")
    page.get_by_label("Or paste comments").fill("Go home.\nGo away.\n\nLeave.")
    expect(page.locator("#paste-preview")).to_contain_text("1 of them has several lines")
    page.get_by_label("Every line is a comment").check()
    expect(page.locator("#paste-preview")).to_contain_text("This makes 3 comments.")
    page.get_by_role("button", name="Add the pasted comments").click()
    expect(page.get_by_text("Added 3 comments.")).to_be_visible()
    page.get_by_role("button", name="Add the file's comments").click()
    expect(page.get_by_text("Choose a file first.")).to_be_visible()
    expect(page.get_by_text("Added 3 comments.")).to_have_count(0)


def follow_up_shows_only_what_was_saved_and_reveals_one_comment(page, db):
    for comment in queue.upcoming(db, "lead", queue.View(), 2):
        (reply_id,) = replies.add_replies(db, comment.id, [candidate()])
        queue.decide(db, "lead", comment.id, "waiting", "replied", reply_id)
    save_comfort(db, "lead", Comfort(blur=True))
    go_to(page, "Follow-up")
    first, second = (page.locator("#followup .hateful").nth(at) for at in (0, 1))
    first.click()
    expect(first).to_have_css("filter", "none")
    expect(second).to_have_css("filter", "blur(6px)")
    choice = page.get_by_label("The comment's author").first
    choice.select_option("none")
    expect(toast(page)).to_have_text("Saved.")
    page.route(PANEL_CALLS, lambda route: route.abort())
    choice.select_option("hateful")
    expect(toast(page)).to_contain_text("The app did not answer")
    expect(choice).to_have_value("none")
    page.unroute(PANEL_CALLS)
    fits_a_phone(page, "followup")


def settings_keep_what_was_typed_and_what_others_saved(page, db):
    go_to(page, "Settings")
    save, rules = page.get_by_text("Save the team's voice"), page.locator("[name=rules]")
    rules.wait_for()
    save_voice(db, Voice(rules="Be kind.", templates=["Please stop."]))
    page.select_option("[name=length]", "medium")
    save.click()
    expect(rules).to_have_value("Be kind.")
    assert (team_voice(db).length, team_voice(db).templates) == ("medium", ["Please stop."])

    rules.fill("No slurs.")
    save_voice(db, Voice(rules="Be very kind."))
    go_to(page, "Judgments")
    expect(page.locator("#judgments")).to_contain_text("before accounts")
    go_to(page, "Settings")
    expect(page.locator("[name=length]")).to_have_value("short")
    expect(rules).to_have_value("No slurs.")
    question = answer_questions(page, yes=False)
    save.click()
    assert "Be very kind." in question()
    assert team_voice(db).rules == "Be very kind."


def a_note_outlives_a_second_tab_and_a_reload(page, services, db, url):
    study = opened(services, "Pilot", 1, ["lead"], 1)
    token = annotation.assigned_item(db, "lead", study).token

    def note():
        return annotation.assigned_item(db, "lead", study, token).note

    go_to(page, "Annotate")
    page.get_by_role("button", name="Begin").click()
    page.locator("#annotate-note").wait_for()
    Client(url, "lead").act("annotate", "note", study=study, token=token, note="Sarcasm?")
    page.click("#annotate-relevance-yes")
    expect(page.locator("#annotate-note")).to_have_value("Sarcasm?")
    page.fill("#annotate-note", "Sarcasm, I think.")
    page.reload()
    wait_until(lambda: note() == "Sarcasm, I think.", seconds=60)
    go_to(page, "Annotate")
    page.get_by_role("button", name="Begin").click()
    page.locator("#annotate-note").wait_for()
    course.take_step(services, study, "close")
    page.click("#annotate-relevance-no")
    expect(page.locator("#annotate")).to_contain_text("No open study has items for you.")


def the_end_of_a_login_is_named(page, db):
    accounts.set_password(db, "lead", "another long password")
    go_to(page, "Follow-up")
    expect(toast(page)).to_contain_text("Your login has ended")


def test_a_moderators_pages(services, db, visit):
    (judged,) = replies.add_replies(db, comments.add_pasted(db, COMMENT), [candidate()])
    replies.judge(db, accounts.LOCAL.name, judged, "relevance", True)
    add_people(db)
    with serving(services) as url:
        page = visit(url, "lead")
        results_name_their_method_and_a_failure_reaches_the_page(page, services)
        a_paste_is_previewed_and_a_failure_clears_the_last_success(page, db)
        follow_up_shows_only_what_was_saved_and_reveals_one_comment(page, db)
        settings_keep_what_was_typed_and_what_others_saved(page, db)
        a_note_outlives_a_second_tab_and_a_reload(page, services, db, url)
        the_end_of_a_login_is_named(page, db)


def a_double_click_acts_once(page, library):
    shutil.copytree(BUNDLED / "grammar", library.root / "grammar" / "mine")
    go_to(page, "Admin", "Models")
    for button, active in (("#activate-grammar-mine", "mine"), ("#roll-back-grammar", "bundled")):
        page.locator(button).hover()
        page.mouse.down(), page.mouse.up()
        page.locator(button).wait_for(state="detached")
        page.mouse.down(click_count=2), page.mouse.up(click_count=2)
        # Actions run in turn, so once this one has been answered the second click has had its say.
        go_to(page, "People")
        with page.expect_response(lambda response: is_panel(response, "grammar")):
            go_to(page, "Models")
        assert library.active("grammar") == active
    fits_a_phone(page, "models")


def a_role_changes_only_on_a_yes(page, db):
    go_to(page, "People")
    question = answer_questions(page, yes=False)
    page.get_by_label("Role of sam").press("ArrowDown")
    assert question().startswith("Give sam the admin role?")
    expect(page.get_by_label("Role of sam")).to_have_value("moderator")
    assert users.find_user(db, "sam").role == "moderator"
    answer_questions(page, yes=True)
    page.get_by_label("Role of lead").select_option("moderator")
    expect(toast(page)).to_contain_text("enabled admin")
    expect(page.get_by_label("Role of lead")).to_have_value("admin")


@contextmanager
def while_people_is_redrawn(page):
    """The page shows its old list until the block ends."""
    with page.expect_response(lambda response: is_panel(response, "job-form")):
        go_to(page, "Jobs")
    page.evaluate(
        """() => {
          const plain = fetch;
          const held = new Promise((resolve) => (release = resolve));
          isHeld = false;
          fetch = async (...request) => {
            const response = await plain(...request);
            if (!(await response.clone().text()).includes("new-account")) return response;
            [fetch, isHeld] = [plain, true];
            return held.then(() => response);
          };
        }"""
    )
    go_to(page, "People")
    page.wait_for_function("isHeld")
    yield
    page.evaluate("release()")


def a_slow_redraw_loses_nothing(page, db):
    with while_people_is_redrawn(page):
        page.get_by_label("New password of sam").fill("another long password")
        page.locator("tr", has_text="sam").get_by_role("button", name="Set").click()
    expect(toast(page)).to_have_text("The password is set.")
    accounts.add_account(db, "kim", "annotator", "another long password")
    with while_people_is_redrawn(page):
        page.get_by_label("Role of sam").select_option("annotator")
    wait_until(lambda: users.find_user(db, "sam").role == "annotator")
    expect(page.get_by_label("Role of kim")).to_be_visible()


def the_jobs_form_keeps_what_was_typed(page):
    typed = {"name": "mine", "data": "second", "outcome": "reentry"}
    go_to(page, "Jobs")
    page.get_by_label("Kind of job").select_option("rl")
    page.select_option("[name=option_outcome]", "reentry")
    page.select_option("[name=option_data]", "second")
    page.fill("[name=option_name]", "mine")
    page.get_by_label("The paper's values").check()
    expect(page.locator("[name=option_steps]")).to_have_value("100")
    go_to(page, "People")
    with page.expect_response(lambda response: is_panel(response, "job-form")):
        go_to(page, "Jobs")
    for name, value in typed.items():
        expect(page.locator(f"[name=option_{name}]")).to_have_value(value)
    fits_a_phone(page, "training")


def a_design_shows_its_k_and_plain_errors(page):
    go_to(page, "New study")
    page.get_by_role("button", name="Fill in the paper's design").click()
    k = page.get_by_label("k", exact=True).first
    expect(k).to_have_value("10")
    assert k.evaluate("box => box.scrollWidth <= box.clientWidth")
    page.get_by_label("Study name").fill("Pilot")
    page.get_by_role("button", name="Create the study").click()
    expect(page.get_by_text("Annotators must have at least 1 chosen.")).to_be_visible()


def a_failure_clears_the_last_created(page):
    """It goes on from the design that the step before has filled in."""
    create = page.get_by_role("button", name="Create the study")
    choose(page, "Comments from", "first")
    choose(page, "Annotators", "lead", "sam")
    page.get_by_label("Comments", exact=True).fill("1")
    create.click()
    expect(page.get_by_text("Created.")).to_be_visible()
    create.click()
    expect(page.get_by_text("There is already a study named")).to_be_visible()
    expect(page.get_by_text("Created.")).to_have_count(0)


def a_model_is_deleted_once_no_job_can_need_it(page, services, db):
    go_to(page, "Models")
    page.click("#delete-grammar-mine")
    expect(toast(page)).to_contain_text("Job 1 may still need it.")
    jobs.update_job(db, 1, jobs.ACTIVE, state="cancelled")
    page.click("#delete-grammar-mine")
    expect(toast(page)).to_have_text("Deleted.")
    assert services.library.names("grammar") == ["bundled"]


def an_old_running_job_is_listed_and_a_bad_upload_is_refused(page, db, tmp_path):
    me = psutil.Process()
    for number in range(1, 25):
        jobs.add_job(db, "label", {"name": f"job-{number}"}, "lead")
        state = {"state": "done"} if number > 1 else {"state": "running", "pid": me.pid}
        jobs.update_job(db, number, jobs.ACTIVE, process_started=me.create_time(), **state)
    go_to(page, "Models")
    go_to(page, "Jobs")
    expect(page.locator("#job-1-state")).to_have_text("running")
    fits_a_phone(page, "training")
    page.click("#jobs-older")
    expect(page.locator("#job-2-state")).to_have_text("done")
    page.get_by_label("Kind of job").select_option("replies")
    page.locator("#job-form [type=file]").set_input_files(
        table(tmp_path / "replies.csv", [{"comment": " ", "reply": "Please stop."}])
    )
    assert page.locator("#job-form [name^=option_]").count() == 1
    page.fill("[name=option_name]", "trial")
    page.get_by_role("button", name="Start the job").click()
    expect(toast(page)).to_have_text("replies.csv, row 2: The comment is empty.")


def a_draft_study_is_read_and_changed(page, services, db):
    arms = [Arm(name="secret-arm", method="reference")]
    design = Design(
        name="s", source="first", comments=3, arms=arms, annotators=["lead"], per_item=1
    )
    study = create_study(services, design)
    go_to(page, "Studies")
    page.click("#study-items summary")
    expect(page.locator("#study-items")).to_contain_text("that is not true")
    assert "secret-arm" not in page.locator("#study").inner_html()
    page.get_by_role("button", name="Leave out").first.click()
    expect(page.locator("#study")).to_contain_text("2 comments × 1 arms")
    page.locator("#study").get_by_label("sam").check()
    page.click("#study-annotators")
    expect(toast(page)).to_have_text("Saved.")
    assert course.design_of(db, study).annotators == ["lead", "sam"]


def test_an_admins_pages(services, db, visit, tmp_path, monkeypatch):
    monkeypatch.setattr(Supervisor, "step", lambda self: None)  # The jobs here are only rows.
    add_people(db, sam="moderator")
    for name in ("first", "second"):
        save_corpus(services.settings, name, pairs(3))
    with serving(services) as url:
        page = visit(url, "lead")
        a_double_click_acts_once(page, services.library)
        a_role_changes_only_on_a_yes(page, db)
        a_slow_redraw_loses_nothing(page, db)
        the_jobs_form_keeps_what_was_typed(page)
        an_old_running_job_is_listed_and_a_bad_upload_is_refused(page, db, tmp_path)
        a_model_is_deleted_once_no_job_can_need_it(page, services, db)
        a_draft_study_is_read_and_changed(page, services, db)
        a_design_shows_its_k_and_plain_errors(page)
        a_failure_clears_the_last_created(page)
