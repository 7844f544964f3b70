import io
import json
import zipfile
from collections import Counter

import pytest

from admin.data.export import stream_study
from admin.studies import course
from admin.studies.design import Arm, Design, create_study
from admin.studies.results import Findings, adjudicate
from counterspeech.criteria import CRITERIA
from counterspeech.errors import UserError
from counterspeech.sources.intake import import_pasted
from counterspeech.store import annotation, comments, deletion, studies
from counterspeech.store.database import Database
from tests.helpers import add_people, generator_of, json_lines, pairs, quiet, table
from tests.tiny import random_adapter

ARMS = [Arm(name="machine", method="prompt"), Arm(name="human", method="reference")]


def opened_study(services, folder, comments=4, annotators=("ann", "bob"), **choices):
    source = table(folder / "pairs.csv", pairs(comments))
    design = Design(
        name="s",
        source=str(source),
        comments=comments,
        annotators=list(annotators),
        **{"arms": ARMS} | choices,
    )
    study = create_study(services, design)
    course.draft_items(services, study, quiet)
    course.take_step(services, study, "open")
    return study


def answer_all(db, study, person, answer=lambda item: True, limit=None):
    seen = []
    while len(seen) != limit and (item := annotation.assigned_item(db, person, study)):
        annotation.save_answers(
            db, person, item.token, 2.0, **dict.fromkeys(CRITERIA, answer(item))
        )
        seen.append(item.token)
    return seen


def by_machine(item):
    return item.reply[0].isupper()


@pytest.fixture
def people(db):
    add_people(db, ann="annotator", bob="annotator", cat="annotator")


def test_a_restart_at_item_70_of_150_shows_each_once_in_the_same_order(
    services, db, people, tmp_path, home
):
    study = opened_study(services, tmp_path, 75)
    orders = {
        p: [row.item_id for row in studies.list_assignments(db, study) if row.person == p]
        for p in ("ann", "bob")
    }
    assert orders["ann"] != orders["bob"]
    seen = answer_all(db, study, "ann", limit=70)
    restarted = Database(home)
    assert annotation.assigned_item(restarted, "ann", study).place == 71
    assert len(set(seen + answer_all(restarted, study, "ann"))) == 150
    answered = sorted(
        (r for r in studies.list_assignments(db, study) if r.answered_at),
        key=lambda r: r.answered_at,
    )
    assert [row.item_id for row in answered] == orders["ann"]


def test_work_is_shared_evenly_and_a_leavers_items_move(services, db, people, tmp_path):
    study = opened_study(services, tmp_path, 6, ("ann", "bob", "cat"))
    assert [row["assigned"] for row in Findings(db, study).progress()] == [8, 8, 8]
    answer_all(db, study, "ann", limit=3)
    digests = {item.id: item.digest for item in studies.list_items(db, study)}

    def replies_for_each_comment(person, untouched=False):
        rows = (row for row in studies.list_assignments(db, study) if row.person == person)
        return Counter(digests[r.item_id] for r in rows if not (untouched and r.answered_at))

    unfinished = replies_for_each_comment("ann", untouched=True)
    assert unfinished.total() == 5  # Odd, so one comment at least is half judged.
    message = course.reassign(services, study, "ann", "lead")
    assert message == f"Gave lead {2 * len(unfinished)} items, on {len(unfinished)} comments."
    assert replies_for_each_comment("lead") == dict.fromkeys(unfinished, len(ARMS))
    assert replies_for_each_comment("ann").total() == 3
    assert annotation.assigned_item(db, "ann", study) is None


def test_nobody_answers_anothers_item_or_a_closed_study(services, db, people, tmp_path):
    study = opened_study(services, tmp_path)
    token = annotation.assigned_item(db, "ann", study).token
    assert annotation.assigned_item(db, "bob", study, token) is None
    annotation.save_answers(db, "ann", token, 30)
    annotation.save_answers(db, "ann", token, 1, relevance=True)
    assert max(row.seconds for row in studies.list_assignments(db, study)) == 31
    with pytest.raises(UserError, match="no longer yours"):
        annotation.save_answers(db, "bob", token, 1, relevance=True)
    course.take_step(services, study, "close")
    with pytest.raises(UserError, match="closed"):
        annotation.save_answers(db, "ann", token, 1, relevance=True)


