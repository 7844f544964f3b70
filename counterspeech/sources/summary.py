"""What was chosen and what was skipped in reading a file, for the person who gave it."""

import re
from dataclasses import dataclass, field

ROWS_NAMED = 10
REASONS_NAMED = 10


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def listed(names: list[str], most: int = 30) -> str:
    """Names from a file may be very many and very long."""
    return ", ".join(name[:40] for name in names[:most]) + ", …" * (len(names) > most)


def in_page_words(text: str) -> str:
    """A page has a labelled box where a command has an option."""
    text = re.sub(r"--column (\w+=(?:COLUMN)?)", r"\1 under “More columns”", text)
    text = text.replace("--column", "the boxes above")
    boxes = {"--encoding": "Encoding", "--header-row": "Header row", "--verbatim": "Verbatim"}
    return re.sub("|".join(boxes), lambda option: f"“{boxes[option[0]]}”", text)


@dataclass
class Summary:
    """Each step of the reading adds to it."""

    layout: list[str] = field(default_factory=list)
    """The format, the header row and the encoding."""
    columns: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, list[int]] = field(default_factory=dict)
    """Row numbers, by the reason."""
    notes: list[str] = field(default_factory=list)

    def skip(self, number: int, reason: str) -> None:
        self.skipped.setdefault(reason, []).append(number)

    def lines(self) -> list[str]:
        lines = [*self.layout, *self._column_lines(), *self._skipped_lines(), *self.notes]
        # They quote the file, whose control characters could steer a terminal.
        return [re.sub(r"[\0-\x1f\x7f-\x9f]", " ", line) for line in lines]

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def _column_lines(self) -> list[str]:
        if not self.columns:
            return []
        used = [f"{name} from '{column[:40]}'" for name, column in self.columns.items()]
        return [f"Columns: {', '.join(used)}. Choose others with --column."]

    def _skipped_lines(self) -> list[str]:
        commonest = sorted(self.skipped.items(), key=lambda entry: -len(entry[1]))
        lines = [
            f"Skipped {counted(len(rows), 'row')}, at row{'s' * (len(rows) > 1)} "
            f"{listed([str(row) for row in rows[: ROWS_NAMED + 1]], ROWS_NAMED)}: {reason}"
            for reason, rows in commonest[:REASONS_NAMED]
        ]
        if len(commonest) > REASONS_NAMED:
            lines.append(f"Skipped {sum(map(len, self.skipped.values())):,} rows in all.")
        return lines
