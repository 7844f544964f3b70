"""Platforms, and the tokens of the HTTP API."""

from admin.ui.page import render
from counterspeech.services import Services
from counterspeech.sources import connections
from counterspeech.sources.platforms import PLATFORMS
from counterspeech.store import inbox, sources, tokens
from counterspeech.store.sources import Source
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.team.tokens import add_token
from counterspeech.ui.access import Guard
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, moving_on, panel


def build(services: Services, guard: Guard) -> None:
    db = services.db

    def show(person: Person, fields: Fields, message: str = "", new_token: str = "") -> Update:
        html = render(
            "sources",
            sources=sources.list_sources(db),
            unread=inbox.count_unread(db),
            platforms=PLATFORMS,
            kind=fields.choice("kind", PLATFORMS) if fields["kind"] else next(iter(PLATFORMS)),
            tokens=tokens.list_tokens(db),
            new_token=new_token,
            roles={role: role for role in Role},
        )
        return Update(html, message)

    def chosen(fields: Fields) -> Source:
        return sources.get_source(db, fields.number("source"))

    def add(person: Person, fields: Fields) -> Update:
        kind, every = fields.choice("kind", PLATFORMS), fields.number("poll_seconds")
        connections.add_platform(db, fields["name"], kind, fields, every)
        return show(person, fields, "Added, with posting off.")

    def test(person: Person, fields: Fields) -> Update:
        return show(
            person, fields, f"It works, as {connections.check_connection(db, chosen(fields))}."
        )

    def renew(person: Person, fields: Fields) -> Update:
        connections.renew_secrets(db, chosen(fields), fields)
        return show(person, fields, "The new secret works, and is saved.")

    def posting(person: Person, fields: Fields) -> Update:
        source, on = chosen(fields), fields.yes("on")
        if on:
            fields.confirm(
                f"From now on, Use in the queue posts the reply to {source.name}. Go on?"
            )
        connections.switch(db, source, posting=on)
        return show(person, fields, f"Posting is {'on' if on else 'off'}.")

    def pause(person: Person, fields: Fields) -> Update:
        connections.switch(db, chosen(fields), paused=fields.yes("on"))
        return show(person, fields, "Changed.")

    def remove(person: Person, fields: Fields) -> Update:
        source = chosen(fields)
        fields.confirm(f"Remove {source.name}? {connections.REMOVAL}")
        connections.remove(db, source)
        return show(person, fields, "Removed.")

    def token(person: Person, fields: Fields) -> Update:
        return show(
            person, fields, "Made.", add_token(db, fields["name"], fields.choice("role", Role))
        )

    def revoke(person: Person, fields: Fields) -> Update:
        fields.confirm(f"Revoke the token {fields['name']}? Programs that use it stop at once.")
        tokens.delete_token(db, fields["name"])
        return show(person, fields, "Revoked.")

    actions = (add, test, renew, posting, pause, remove, token, revoke)
    panel(
        guard,
        Role.ADMIN,
        "sources",
        {"show": show} | {a.__name__: moving_on(a, show) for a in actions},
    )
