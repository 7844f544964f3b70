"""What the team's work says of comments and of replies, as corpora that adapt the classifiers."""

from collections.abc import Iterator
from typing import Literal

from admin.data.corpora import save_corpus
from counterspeech.criteria import CRITERIA, Answers, spelled
from counterspeech.errors import UserError
from counterspeech.settings import Settings
from counterspeech.sources.tables import Row
from counterspeech.store import decisions, replies, studies
from counterspeech.store.database import Database
from counterspeech.store.states import CommentState, ItemKind, StudyState

Learner = Literal["fit", "detector"]
HOSTILE = {CommentState.REPLIED: "yes", CommentState.ESCALATED: "yes", CommentState.NOT_HATE: "no"}
NOTHING_YET = {
    "fit": "Nobody has judged or sent a reply yet, so the fit model has nothing to learn from.",
    "detector": "No comment has been replied to, escalated or marked Not hate one by one, so the "
    "detector has nothing to learn from.",
}


def keep_lessons(settings: Settings, db: Database, learner: Learner, name: str) -> str:
    rows = lessons(db, learner)
    if not rows:
        raise UserError(NOTHING_YET[learner])
    return save_corpus(settings, name, rows)


def lessons(db: Database, learner: Learner) -> list[Row]:
    return _judgments(db) if learner == "fit" else _decisions(db)


def _decisions(db: Database) -> list[Row]:
    """No reply may be either, and nobody need have read a comment that was dismissed in bulk."""
    return [
        {"comment": decision.comment.text, "hostile": HOSTILE[decision.comment.state]}
        for decision in decisions.decided(db)
        if decision.comment.state in HOSTILE and not decision.in_bulk
    ]


def _row(comment: str, reply: str, answers: Answers) -> Row:
    return {"comment": comment, "reply": reply, **{c: spelled(answers.get(c)) for c in CRITERIA}}


def _study_answers(db: Database) -> Iterator[Row]:
    for study in studies.list_studies(db):
        if study.state in (StudyState.CLOSED, StudyState.UNBLINDED):
            items = {item.id: item for item in studies.list_items(db, study.id)}
            for answered in studies.list_assignments(db, study.id):
                item = items[answered.item_id]
                if item.kind is ItemKind.PAIR and item.reply and not answered.skip_reason:
                    yield _row(item.comment, item.reply, answered.answers)


def _judgments(db: Database) -> list[Row]:
    """A reply that was sent counts as good, and a draft that had to be edited first as not
    suitable, unless someone judged it.
    """
    rows = [_row(j.comment, j.reply.text, j.answers) for j in replies.list_judgments(db)]
    rows = [row for row in [*rows, *_study_answers(db)] if any(row[name] for name in CRITERIA)]
    judged, implied = {(row["comment"], row["reply"]) for row in rows}, []
    for decision in decisions.decided(db):
        comment = decision.comment.text
        if decision.reply:
            implied.append(_row(comment, decision.reply.text, dict.fromkeys(CRITERIA, True)))
        if decision.before_edit:
            implied.append(_row(comment, decision.before_edit, {"suitability": False}))
    return rows + [row for row in implied if (row["comment"], row["reply"]) not in judged]
