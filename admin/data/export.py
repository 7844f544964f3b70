"""Exports of the queue, of everyday judgments and of studies, with their codebook and manifest."""

import io
import json
import secrets
import zipfile
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from admin.data.markdown import markdown_table
from counterspeech import __version__
from counterspeech.criteria import CRITERIA, spelled
from counterspeech.errors import UserError
from counterspeech.moderation.followup import origin
from counterspeech.outcomes import LEVELS
from counterspeech.sources.tables import to_bytes
from counterspeech.store import queue, replies, studies
from counterspeech.store.database import Database, Record
from counterspeech.store.preferences import recall, remember
from counterspeech.text import digest

FORMATS = ("csv", "jsonl")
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
)
JUDGMENT_COLUMNS = (
    *("item", "annotator", "answered_at", "source_id", "comment", "reply", *CRITERIA),
    *("reply_origin", "flags", *SCORED, "prompt"),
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


def _time(seconds: float | None) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds") if seconds else None


def _encoded(rows: Iterable[Record], columns: Iterable[str], format: str) -> bytes:
    if format not in FORMATS:
        raise UserError(f"The format must be {' or '.join(FORMATS)}.")
    return to_bytes(rows, list(columns), format)


def _scored(row: Record) -> Record:
    chances = {f"{h}_{level}": row[h] and round(row[h][level], 4) for h, level in CHANCES}
    return chances | {name: (row["provenance"] or {}).get(name) for name in PROVENANCE}


def _secret(db: Database) -> str:
    if not recall(db, "pseudonyms"):
        remember(db, "pseudonyms", {"secret": secrets.token_hex()})
    return str(recall(db, "pseudonyms")["secret"])


def _names(people: Iterable[str], pseudonyms: bool, secret: object) -> dict[str, str]:
    """A pseudonym depends only on the name and the secret, so it holds from export to export."""
    return {
        name: f"annotator-{digest(f'{secret} {name}')[:6]}" if pseudonyms else name
        for name in set(people)
    }


def export_comments(db: Database, format: str) -> bytes:
    rows = (
        row
        | _scored(row)
        | {"added_at": _time(row["added_at"]), "decided_at": _time(row["decided_at"])}
        | {"decided_by": row["person"], "reply_origin": row["reply"] and origin(row)}
        for row in queue.all_comments(db)
    )
    return _encoded(rows, COMMENT_COLUMNS, format)


def export_judgments(db: Database, format: str, pseudonyms: bool = False) -> bytes:
    judgments = replies.list_judgments(db)
    names = _names((row["person"] for row in judgments), pseudonyms, _secret(db))
    rows = (
        row
        | _scored(row)
        | {criterion: spelled(row[criterion]) for criterion in CRITERIA}
        | {
            "item": f"r{row['reply_id']}",
            "annotator": names[row["person"]],
            "answered_at": _time(row["answered_at"]),
            "reply_origin": origin(row),
            "flags": " ".join(row["flags"]),
            "prompt": json.dumps(prompt) if (prompt := row["provenance"].get("prompt")) else None,
        }
        for row in judgments
    )
    return _encoded(rows, JUDGMENT_COLUMNS, format)


def _study(db: Database, study_id: int, unblinded: bool) -> Record:
    study = studies.get_study(db, study_id)
    if unblinded and study["state"] != "unblinded":
        raise UserError("The study is still blind. Close and unblind it first, or export it blind.")
    return study


def export_study(
    db: Database, study_id: int, format: str, unblinded: bool, pseudonyms: bool
) -> bytes:
    """One row for each judgment or skip. The format may also be "zip"."""
    if format == "zip":
        return _archive(db, study_id, unblinded, pseudonyms)
    _study(db, study_id, unblinded)
    items = {item["id"]: item for item in studies.list_items(db, study_id, details=False)}
    assigned = studies.list_assignments(db, study_id)
    names = _names((row["person"] for row in assigned), pseudonyms, (_secret(db), study_id))
    columns = UNBLINDED_CODEBOOK if unblinded else BLIND_CODEBOOK
    for item_id, item in items.items():
        item |= {f"agreed_{name}": spelled(item[f"agreed_{name}"]) for name in CRITERIA}
        items[item_id] = {"item": item["handle"]} | {c: item[c] for c in item.keys() & columns}
    rows = [answer for answer in assigned if answer["answered_at"]]
    for row in rows:
        row |= items[row["item_id"]]
        row["annotator"], row["answered_at"] = names[row["person"]], _time(row["answered_at"])
        row["seconds"] = round(row["seconds"], 1)
        for name in CRITERIA:
            row[name] = spelled(row[name])
    rows.sort(key=lambda row: row["item"] + row["annotator"])
    return _encoded(rows, columns, format)


def _manifest(db: Database, study: Record, unblinded: bool) -> dict[str, Any]:
    design = study["design"] | {"annotators": len(study["design"]["annotators"])}
    manifest = {"version": __version__, "state": study["state"], "design": design}
    if not unblinded:
        # With the arms and the seed, a reader could draft the replies again and match them.
        return manifest | {"design": design | {"arms": len(design["arms"]), "seed": None}}
    prompts: dict[str, Any] = {}
    items = {}
    for item in (item for item in studies.list_items(db, study["id"]) if item["kind"] == "pair"):
        details = items[item["handle"]] = item["details"] | {"arm": item["arm"]}
        if chat := details.pop("prompt", None):
            name = digest(str(chat[:-1]))
            prompts[name] = chat[:-1]
            details |= {"instructions": name, "request": chat[-1]["content"]}
    return manifest | {"instructions": prompts, "items": items}


def _archive(db: Database, study_id: int, unblinded: bool, pseudonyms: bool) -> bytes:
    """A zip of both formats, the codebook and the manifest."""
    manifest = _manifest(db, _study(db, study_id, unblinded), unblinded)
    codebook = markdown_table(
        ["Column", "Meaning"], (UNBLINDED_CODEBOOK if unblinded else BLIND_CODEBOOK).items()
    )
    note = (
        "In the CSV, a cell that a spreadsheet would run as a formula "
        "starts with an added apostrophe."
    )
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for format in FORMATS:
            archive.writestr(
                f"judgments.{format}", export_study(db, study_id, format, unblinded, pseudonyms)
            )
        archive.writestr("codebook.md", f"# Codebook\n\n{codebook}\n\n{note}\n")
        archive.writestr("manifest.json", json.dumps(manifest, ensure_ascii=False))
    return file.getvalue()
