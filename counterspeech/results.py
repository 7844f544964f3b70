"""The JSON that commands, routes and the Python interface give. Later releases only add to it."""

from typing import Any

from typing_extensions import TypedDict  # Before Python 3.12, pydantic takes no other.


class Detection(TypedDict):
    """Probabilities run from 0 to 1. A detector from the first release has only `severity`."""

    comment: str
    language: str
    hostile: bool
    severity: float
    hate: float | None
    attack: float | None
    threat: float | None
    target: str | None
    reading: str
    notes: list[str]


class ScoredReply(TypedDict):
    """`flags` names the screens that it failed. `merit` is fit times each outcome's value."""

    reply: str
    flags: list[str]
    incivility: dict[str, float]
    reentry: dict[str, float]
    criteria: dict[str, float]
    fit: float
    merit: dict[str, float]
    notes: list[str]
    provenance: dict[str, Any]


class ScoredPair(ScoredReply):
    comment: str


class Suggestions(TypedDict):
    """The best candidate comes first."""

    comment: str
    method: str
    outcome: str
    candidates: list[ScoredReply]
    notes: list[str]
