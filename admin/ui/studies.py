"""Running a study: its state, its annotators, its disagreements and its results."""

from typing import Any

import gradio as gr

from admin.evaluation import charts
from admin.jobs import supervisor
from admin.jobs.tasks import StudyConfig
from admin.studies import course
from admin.studies.agreement import COEFFICIENTS
from admin.studies.design import change_annotators
from admin.studies.results import Findings, adjudicate
from admin.ui.page import render
from counterspeech.criteria import CRITERIA
from counterspeech.services import Services
from counterspeech.store import studies
from counterspeech.store.jobs import ACTIVE, Job
from counterspeech.store.states import (
    ItemKind,
    Role,
    StudyState,
)
from counterspeech.team.accounts import Person, enabled_names
from counterspeech.team.voice import comfort_of
from counterspeech.ui.access import Guard
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, panel

COMMENTS_SHOWN = 10


def start_drafting(services: Services, person: Person, study_id: int) -> int:
    name = studies.get_study(services.db, study_id).name
    return supervisor.submit(services, StudyConfig(name=name, study=study_id), person.name)


class StudyPanel:
    def __init__(self, services: Services) -> None:
        self._services, self._db = services, services.db

    def _job(self, study_id: int) -> Job | None:
        jobs = reversed(supervisor.current_jobs(self._services))
        return next((job for job in jobs if job.config.get("study") == study_id), None)

    def _drafting(self, study_id: int, page: int) -> dict[str, Any]:
        items = studies.list_items(self._db, study_id)
        pairs, groups = sum(item.kind is ItemKind.PAIR for item in items), course.by_comment(items)
        start = page * COMMENTS_SHOWN
        return {
            "pairs": pairs,
            "done": pairs - len(course.undrafted(items)),
            "job": self._job(study_id),
            "warnings": course.warnings(self._db, study_id),
            "groups": groups[start : start + COMMENTS_SHOWN],
            "page": page,
            "more": len(groups) > start + COMMENTS_SHOWN,
        }

    def _dispute(self, findings: Findings, handle: str) -> dict[str, Any]:
        every, unsettled = findings.disputes()
        handle = handle if handle in every else next(iter(unsettled or every), "")
        return {
            "every": every,
            "unsettled": unsettled,
            "item": findings.dispute(handle) if handle else None,
        }

    def show(self, person: Person, fields: Fields, message: str = "") -> Update:
        listed = studies.list_studies(self._db)
        study = next(
            (row for row in listed if str(row.id) == fields["study"]),
            listed[0] if listed else None,
        )
        parts: dict[str, Any] = {}
        if study and study.state is StudyState.DRAFT:
            parts["drafting"] = self._drafting(study.id, fields.page())
        elif study:
            findings = Findings(self._db, study.id)
            parts |= {"annotators": findings.progress(), "agreement": findings.agreement()}
            if study.state is StudyState.CLOSED:
                parts["disputes"] = self._dispute(findings, fields["handle"])
            if study.state is StudyState.UNBLINDED:
                parts["conclusions"] = findings.conclusions()
        names = enabled_names(self._db)
        return Update(
            render(
                "study",
                studies=listed,
                study=study,
                people=names,
                comfort=comfort_of(self._db, person.name),
                comments=studies.count_comments(self._db, study.id) if study else 0,
                coefficients=COEFFICIENTS,
                **parts,
            ),
            message,
        )

    def step(self, person: Person, fields: Fields) -> Update:
        study_id, step = fields.number("study"), fields.choice("step", course.STEPS)
        if step == "unblind":
            _, unsettled = Findings(self._db, study_id).disputes()
            fields.confirm(
                "Unblinding ends annotation and adjudication for good. "
                f"{len(unsettled)} disagreements are unsettled. Go on?"
            )
        course.take_step(self._services, study_id, step)
        return self.show(person, fields)

    def draft(self, person: Person, fields: Fields) -> Update:
        start_drafting(self._services, person, fields.number("study"))
        return self.show(person, fields)

    def delete(self, person: Person, fields: Fields) -> Update:
        study = studies.get_study(self._db, fields.number("study"))
        answered = sum(
            bool(one.answered_at) for one in studies.list_assignments(self._db, study.id)
        )
        fields.confirm(
            f"Delete “{study.name}” and its {answered:,} judgments? This cannot be undone."
        )
        job = self._job(study.id)
        if job and job.state in ACTIVE:
            supervisor.cancel(self._services, job.id)
        studies.delete_study(self._db, study.id)
        return self.show(person, fields, "Deleted.")

    def leave_out(self, person: Person, fields: Fields) -> Update:
        fields.confirm("Take this comment, with all of its replies, out of the study?")
        course.leave_out(self._db, fields.number("study"), fields["digest"])
        return self.show(person, fields, "Left out.")

    def annotators(self, person: Person, fields: Fields) -> Update:
        names = [name for name in enabled_names(self._db) if fields[f"annotator_{name}"]]
        change_annotators(self._services, fields.number("study"), names, fields.number("per_item"))
        return self.show(person, fields, "Saved.")

    def reassign(self, person: Person, fields: Fields) -> Update:
        moved = course.reassign(
            self._services, fields.number("study"), fields["leaver"], fields["heir"]
        )
        return self.show(person, fields, moved)

    def settle(self, person: Person, fields: Fields) -> Update:
        answer = {fields.choice("criterion", CRITERIA): fields.yes("answer")}
        adjudicate(self._db, fields.number("study"), person.name, fields["handle"], answer)
        return self.show(person, fields, "Saved.")


def build(services: Services, guard: Guard) -> None:
    tab = StudyPanel(services)
    names = ("show", "step", "draft", "delete", "reassign", "settle", "leave_out", "annotators")
    shown = panel(guard, Role.ADMIN, "study", {name: getattr(tab, name) for name in names})
    heat_map = gr.Plot(show_label=False, visible=False)
    with gr.Row():
        by_arm, by_classifier = (gr.Plot(show_label=False, visible=False) for _ in range(2))

    @guard.on(
        [shown.submit],
        Role.ADMIN,
        outputs=[heat_map, by_arm, by_classifier],
        event=True,
        trigger_mode="always_last",
    )
    def draw_study(person: Person, sent: Fields) -> list[Any]:
        figures: list[Any] = [None] * 3
        if sent["state"] not in ("", StudyState.DRAFT):
            findings = Findings(services.db, sent.number("study"))
            agreement = findings.agreement()
            if any(figures["cohen_kappa"] for figures in agreement["criteria"].values()):
                figures[0] = charts.kappa_heat_map(agreement)
            if findings.study.state is StudyState.UNBLINDED:
                found = findings.conclusions()
                figures[1] = charts.by_criterion(found["arms"], "arm", "Share judged yes")
                figures[2] = charts.by_criterion(
                    found["classifiers"], "outcome", "AUC of each classifier's score"
                )
        return [gr.update(value=figure, visible=figure is not None) for figure in figures]
