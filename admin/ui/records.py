"""Exporting everyday records, backing up, and deleting comments."""

from datetime import datetime

from admin.data.backup import back_up
from admin.ui.page import render
from counterspeech.errors import UserError
from counterspeech.services import Services
from counterspeech.sources.cells import person as same_person
from counterspeech.store import deletion
from counterspeech.store.database import Database
from counterspeech.store.deletion import Selection
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.ui.access import Guard
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, panel


def _chosen(db: Database, fields: Fields) -> Selection:
    words, author = fields["containing"].strip(), same_person(fields["author"])
    if sum(map(bool, (fields["number"], fields["before"], words, author))) != 1:
        raise UserError("Give one of these: a comment's number, a date, some words, or an author.")
    if author:
        names = [name for name in deletion.author_names(db) if same_person(name) == author]
        if not names:
            raise UserError("Nothing here is by that author. Give the name as the queue shows it.")
        return Selection(author_names=names)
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
        return Update(render("deletion", reach=deletion.deletion_reach(db, _chosen(db, fields))))

    def delete(person: Person, fields: Fields) -> Update:
        chosen = _chosen(db, fields)
        reach = deletion.deletion_reach(db, chosen)
        many = f"{reach.comments:,} comments" + f" and {reach.posts:,} posts" * bool(reach.posts)
        which = f"comment no. {chosen.comment_id}" if chosen.comment_id else many
        fields.confirm(f"Delete {which}? This cannot be undone.")
        return show(person, fields, f"Deleted {deletion.delete_comments(db, chosen):,}.")

    panel(
        guard,
        Role.ADMIN,
        "records",
        {"show": show, "backup": backup, "preview": preview, "delete": delete},
    )
