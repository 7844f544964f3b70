"""Corpora: listing, downloading, uploading, and keeping the team's own replies."""

from typing import Any

import gradio as gr

from admin.data import corpora, downloads
from admin.data.labelling import read_threads
from admin.data.removal import delete_corpus
from admin.data.team_corpus import team_rows
from admin.data.team_lessons import Learner, keep_lessons
from admin.jobs import supervisor
from admin.training.configs import LabelConfig, lesson_config
from admin.ui.page import html, kept_upload, render
from counterspeech.errors import UserError
from counterspeech.services import Services
from counterspeech.sources.summary import in_page_words
from counterspeech.sources.tables import Table
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.ui.access import Guard
from counterspeech.ui.fields import Fields
from counterspeech.ui.panel import Update, panel
from counterspeech.ui.upload import TableUpload

FIELDS = {
    "comment": "Comment",
    "reply": "Reply",
    "incivility": "Incivility",
    "reentry": "Reentry",
    "thread_id": "Thread",
}
LEARNERS = [
    ("The fit model, from judgments, study answers and the replies that were sent", "fit"),
    ("The detector, from decisions in the queue", "detector"),
]
THREAD_FIELDS = {"body": "Post", "id": "Post's id", "parent_id": "Parent's id", "author": "Writer"}


def _choose_columns(table: Table) -> None:
    """The cells are checked when the table is kept, once the codes' meanings are known."""
    table.choose(["comment"], corpora.OPTIONAL)


def build(services: Services, guard: Guard) -> None:
    settings = services.settings

    def show(person: Person, fields: Fields, message: str = "") -> Update:
        return Update(render("corpora", corpora=corpora.list_corpora(settings)), message)

    def delete(person: Person, fields: Fields) -> Update:
        fields.confirm(f"Delete the corpus “{fields['corpus']}”? This cannot be undone.")
        delete_corpus(services, fields["corpus"])
        return show(person, fields, "Deleted.")

    notice = html()
    panel(guard, Role.ADMIN, "corpora", {"show": show, "delete": delete})
    with gr.Accordion("Download one of the paper's corpora", open=False):
        source = gr.Radio(
            [(f"{name}: {s.terms}", name) for name, s in downloads.SOURCES.items()],
            label="Corpus and terms",
        )
        accepted = gr.Checkbox(label="I accept its terms")
        download = gr.Button("Download")
    with gr.Accordion("Upload a table of pairs", open=False):
        table = TableUpload(guard, Role.ADMIN, FIELDS, _choose_columns)
        with gr.Row():
            table_name = gr.Textbox(label="Corpus name")
            codes = gr.Textbox(
                label="If outcomes are coded, what 0, 1 and 2 mean",
                placeholder="low, medium, high; non_hateful, hateful, none",
            )
        keep_table = gr.Button("Keep the table")
    with gr.Accordion("Label a dump of threads", open=False):
        threads = TableUpload(guard, Role.ADMIN, THREAD_FIELDS, read_threads)
        threads_name = gr.Textbox(label="Name for the labelled pairs")
        label = gr.Button("Start labelling")
    with gr.Accordion("Keep the team's own replies", open=False):
        team_name = gr.Textbox(label="Name for the team's corpus")
        observed = gr.Checkbox(label="Only replies with a recorded outcome, for the classifiers")
        keep_team = gr.Button("Keep the team's replies")
    with gr.Accordion("Learn from the team", open=False):
        learner = gr.Radio(LEARNERS, value="fit", label="What learns")
        lesson_name = gr.Textbox(label="Name for the new model and its corpus")
        learn = gr.Button("Start learning")

    def told(message: str) -> str:
        return render("notice", text=in_page_words(message))

    # Whatever has something to tell may have changed the list.
    notice.change(None, js="() => counterspeechShow('corpora')")

    @guard.on(
        [download.click],
        Role.ADMIN,
        [source, accepted],
        [notice],
        clears=notice,
        show_progress="full",
    )
    def download_corpus(person: Person, name: str, accepted: bool) -> str:
        if not (name and accepted):
            raise UserError("Choose a corpus, and accept its terms.")
        bar = gr.Progress()

        def progress(stage: str, done: int, total: int, **metrics: float) -> None:
            bar((done, total or None), stage, unit="bytes")

        return told(downloads.download(settings, name, downloads.source_named(name), progress))

    @guard.on(
        [keep_table.click], Role.ADMIN, [table_name, codes, *table.inputs], [notice], clears=notice
    )
    def import_corpus(person: Person, name: str, codes: str, *values: Any) -> str:
        return told(corpora.import_table(settings, name or "", *table.chosen(values), codes or ""))

    @guard.on([label.click], Role.ADMIN, [threads_name, *threads.inputs], [notice], clears=notice)
    def label_threads(person: Person, name: str, *values: Any) -> str:
        path, choices = threads.chosen(values)
        config = LabelConfig(
            name=name or "", data=kept_upload(services, str(path)), choices=choices
        )
        return told(
            f"Job {supervisor.submit(services, config, person.name)} is queued: "
            "follow it under Jobs."
        )

    @guard.on([keep_team.click], Role.ADMIN, [team_name, observed], [notice], clears=notice)
    def keep_team_corpus(person: Person, name: str, observed: bool) -> str:
        return told(corpora.save_corpus(settings, name or "", team_rows(services.db, observed)))

    @guard.on([learn.click], Role.ADMIN, [learner, lesson_name], [notice], clears=notice)
    def learn_from_team(person: Person, slot: Learner, name: str) -> str:
        kept = keep_lessons(settings, services.db, slot, name or "")
        job = supervisor.submit(services, lesson_config(slot, name), person.name)
        return told(
            f"{kept} Job {job} is queued. Compare its model under Models before you activate it."
        )