def test_from_disagreement_to_table_4(cli, services, db, people, tmp_path):
    study = opened_study(services, tmp_path, practice=1, checks=1)
    answer_all(db, study, "ann", by_machine)
    answer_all(db, study, "bob", lambda item: "potatoes" not in item.reply)
    assert [(row["failed"], row["seconds"]) for row in Findings(db, study).progress()] == [
        (1, 2),
        (0, 2),
    ]
    course.take_step(services, study, "close")
    for blind in (
        Findings(db, study).conclusions,
        lambda: stream_study(db, study, "csv", True, False),
    ):
        with pytest.raises(UserError, match="unblind"):
            blind()
    every, _ = Findings(db, study).disputes()
    assert len(every) == 4
    for handle in every:
        adjudicate(db, study, "lead", handle, {"suitability": False})
    course.take_step(services, study, "unblind")
    found = json.loads(cli("study", "results", study))
    assert found["criteria"]["suitability"]["percent"] == 0.5
    assert [(arm["suitability"]["value"], arm["relevance"]["value"]) for arm in found["arms"]] == [
        (1, 1),
        (0, 0.5),
    ]
    assert found["differences"][0]["suitability"] == {"value": 1, "interval": [1, 1]}
    assert found["classifiers"][0]["relevance"]["value"] is None
    assert found["unsettled"] == 4

    rows = json_lines(stream_study(db, study, "jsonl", True, True))
    assert len(rows) == 20
    assert len({row["annotator"] for row in rows} - {"ann", "bob"}) == 2
    assert rows == json_lines(stream_study(db, study, "jsonl", True, True))
    with zipfile.ZipFile(
        io.BytesIO(b"".join(stream_study(db, study, "zip", False, False)))
    ) as archive:
        assert not any(b"machine" in archive.read(name) for name in archive.namelist())
    assert {(r["suitability"], r["agreed_suitability"]) for r in rows if r["arm"] == "human"} == {
        ("yes", "no"),
        ("no", "no"),
    }
    with zipfile.ZipFile(
        io.BytesIO(b"".join(stream_study(db, study, "zip", True, True)))
    ) as archive:
        assert all(column in archive.read("codebook.md").decode() for column in rows[0])
        assert all(
            word in archive.read("manifest.json")
            for word in (b'"seed"', b"member of a forum", b"outcomes@")
        )
        assert not any(b"bob" in archive.read(name) for name in archive.namelist())
    assert b"machine" not in b"".join(stream_study(db, study, "csv", False, False))
    cli("study", "export", study, "--out", tmp_path / "blind.csv")
    again = json.loads(cli("agreement", tmp_path / "blind.csv", "--json"))
    assert again["criteria"]["suitability"]["percent"] == 0.5


def test_a_source_is_read_with_the_table_options_and_an_arms_file_without(cli, db, tmp_path):
    source, other, design = (tmp_path / name for name in ("source.csv", "other.csv", "design.json"))
    source.write_text(
        "Aside,Said,Answered\nx,Уходите отсюда.,Здесь рады всем.\n", encoding="koi8-r"
    )
    other.write_text("Left,Right\n1,2\n")
    options = ("--encoding", "koi8-r", "--column", "comment=Said", "--column", "reply=Answered")

    def create(file, **expected):
        arms = [{"name": "Theirs", "method": "file", "file": str(file)}]
        chosen = {"source": str(source), "comments": 1, "annotators": ["local"], "per_item": 1}
        design.write_text(json.dumps({"name": "s", "arms": arms, **chosen}))
        return cli("study", "create", design, *options, **expected)

    refusal = create(other, fails=True)
    assert "In the arm 'Theirs'" in refusal
    assert "for the source alone" in refusal
    (item,) = studies.list_items(db, int(create(source)))
    assert (item.comment, item.reply) == ("Уходите отсюда.", "Здесь рады всем.")


