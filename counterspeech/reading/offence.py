"""What a reply has to answer: a claim about a group, or an insult."""

from dataclasses import dataclass

from counterspeech.reading.detector import Detector, Reading
from counterspeech.reading.plaintext import prepared
from counterspeech.reading.slurs import ALL_PURPOSE, slur_kind, without_slurs


@dataclass(frozen=True)
class Offence:
    slur: str | None
    """Its kind."""
    only_insults: bool


def offence_in(comment: str, reading: Reading, detector: Detector) -> Offence:
    """A slur alone reads as hate, so the detector reads the comment again without it."""
    text, english = prepared(comment), reading.language == "en"
    slur = slur_kind(text, ambiguous_too=english)
    if "hate" not in reading.chances or (slur and slur not in ALL_PURPOSE):
        return Offence(slur, only_insults=False)
    if slur:
        (reading,) = detector.read([without_slurs(text, english, mask="...")])
    hate, attack = reading.chances["hate"], reading.chances["attack"]
    insults = slur is not None or attack > max(hate, detector.threshold / 2)
    return Offence(slur, only_insults=insults and hate < max(detector.threshold, attack))
