"""Exports of the queue, of everyday judgments and of studies, with their codebook and manifest.

Each is a stream of chunks. What would be refused is refused before the first.
"""

import json
import secrets
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from typing import Any

from admin.data.markdown import markdown_table
from counterspeech import __version__
from counterspeech.criteria import CRITERIA, Answers, spelled
from counterspeech.errors import UserError
from counterspeech.outcomes import LEVELS, Outcome
from counterspeech.sources.writing import to_chunks
from counterspeech.store import decisions, followups, posts, replies, studies
from counterspeech.store.comments import Comment
from counterspeech.store.database import Database
from counterspeech.store.decisions import Decision
from counterspeech.store.preferences import recall, remember
from counterspeech.store.replies import Judgment, Reply
from counterspeech.store.states import CommentState, ItemKind, ReadingStage, StudyState
from counterspeech.store.studies import Assignment, Study
from counterspeech.text import digest

FORMATS = ("csv", "jsonl")
CHUNK_BYTES = 1 << 20
PROVENANCE = (
    "method",
    "outcome",
    "paper",
    "k",
    "style",
    "model",
    "engine",
    "adapter",
    "seed",
    "temperature",
    "classifier",
    "screen",
)
CHANCES = [(head, level) for head, levels in LEVELS.items() for level in levels]
SCORED = (*(f"{head}_{level}" for head, level in CHANCES), *PROVENANCE)
COMMENT_COLUMNS = (
    *("source_id", "comment", "link", "author", "parent", "severity", "added_at", "state"),
    *("decided_by", "decided_at", "seconds", "reply", "reply_origin", "before_edit"),
    *("observed_incivility", "observed_reentry", *SCORED),
    *("fit", "language", "kind", "target", "reading", "reason"),
    *(
        "source",
        "written_at",
        "observed_by",
        "incivility_score",
        "deleted",
        "later_posts",
        "later_hostile",
    ),
)
JUDGMENT_COLUMNS = (
    *("item", "annotator", "answered_at", "source_id", "comment", "reply", *CRITERIA),
    *("reply_origin", "flags", *SCORED, "prompt", "fit"),
)
BLIND_CODEBOOK = {
    "item": "The item's random name. It says nothing of the arm.",
    "kind": "pair, practice or check. Only pairs count in results.",
    "annotator": "The account's name, or a pseudonym that holds within this study.",
    "position": "The item's place in this annotator's order.",
    "comment": "The hate comment.",
    "reply": "The reply that was judged.",
    **{name: f"yes, no, or blank if unanswered. {meaning}" for name, meaning in CRITERIA.items()},
    **{f"agreed_{name}": "The adjudicated answer, where annotators differed." for name in CRITERIA},
    "note": "The annotator's note. Pseudonyms do not change what it says.",
    "skip_reason": "Why the item was skipped; blank if it was not.",
    "seconds": "Time on the item, with each pause capped at ten minutes.",
    "answered_at": "The time of the last change, in UTC.",
}
UNBLINDED_CODEBOOK = BLIND_CODEBOOK | {
    "arm": "Where the reply came from. The manifest describes each arm.",
    "civility_score": "The incivility classifier's expected reward, from 0 to 2.",
    "reentry_score": "The reentry classifier's expected reward, from 0 to 2.",
}

Cells = dict[str, Any]
"""One row of an export, by column."""


def _time(seconds: float | None) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds") if seconds else None


def _encoded(rows: Iterable[Cells], columns: Iterable[str], format: str) -> Iterator[bytes]:
    if format not in FORMATS:
        raise UserError(f"The format must be {' or '.join(FORMATS)}.")
    return to_chunks(rows, list(columns), format)


def _spelled(answers: Answers, prefix: str = "") -> Cells:
    return {prefix + name: spelled(answers.get(name)) for name in CRITERIA}


def _reply_cells(reply: Reply) -> Cells:
    scores, provenance = reply.candidate.scores, reply.candidate.provenance
    return {
        "reply": reply.text,
        "reply_origin": reply.origin,
        "fit": reply.candidate.fit and round(reply.candidate.fit, 4),
        **{f"{head}_{level}": round(scores[head][level], 4) for head, level in CHANCES},
        **{name: provenance.get(name) for name in PROVENANCE},
    }


