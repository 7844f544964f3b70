"""Designing a study."""

from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from admin.data.corpora import corpus_rows, list_corpora
from admin.studies.design import PAPER_ARMS, QUEUE, Arm, Design, create_study
from admin.studies.examples import CHECKS, PRACTICE
from admin.ui.page import html, keep_choices_fresh, render
from admin.ui.studies import start_drafting
from counterspeech.errors import UserError
from counterspeech.services import Services
from counterspeech.sources.choices import AUTOMATIC
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person, enabled_names
from counterspeech.ui.access import Guard
from counterspeech.ui.panel import this_tab
from counterspeech.ui.upload import TableUpload

MAX_ARMS = 6
SOURCE_FIELDS = {"comment": "Comment", "reply": "Human reference"}
METHODS = [
    ("(unused)", ""),
    *((name, name) for name in ("prompt", "select", "finetuned", "rl")),
    ("human references", "reference"),
    ("replies from a file", "file"),
]
ARM_FIELDS = ("method", "name", "outcome", "k", "paper", "adapter", "model", "file")
BLANK = {
    "method": "",
    "name": "",
    "outcome": "civility",
    "k": 1,
    "paper": False,
    "adapter": "",
    "model": "",
    "file": None,
}


def _arm_row(number: int) -> list[Any]:
    with gr.Row():
        return [
            gr.Dropdown(METHODS, value="", label=f"Arm {number}", min_width=210),
            gr.Textbox(label=f"Name {number}", placeholder="Optional", min_width=110),
            gr.Dropdown(["civility", "reentry"], label="Outcome", min_width=120),
            gr.Number(1, label="k", precision=0, min_width=110, scale=0),
            gr.Checkbox(label="Paper's form", min_width=130, scale=0),
            gr.Textbox(label="Adapter", placeholder="The active one", min_width=130),
            gr.Textbox(label="Model", placeholder="The usual one", min_width=130),
            gr.UploadButton("File of replies", size="sm", min_width=110, scale=0),
        ]


def _arms(values: tuple[Any, ...]) -> list[Arm]:
    arms = []
    for at in range(0, len(values), len(ARM_FIELDS)):
        typed = zip(ARM_FIELDS, values[at:], strict=False)
        arm = {name: value for name, value in typed if value or name == "k"}
        if "method" in arm:
            arms.append(Arm.checked({"name": arm["method"]} | arm))
    if not arms:
        raise UserError("Choose at least one arm.")
    return arms


def build(services: Services, guard: Guard) -> None:
    tab = this_tab()
    with gr.Row():
        name = gr.Textbox(label="Study name", info="Annotators see it")
        source = gr.Dropdown([QUEUE], label="Comments from", info="The queue or a corpus")
        annotators = gr.Dropdown(
            [], multiselect=True, label="Annotators", info="Add accounts under People"
        )
    with gr.Accordion("Or take the comments from a table", open=False):
        table = TableUpload(guard, Role.ADMIN, SOURCE_FIELDS, partial(corpus_rows, replies=False))
    with gr.Row():
        numbers = {
            "comments": gr.Number(50, label="Comments", precision=0),
            "per_item": gr.Number(2, label="Annotators for each item", precision=0),
            "practice": gr.Number(0, label=f"Practice items (0 to {len(PRACTICE)})", precision=0),
            "checks": gr.Number(0, label=f"Attention checks (0 to {len(CHECKS)})", precision=0),
            "seed": gr.Number(0, label="Seed", precision=0),
        }
    arms = [box for number in range(1, 4) for box in _arm_row(number)]
    with gr.Accordion("More arms", open=False):
        arms += [box for number in range(4, MAX_ARMS + 1) for box in _arm_row(number)]
    with gr.Row():
        preset = gr.Button("Fill in the paper's design")
        create = gr.Button("Create the study and draft its items", variant="primary")
    result = html()
    keep_choices_fresh(guard, tab, source, lambda: [QUEUE, *list_corpora(services.settings)])
    keep_choices_fresh(guard, tab, annotators, lambda: enabled_names(services.db))

    for button in (box for box in arms if isinstance(box, gr.UploadButton)):

        @guard.on([button.upload], Role.ADMIN, [button], [button])
        def name_the_file(person: Person, path: str) -> Any:
            return gr.update(label=Path(path).name[:20])

    @guard.on([preset.click], Role.ADMIN, outputs=[numbers["comments"], numbers["per_item"], *arms])
    def fill_in_paper(person: Person) -> list[Any]:
        rows = [BLANK | arm.model_dump(exclude_none=True) for arm in PAPER_ARMS]
        rows += [BLANK] * (MAX_ARMS - len(rows))
        return [50, 2, *(row[field] for row in rows for field in ARM_FIELDS)]

    @guard.on(
        [create.click],
        Role.ADMIN,
        [name, source, annotators, *table.inputs, *numbers.values(), *arms],
        [result],
        clears=result,
    )
    def create_draft(person: Person, name: str, source: str, people: list[str], *rest: Any) -> str:
        upload, rest = rest[: len(table.inputs)], rest[len(table.inputs) :]
        path, choices = table.chosen(upload) if upload[0] else (source, AUTOMATIC)
        values: dict[str, Any] = {
            "name": (name or "").strip(),
            "source": str(path or ""),
            "annotators": people or [],
        }
        values |= dict(zip(numbers, rest, strict=False)) | {"arms": _arms(rest[len(numbers) :])}
        study = create_study(services, Design.checked(values), choices=choices)
        start_drafting(services, person, study)
        return render(
            "notice", text="Created. Its items are being drafted: follow that under Studies."
        )
