"""What the routes take and give."""

import time
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from counterspeech.drafting.options import MAX_DRAFTS, Method, Rank
from counterspeech.outcomes import Outcome
from counterspeech.results import Detection, ScoredPair
from counterspeech.sources.cells import cell_text, identifier, is_removed, person, unix_time
from counterspeech.store.posts import Arrival
from counterspeech.text import MAX_CHARACTERS

MAX_ITEMS = 1000


def _as_text(value: object) -> object:
    """A number is a fine id, and half an emoji is mended."""
    return cell_text(value) if value is None or type(value) in (str, int, float) else value


def _as_time(value: object) -> float | None:
    if value in (None, ""):
        return None
    small = isinstance(value, int | float) and value < 1e9
    seconds = float(str(value)) if small else unix_time(cell_text(value))
    if seconds is None or not 0 <= seconds < time.time() + 366 * 86_400:
        raise ValueError("give Unix time or ISO 8601, and no date far ahead")
    return seconds


Name = Annotated[
    str, Field(max_length=2000), BeforeValidator(_as_text, json_schema_input_type=str | int | None)
]
Text = Annotated[
    str,
    Field(max_length=MAX_CHARACTERS),
    BeforeValidator(lambda v: cell_text(v) if isinstance(v, str) else v),
]


class Comments(BaseModel):
    comments: list[Text] = Field(max_length=MAX_ITEMS)
    second_reading: bool = True


class Pair(BaseModel):
    comment: Text
    reply: Text


class Pairs(BaseModel):
    pairs: list[Pair] = Field(max_length=MAX_ITEMS)


class Wanted(BaseModel):
    model_config = ConfigDict(extra="forbid")

    comment: Text
    parent: Text = ""
    method: Method = Method.SELECT
    outcome: Outcome = Outcome.CIVILITY
    rank: Rank = Rank.MERIT
    k: int | None = Field(None, ge=1, le=MAX_DRAFTS)
    seed: int | None = Field(None, ge=0, lt=2**53)


class NewPost(BaseModel):
    """Sending an id again updates that post. `body` may be left out of a deletion."""

    id: Name
    body: Text | None = None
    parent_id: Name = ""
    author: Name = ""
    link: Name = ""
    created_at: Annotated[
        float | None, BeforeValidator(_as_time, json_schema_input_type=float | str | None)
    ] = None
    deleted: bool | None = False

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.id.strip() or (self.body is None and not self.deleted):
            raise ValueError("a post needs an id and a body")
        return self

    def arrival(self) -> Arrival:
        author = "" if is_removed(self.author) else self.author.strip()
        return Arrival(
            identifier(self.id),
            self.body or "",
            parent_key=identifier(self.parent_id),
            author=person(author),
            author_name=author,
            link=self.link.strip(),
            written_at=self.created_at,
            deleted=bool(self.deleted) or is_removed(self.body or ""),
        )


class Posts(BaseModel):
    posts: list[NewPost] = Field(max_length=MAX_ITEMS)


class Detections(BaseModel):
    results: list[Detection]


class Scores(BaseModel):
    results: list[ScoredPair]


class Counts(BaseModel):
    added: int
    updated: int
    unchanged: int
    queued: int


class Problem(BaseModel):
    detail: str
