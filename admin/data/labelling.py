"""Threads in, pairs with both outcomes out."""

import json
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from admin.progress import Progress
from counterspeech.errors import UserError
from counterspeech.files import replacing, sha256
from counterspeech.reading.detector import Detector
from counterspeech.sources.tables import Row, read_table, yes_or_no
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
DELETED = frozenset({"", "[deleted]", "[removed]"})
POSTS_PER_CHECKPOINT = 2000


def label_threads(
    path: Path,
    detector: Detector,
    formula: Formula,
    progress: Progress,
    workspace: Path | None = None,
    max_posts: int | None = None,
) -> list[dict[str, Any]]:
    """`workspace` keeps the detector's answers, so that a stopped run resumes."""
    rows = read_posts(path)
    parents = _parents(rows)
    threads = [
        row.get("thread_id") or rows[root]["id"]
        for row, root in zip(rows, _roots(parents), strict=True)
    ]
    if max_posts is not None:
        kept = _whole_threads(threads, max_posts)
        rows, threads = [rows[at] for at in kept], [threads[at] for at in kept]
        parents = _parents(rows)
    saved = workspace / f"hostile-{sha256(path)[:16]}-{len(rows)}.json" if workspace else None
    hostile = [
        chance >= formula.hostile_from for chance in _hostility(rows, detector, progress, saved)
    ]
    posts = [
        Post(parent, None if row["author"] in DELETED else row["author"], is_hostile)
        for row, parent, is_hostile in zip(rows, parents, hostile, strict=True)
    ]
    pairs = [
        pair
        for pair in find_pairs(posts, formula)
        if not any(rows[at]["body"].strip() in DELETED for at in (pair.comment, pair.reply))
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


def read_posts(path: Path) -> list[Row]:
    required = ["id", "parent_id", "author", "body"]
    posts: dict[tuple[str, str], Row] = {}
    for number, row in read_table(path, required).numbered(required, ["thread_id", "hostile"]):
        where = f"{path.name}, row {number}"
        for field in row.keys() & {"id", "parent_id", "thread_id"}:
            # A numeric column with gaps is saved by pandas as 12.0.
            row[field] = re.sub(r"^t[13]_|(?<=\d)\.0$", "", row[field].strip())
        row["author"] = unicodedata.normalize("NFKC", row["author"]).strip().casefold()
        given = yes_or_no(row.get("hostile", ""), where)
        row["hostile"] = "" if given is None else str(int(given))
        if not row["id"]:
            raise UserError(f"{where}: the post has no id.")
        if posts.setdefault((row.get("thread_id", ""), row["id"]), row) != row:
            raise UserError(f"{where}: a different post already has the id '{row['id'][:40]}'.")
    return list(posts.values())


def _parents(rows: Sequence[Row]) -> list[int | None]:
    in_thread = {(row.get("thread_id"), row["id"]): at for at, row in enumerate(rows)}
    # A submission often has no thread id of its own.
    return [
        in_thread.get(
            (row.get("thread_id"), row["parent_id"]), in_thread.get(("", row["parent_id"]))
        )
        for row in rows
    ]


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
        found += [reading.severity for reading in detector.read(part)]
        if saved:
            with replacing(saved) as draft:
                draft.write_text(json.dumps(found))
        progress("Detecting hostility", len(found), len(unknown))
    answers = iter(found)
    return [float(row["hostile"]) if row["hostile"] else next(answers) for row in rows]
