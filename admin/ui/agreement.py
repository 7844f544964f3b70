"""Agreement outside a study: in everyday judgments, or in any file."""

from pathlib import Path
from typing import Any

import gradio as gr

from admin.evaluation import charts
from admin.studies.agreement import COEFFICIENTS, everyday_agreement, file_agreement
from admin.ui.page import html, render
from counterspeech.services import Services
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.ui.access import Guard
from counterspeech.ui.panel import this_tab


def build(services: Services, guard: Guard) -> None:
    tab = this_tab()
    table, heat_map = html(), gr.Plot(show_label=False, visible=False)
    ratings = gr.File(
        label="Or a table of ratings: item, annotator and one column for each criterion", height=170
    )

    @guard.on([tab.select, ratings.change], Role.ADMIN, [ratings], [table, heat_map], clears=table)
    def show_agreement(person: Person, path: str | None) -> tuple[str, Any]:
        found = file_agreement(Path(path)) if path else everyday_agreement(services.db)
        title = Path(path).name if path else "Everyday judgments of the same reply"
        paired = any(figures["cohen_kappa"] for figures in found["criteria"].values())
        chart = gr.update(value=charts.kappa_heat_map(found) if paired else None, visible=paired)
        return render("agreement", agreement=found, coefficients=COEFFICIENTS, title=title), chart
