"""Finished evaluations: their tables and charts, and turning one into a study."""

from typing import Any

import gradio as gr

from admin.data.removal import delete_evaluation
from admin.evaluation import charts, report
from admin.ui.page import render
from admin.ui.studies import start_drafting
from counterspeech.services import Services
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person, enabled_names
from counterspeech.ui.access import Guard
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, panel


def build(services: Services, guard: Guard) -> None:
    settings = services.settings

    def show(person: Person, fields: Fields, message: str = "") -> Update:
        runs = report.list_runs(settings)
        name = fields["run"] if fields["run"] in runs else next(iter(runs), "")
        tables = name and report.tables_html(services, report.load_results(settings, name))
        people = enabled_names(services.db)
        return Update(render("run", runs=runs, name=name, tables=tables, people=people), message)

    def make_study(person: Person, fields: Fields) -> Update:
        people = [name for name in enabled_names(services.db) if fields[f"annotator_{name}"]]
        start_drafting(services, person, report.study_from_run(services, fields["run"], people))
        return Update(message="Created. Open it under Studies.")

    def delete(person: Person, fields: Fields) -> Update:
        fields.confirm(
            f"Delete “{fields['run']}”, with its report and its samples? This cannot be undone."
        )
        delete_evaluation(services, fields["run"])
        return show(person, fields, "Deleted.")

    actions = {"show": show, "study": make_study, "delete": delete}
    shown = panel(guard, Role.ADMIN, "evaluation", actions)
    with gr.Row():
        plots = [gr.Plot(show_label=False, visible=False) for _ in range(2)]

    @guard.on([shown.submit], Role.ADMIN, outputs=plots, event=True, trigger_mode="always_last")
    def draw_run(person: Person, sent: Fields) -> list[Any]:
        figures: list[Any] = [None, None]
        if sent["run"]:
            results = report.load_results(settings, sent["run"])
            figures = [charts.outcome_by_k(results), charts.outcome_by_diversity(results)]
        return [gr.update(value=figure, visible=figure is not None) for figure in figures]
