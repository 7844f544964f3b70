"""The Add comments tab."""

import gradio as gr

from counterspeech.moderation.inbox import Imported
from counterspeech.services import Services
from counterspeech.sources.intake import (
    Report,
    import_file,
    import_pasted,
    new_comments,
    split_pasted,
)
from counterspeech.sources.summary import in_page_words
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.ui.access import Guard
from counterspeech.ui.render import render
from counterspeech.ui.upload import TableUpload

FIELDS = {
    "comment": "Comment",
    "id": "Id",
    "link": "Link",
    "author": "Author",
    "parent": "Parent",
    "parent_id": "Parent's id",
}
PREVIEW_COMMENTS = 5


def build(services: Services, guard: Guard) -> None:
    report = gr.HTML(elem_classes="cs", apply_default_css=False)
    with gr.Row():
        with gr.Column(scale=3):
            upload = TableUpload(guard, Role.MODERATOR, FIELDS, new_comments)
            source = gr.Textbox(
                label="Source (optional)",
                info="Name the forum, and later files of it update its threads and record what "
                "followed. Only the posts that need a person are then queued.",
            )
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
            by_line = gr.Checkbox(label="Every line is a comment, whatever the blank lines")
            from_text = gr.Button("Add the pasted comments")
            preview = gr.HTML(elem_classes="cs", apply_default_css=False)

    def reported(done: Report | Imported) -> str:
        services.drafter.notice_change()
        text = (
            f"{in_page_words(str(done))}\nDrafting goes on in the background: open the Queue tab."
        )
        return render("notice", text=text)

    @guard.on(
        [from_file.click],
        Role.MODERATOR,
        [source, *upload.inputs],
        [report],
        clears=report,
        show_progress="minimal",
    )
    def add_file(person: Person, source: str | None, *values: str | None) -> str:
        if source and source.strip():
            return reported(services.inbox.import_file(source, *upload.chosen(values)))
        return reported(import_file(services.db, *upload.chosen(values)))

    @guard.on([from_text.click], Role.MODERATOR, [pasted, by_line], [report, pasted], clears=report)
    def add_pasted(person: Person, text: str, by_line: bool) -> tuple[str, str]:
        done = import_pasted(services.db, text or "", by_line)
        return reported(done), text if done.skipped else ""

    changes = [pasted.change, by_line.change]

    @guard.on(changes, Role.MODERATOR, [pasted, by_line], [preview], trigger_mode="always_last")
    def preview_pasted(person: Person, text: str, by_line: bool) -> str:
        parts = list(enumerate(split_pasted(text or "", by_line), 1))
        # Those with several lines come first, since a stray blank line is what makes them.
        joined = [(number, part) for number, part in parts if "\n" in part]
        shown = sorted(list(dict(joined + parts).items())[:PREVIEW_COMMENTS])
        return render("pasted", count=len(parts), joined=len(joined), shown=shown)
