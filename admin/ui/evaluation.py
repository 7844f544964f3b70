"""Finished evaluations: their tables and charts, and turning one into a study."""

from typing import Any

import gradio as gr

from admin.evaluation import charts, report
from admin.ui.page import html, keep_choices_fresh, render
from admin.ui.studies import start_drafting
from counterspeech.services import Services
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person, enabled_names
from counterspeech.ui.access import Guard, tell
from counterspeech.ui.panel import this_tab


def build(services: Services, guard: Guard) -> None:
    tab = this_tab()
    run = gr.Dropdown(
        [], value=None, label="Evaluation", info="Start one under Jobs", allow_custom_value=True
    )
    tables = html()
    with gr.Column(visible=False) as extras:
        with gr.Row():
            by_k, by_diversity = gr.Plot(show_label=False), gr.Plot(show_label=False)
        annotators = gr.Dropdown(
            [], multiselect=True, label="Annotators for a study of these replies"
        )
        to_study = gr.Button("Turn these replies into a blind study")
    keep_choices_fresh(guard, tab, run, lambda: report.list_runs(services.settings))
    keep_choices_fresh(guard, tab, annotators, lambda: enabled_names(services.db))

    # A run that is repeated under its name has new results by the time that the tab is back.
    @guard.on(
        [run.change, tab.select, tab.parent.parent.select],
        Role.ADMIN,
        [run],
        [tables, extras, by_k, by_diversity],
    )
    def show_run(person: Person, name: str) -> list[Any]:
        if not name:
            return ["", gr.update(visible=False), None, None]
        results = report.load_results(services.settings, name)
        page = render("run", name=name, tables=report.tables_html(services, results))
        return [
            page,
            gr.update(visible=True),
            charts.outcome_by_k(results),
            charts.outcome_by_diversity(results),
        ]

    @guard.on([to_study.click], Role.ADMIN, [run, annotators])
    def make_study(person: Person, name: str, people: list[str]) -> None:
        start_drafting(services, person, report.study_from_run(services, name, people or []))
        tell("Created. Open it under Studies.")