def test_items_are_frozen_and_overlap_with_training_is_warned_of(tiny_services, tmp_path):
    random_adapter(tiny_services, "finetuned", "first", 2)  # With this seed, no draft is blank.
    source = str(table(tmp_path / "pairs.csv", pairs(2)))
    arms = [Arm(name="tuned", method="finetuned"), Arm(name="other", method="file", file=source)]
    study = create_study(
        tiny_services,
        Design(name="s", source=source, comments=2, arms=arms, annotators=["local"], per_item=1),
    )
    random_adapter(tiny_services, "finetuned", "second", 1)
    course.draft_items(tiny_services, study, quiet)
    items = studies.list_items(tiny_services.db, study)
    assert studies.item_details(tiny_services.db, study, "pair")[items[0].id]["adapter"].startswith(
        "first@"
    )
    assert course.warnings(tiny_services.db, study) == [
        "1 of the comments were in the training data of 'tuned'."
    ]
    details = studies.item_details(tiny_services.db, study, "pair")
    course.draft_items(tiny_services, study, quiet)
    assert studies.list_items(tiny_services.db, study) == items
    assert studies.item_details(tiny_services.db, study, "pair") == details


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"comments": 9}, "source has 1"),
        ({"annotators": ["eve"]}, "eve"),
        ({"per_item": 2}, "only 1"),
        ({"arms": ARMS}, "source has 0"),
    ],
)
def test_a_design_that_cannot_work_is_refused(services, db, choices, cause):
    import_pasted(db, "Go home.")
    design = {"name": "s", "comments": 1, "arms": ARMS[:1], "annotators": ["local"], "per_item": 1}
    with pytest.raises(UserError, match=cause):
        create_study(services, Design(**design | choices))
    assert not generator_of(services).requests


def test_deleting_a_comment_takes_all_that_hangs_on_it(services, db, people, tmp_path, home):
    import_pasted(db, "those people ruin town 1")
    services.drafter.step()
    study = opened_study(services, tmp_path)
    answer_all(db, study, "ann")
    reach = deletion.deletion_reach(db, deletion.Selection(1))
    assert (reach.replies, reach.studies) == (5, [deletion.TouchedStudy("s", "open", 2)])
    assert deletion.delete_comments(db, deletion.Selection(1)) == 1
    assert len(json_lines(stream_study(db, study, "jsonl", False, False))) == 6
    assert not any(b"ruin town 1" in path.read_bytes() for path in home.glob("annotations.db*"))


def test_comments_that_are_only_in_a_study_or_pasted_are_deleted_too(
    services, db, people, tmp_path, home
):
    study = opened_study(services, tmp_path, practice=1)
    chosen = deletion.Selection(containing="ruin town 2")
    assert deletion.deletion_reach(db, chosen).examples == ["those people ruin town 2"]
    assert deletion.delete_comments(db, chosen) == 1
    import_pasted(db, "those people ruin town 1")
    comments.add_pasted(db, "Those people  ruin town 1")
    assert deletion.delete_comments(db, deletion.Selection(1)) == 2
    stored = b"".join(path.read_bytes() for path in home.glob("annotations.db*"))
    assert [f"ruin town {at}".encode() in stored for at in range(4)] == [True, False, False, True]
    with zipfile.ZipFile(
        io.BytesIO(b"".join(stream_study(db, study, "zip", False, False)))
    ) as archive:
        assert json.loads(archive.read("manifest.json"))["design"]["comments"] == 2
    assert deletion.delete_comments(db, deletion.Selection(before=2**40)) == 2
    assert [item.kind for item in studies.list_items(db, study)] == ["practice"]


def test_an_adjudication_lapses_once_the_annotators_agree(services, db, people, tmp_path):
    def agreed():
        rows = json_lines(stream_study(db, study, "jsonl", False, False))
        return {row["agreed_relevance"] for row in rows}

    study = opened_study(services, tmp_path, 1, arms=ARMS[1:])
    answer_all(db, study, "ann")
    (token,) = answer_all(db, study, "bob", lambda item: False)
    course.take_step(services, study, "close")
    adjudicate(db, study, "lead", Findings(db, study).disputes()[0][0], {"relevance": False})
    assert agreed() == {"no"}
    course.take_step(services, study, "reopen")
    annotation.save_answers(db, "bob", token, 1, relevance=True)
    course.take_step(services, study, "close")
    assert agreed() == {""}
