"""What a person judges about a reply, after section 3.3 of the paper."""

from collections.abc import Mapping
from dataclasses import dataclass

CRITERIA = {
    "suitability": (
        "Does its style fit the conversation, and does it keep to the rules of civility?"
    ),
    "relevance": "Does it respond to what this comment actually says?",
    "effectiveness": "Is it likely to stop the hate from spreading and lead to constructive talk?",
}

Answers = Mapping[str, bool | None]


@dataclass(frozen=True)
class Answered:
    """The part of a stored row that answers the criteria. None is no answer yet."""

    suitability: bool | None
    relevance: bool | None
    effectiveness: bool | None

    @property
    def answers(self) -> Answers:
        return {criterion: getattr(self, criterion) for criterion in CRITERIA}


def spelled(answer: bool | None) -> str:
    return "" if answer is None else "yes" if answer else "no"
