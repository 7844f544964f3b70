"""Uploading a table, with a preview and a choice of column for each field."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from counterspeech.errors import UserError
from counterspeech.sources.tables import MAX_BYTES, MAX_ROWS, read_table
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.ui.access import Guard
from counterspeech.ui.render import render

PREVIEW_ROWS = 5
LIMITS = (
    f"CSV, TSV, xlsx, JSON Lines or Parquet, up to {MAX_BYTES // 10**6} MB and {MAX_ROWS:,} rows"
)


def uploaded(path: str | None) -> Path:
    if not path:
        raise UserError("Choose a file first.")
    return Path(path)


class TableUpload:
    def __init__(self, guard: Guard, role: Role, fields: Mapping[str, str]) -> None:
        """`fields` gives each field's label. The first is the one that finds the header."""
        self._fields = list(fields)
        self.file = gr.File(label=LIMITS, height=170)
        with gr.Row():
            columns = [
                gr.Dropdown([], label=label, min_width=120, allow_custom_value=True)
                for label in fields.values()
            ]
        preview = gr.HTML(elem_classes="cs", apply_default_css=False)
        self.inputs = [self.file, *columns]

        @guard.on([self.file.change], role, [self.file], [preview, *columns], clears=preview)
        def preview_table(person: Person, path: str | None) -> list[Any]:
            if not path:
                return ["", *(gr.update(choices=[], value=None) for _ in fields)]
            table = read_table(Path(path), self._fields[:1])
            choices = [("(none)", ""), *((column, column) for column in table.columns)]
            return [
                render("preview", table=table, rows=table.rows[:PREVIEW_ROWS]),
                *(gr.update(choices=choices, value=table.find(field) or "") for field in fields),
            ]

    def chosen(self, values: Sequence[str | None]) -> tuple[Path, dict[str, str]]:
        """The file, and each field's column, from the values of `inputs`."""
        columns = zip(self._fields, values[1:], strict=True)
        return uploaded(values[0]), {field: column or "" for field, column in columns}
