"""Threads in, pairs with both outcomes out."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from admin.progress import Progress, report_reading
from counterspeech.errors import UserError
from counterspeech.files import replacing, sha256
from counterspeech.reading.detector import Detector
from counterspeech.sources.cells import is_removed, person
from counterspeech.sources.choices import AUTOMATIC, Choices
from counterspeech.sources.posts import missing_parents, parent_positions, post_id, scope
from counterspeech.sources.summary import counted
from counterspeech.sources.tables import Row, Table, read_table, yes_or_no
from counterspeech.text import fraction
from counterspeech.threads import Formula, Post, find_pairs, incivility_level

COLUMNS = (
    "comment_id",
    "reply_id",
    "comment",
    "reply",
    "incivility_score",
    "incivility",
    "reentry",
    "thread_id",
    "reply_hostile",
)
THREAD_FIELDS = ("body", "id", "parent_id", "author")
POSTS_PER_CHECKPOINT = 2000


def label_threads(
    path: Path,
    detector: Detector,
    formula: Formula,
    progress: Progress,
    workspace: Path | None = None,
    max_posts: int | None = None,
    choices: Choices = AUTOMATIC,
    all_replies: bool = False,
) -> list[dict[str, Any]]:
    """`workspace` keeps the detector's answers, so that a stopped run resumes."""
    table = read_table(path, THREAD_FIELDS, choices=choices)
    rows = read_threads(table)
    report_reading(table.summary)
    parents = parent_positions(rows)
    threads = [
        row.get("thread_id") or rows[root]["id"]
        for row, root in zip(rows, _roots(parents), strict=True)
    ]
    if max_posts is not None:
        kept = _whole_threads(threads, max_posts)
        rows, threads = [rows[at] for at in kept], [threads[at] for at in kept]
        parents = parent_positions(rows)
    saved = workspace / f"hostile-{sha256(path)[:16]}-{len(rows)}.json" if workspace else None
    hostile = [
        chance >= formula.hostile_from for chance in _hostility(rows, detector, progress, saved)
    ]
    posts = [
        Post(parent, row["author"] or None, is_hostile)
        for row, parent, is_hostile in zip(rows, parents, hostile, strict=True)
    ]
    pairs = [
        pair
        for pair in find_pairs(posts, formula, all_replies)
        if all(_has_text(rows[at], choices) for at in (pair.comment, pair.reply))
    ]
    cuts = formula.cuts([pair.incivility_score for pair in pairs] or [0.0])
    return [
        {
            "comment_id": rows[pair.comment]["id"],
            "reply_id": rows[pair.reply]["id"],
            "comment": rows[pair.comment]["body"],
            "reply": rows[pair.reply]["body"],
            "incivility_score": pair.incivility_score,
            "incivility": incivility_level(pair.incivility_score, cuts),
            "reentry": pair.reentry,
            "thread_id": threads[pair.comment],
            "reply_hostile": int(hostile[pair.reply]),
        }
        for pair in pairs
    ]


def read_threads(table: Table) -> list[Row]:
    """Each post once. A table from which no true outcome could come is refused."""
    numbered = table.numbered(THREAD_FIELDS, ["thread_id", "chat_id", "hostile"])
    if not numbered:
        raise UserError(f"{table.name} has no rows.")
    if not any(row["author"].strip() for _, row in numbered):
        raise UserError(
            f"{table.name}: no post has an author. Reentry needs authors, to tell who came back. "
            "Choose their column with --column author=COLUMN."
        )
    if table.platform and table.column_for("author") == "author":
        for (_, row), account in zip(numbered, table.cells("author_id"), strict=True):
            row["author"] = account
    posts: dict[tuple[str, str], Row] = {}
    for number, row in numbered:
        where = f"{table.name}, row {number}"
        row |= {name: post_id(row[name]) for name in row.keys() & {"id", "parent_id", "thread_id"}}
        row["author"] = "" if is_removed(row["author"]) else person(row["author"])
        given = yes_or_no(row.get("hostile", ""), where)
        row["hostile"] = "" if given is None else str(int(given))
        if not row["id"]:
            raise UserError(f"{where}: the post has no id.")
        first = posts.setdefault((scope(row), row["id"]), row)
        if first != row:
            raise UserError(f"{where}: a different post already has the id '{row['id'][:40]}'.")
        if first is not row:
            table.summary.skip(number, "It repeats an earlier post.")
    rows = list(posts.values())
    _check_threads(table, rows)
    return rows


def _check_threads(table: Table, rows: Sequence[Row]) -> None:
    parents = parent_positions(rows)
    missing = missing_parents(rows, parents)
    if all(parent is None for parent in parents):
        raise UserError(
            f"{table.name} has no replies to pair. {missing or 'No post names a parent.'} "
            "Check the id and parent_id columns, or choose others with --column."
        )
    notes = table.summary.notes
    if missing:
        notes.append(missing)
    if nameless := sum(not row["author"] for row in rows):
        notes.append(
            f"Reentry needs authors, and none is known for {counted(nameless, 'post')}. "
            "Such an author never counts as coming back."
        )
    if textless := sum(not _has_text(row, table.choices) for row in rows):
        notes.append(
            f"Skipped {counted(textless, 'removed or empty post')} in making pairs. "
            "Such posts still count in their threads."
        )


def _has_text(row: Row, choices: Choices) -> bool:
    return bool(row["body"].strip()) and (choices.verbatim or not is_removed(row["body"]))


def _roots(parents: Sequence[int | None]) -> list[int]:
    root_of: dict[int, int] = {}
    for start in range(len(parents)):
        trail, at = set(), start
        while at not in root_of and at not in trail:
            trail.add(at)
            parent = parents[at]
            at = at if parent is None else parent
        root_of.update(dict.fromkeys(trail, root_of.get(at, at)))
    return [root_of[at] for at in range(len(parents))]


def _whole_threads(threads: Sequence[str], max_posts: int) -> list[int]:
    """The posts of a fixed random sample of threads."""
    members: dict[str, list[int]] = {}
    for at, thread in enumerate(threads):
        members.setdefault(thread, []).append(at)
    kept: list[int] = []
    for thread in sorted(members, key=fraction):
        if len(kept) < max_posts:
            kept += members[thread]
    return kept


def _hostility(
    rows: Sequence[Row], detector: Detector, progress: Progress, saved: Path | None
) -> list[float]:
    unknown = [row["body"] for row in rows if not row["hostile"]]
    found: list[float] = json.loads(saved.read_text()) if saved and saved.is_file() else []
    while len(found) < len(unknown):
        part = unknown[len(found) : len(found) + POSTS_PER_CHECKPOINT]
        found += detector.severities(part)
        if saved:
            with replacing(saved) as draft:
                draft.write_text(json.dumps(found))
        progress("Detecting hostility", len(found), len(unknown))
    answers = iter(found)
    return [float(row["hostile"]) if row["hostile"] else next(answers) for row in rows]
