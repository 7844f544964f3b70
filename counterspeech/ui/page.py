"""The page: its header, and the tabs that each role sees."""

from collections.abc import Callable
from typing import Any

import gradio as gr

from counterspeech.services import Services
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.ui import followup, header, history, intake, preferences, reply
from counterspeech.ui.access import Guard
from counterspeech.ui.annotate import AnnotateTab
from counterspeech.ui.queue import QueueTab
from counterspeech.ui.render import static

_REMEMBERED_PAGE_LOADS = 200


def appearance() -> dict[str, Any]:
    """Only fonts that the computer already has, so that the page asks nothing of other hosts."""
    theme = gr.themes.Base(
        primary_hue="teal",
        neutral_hue="slate",
        font=["system-ui", "sans-serif"],
        font_mono=["ui-monospace", "monospace"],
    ).set(
        button_primary_background_fill="*primary_700",
        button_primary_background_fill_hover="*primary_800",
        checkbox_background_color_selected="*primary_600",
        checkbox_background_color_selected_dark="*primary_600",
    )
    return {
        "theme": theme,
        "css": static("style.css"),
        "head": f"<script>{static('fields.js')}{static('panel.js')}</script>",
    }


def build_page(services: Services, admin_tab: Callable[[Services, Guard], None]) -> gr.Blocks:
    guard = Guard(services.db)

    with gr.Blocks(
        title="Counterspeech", analytics_enabled=False, delete_cache=(3600, 86400)
    ) as page:
        header.build(services, guard)
        builders: list[tuple[str, Role, Callable[[], None]]] = [
            ("Reply", Role.MODERATOR, lambda: reply.build(services, guard, page)),
            ("Queue", Role.MODERATOR, lambda: QueueTab(services).build(guard)),
            ("Add comments", Role.MODERATOR, lambda: intake.build(services, guard)),
            ("Follow-up", Role.MODERATOR, lambda: followup.build(services, guard)),
            ("Judgments", Role.MODERATOR, lambda: history.build_judgments(services, guard)),
            ("Annotate", Role.ANNOTATOR, lambda: AnnotateTab(services).build(guard)),
            ("Settings", Role.ANNOTATOR, lambda: preferences.build(services, guard)),
            ("Admin", Role.ADMIN, lambda: admin_tab(services, guard)),
        ]
        tabs = []
        with gr.Tabs() as bar:
            for label, _, build in builders:
                with gr.Tab(label, id=label, visible=False) as tab:
                    build()
                tabs.append(tab)

        @guard.on([page.load], Role.ANNOTATOR, outputs=[bar, *tabs])
        def show_tabs(person: Person) -> list[Any]:
            first = next(label for label, role, _ in builders if person.may(role))
            shown = [gr.update(visible=person.may(role)) for _, role, _ in builders]
            return [gr.update(selected=first), *shown]

    # Gradio keeps half a megabyte for each page load, by default for the last 10,000.
    page.state_session_capacity = _REMEMBERED_PAGE_LOADS
    return page
