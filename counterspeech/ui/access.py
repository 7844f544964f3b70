"""The one check that stands before every handler and route.

Gradio runs a hidden tab's handler for anyone who calls it, and its state belongs to a session, not
to a person. So identity comes from the request's cookie, on every call.
"""

import html
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import gradio as gr

from counterspeech.errors import Forbidden, UserError, explained
from counterspeech.store.database import Database
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person, identify
from counterspeech.ui.fields import Fields

COOKIE = "counterspeech_login"


@contextmanager
def _shown_as_error() -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        # Gradio renders its messages as HTML.
        raise gr.Error(html.escape(explained(error)), print_exception=False) from error


class Guard:
    def __init__(self, db: Database) -> None:
        self._db = db

    def person(self, request: Any, role: Role) -> Person:
        person = identify(self._db, dict(request.cookies).get(COOKIE, "")) if request else None
        if person is None:
            raise Forbidden("You are logged out. Reload the page to log in.")
        person.require(role)
        return person

    def on(
        self,
        triggers: Any,
        role: Role,
        inputs: Any = (),
        outputs: Any = (),
        event: bool = False,
        clears: Any = None,
        **options: Any,
    ) -> Callable[[Callable[..., Any]], Any]:
        """Make `function(person, *inputs)` the handler of events, for this role and above.

        With `event`, it is `function(person, fields)`, with what a panel announced. `clears` is
        emptied first, so that its report of an earlier success cannot outlive a failure.
        """

        if clears is not None:
            gr.on(triggers, None, [], [clears], js="() => ''")

        def register(function: Callable[..., Any]) -> Any:
            def returning(request: gr.Request, *values: Any) -> Any:
                with _shown_as_error():
                    return function(self.person(request, role), *values)

            def yielding(request: gr.Request, *values: Any) -> Iterator[Any]:
                with _shown_as_error():
                    yield from function(self.person(request, role), *values)

            def announced(request: gr.Request, sent: gr.EventData) -> Any:
                return returning(request, Fields(getattr(sent, "fields", None)))

            streams = inspect.isgeneratorfunction(function)
            handler: Any = announced if event else yielding if streams else returning
            handler.__name__, handler.required_role = function.__name__, role
            defaults = {
                "api_visibility": "private",
                "concurrency_limit": None,
                "show_progress": "hidden",
            }
            return gr.on(triggers, handler, list(inputs), list(outputs), **defaults | options)

        return register
