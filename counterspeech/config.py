"""The base of every set of options that a person fills in."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from counterspeech.errors import UserError

FIELD_WORDS = {"k": "the number of drafts (k)", "per_item": "annotators for each item"}
PROBLEM_WORDS = {
    "missing": "is needed",
    "too_short": "must have at least {min_length} chosen",
    "string_too_short": "cannot be blank",
    "string_too_long": "can have up to {max_length} characters",
    "greater_than": "must be above {gt}",
    "greater_than_equal": "must be {ge} or more",
    "less_than": "must be below {lt}",
    "less_than_equal": "must be {le} or less",
    "literal_error": "must be {expected}",
    "enum": "must be {expected}",
    "extra_forbidden": "is not an option",
    "finite_number": "must be a number",
}
"""By pydantic's name for the problem."""
TYPE_WORDS = {
    "int": "a whole number",
    "float": "a number",
    "string": "text",
    "bool": "true or false",
    "list": "a list",
}


def _sentence(problem: Mapping[str, Any]) -> str:
    path = [f"no. {part + 1}" if isinstance(part, int) else part for part in problem["loc"]]
    field = ", ".join(FIELD_WORDS.get(part, part.replace("_", " ")) for part in path)
    kind = problem["type"]
    if kind in PROBLEM_WORDS:
        wrong = PROBLEM_WORDS[kind].format(**problem.get("ctx", {}))
    elif expected := TYPE_WORDS.get(kind.partition("_")[0]):
        wrong = f"must be {expected}"
    else:
        wrong = f"is wrong: {problem['msg']}"
    return f"{field.capitalize()} {wrong}."


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """For values from a person: a wrong one is an error that they can read."""
        try:
            return cls(**values)
        except ValidationError as error:
            raise UserError(_sentence(error.errors()[0])) from None

    def but(self, **changes: Any) -> Self:
        """A copy with these changes."""
        return self.model_copy(update=changes)
