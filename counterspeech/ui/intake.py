"""The Add comments tab."""

import gradio as gr

from counterspeech.services import Services
from counterspeech.sources.intake import Report, import_file, import_pasted
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.ui.access import Guard
from counterspeech.ui.render import render
from counterspeech.ui.upload import TableUpload

FIELDS = {"comment": "Comment", "id": "Id", "link": "Link", "author": "Author", "parent": "Parent"}


def build(services: Services, guard: Guard) -> None:
    report = gr.HTML(elem_classes="cs", apply_default_css=False)
    with gr.Row():
        with gr.Column(scale=3):
            upload = TableUpload(guard, Role.MODERATOR, FIELDS)
            from_file = gr.Button("Add the file's comments", variant="primary")
        with gr.Column(scale=2):
            pasted = gr.Textbox(
                label="Or paste comments",
                info=(
                    "One on each line. If a comment has several lines, "
                    "put blank lines between comments."
                ),
                lines=8,
            )
            from_text = gr.Button("Add the pasted comments")

    def reported(done: Report) -> str:
        services.drafter.notice_change()
        return render(
            "notice", text=f"{done}\nDrafting goes on in the background: open the Queue tab."
        )

    @guard.on([from_file.click], Role.MODERATOR, upload.inputs, [report], show_progress="minimal")
    def add_file(person: Person, *values: str | None) -> str:
        return reported(import_file(services.db, *upload.chosen(values)))

    @guard.on([from_text.click], Role.MODERATOR, [pasted], [report, pasted])
    def add_pasted(person: Person, text: str) -> tuple[str, str]:
        done = import_pasted(services.db, text or "")
        return reported(done), text if done.skipped else ""