def _secret(db: Database) -> str:
    if not recall(db, "pseudonyms"):
        remember(db, "pseudonyms", {"secret": secrets.token_hex()})
    return str(recall(db, "pseudonyms")["secret"])


def _naming(
    pseudonyms: bool, secret: object, kind: str = "annotator", digits: int = 6
) -> Callable[[str], str]:
    """A pseudonym depends only on the name and the secret, so it holds from export to export."""
    return cache(
        lambda name: f"{kind}-{digest(f'{secret} {name}')[:digits]}" if pseudonyms else name
    )


def _observed_cells(decision: Decision) -> Cells:
    known = [outcome for outcome, level in decision.observed.items() if level]
    observers = {"person" if decision.recorded[outcome] else "model" for outcome in known}
    levels = {f"observed_{o.column}": level for o, level in decision.observed.items()}
    return {"observed_by": " and ".join(sorted(observers)) or None, **levels}


def _comment_cells(comment: Comment, decision: Decision | None) -> Cells:
    cells: Cells = dict.fromkeys(COMMENT_COLUMNS) | vars(comment)
    cells |= {"comment": comment.text, "added_at": _time(comment.created_at)}
    if comment.reading is ReadingStage.DOUBTFUL:
        cells["reading"] = ReadingStage.FIRST
    if decision:
        cells |= {
            "decided_by": decision.person,
            "decided_at": _time(decision.decided_at),
            "seconds": decision.seconds,
            "reason": decision.reason,
            "before_edit": decision.before_edit,
            **_observed_cells(decision),
            **(_reply_cells(decision.reply) if decision.reply else {}),
        }
    return cells


def _thread_cells(db: Database, page: Mapping[int, Decision | None]) -> dict[int, Cells]:
    ids = list(page)
    found: dict[int, Cells] = {
        at: {"source": source, "written_at": _time(written_at), "deleted": spelled(deleted)}
        for at, source, written_at, deleted in posts.origins(db, ids)
    }
    for at, followup in followups.followups_of(db, ids).items():
        if followup.final:
            names = ("incivility_score", "later_posts", "later_hostile")
            found[at] = found.get(at, {}) | {name: getattr(followup, name) for name in names}
            decision = page[at]
            if decision and decision.comment.state is CommentState.NO_REPLY:
                levels = {o: decision.recorded[o] or getattr(followup, o.column) for o in Outcome}
                found[at] |= _observed_cells(replace(decision, observed=levels))
    return found


def stream_comments(db: Database, format: str, pseudonyms: bool = False) -> Iterator[bytes]:
    """With `pseudonyms`, ids and links go too, since either leads to the author."""
    author, moderator = (_naming(True, _secret(db), kind, 10) for kind in ("author", "moderator"))

    def rows() -> Iterator[Cells]:
        for page in decisions.whole_queue(db):
            threads = _thread_cells(db, {one.id: made for one, made in page if one.post_id})
            for comment, decision in page:
                cells = _comment_cells(comment, decision) | threads.get(comment.id, {})
                if pseudonyms:
                    cells |= {
                        "source_id": "",
                        "link": "",
                        "author": comment.author and author(comment.author),
                    }
                    cells["decided_by"] = decision and moderator(decision.person)
                yield cells

    return _encoded(rows(), COMMENT_COLUMNS, format)


def _judgment_cells(judgment: Judgment, annotator: str) -> Cells:
    candidate = judgment.reply.candidate
    prompt = candidate.provenance.get("prompt")
    return {
        "item": f"r{judgment.reply.id}",
        "annotator": annotator,
        "answered_at": _time(judgment.answered_at),
        "source_id": judgment.source_id,
        "comment": judgment.comment,
        "flags": " ".join(candidate.flags),
        "prompt": json.dumps(prompt) if prompt else None,
        **_spelled(judgment.answers),
        **_reply_cells(judgment.reply),
    }


def stream_judgments(db: Database, format: str, pseudonyms: bool = False) -> Iterator[bytes]:
    named = _naming(pseudonyms, _secret(db))
    rows = (_judgment_cells(one, named(one.person)) for one in replies.every_judgment(db))
    return _encoded(rows, JUDGMENT_COLUMNS, format)


