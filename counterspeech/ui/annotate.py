"""The Annotate tab: a blind study, one pair at a time."""

from counterspeech.criteria import CRITERIA
from counterspeech.errors import Stale, UserError
from counterspeech.services import Services
from counterspeech.store import annotation
from counterspeech.store.annotation import AssignedItem
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.team.voice import comfort_of
from counterspeech.ui.access import Guard
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, moving_on, panel
from counterspeech.ui.render import render

MAX_NOTE = 2000


class AnnotateTab:
    def __init__(self, services: Services) -> None:
        self._db = services.db

    def build(self, guard: Guard) -> None:
        names = ("show", "begin", "answer", "point", "note", "next", "back", "skip")
        panel(
            guard,
            Role.ANNOTATOR,
            "annotate",
            {name: moving_on(getattr(self, name), self._resume) for name in names},
        )

    def _resume(self, person: Person, fields: Fields) -> Update:
        try:
            return self.begin(person, Fields({"study": fields["study"]}))
        except Stale:  # The study itself has closed.
            return self.show(person, fields)

    def _item(self, person: Person, fields: Fields, step: int) -> AssignedItem | None:
        token = fields["token"] or None
        return annotation.assigned_item(self._db, person.name, fields.number("study"), token, step)

    def _page(
        self,
        person: Person,
        fields: Fields,
        item: AssignedItem | None,
        message: str = "",
        at: str = "",
    ) -> Update:
        """`at` is the criterion that Y and N answer: by default, the first without an answer."""
        at = at or next((c for c in CRITERIA if item and item.answers[c] is None), "")
        comfort = comfort_of(self._db, person.name)
        html = render("item", study=fields.number("study"), item=item, at=at, comfort=comfort)
        return Update(html, message)

    def _save(self, person: Person, fields: Fields, **values: object) -> None:
        if max(len(fields["note"]), len(fields["reason"])) > MAX_NOTE:
            raise UserError(f"Keep a note or a reason to {MAX_NOTE:,} characters.")
        item = self._item(person, fields, 0)
        note = fields.merged({"note": item.note if item else ""})["note"]
        annotation.save_answers(
            self._db, person.name, fields["token"], fields.seconds(), note=note, **values
        )

    def show(self, person: Person, fields: Fields) -> Update:
        return Update(render("studies", studies=annotation.open_studies(self._db, person.name)))

    def begin(self, person: Person, fields: Fields) -> Update:
        return self._page(person, fields, self._item(person, fields, 0))

    def answer(self, person: Person, fields: Fields) -> Update:
        criterion, answer = fields.choice("criterion", CRITERIA), fields.yes("answer")
        self._save(person, fields, skip_reason="", **{criterion: answer})
        return self._page(person, fields, self._item(person, fields, 0), "Saved.")

    def point(self, person: Person, fields: Fields) -> Update:
        self._save(person, fields)
        at = fields.choice("criterion", CRITERIA)
        return self._page(person, fields, self._item(person, fields, 0), at=at)

    def note(self, person: Person, fields: Fields) -> Update:
        self._save(person, fields)
        return Update(message="Note saved.")

    def next(self, person: Person, fields: Fields) -> Update:
        self._save(person, fields)
        item = self._item(person, fields, 0)
        if not (item and item.finished):
            raise UserError("Answer all three questions, or skip with a reason.")
        unfinished = Fields({"study": fields["study"]})
        return self._page(
            person, fields, self._item(person, fields, 1) or self._item(person, unfinished, 0)
        )

    def back(self, person: Person, fields: Fields) -> Update:
        if fields["token"]:
            self._save(person, fields)
        return self._page(
            person, fields, self._item(person, fields, -1) or self._item(person, fields, 0)
        )

    def skip(self, person: Person, fields: Fields) -> Update:
        if not fields["reason"].strip():
            raise UserError("Give a short reason for skipping.")
        self._save(person, fields, skip_reason=fields["reason"].strip(), **dict.fromkeys(CRITERIA))
        return self.next(person, fields)
