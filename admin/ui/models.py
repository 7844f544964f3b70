"""Trained models beside the active ones, with activation and rollback."""

from statistics import fmean
from typing import Any

from admin.data.removal import delete_model
from admin.ui.page import render
from counterspeech.errors import Stale, UserError
from counterspeech.models.library import SLOTS, Library
from counterspeech.services import Services
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.ui.access import Guard
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, moving_on, panel

LAST_STEPS = 5
CURVES_SHOWN = ("loss", "reward", "flag_rate", "distinct_2")


def _summary(library: Library, slot: str, name: str) -> dict[str, Any]:
    try:
        manifest = library.usable(slot, name)
        card = (library.folder(slot, name) / "README.md").read_text(encoding="utf-8")
    except (UserError, OSError) as error:
        return {"name": name, "obstacle": str(error)}
    last = manifest.training.get("curve", [])[-LAST_STEPS:]
    return {
        "name": name,
        "obstacle": "",
        "base": manifest.base_model,
        "card": card,
        "test": manifest.metrics.get("test", {}),
        "baseline": manifest.training.get("baseline"),
        "final": {
            m: fmean(point[m] for point in last) for m in CURVES_SHOWN if last and m in last[-1]
        },
    }


def build(services: Services, guard: Guard) -> None:
    library = services.library

    def show(person: Person, fields: Fields, message: str = "") -> Update:
        slots = {
            slot: [_summary(library, slot, name) for name in library.names(slot)] for slot in SLOTS
        }
        active = {slot: library.active(slot) for slot in SLOTS}
        return Update(
            render("models", slots=slots, active=active, activated=library.activated()), message
        )

    def slot_as_seen(fields: Fields) -> str:
        """From a stale page, Roll back would undo an activation that its reader never saw."""
        slot = fields.choice("slot", SLOTS)
        if library.active(slot) != fields["active"]:
            raise Stale(f"The active {slot} model has changed meanwhile.")
        return slot

    def activate(person: Person, fields: Fields) -> Update:
        library.activate(slot_as_seen(fields), fields["name"])
        return show(person, fields, "It is live from the next request.")

    def roll_back(person: Person, fields: Fields) -> Update:
        library.roll_back(slot_as_seen(fields))
        return show(person, fields, "Rolled back.")

    def delete(person: Person, fields: Fields) -> Update:
        slot, name = fields.choice("slot", SLOTS), fields["name"]
        fields.confirm(f"Delete the {slot} model “{name}”? This cannot be undone.")
        delete_model(services, slot, name)
        return show(person, fields, "Deleted.")

    panel(
        guard,
        Role.ADMIN,
        "models",
        {
            "show": show,
            "delete": delete,
            "activate": moving_on(activate, show),
            "roll_back": moving_on(roll_back, show),
        },
    )
