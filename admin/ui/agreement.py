"""Agreement outside a study: in everyday judgments, or in any file."""

from typing import Any

import gradio as gr

from admin.evaluation import charts
from admin.studies.agreement import COEFFICIENTS, everyday_agreement, file_agreement
from admin.studies.ratings import read_ratings
from admin.ui.page import html, render
from counterspeech.services import Services
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.ui.access import Guard
from counterspeech.ui.panel import this_tab
from counterspeech.ui.upload import TableUpload

FIELDS = {"item": "Item", "annotator": "Annotator"}


def build(services: Services, guard: Guard) -> None:
    tab = this_tab()
    table, heat_map = html(), gr.Plot(show_label=False, visible=False)
    gr.Markdown(
        "Or upload ratings: an item, an annotator and a column for each criterion, "
        "or an item and a column for each annotator."
    )
    ratings = TableUpload(guard, Role.ADMIN, FIELDS, read_ratings)

    @guard.on(
        [tab.select, *ratings.settled],
        Role.ADMIN,
        ratings.inputs,
        [table, heat_map],
        clears=table,
        trigger_mode="always_last",
    )
    def show_agreement(person: Person, *values: Any) -> tuple[str, Any]:
        if values[0]:
            path, choices = ratings.chosen(values)
            (found, _), title = file_agreement(path, choices), path.name
        else:
            found, title = everyday_agreement(services.db), "Everyday judgments of the same reply"
        paired = any(figures["cohen_kappa"] for figures in found["criteria"].values())
        chart = gr.update(value=charts.kappa_heat_map(found) if paired else None, visible=paired)
        return render("agreement", agreement=found, coefficients=COEFFICIENTS, title=title), chart
