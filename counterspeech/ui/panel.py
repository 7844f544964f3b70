"""A part of a page that the server renders, and whose buttons and keys call Python actions.

A list of editable cards made from Gradio components would be too slow to work by keyboard, so a
panel is one `gr.HTML`. `static/panel.js` describes the attributes that its templates use.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import gradio as gr
from gradio.context import get_render_context

from counterspeech.errors import Stale, reported
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.ui.access import Guard
from counterspeech.ui.fields import Fields, Unconfirmed


@dataclass(frozen=True)
class Update:
    html: str = ""
    """Each top-level element replaces the one in the page that has its id."""
    message: str = ""
    error: str = ""
    question: str = ""


Action = Callable[[Person, Fields], Update]


def moving_on(action: Action, instead: Action) -> Action:
    """When the page turns out to be stale, say why and show what `instead` gives."""

    def act(person: Person, fields: Fields) -> Update:
        try:
            return action(person, fields)
        except Stale as error:
            return Update(instead(person, fields).html, error=f"{error} The page has moved on.")

    return act


def panel(guard: Guard, role: Role, name: str, actions: Mapping[str, Action]) -> gr.HTML:
    """The `show` action, if there is one, runs whenever the panel comes into view."""

    def act(sent: Any, request: gr.Request) -> dict[str, str]:
        try:
            person = guard.person(request, role)
            fields = Fields(sent)
            update = actions[fields.choice("action", actions)](person, fields)
            return asdict(update) | {"person": person.name}
        except Unconfirmed as question:
            return asdict(Update(question=str(question)))
        except Exception as error:
            return asdict(Update(error=reported(error)))

    act.required_role = role  # type: ignore[attr-defined]
    has_show = json.dumps("show" in actions)
    return gr.HTML(
        f'<div id="{name}" class="quiet pulse">Loading…</div>',
        elem_id=f"{name}-panel",
        elem_classes="cs",
        apply_default_css=False,
        server_functions=[act],
        js_on_load=f"counterspeechPanel(element, '{name}-panel', trigger, {has_show})",
    )


def this_tab() -> Any:
    """Call it first in a part's `build`."""
    return get_render_context()
