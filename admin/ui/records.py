"""Exporting everyday records, backing up, and deleting comments."""

from datetime import datetime

from admin.data.backup import back_up
from admin.ui.page import render
from counterspeech.errors import UserError
from counterspeech.services import Services
from counterspeech.store import comments
from counterspeech.store.comments import Selection
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.ui.access import Guard
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, panel


def _chosen(fields: Fields) -> Selection:
    words = fields["containing"].strip()
    if sum(map(bool, (fields["number"], fields["before"], words))) != 1:
        raise UserError("Give one of these: a comment's number, a date, or some of its words.")
    if words:
        return Selection(containing=words)
    if fields["number"]:
        return Selection(fields.number("number"))
    try:
        return Selection(before=datetime.fromisoformat(fields["before"]).timestamp())
    except (ValueError, OverflowError):
        raise UserError("Write the date as year-month-day.") from None


def build(services: Services, guard: Guard) -> None:
    db = services.db

    def show(person: Person, fields: Fields, message: str = "") -> Update:
        return Update(render("records"), message)

    def backup(person: Person, fields: Fields) -> Update:
        return Update(render("backup", path=back_up(db)))

    def preview(person: Person, fields: Fields) -> Update:
        return Update(render("deletion", reach=comments.deletion_reach(db, _chosen(fields))))

    def delete(person: Person, fields: Fields) -> Update:
        chosen = _chosen(fields)
        count = comments.deletion_reach(db, chosen).comments
        which = f"comment no. {chosen.comment_id}" if chosen.comment_id else f"{count:,} comments"
        fields.confirm(f"Delete {which}? This cannot be undone.")
        return show(person, fields, f"Deleted {comments.delete_comments(db, chosen):,}.")

    panel(
        guard,
        Role.ADMIN,
        "records",
        {"show": show, "backup": backup, "preview": preview, "delete": delete},
    )
