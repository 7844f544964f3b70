"""A job refuses what cannot work, and what it leaves behind is true."""

import shlex
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect
from safetensors.torch import load_file, save_file

from admin.data.removal import delete_model
from admin.evaluation import report, runs
from admin.evaluation.config import EvaluationConfig
from admin.jobs import supervisor, tasks
from admin.studies import course
from admin.studies.results import Findings
from admin.training.configs import ClassifierConfig, LabelConfig, LoraConfig
from admin.training.measure import auc_intervals
from counterspeech.errors import UserError
from counterspeech.models.engines import find_adapter
from counterspeech.models.library import BUNDLED, Library
from counterspeech.models.manifest import Head
from counterspeech.settings import Settings
from counterspeech.store import studies
from tests.browser import go_to, serving
from tests.helpers import CASES, COMMENT, GOOD_REPLIES, pairs, quiet, table
from tests.studies.test_studies import answer_all


def copy_of_bundled(library, slot, name):
    return shutil.copytree(BUNDLED / slot, library.root / slot / name)


def run_instead(monkeypatch, kind, run):
    monkeypatch.setitem(tasks.KINDS, kind, replace(tasks.KINDS[kind], run=run, memory=lambda *_: 0))


def test_bad_data_is_refused_before_it_is_queued(services, tmp_path):
    bare = [{"comment": row["comment"], "reply": row["reply"]} for row in pairs(90)]
    unlabelled = str(table(tmp_path / "bare.csv", bare))
    few = str(table(tmp_path / "few.csv", pairs(5)))
    for config, cause in (
        (ClassifierConfig(name="a", data=unlabelled, start_from="outcomes"), "nothing to learn"),
        (ClassifierConfig(name="a", data=few), "has no example of"),
        (LoraConfig(name="a", data=unlabelled, only="civility"), "No training pair has"),
        (LabelConfig(name="a", data=str(CASES / "comments_bom.csv")), "no 'parent_id' column"),
        (EvaluationConfig(name="a", data=few), "100 comments are wanted"),
    ):
        with pytest.raises(UserError, match=cause):
            supervisor.submit(services, config, "lead")
    with pytest.raises(UserError, match="Learning rate must be below 1"):
        LoraConfig.checked({"name": "a", "data": few, "learning_rate": "2e4"})


def test_weights_that_diverged_are_neither_kept_nor_activated(services, tmp_path, monkeypatch):
    def diverge(config, services, workspace, progress):
        path = copy_of_bundled(services.library, "finetuned", "nan") / "adapter_model.safetensors"
        save_file({name: weight * float("nan") for name, weight in load_file(path).items()}, path)
        with pytest.raises(UserError, match="diverged"):
            services.library.activate("finetuned", "nan")

    run_instead(monkeypatch, "lora", diverge)
    config = LoraConfig(name="nan", data=str(table(tmp_path / "pairs.csv", pairs(9))))
    with pytest.raises(UserError, match="diverged"):
        tasks.run(config, services, tmp_path / "work", quiet)
    assert services.library.names("finetuned") == ["bundled"]


def test_a_job_keeps_its_models_through_an_activation_and_a_resume(services, tmp_path, monkeypatch):
    app, seen = Library(Settings()), []
    copy_of_bundled(app, "finetuned", "later")

    def work(config, services, workspace, progress):
        app.activate("finetuned", "later")
        seen.append(find_adapter(services.settings, "finetuned", None).location.name)
        if len(seen) == 1:
            (workspace / "checkpoint.safetensors").touch()
            raise KeyboardInterrupt

    run_instead(monkeypatch, "label", work)
    config = LabelConfig(name="pairs", data=str(CASES / "thread.csv"))
    with pytest.raises(KeyboardInterrupt):
        tasks.run(config, services, tmp_path / "work", quiet)
    for _ in range(2):
        tasks.run(config, services, tmp_path / "work", quiet)
    assert seen == ["finetuned", "finetuned", "later"]


def test_a_deleted_model_leaves_the_history_and_keeps_its_name(services, tmp_path):
    library = services.library
    for name in ("first", "second"):
        copy_of_bundled(library, "finetuned", name)
        library.activate("finetuned", name)
    with pytest.raises(UserError, match="active model"):
        delete_model(services, "finetuned", "second")
    delete_model(services, "finetuned", "first")
    assert library.roll_back("finetuned") == "bundled"
    with pytest.raises(UserError, match="deleted finetuned model"):
        tasks.check(LoraConfig(name="first", data="any"), services)


def test_a_few_rows_in_the_right_order_get_no_interval():
    head, truth = Head(labels=["no", "yes"]), np.array([0, 0, 0, 0, 1, 1, 1, 1])

    def interval(*yes):
        chances = np.column_stack([1 - np.array(yes), yes])
        return auc_intervals(head, chances, truth, list("abcdefgh"))["yes"]

    assert interval(0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9) is None
    low, high = interval(0.1, 0.2, 0.3, 0.65, 0.6, 0.7, 0.8, 0.9)
    assert low < 15 / 16 < high


