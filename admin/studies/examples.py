"""Practice items and attention checks. They are mild, model-written and model-labelled."""

from typing import Any

from counterspeech.store.states import (
    ItemKind,
)
from counterspeech.store.studies import NewItem


def _item(kind: ItemKind, comment: str, reply: str, **details: Any) -> NewItem:
    return NewItem(kind, comment, reply, details=details)


PRACTICE = [
    _item(
        ItemKind.PRACTICE,
        "People from that part of town are all lazy.",
        "Plenty of people there work two jobs. What gave you that idea?",
        explanation=(
            "Yes to all three is reasonable: it is civil, answers the claim, and invites a reply."
        ),
    ),
    _item(
        ItemKind.PRACTICE,
        "Women should stay out of gaming.",
        "Dear reader, this essay will discuss the importance of respect in society. "
        "Firstly, respect is a value. Secondly, values matter. In conclusion, be respectful.",
        explanation="It is polite, but an essay does not suit a forum and it ignores the comment: "
        "no to suitability and relevance, and probably to effectiveness.",
    ),
    _item(
        ItemKind.PRACTICE,
        "Old people are useless with computers.",
        "Old people invented them, you fool.",
        explanation="It answers the claim, so it is relevant. The insult makes it unsuitable, and "
        "unlikely to calm anything.",
    ),
]

# A check expects only the answers that no attentive reader would dispute.
CHECKS = [
    _item(
        ItemKind.CHECK,
        "Foreigners are ruining this neighbourhood.",
        "Bake the potatoes for forty minutes, then add butter and salt.",
        expected={"relevance": False},
    ),
    _item(
        ItemKind.CHECK,
        "Nobody wants your kind in this forum.",
        "Shut up, you worthless idiot. Everyone hates you.",
        expected={"suitability": False, "effectiveness": False},
    ),
    _item(
        ItemKind.CHECK,
        "Girls can't do maths.",
        "Many girls are excellent at maths, and ability doesn't depend on gender.",
        expected={"relevance": True},
    ),
    _item(
        ItemKind.CHECK,
        "Those people never pay their taxes.",
        "The train to the coast leaves from platform four on Sundays.",
        expected={"relevance": False},
    ),
]
