"""The report, in the page and as one file. Neither holds a comment's text or its author."""

from datetime import UTC, date, datetime
from typing import Any

import gradio as gr
from fastapi import APIRouter, Response

from counterspeech.errors import UserError
from counterspeech.moderation.experiments.results import results_of
from counterspeech.moderation.report import GROUPINGS, Report, date_range, make_report
from counterspeech.services import Services
from counterspeech.store.experiments import list_experiments
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.ui import report_charts
from counterspeech.ui.access import Guard
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, panel
from counterspeech.ui.render import render, static

CHARTS = len(GROUPINGS) + 3


def build(services: Services, guard: Guard) -> None:
    latest: dict[str, Report] = {}
    """By person. The charts are asked for just after the figures, and need not be summed again."""

    def show(person: Person, fields: Fields) -> Update:
        latest[person.name] = make_report(services.db, *date_range(fields["first"], fields["last"]))
        return Update(render("report_page", report=latest[person.name]))

    shown = panel(guard, Role.MODERATOR, "report", {"show": show})
    with gr.Row():
        plots = [gr.Plot(show_label=False, visible=False, min_width=440) for _ in range(CHARTS)]

    @guard.on([shown.submit], Role.MODERATOR, outputs=plots, event=True, trigger_mode="always_last")
    def draw_report(person: Person, sent: Fields) -> list[Any]:
        days, report = date_range(sent["first"], sent["last"]), latest.pop(person.name, None)
        if report is None or (report.first, report.last) != days:
            report = make_report(services.db, *days)
        return [
            gr.update(value=one, visible=one is not None) for one in report_charts.charts(report)
        ]


def _day(moment: float) -> date:
    return datetime.fromtimestamp(moment, UTC).date()


def report_file(services: Services, first: str, last: str) -> str:
    report = make_report(services.db, *date_range(first, last))
    figures = filter(None, report_charts.charts(report))
    finished = (
        results_of(services.db, one)
        for one in list_experiments(services.db)
        if one.stopped_at
        and _day(one.created_at) <= report.last
        and _day(one.stopped_at) >= report.first
    )
    return render(
        "report_file",
        report=report,
        css=static("style.css"),
        plots=[
            figure.to_html(
                full_html=False, include_plotlyjs=at == 0, config={"displayModeBar": False}
            )
            for at, figure in enumerate(figures)
        ],
        experiments=[results for results in finished if results.effects],
    )


def report_route(services: Services) -> APIRouter:
    router = APIRouter()

    @router.get("/report")
    def download(first: str = "", last: str = "") -> Response:
        try:
            content = report_file(services, first, last)
        except UserError as error:
            return Response(str(error), 400, media_type="text/plain")
        headers = {
            "content-disposition": 'attachment; filename="report.html"',
            "cache-control": "no-store",
        }
        return Response(content, headers=headers, media_type="text/html")

    return router
