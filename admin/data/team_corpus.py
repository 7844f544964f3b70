"""This team's own work as a corpus."""

from collections.abc import Mapping

from counterspeech.outcomes import Outcome
from counterspeech.sources.tables import Row
from counterspeech.store import decisions, replies
from counterspeech.store.database import Database
from counterspeech.store.replies import Reply


def _row(comment: str, reply: Reply, observed: Mapping[Outcome, str]) -> Row:
    style = reply.candidate.provenance.get("style") or ""
    levels = {outcome.column: observed.get(outcome, "") for outcome in Outcome}
    return {"comment": comment, "reply": reply.text, "style": style, **levels}


def team_rows(db: Database, observed_only: bool) -> list[Row]:
    """Replies that were used, with any observed outcomes, and those judged good with no dissent."""
    rows = {
        (used.comment.text, used.reply.text): _row(used.comment.text, used.reply, used.observed)
        for used in decisions.decided(db)
        if used.reply
    }
    if observed_only:
        return [row for row in rows.values() if any(row[outcome.column] for outcome in Outcome)]
    judgments = replies.list_judgments(db)
    faulted = {(j.comment, j.reply.text) for j in judgments if False in j.answers.values()}
    for judged in judgments:
        pair = (judged.comment, judged.reply.text)
        if all(judged.answers.values()) and pair not in faulted:
            rows.setdefault(pair, _row(judged.comment, judged.reply, {}))
    return list(rows.values())
