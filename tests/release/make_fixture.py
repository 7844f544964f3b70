"""How `fixture/` was made. This imports the release's modules, so it runs only on its checkout."""
# ruff: noqa: I001  (The linter looks for these modules in the present tree.)

import json
import os
import random
import shutil
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

import outside
import torch
from outside import ENCODER, FIXTURE, GENERATOR, run
from transformers import BertConfig, BertModel

from admin.studies import course
from admin.studies.design import Arm, Design, create_study
from admin.studies.results import Findings, adjudicate
from counterspeech import accounts
from counterspeech.criteria import CRITERIA
from counterspeech.errors import UserError
from counterspeech.replies import add_own, as_written
from counterspeech.services import Services
from counterspeech.settings import Settings
from counterspeech.store import annotation, comments, queue, replies
from counterspeech.voice import Comfort, Voice, save_comfort, save_voice
from tests import tiny
from tests.helpers import GOOD_REPLIES, ScriptedGenerator, pairs, quiet, table

TEXTS = [
    "Those people ruin every town they move to.",
    '=1+1, and "they" still cannot count.\nSecond line.',
    "Die sollen zurück, woher sie kommen 🙄",
    "Newcomers are all lazy.",
    "Nobody wants your kind on this forum.",
    "What a nice day.",
    "They should keep quiet.",
    "People like that never learn.",
]


def make_bases():
    generator = tiny._tokenizer(eos_token="<|im_end|>", chat_template=tiny.TEMPLATE)
    tiny.random_llama(generator, GENERATOR).to(torch.bfloat16).save_pretrained(GENERATOR)
    words = tiny._tokenizer(cls_token="[CLS]", sep_token="[SEP]")
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(words), num_hidden_layers=1, **sizes)
    BertModel(config).save_pretrained(ENCODER)
    words.save_pretrained(ENCODER)


def make_tables():
    folder = Path("tables")
    folder.mkdir()
    queued = [
        {"id": f"{at:03}", "comment": text, "author": f"user{at}"}
        | {"link": f"https://forum.example/{at}", "parent": "A new family moved in." * (at % 2)}
        for at, text in enumerate(TEXTS, 1)
    ]
    table(folder / "comments.jsonl", queued)
    given = [
        {"comment": row["comment"], "reply": reply, "reference": GOOD_REPLIES[4], "method": method}
        for row, kind in zip(pairs(3), GOOD_REPLIES, strict=False)
        for method, reply in (("plain", row["reply"]), ("kind", kind))
    ]
    # Longer than the classifier reads, so that the way it shortens a text is held too.
    long = {"comment": "those people " * 40 + "ruin town", "reply": "go away " * 70 + "please ?"}
    table(folder / "replies.csv", [*given, given[0] | long])
    ratings = [
        {"item": item, "annotator": name, "suitability": "yes" if (item + at) % 4 < 3 else "no"}
        for item in range(8)
        for name, at in (("ann", 0), ("bob", item % 3))
    ]
    table(folder / "ratings.csv", ratings)
    posts = [
        ("1", "", "a", TEXTS[0], 1),
        ("2", "1", "b", GOOD_REPLIES[0], 0),
        ("3", "2", "a", "Fair enough.", 0),
        ("4", "1", "c", "Go away.", 0),
        ("5", "4", "a", TEXTS[4], 1),
    ]
    fields = ("id", "parent_id", "author", "body", "hostile")
    table(folder / "threads.csv", [dict(zip(fields, post, strict=True)) for post in posts])


def train():
    rows = pairs(150)
    # Some labels are swapped, so that the probabilities stay away from 0 and 1.
    for at in range(0, len(rows) - 1, 4):
        rows[at] |= {"reentry": rows[at + 1]["reentry"]}
        rows[at + 1] |= {"incivility": rows[at - 1]["incivility"]}
    for name, kept in (("pairs", rows), ("questions", pairs(90)[::3])):
        run("data", "import", table(Path(f"{name}.csv"), kept), "--name", name)
    classifier = f"--base-model {ENCODER} --epochs 12 --learning-rate 0.02 --lora-rank 4"
    run("train", "classifier", "--name", "ours", "--data", "pairs", *classifier.split())
    lora = "--paper-prompt --no-screened --whole --epochs 25 --learning-rate 0.01 --lora-rank 4"
    run("train", "lora", "--name", "ours", "--data", "questions", *lora.split())
    for slot in ("outcomes", "finetuned"):
        run("models", "activate", slot, "ours")


