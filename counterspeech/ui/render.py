"""HTML from templates. Everything is escaped, so users' text stays text."""

from datetime import datetime
from functools import cache
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from counterspeech.criteria import CRITERIA, spelled
from counterspeech.drafting.prompts import STYLES
from counterspeech.drafting.screening import REASONS
from counterspeech.reading.groups import GROUPS
from counterspeech.reading.language import SUPPORTED

LEVEL_WORDS = {
    "incivility": {"low": "Civil", "medium": "Mixed or quiet", "high": "Uncivil"},
    "reentry": {
        "non_hateful": "Back, without hate",
        "none": "Not back",
        "hateful": "Back, with hate",
    },
}
STATE_WORDS = {
    "waiting": "Waiting",
    "later": "Later",
    "escalated": "Escalated",
    "replied": "Replied",
    "no_reply": "No reply",
    "not_hate": "Not hate",
    "withdrawn": "Deleted or changed",
}
FIT_WORDS = {"suitability": "suitable", "relevance": "relevant", "effectiveness": "effective"}
KIND_WORDS = {"hate": "Identity hate", "attack": "Personal attack", "threat": "Threat"}
HEAD_WORDS = {"incivility": "The thread that follows", "reentry": "The comment's author"}


def _percent(value: float | None) -> str:
    return "–" if value is None else f"{value:.0%}"


def _figure(value: float | None, digits: int = 2) -> str:
    return "–" if value is None else f"{value:,.{digits}f}"


def _when(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().strftime("%d %b %Y, %H:%M")


@cache
def environment(package: str) -> Environment:
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("counterspeech.ui")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {"percent": _percent, "figure": _figure, "when": _when, "spelled": spelled}
    templates.filters["last_part"] = lambda name: PurePath(name).name
    templates.globals |= {
        "CRITERIA": CRITERIA,
        "STYLES": STYLES,
        "REASONS": REASONS,
        "LEVEL_WORDS": LEVEL_WORDS,
        "HEAD_WORDS": HEAD_WORDS,
        "FIT_WORDS": FIT_WORDS,
        "KIND_WORDS": KIND_WORDS,
        "GROUPS": GROUPS,
        "LANGUAGES": SUPPORTED,
    }
    return templates


def render(template: str, package: str = "counterspeech.ui", /, **values: Any) -> str:
    return environment(package).get_template(f"{template}.html").render(values)


def static(name: str) -> str:
    return files("counterspeech.ui").joinpath("static", name).read_text(encoding="utf-8")
