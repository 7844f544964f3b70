"""Corpora: listing, downloading, uploading, and keeping the team's own replies."""

from typing import Any

import gradio as gr

from admin.data import corpora, downloads
from admin.data.team_corpus import team_rows
from admin.jobs import supervisor
from admin.training.configs import LabelConfig
from admin.ui.page import html, kept_upload, render
from counterspeech.errors import UserError
from counterspeech.services import Services
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.ui.access import Guard
from counterspeech.ui.panel import this_tab
from counterspeech.ui.upload import TableUpload, uploaded

FIELDS = {
    "comment": "Comment",
    "reply": "Reply",
    "incivility": "Incivility",
    "reentry": "Reentry",
    "thread_id": "Thread",
}


def build(services: Services, guard: Guard) -> None:
    tab, settings = this_tab(), services.settings
    notice, listing = html(), html()
    with gr.Accordion("Download one of the paper's corpora", open=False):
        source = gr.Radio(
            [(f"{name}: {s.terms}", name) for name, s in downloads.SOURCES.items()],
            label="Corpus and terms",
        )
        accepted = gr.Checkbox(label="I accept its terms")
        download = gr.Button("Download")
    with gr.Accordion("Upload a table of pairs", open=False):
        table = TableUpload(guard, Role.ADMIN, FIELDS)
        with gr.Row():
            table_name = gr.Textbox(label="Corpus name")
            codes = gr.Textbox(
                label="If outcomes are coded, what 0, 1 and 2 mean", placeholder="low, medium, high"
            )
        keep_table = gr.Button("Keep the table")
    with gr.Accordion("Label a dump of threads", open=False):
        threads = gr.File(label="Columns: id, parent_id, author, body", height=170)
        threads_name = gr.Textbox(label="Name for the labelled pairs")
        label = gr.Button("Start labelling")
    with gr.Accordion("Keep the team's own replies", open=False):
        team_name = gr.Textbox(label="Name for the team's corpus")
        observed = gr.Checkbox(label="Only replies with a recorded outcome, for the classifiers")
        keep_team = gr.Button("Keep the team's replies")

    def listed(message: str = "") -> tuple[str, str]:
        told = render("notice", text=message) if message else ""
        return told, render("corpora", corpora=corpora.list_corpora(settings))

    shown = [notice, listing]

    @guard.on([tab.select], Role.ADMIN, outputs=shown)
    def show_corpora(person: Person) -> tuple[str, str]:
        return listed()

    @guard.on(
        [download.click], Role.ADMIN, [source, accepted], shown, clears=notice, show_progress="full"
    )
    def download_corpus(person: Person, name: str, accepted: bool) -> tuple[str, str]:
        if not (name and accepted):
            raise UserError("Choose a corpus, and accept its terms.")
        bar = gr.Progress()

        def progress(stage: str, done: int, total: int, **metrics: float) -> None:
            bar((done, total or None), stage, unit="bytes")

        return listed(downloads.download(settings, name, downloads.source_named(name), progress))

    @guard.on(
        [keep_table.click], Role.ADMIN, [table_name, codes, *table.inputs], shown, clears=notice
    )
    def import_corpus(person: Person, name: str, codes: str, *values: Any) -> tuple[str, str]:
        return listed(
            corpora.import_table(settings, name or "", *table.chosen(values), codes or "")
        )

    @guard.on([label.click], Role.ADMIN, [threads_name, threads], shown, clears=notice)
    def label_threads(person: Person, name: str, path: str | None) -> tuple[str, str]:
        config = LabelConfig(name=name or "", data=kept_upload(services, str(uploaded(path))))
        return listed(
            f"Job {supervisor.submit(services, config, person.name)} is queued: "
            "follow it under Jobs."
        )

    @guard.on([keep_team.click], Role.ADMIN, [team_name, observed], shown, clears=notice)
    def keep_team_corpus(person: Person, name: str, observed: bool) -> tuple[str, str]:
        return listed(corpora.save_corpus(settings, name or "", team_rows(services.db, observed)))
