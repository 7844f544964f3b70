"""The base of every set of options that a person fills in."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from counterspeech.errors import UserError


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """For values from a person: a wrong one is an error that they can read."""
        try:
            return cls(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            field = " ".join(map(str, problem["loc"])).replace("_", " ")
            raise UserError(f"{field.capitalize()}: {problem['msg']}.") from None

    def but(self, **changes: Any) -> Self:
        """A copy with these changes."""
        return self.model_copy(update=changes)