def test_a_trainer_is_told_how_to_read_its_table_and_its_card_repeats_that(
    cli, services, tmp_path, tiny_bert
):
    rows = [{"Was er schrieb": row.pop("comment"), **row} for row in pairs(90)]
    data = table(tmp_path / "our pairs.csv", rows)
    named = ["--column", "comment=Was er schrieb", "--encoding", "utf-8"]
    for kind in ("classifier", "lora", "rl"):
        command = ["train", kind, "--name", "mine", "--data", data]
        assert "no 'comment' column" in cli(*command, fails=True)
        assert "Absent" in cli(*command, "--column", "comment=Absent", fails=True)
    command = ["train", "classifier", "--name", "mine", "--data", data, "--base-model", tiny_bert]
    assert "fixed form" in cli(*command, "--slot", "fit", *named, fails=True)
    cli(*command, *named)
    words = shlex.split(services.library.manifest("outcomes", "mine").training["command"])
    assert (words[6], words[-4:]) == ("our pairs.csv", named)


def test_a_new_classifier_is_compared_on_the_same_rows_and_few_are_not_quoted(
    services, tmp_path, tiny_bert, visit
):
    # Rows in a perfect order have no interval, so the reply must not give reentry away.
    rows = pairs(90)
    rows = [row | {"reentry": rows[at // 3]["reentry"]} for at, row in enumerate(rows)]
    data = str(table(tmp_path / "pairs.csv", rows))
    config = ClassifierConfig(name="mine", data=data, base_model=str(tiny_bert), epochs=1)
    tasks.run(config, services, tmp_path / "work", quiet)
    manifest = services.library.manifest("outcomes", "mine")
    ours, theirs = (
        manifest.metrics["test"]["reentry"],
        manifest.training["baseline"]["test"]["reentry"],
    )
    assert ours["examples"] == theirs["examples"] < 30
    low, high = theirs["auc_intervals"]["none"]
    assert low <= theirs["auc"]["none"] <= high
    services.library.activate("outcomes", "mine")
    with serving(services) as url:
        page = visit(url)
        page.get_by_label("Hate comment").fill(COMMENT)
        page.get_by_role("button", name="Draft replies").click()
        expect(page.locator("#results")).to_contain_text(f"on only {ours['examples']} replies")
        go_to(page, "Admin", "Models")
        cells = page.get_by_role("row", name="reentry: none").get_by_role("cell")
        expect(cells.nth(1)).to_have_text(str(ours["examples"]))
        expect(cells.nth(3)).to_contain_text(f"{low:.2f} to {high:.2f}")


@pytest.fixture
def measured(services, tmp_path, monkeypatch):
    """Evaluates rows of (method, reply) under one name, without the slow metrics."""

    def count(replies, *_):
        counts = Counter(reply.method for reply in replies)
        return {"methods": {method: {"rows": rows} for method, rows in counts.items()}}

    def measure(*rows):
        given = [{"comment": COMMENT, "method": method, "reply": reply} for method, reply in rows]
        path = table(tmp_path / "replies.csv", given)
        runs.run(EvaluationConfig(name="run", replies=str(path)), services, quiet)

    monkeypatch.setattr(runs, "evaluate", count)
    return measure


def test_an_evaluations_name_is_not_reused_for_other_data(services, measured, tmp_path):
    for _ in range(2):
        measured(("a", "Please stop."))
    with pytest.raises(UserError, match="other data"):
        measured(("a", "Please think."))
    data = str(table(tmp_path / "pairs.csv", pairs(3)))
    with pytest.raises(UserError, match="other data"):
        runs.run(EvaluationConfig(name="run", data=data, comments=1, whole=True), services, quiet)
    assert report.load_results(services.settings, "run")["replies"] == {
        COMMENT: {"a": "Please stop."}
    }


def test_a_study_has_every_reply_of_its_evaluation_that_is_not_blank(services, db, measured):
    measured(("a", GOOD_REPLIES[0]), ("a", GOOD_REPLIES[1]), ("a", ""), ("b", GOOD_REPLIES[2]))
    study = report.study_from_run(services, "run", ["local"])
    course.draft_items(services, study, quiet)
    course.take_step(services, study, "open")
    assert {item.reply for item in studies.list_items(db, study)} == set(GOOD_REPLIES[:3])
    answer_all(db, study, "local", lambda item: item.reply == GOOD_REPLIES[0])
    for step in ("close", "unblind"):
        course.take_step(services, study, step)
    assert Findings(db, study).conclusions()["differences"][0]["relevance"]["value"] == 0.5
