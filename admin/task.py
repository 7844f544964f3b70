"""The options of a long task. The command line and the admin tab are both built from these."""

import shlex
from pathlib import Path
from typing import Any, ClassVar

from pydantic.fields import FieldInfo

from counterspeech.config import Config
from counterspeech.sources.choices import AUTOMATIC, Choices

PATH_FIELDS = ("name", "data", "check", "words", "contrast")


def _table_options(choices: Choices) -> list[str]:
    words = [word for pair in choices.columns.items() for word in ("--column", "=".join(pair))]
    words += ["--encoding", choices.encoding] if choices.encoding else []
    words += ["--header-row", str(choices.header_row)] if choices.header_row else []
    return words + ["--verbatim"] * choices.verbatim


class Task(Config):
    kind: ClassVar[str]
    paper_values: ClassVar[dict[str, Any]] = {}
    """The paper's values, where they differ from ours."""

    @classmethod
    def option_fields(cls) -> dict[str, FieldInfo]:
        """The fields that are typed in. A table's `choices` have options of their own."""
        return {name: field for name, field in cls.model_fields.items() if name != "choices"}

    @property
    def model_slot(self) -> str | None:
        """Where the model that it trains goes, if it trains one."""
        return None

    def command(self) -> str:
        """The command that repeats this run, with files by their names alone."""
        values = self.model_dump(exclude_defaults=True, exclude={"about", "choices"})
        parts = ["counterspeech", "train", self.kind]
        for field, value in values.items():
            option = field.replace("_", "-")
            if isinstance(value, bool):
                parts.append(f"--{option}" if value else f"--no-{option}")
            else:
                parts += [f"--{option}", Path(value).name if field in PATH_FIELDS else str(value)]
        return shlex.join(parts + _table_options(getattr(self, "choices", AUTOMATIC)))
