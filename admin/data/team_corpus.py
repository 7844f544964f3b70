"""This team's own work as a corpus."""

from counterspeech.criteria import CRITERIA
from counterspeech.sources.tables import Row
from counterspeech.store import queue, replies
from counterspeech.store.database import Database


def _row(
    comment: str, reply: str, style: str | None, incivility: str = "", reentry: str = ""
) -> Row:
    outcomes = {"incivility": incivility, "reentry": reentry}
    return {"comment": comment, "reply": reply, "style": style or "", **outcomes}


def team_rows(db: Database, observed_only: bool) -> list[Row]:
    """Replies that were used, with any observed outcomes, and those judged good with no dissent."""
    rows = {
        (used["comment"], used["reply"]): _row(
            used["comment"],
            used["reply"],
            used["provenance"].get("style"),
            used["observed_incivility"],
            used["observed_reentry"],
        )
        for used in queue.decided(db)
        if used["reply"] is not None
    }
    if observed_only:
        return [row for row in rows.values() if row["incivility"] or row["reentry"]]
    judgments = replies.list_judgments(db)
    faulted = {
        (j["comment"], j["reply"]) for j in judgments if any(j[c] is False for c in CRITERIA)
    }
    for judged in judgments:
        pair = (judged["comment"], judged["reply"])
        if all(judged[criterion] for criterion in CRITERIA) and pair not in faulted:
            rows.setdefault(pair, _row(*pair, judged["provenance"].get("style")))
    return list(rows.values())
