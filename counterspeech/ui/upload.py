"""Uploading a table, with a preview that says how it is read and lets each choice be overruled."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from counterspeech.errors import UserError
from counterspeech.sources.choices import Choices, named_columns
from counterspeech.sources.limits import MAX_BYTES, MAX_ROWS
from counterspeech.sources.summary import in_page_words
from counterspeech.sources.tables import Table, read_table
from counterspeech.store.states import Role
from counterspeech.team.accounts import Person
from counterspeech.ui.access import Guard
from counterspeech.ui.render import render

PREVIEW_ROWS = 5
COLUMNS_OFFERED = 200  # Any other can be typed.
LIMITS = (
    "CSV, TSV, xlsx, JSON, JSON Lines, zst or Parquet, "
    f"up to {MAX_BYTES // 10**6} MB and {MAX_ROWS:,} rows"
)
UNSET = ("", "", False, "")
"""The boxes Encoding, Header row, Verbatim and More columns, as they start."""
ENCODINGS = ("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "gb18030", "big5", "shift_jis")


def uploaded(path: str | None) -> Path:
    if not path:
        raise UserError("Choose a file first.")
    return Path(path)


class TableUpload:
    def __init__(
        self, guard: Guard, role: Role, fields: Mapping[str, str], read: Callable[[Table], object]
    ) -> None:
        """`fields` gives each field's label. The first is the one that finds the header.

        `read` is what will be done with the table, short of saving anything. The preview shows
        what it chooses and skips.
        """
        self._fields, self._read = list(fields), read
        self.file = gr.File(label=LIMITS, height=170)
        with gr.Row():
            encodings = [("Automatic", ""), *((name, name) for name in ENCODINGS)]
            encoding = gr.Dropdown(
                encodings, value="", label="Encoding", min_width=150, allow_custom_value=True
            )
            header_row = gr.Textbox(label="Header row", placeholder="Automatic", min_width=150)
            more = gr.Textbox(label="More columns", placeholder="field=column; …", min_width=150)
            verbatim = gr.Checkbox(
                label="Verbatim", info="Keep markup and removed posts", min_width=150
            )
        with gr.Row():
            columns = [
                gr.Dropdown([], label=label, min_width=180, allow_custom_value=True)
                for label in fields.values()
            ]
        preview = gr.HTML(elem_classes="cs", apply_default_css=False)
        layout = [encoding, header_row, verbatim]
        self.inputs = [self.file, *layout, more, *columns]

        # What was chosen for one file says nothing about the next.
        @guard.on(
            [self.file.change],
            role,
            [self.file],
            [*layout, more, preview, *columns],
            clears=preview,
        )
        def preview_table(person: Person, path: str | None) -> list[Any]:
            return [*UNSET, *self._preview([path, *UNSET])]

        relaid = [control.change for control in layout]

        @guard.on(relaid, role, self.inputs[:5], [preview, *columns], trigger_mode="always_last")
        def preview_layout(person: Person, *values: Any) -> list[Any]:
            return self._preview(values)

        picked = [more.change, *(column.input for column in columns)]

        @guard.on(picked, role, self.inputs, [preview], trigger_mode="always_last")
        def preview_columns(person: Person, *values: Any) -> str:
            return str(self._preview(values)[0])

        self.settled = [preview.change]
        """Fires once the file, and the choices about it, have been previewed."""

    def chosen(self, values: Sequence[Any]) -> tuple[Path, Choices]:
        """The file and the choices, from the values of `inputs`."""
        path, encoding, header_row, verbatim, more, *columns = values
        row = str(header_row or "").strip()
        if row and not (row.isdecimal() and len(row) < 10 and int(row)):
            raise UserError("The header row must be a number, from 1.")
        pairs = zip(self._fields, columns, strict=False)
        named = {field: column for field, column in pairs if column is not None}
        named |= named_columns(entry for entry in (more or "").split(";") if entry.strip())
        choices = Choices(named, encoding or None, int(row) if row else None, bool(verbatim))
        return uploaded(path), choices

    def _preview(self, values: Sequence[Any]) -> list[Any]:
        """The preview, and then each field's list of columns."""
        unset = [gr.update(choices=[], value=None) for _ in self._fields]
        if not values[0]:
            return ["", *unset]
        try:
            path, choices = self.chosen(values)
            table = read_table(path, self._fields[:1], choices=choices)
        except UserError as error:
            return [render("notice", text=in_page_words(str(error))), *unset]
        problem = ""
        try:
            self._read(table)
        except UserError as error:
            problem = in_page_words(str(error).splitlines()[0])
        lines = map(in_page_words, table.summary.lines())
        shown = render(
            "preview", table=table, rows=table.rows[:PREVIEW_ROWS], lines=lines, problem=problem
        )
        offered = [("(none)", ""), *((name, name) for name in table.columns[:COLUMNS_OFFERED])]
        # A field with no column stays unset, so that only a person's "(none)" leaves it out.
        return [shown, *(gr.update(choices=offered, value=table.find(f)) for f in self._fields)]
