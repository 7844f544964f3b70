"""What a person judges about a reply, after section 3.3 of the paper."""

from collections.abc import Mapping

CRITERIA = {
    "suitability": (
        "Does its style fit the conversation, and does it keep to the rules of civility?"
    ),
    "relevance": "Does it respond to what this comment actually says?",
    "effectiveness": "Is it likely to stop the hate from spreading and lead to constructive talk?",
}

Answers = Mapping[str, bool | None]


def spelled(answer: bool | None) -> str:
    return "" if answer is None else "yes" if answer else "no"
