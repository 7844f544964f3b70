"""People, Data, Evaluations and deletion, in Chromium."""

import csv
import io
import json

import httpx
import pandas
from playwright.sync_api import expect

from admin.evaluation.report import results_file
from benchmarks.harness.studies import opened
from benchmarks.team import judge
from counterspeech.criteria import CRITERIA
from counterspeech.store import studies
from tests.browser import choose, go_to, serving
from tests.helpers import COMMENT, GOOD_REPLIES, PASSWORD, add_people, json_lines, table


def export_status(url, name, password):
    """200 for an admin, 403 for anyone else who can log in, and 401 for the rest."""
    with httpx.Client(base_url=url, timeout=120) as client:
        client.post("/login", data={"name": name, "password": password})
        return client.get("/export/comments").status_code


def test_accounts_are_added_promoted_reset_and_disabled(services, visit):
    def add(page, name, password=PASSWORD):
        page.get_by_label("Account name").fill(name)
        page.get_by_label("Account password").fill(password)
        page.get_by_role("button", name="Add the account").click()

    with serving(services) as url:
        page = visit(url)
        go_to(page, "Admin", "People")
        add(page, "lead")
        expect(page.locator("#people")).to_contain_text("Everyone logs in from now on.")
        assert export_status(url, "nobody", "") == 401
        page.close()

        page = visit(url, "lead")
        go_to(page, "Admin", "People")
        toast, row = page.locator("#cs-toast"), page.locator("#people tr", has_text="sam")
        add(page, "sam", "short")
        expect(toast).to_contain_text("10")
        expect(row).to_have_count(0)
        add(page, "sam")
        expect(page.get_by_label("Role of sam")).to_have_value("annotator")
        assert export_status(url, "sam", PASSWORD) == 403

        page.get_by_label("Role of sam").select_option("admin")
        expect(toast).to_have_text("Changed.")
        assert export_status(url, "sam", PASSWORD) == 200

        page.get_by_label("New password of sam").fill(new := "another long password")
        row.get_by_role("button", name="Set").click()
        expect(toast).to_have_text("The password is set.")
        assert [export_status(url, "sam", tried) for tried in (PASSWORD, new)] == [401, 200]

        row.get_by_role("button", name="Disable").click()
        expect(row.get_by_role("button", name="Enable")).to_be_visible()
        assert export_status(url, "sam", new) == 401
        page.locator("#people tr", has_text="lead").get_by_role("button", name="Disable").click()
        expect(toast).to_contain_text("enabled admin")


def test_an_uploaded_table_and_the_teams_replies_become_corpora(
    cli, services, home, visit, tmp_path
):
    rows = [{"Post": COMMENT, "reply": GOOD_REPLIES[at], "incivility": at} for at in range(3)]
    cli("import", table(tmp_path / "queue.csv", [{"comment": COMMENT}]))
    with serving(services) as url:
        page = visit(url)
        go_to(page, "Queue")
        used = page.locator("#queue-card-1-text").input_value()
        page.click("#queue-card-1-use")
        expect(page.locator("#queue")).to_contain_text("Nothing is left here")

        go_to(page, "Admin", "Data")
        expect(page.get_by_text("There is no corpus yet.")).to_be_visible()
        page.get_by_role("button", name="Upload a table of pairs").click()
        with page.expect_file_chooser() as chooser:
            page.get_by_text("Click to Upload").locator("visible=true").click()
        chooser.value.set_files(table(tmp_path / "coded.csv", rows))
        expect(page.get_by_text("coded.csv: 3 rows")).to_be_visible()
        choose(page, "Comment", "Post")
        page.get_by_label("Corpus name", exact=True).fill("coded")
        page.get_by_role("button", name="Keep the table").click()
        expect(page.get_by_text("which of those the codes 0, 1 and 2 mean")).to_be_visible()
        page.get_by_label("If outcomes are coded").fill("high, medium, low")
        page.get_by_role("button", name="Keep the table").click()
        expect(page.get_by_text("Kept 3 rows as 'coded'.")).to_be_visible()

        page.get_by_role("button", name="Keep the team's own replies").click()
        page.get_by_label("Name for the team's corpus").fill("ours")
        page.get_by_role("button", name="Keep the team's replies").click()
        expect(page.get_by_role("cell", name="ours", exact=True)).to_be_visible()
        page.get_by_label("Name for the team's corpus").fill("spare")
        page.get_by_role("button", name="Keep the team's replies").click()
        page.get_by_role("row", name="spare").get_by_role("button", name="Delete").click()
        expect(page.get_by_role("row", name="spare")).to_have_count(0)
    coded, ours = (
        pandas.read_parquet(home / "corpora" / f"{n}.parquet") for n in ("coded", "ours")
    )
    assert list(coded["incivility"]) == ["high", "medium", "low"]
    assert list(coded["comment"]) == [COMMENT] * 3
    assert list(ours["reply"]) == [used]


