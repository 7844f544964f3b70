"""Launching jobs, and watching them."""

from enum import EnumType
from typing import Any, Literal, get_args, get_origin

import gradio as gr
from pydantic.fields import FieldInfo

from admin.data.corpora import list_corpora
from admin.evaluation import charts
from admin.evaluation.config import EvaluationConfig
from admin.jobs import supervisor
from admin.task import Task
from admin.training.configs import ClassifierConfig, LoraConfig, RlConfig
from admin.ui.page import kept_upload, render
from counterspeech.services import Services
from counterspeech.store.jobs import ACTIVE, RESUMABLE
from counterspeech.store.states import (
    Role,
)
from counterspeech.team.accounts import Person
from counterspeech.ui.access import Guard
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, panel
from counterspeech.ui.upload import uploaded

OF_A_FILE = "replies"
FORMS: dict[str, tuple[str, type[Task]]] = {
    LoraConfig.kind: ("Fine-tune", LoraConfig),
    RlConfig.kind: ("Reinforcement learning", RlConfig),
    ClassifierConfig.kind: ("Outcome classifier", ClassifierConfig),
    EvaluationConfig.kind: ("Evaluation of methods", EvaluationConfig),
    OF_A_FILE: ("Evaluation of a file of replies", EvaluationConfig),
}
FIRST_FIELDS = ("name", "data", "outcome", "only", "start_from", "methods", "comments", "algorithm")
JOBS_SHOWN = 20


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    if isinstance(annotation, EnumType):
        return list(annotation)
    options = [choice for part in get_args(annotation) for choice in _choices(part)]
    return ["", *options] if options else []


def _options(kind: str) -> dict[str, FieldInfo]:
    """A form shows only what its job reads."""
    fields = FORMS[kind][1].option_fields()
    if kind == OF_A_FILE:
        return {"name": fields["name"]}
    return {name: field for name, field in fields.items() if name != "replies"}


def _form(services: Services, kind: str, paper: bool) -> str:
    config = FORMS[kind][1]
    known = {"data": list(list_corpora(services.settings))}
    if config is ClassifierConfig:
        # The first is preselected. The paper's encoder cannot continue from ours.
        starts = ["", "outcomes", "judge"] if paper else ["outcomes", "judge", ""]
        known |= {"start_from": starts, "slot": ["outcomes", "judge"]}
    if config is RlConfig:
        known["start_from"] = ["", *services.library.names("finetuned")]
    fields = [
        {
            "name": name,
            "value": config.paper_values.get(name, field.default) if paper else field.default,
            "required": field.is_required(),
            "choices": known.get(name, _choices(field.annotation) or None),
            "help": field.description if name != "data" else "Add corpora under Data.",
            # What was typed is kept, except where the paper has a value of its own.
            "keep": f"job-{kind}-{name}"
            + ("-paper" if paper and name in config.paper_values else ""),
            "first": name in FIRST_FIELDS,
        }
        for name, field in _options(kind).items()
    ]
    return render(
        "job_form",
        forms=FORMS,
        kind=kind,
        config=config,
        paper=paper,
        fields=fields,
        upload=kind == OF_A_FILE,
    )


class JobsPanel:
    def __init__(self, services: Services) -> None:
        self._services = services

    def _list(self, chosen: str, page: int = 0) -> str:
        """Queued and running jobs head every page, however old they are."""
        every, start = supervisor.current_jobs(self._services)[::-1], page * JOBS_SHOWN
        ended = [job for job in every if job.state not in ACTIVE]
        listed = [job for job in every if job.state in ACTIVE] + ended[start : start + JOBS_SHOWN]
        job = next((job for job in every if str(job.id) == chosen), listed[0] if listed else None)
        log = supervisor.log_tail(self._services, job.id) if job else ""
        return render(
            "jobs",
            jobs=listed,
            page=page,
            more=len(ended) > start + JOBS_SHOWN,
            job=job,
            log=log,
            active=ACTIVE,
            resumable=RESUMABLE,
        )

    def show(self, person: Person, fields: Fields) -> Update:
        kind = fields.choice("kind", FORMS) if fields["kind"] else LoraConfig.kind
        form = _form(self._services, kind, bool(fields["preset"]))
        return Update(render("training", form=form, jobs=self._list(fields["job"], fields.page())))

    def form(self, person: Person, fields: Fields) -> Update:
        return Update(_form(self._services, fields.choice("kind", FORMS), bool(fields["preset"])))

    def watch(self, person: Person, fields: Fields) -> Update:
        return Update(self._list(fields["job"], fields.page()))

    def launch(self, person: Person, fields: Fields) -> Update:
        kind = fields.choice("kind", FORMS)
        values: dict[str, Any] = {}
        for name, field in _options(kind).items():
            typed = fields[f"option_{name}"].strip()
            if typed or field.annotation is bool:
                values[name] = bool(typed) if field.annotation is bool else typed
        if kind == OF_A_FILE:
            values["replies"] = kept_upload(self._services, str(uploaded(fields["upload"])))
        job_id = supervisor.submit(self._services, FORMS[kind][1].checked(values), person.name)
        return Update(self._list(str(job_id)), f"Job {job_id} is queued.")

    def cancel(self, person: Person, fields: Fields) -> Update:
        supervisor.cancel(self._services, fields.number("job"))
        return self.watch(person, fields)

    def resume(self, person: Person, fields: Fields) -> Update:
        supervisor.resume(self._services, fields.number("job"))
        return self.watch(person, fields)


def build(services: Services, guard: Guard) -> None:
    tab = JobsPanel(services)
    names = ("show", "form", "watch", "launch", "cancel", "resume")
    shown = panel(guard, Role.ADMIN, "training", {name: getattr(tab, name) for name in names})
    curves = gr.Plot(show_label=False, visible=False)

    @guard.on([shown.submit], Role.ADMIN, outputs=[curves], event=True, trigger_mode="always_last")
    def draw_curves(person: Person, sent: Fields) -> Any:
        points = supervisor.curves(services, sent.number("job"))
        return gr.update(
            value=charts.training_curves(points) if points else None, visible=bool(points)
        )