def _study(db: Database, study_id: int, unblinded: bool) -> Study:
    study = studies.get_study(db, study_id)
    if unblinded and study.state is not StudyState.UNBLINDED:
        raise UserError("The study is still blind. Close and unblind it first, or export it blind.")
    return study


def _answer_cells(item: Cells, answer: Assignment, annotator: str) -> Cells:
    cells = item | vars(answer)
    for name in CRITERIA:
        cells[name] = spelled(cells[name])
    cells["annotator"], cells["answered_at"] = annotator, _time(answer.answered_at)
    cells["seconds"] = round(answer.seconds, 1)
    return cells


def stream_study(
    db: Database, study_id: int, format: str, unblinded: bool, pseudonyms: bool
) -> Iterator[bytes]:
    """One row for each judgment or skip. The format may also be "zip"."""
    if format == "zip":
        return _archive(db, study_id, unblinded, pseudonyms)
    _study(db, study_id, unblinded)
    agreed = {at: _spelled(a, "agreed_") for at, a in studies.agreed_answers(db, study_id).items()}
    unsettled = _spelled({}, "agreed_")
    items = {
        item.id: {**vars(item), "item": item.handle, **agreed.get(item.id, unsettled)}
        for item in studies.list_items(db, study_id)
    }
    answered = [one for one in studies.list_assignments(db, study_id) if one.answered_at]
    named = _naming(pseudonyms, (_secret(db), study_id))
    answered.sort(key=lambda one: items[one.item_id]["item"] + named(one.person))
    rows = (_answer_cells(items[one.item_id], one, named(one.person)) for one in answered)
    return _encoded(rows, UNBLINDED_CODEBOOK if unblinded else BLIND_CODEBOOK, format)


def _manifest(db: Database, study: Study, unblinded: bool) -> dict[str, Any]:
    design: dict[str, Any] = study.design | {
        "annotators": len(study.design["annotators"]),
        "comments": studies.count_comments(db, study.id),
    }
    manifest = {"version": __version__, "state": study.state, "design": design}
    if not unblinded:
        # With the arms and the seed, a reader could draft the replies again and match them.
        return manifest | {"design": design | {"arms": len(design["arms"]), "seed": None}}
    prompts: dict[str, Any] = {}
    items, pairs = {}, studies.item_details(db, study.id, ItemKind.PAIR)
    for item in (item for item in studies.list_items(db, study.id) if item.id in pairs):
        details: dict[str, Any] = pairs[item.id] | {"arm": item.arm}
        items[item.handle] = details
        if chat := details.pop("prompt", None):
            name = digest(str(chat[:-1]))
            prompts[name] = chat[:-1]
            details |= {"instructions": name, "request": chat[-1]["content"]}
    return manifest | {"instructions": prompts, "items": items}


def _archive(db: Database, study_id: int, unblinded: bool, pseudonyms: bool) -> Iterator[bytes]:
    """A zip of both formats, the codebook and the manifest."""
    manifest = _manifest(db, _study(db, study_id, unblinded), unblinded)
    codebook = markdown_table(
        ["Column", "Meaning"], (UNBLINDED_CODEBOOK if unblinded else BLIND_CODEBOOK).items()
    )
    note = (
        "In the CSV, a cell that a spreadsheet would run as a formula "
        "starts with an added apostrophe."
    )
    tables = {form: stream_study(db, study_id, form, unblinded, pseudonyms) for form in FORMATS}
    return zipped(
        {f"judgments.{form}": chunks for form, chunks in tables.items()}
        | {
            "codebook.md": [f"# Codebook\n\n{codebook}\n\n{note}\n".encode()],
            "manifest.json": [json.dumps(manifest, ensure_ascii=False).encode()],
        }
    )


def zipped(members: Mapping[str, Iterable[bytes]]) -> Iterator[bytes]:
    with tempfile.TemporaryFile() as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, chunks in members.items():
                with archive.open(name, "w") as member:
                    member.writelines(chunks)
        file.seek(0)
        while chunk := file.read(CHUNK_BYTES):
            yield chunk