def work_the_queue(services):
    db, scorer = services.db, services.scorer
    save_comfort(db, "mod", Comfort(blur=True, break_minutes=30))
    run("import", "tables/comments.jsonl")
    save_voice(db, Voice("finetuned", k=2))
    services.drafter.step()
    save_voice(db, Voice(k=2, rules="Be polite.", templates=["Our forum asks for polite words."]))
    while services.drafter.step():
        pass

    def first(comment, source):
        return next(r["id"] for r in replies.get_replies(db, "", comment) if r["source"] == source)

    used = [
        first(1, "draft"),
        as_written(db, scorer, first(2, "draft"), "- Please think again, Zoë."),
        first(3, "template"),
        add_own(db, scorer, 4, "You're right to worry about jobs, but that is unfair."),
    ]
    for comment, reply in enumerate(used, 1):
        queue.decide(db, "mod", comment, "waiting", "replied", reply, 10.5 + comment)
        for at, criterion in enumerate(list(CRITERIA)[: 5 - comment]):
            replies.judge(db, "mod", reply, criterion, comment == 1 or at != 1)
    replies.judge(db, "lead", used[0], "relevance", False)
    queue.decide(db, "mod", 5, "waiting", "later", seconds=2)
    queue.decide(db, "lead", 5, "later", "escalated", seconds=3)
    queue.decide(db, "mod", 6, "waiting", "no_reply", seconds=4)
    queue.decide(db, "mod", 7, "waiting", "later", seconds=5)
    latest, earlier, *_ = (row["decision_id"] for row in queue.sent(db, 9))
    queue.observe(db, latest, "incivility", "low")
    queue.observe(db, latest, "reentry", "non_hateful")
    queue.observe(db, earlier, "reentry", "none")
    pasted = add_own(db, scorer, comments.add_pasted(db, "Go back home."), "This is their home.")
    for criterion in CRITERIA:
        replies.judge(db, "lead", pasted, criterion, True)


def run_studies(services):
    db = services.db
    arms = [Arm(name="machine", method="select", k=2), Arm(name="human", method="reference")]
    for name, count in (("Finished", 3), ("Under way", 1)):
        choices = {"source": "pairs", "annotators": ["ann", "bob"], "practice": 1, "checks": 1}
        study = create_study(services, Design(name=name, comments=count, arms=arms, **choices))
        course.draft_items(services, study, quiet)
        course.take_step(services, study, "open")
        for person in ("ann", "bob")[:count]:
            while item := annotation.assigned_item(db, person, study):
                rng = random.Random(f"{person} {item['comment']} {item['reply']}")
                values = {criterion: rng.random() < 0.55 for criterion in CRITERIA}
                if (person, item["place"]) == ("bob", 3):
                    values = {"skip_reason": "Unclear."}
                note = "Hard to say, café talk." * (item["place"] == 2)
                annotation.save_answers(db, person, item["token"], 2.5, note=note, **values)
    course.take_step(services, 1, "close")
    for at, handle in enumerate(Findings(db, 1).disputes()[0]):
        for criterion in CRITERIA:
            with suppress(UserError):  # The annotators agree on this one.
                adjudicate(db, 1, "lead", handle, {criterion: at % 2 == 0})
    course.take_step(services, 1, "unblind")


def make_home():
    make_bases()
    make_tables()
    train()
    services = Services.open(Settings(), ScriptedGenerator())
    roles = {"lead": "admin", "mod": "moderator", "gone": "admin"}
    for name, role in (roles | {"ann": "annotator", "bob": "annotator"}).items():
        accounts.add_account(services.db, name, role, outside.PASSWORD)
    accounts.set_disabled(services.db, "gone", True)
    work_the_queue(services)
    run_studies(services)
    run("evaluate", "--replies", "tables/replies.csv", "--name", "given")
    Path("home/evaluations/given/report.html").unlink()  # It holds 5 MB of Plotly.
    run("export", "judgments", "--pseudonyms")  # Makes the secret that keeps pseudonyms the same.
    run("backup", "--out", "backup.zip")
    for name in ("bases", "tables", "home"):
        left_out = shutil.ignore_patterns("annotations.db*", "jobs")
        shutil.copytree(name, FIXTURE / name, ignore=left_out)
    shutil.copy("backup.zip", FIXTURE)
    with (
        closing(sqlite3.connect("home/annotations.db")) as live,
        closing(sqlite3.connect(FIXTURE / "home" / "annotations.db")) as kept,
    ):
        live.backup(kept)


def record_answers():
    stored = {
        "exports": outside.exports(),
        "study results": outside.study_results(),
        "predictions": outside.predictions(),
        "drafts": [
            {"reply": draft["reply"], "adapter": draft["provenance"]["adapter"]}
            for draft in outside.adapted_drafts()
        ],
        "team corpus": outside.team_corpus(),
    }
    interface = {"commands": outside.commands(), "json": outside.json_answers()}
    with outside.serving() as url, outside.logged_in(url, "lead") as client:
        stored["evaluation"] = outside.evaluation_export(client)
        interface["routes"] = outside.route_answers(url)
    for name, answers in (("stored", stored), ("interface", interface)):
        text = json.dumps(answers, indent=1, ensure_ascii=False)
        (FIXTURE / f"{name}.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    os.environ |= {"COUNTERSPEECH_HOME": "home", "COUNTERSPEECH_GENERATOR": GENERATOR}
    make_home()
    record_answers()
