"""Exporting everyday records, backing up, and deleting comments."""

from datetime import datetime

from admin.data.backup import back_up
from admin.ui.page import render
from counterspeech.errors import UserError
from counterspeech.services import Services
from counterspeech.store import comments
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.ui.access import Guard
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, panel


def _chosen(fields: Fields) -> tuple[int | None, float | None]:
    if bool(fields["number"]) == bool(fields["before"]):
        raise UserError("Give either a comment's number or a date.")
    if fields["number"]:
        return fields.number("number"), None
    try:
        return None, datetime.fromisoformat(fields["before"]).timestamp()
    except (ValueError, OverflowError):
        raise UserError("Write the date as year-month-day.") from None


def build(services: Services, guard: Guard) -> None:
    db = services.db

    def show(person: Person, fields: Fields, message: str = "") -> Update:
        return Update(render("records"), message)

    def backup(person: Person, fields: Fields) -> Update:
        return Update(render("backup", path=back_up(db)))

    def preview(person: Person, fields: Fields) -> Update:
        comment_id, before = _chosen(fields)
        text = comments.get_comment(db, comment_id).text if comment_id else ""
        chosen = {name: fields[name] for name in ("number", "before")}
        return Update(
            render(
                "deletion",
                reach=comments.deletion_reach(db, comment_id, before),
                text=text,
                chosen=chosen,
            )
        )

    def delete(person: Person, fields: Fields) -> Update:
        count = comments.deletion_reach(db, *_chosen(fields)).comments
        which = f"comment no. {fields['number']}" if fields["number"] else f"{count:,} comments"
        fields.confirm(f"Delete {which}? This cannot be undone.")
        return show(person, fields, f"Deleted {comments.delete_comments(db, *_chosen(fields)):,}.")

    panel(
        guard,
        Role.ADMIN,
        "records",
        {"show": show, "backup": backup, "preview": preview, "delete": delete},
    )