def test_an_evaluation_is_read_downloaded_and_turned_into_a_study(
    cli, services, db, visit, tmp_path
):
    add_people(db, ann="annotator")
    rows = [
        {"comment": f"{COMMENT} {at}", "reply": reply, "method": method}
        for at in range(2)
        for method, reply in (("kind", GOOD_REPLIES[at]), ("curt", ["No.", ""][at]))
    ]
    cli("evaluate", "--replies", table(tmp_path / "replies.csv", rows), "--name", "trial")
    with serving(services) as url:
        page = visit(url, "lead")
        go_to(page, "Admin", "Evaluations")
        page.get_by_label("Evaluation", exact=True).select_option("trial")
        cells = page.get_by_role("row").filter(has_text="curt").first.get_by_role("cell")
        expect(cells.nth(1)).to_have_text("2")
        expect(cells.nth(2)).to_contain_text("0.50")  # One of its two replies is blank.
        with page.expect_download() as download:
            page.get_by_role("link", name="CSV", exact=True).click()
        report = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
        assert {row["method"]: float(row["valid"]) for row in report} == {"kind": 1, "curt": 0.5}

        expect(page.locator(".js-plotly-plot:visible")).to_have_count(1)  # A file has no k.
        expect(page.locator(".js-plotly-plot .textpoint", has_text="kind").first).to_be_visible()

        # The run is repeated, with another result, while the lead looks at another tab.
        stored = results_file(services.settings, "trial")
        go_to(page, "Judgments")
        stored.write_text(json.dumps(json.loads(stored.read_text()) | {"notes": ["Run again."]}))
        go_to(page, "Admin", "Evaluations")
        expect(page.get_by_text("Run again.")).to_be_visible()

        page.locator("#evaluation").get_by_label("ann").check()
        page.get_by_role("button", name="Turn these replies into a blind study").click()
        expect(page.get_by_text("Created.")).to_be_visible()
        go_to(page, "Studies")
        expect(page.locator("#study")).to_contain_text("2 items will be left out", timeout=240_000)
        page.get_by_role("button", name="Open to annotators").click(timeout=240_000)
        expect(page.locator("#study-state")).to_have_text("open")
        expect(page.locator("#study")).to_contain_text("1 comments × 2 arms")
        assert cli("study", "list").split() == ["1", "trial", "open"]
        page.get_by_role("button", name="Delete").click()
        expect(page.locator("#study")).to_contain_text("There is no study yet.")
        go_to(page, "Evaluations")
        page.get_by_role("button", name="Delete").click()
        expect(page.locator("#evaluation")).to_contain_text("There is no finished evaluation.")


def test_deletion_shows_what_would_go_and_takes_only_that(cli, services, visit, tmp_path):
    def left():
        exported = httpx.get(f"{url}/export/comments?format=jsonl", timeout=120)
        return [row["comment"] for row in json_lines(exported.content)]

    texts = [COMMENT, "They should all go home.", "Nobody wants them here."]
    cli("import", table(tmp_path / "queue.csv", [{"comment": text} for text in texts]))
    with serving(services) as url:
        page = visit(url)
        go_to(page, "Admin", "Export and delete")
        toast, reach = page.locator("#cs-toast"), page.locator("#deletion")
        preview = page.get_by_role("button", name="See what would go")
        delete = page.get_by_role("button", name="Delete for good")
        preview.click()
        expect(toast).to_contain_text("Give one of these: a comment's number, a date")

        page.get_by_label("Comment no.").fill("2")
        preview.click()
        expect(reach).to_contain_text(texts[1])
        assert left() == texts
        page.get_by_label("Comment no.").fill("3")  # The preview is no longer of what is typed.
        expect(delete).to_have_count(0)
        page.get_by_label("Comment no.").fill("2")
        preview.click()
        delete.click()
        expect(toast).to_have_text("Deleted 1.")
        assert left() == [texts[0], texts[2]]

        page.get_by_label("or all added before").fill("2000-01-01")
        preview.click()
        expect(reach).to_contain_text("Comments: 0.")
        expect(delete).to_have_count(0)
        page.get_by_label("or all added before").fill("2999-01-01")
        preview.click()
        expect(reach).to_contain_text("Comments: 2.")
        delete.click()
        expect(toast).to_have_text("Deleted 2.")
        assert left() == []

        # As in a study made from a table, these comments have never been in the queue.
        study = opened(services, "Pilot", 2, ["local"], 1)
        page.get_by_label("or all that contain").fill(f"{COMMENT} 1")
        preview.click()
        expect(reach).to_contain_text("“Pilot” loses 4 items")
        delete.click()
        expect(toast).to_have_text("Deleted 1.")
        assert studies.count_comments(services.db, study) == 1


def test_the_fit_model_learns_from_the_team_and_is_compared_first(services, db, visit):
    with serving(services) as url:
        page = visit(url)
        go_to(page, "Admin", "Data")
        page.get_by_role("button", name="Learn from the team").click()
        page.get_by_label("Name for the new model and its corpus").fill("ours")
        start = page.get_by_role("button", name="Start learning")
        start.click()
        expect(page.get_by_text("Nobody has judged or sent a reply yet")).to_be_visible()
        for town in range(20):
            for reply, liked in (("Why say so?", True), ("That is wrong.", False)):
                judge(db, f"Those people ruin town {town}.", reply, liked)
        start.click()
        expect(page.get_by_text("Kept 40 rows as 'ours'. Job 1 is queued.")).to_be_visible()
        go_to(page, "Jobs")
        expect(page.locator("#job-1-state")).to_have_text("done", timeout=240_000)
        go_to(page, "Models")
        compared = page.locator(".model", has=page.locator("#activate-fit-ours"))
        expect(compared.locator("th")).to_have_text(
            ["AUC on the same rows", "Rows", "ours", "bundled"]
        )
        expect(compared.locator("td:first-child")).to_have_text([f"{c}: yes" for c in CRITERIA])
        assert services.library.active("fit") == "bundled"
        page.click("#activate-fit-ours")
        page.locator("#roll-back-fit").wait_for()
    assert services.library.active("fit") == "ours"
