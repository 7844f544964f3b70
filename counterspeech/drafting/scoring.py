"""Screening and scoring replies with the active classifiers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from counterspeech.candidates import Candidate
from counterspeech.criteria import CRITERIA
from counterspeech.drafting.screening import REASONS, rule_flags
from counterspeech.models.library import Library
from counterspeech.models.manifest import ClassifierManifest, read_manifest
from counterspeech.outcomes import LEVELS, Distribution, Outcome
from counterspeech.reading.inputs import as_trained
from counterspeech.reading.language import language_of
from counterspeech.reading.plaintext import prepared

if TYPE_CHECKING:
    from counterspeech.models.classifier import Classifier

FLAG_OF_HEAD = {
    "hostility": "hostile",
    "stance": "sides_with_hate",
    "excuses_hate": "excuses_hate",
    "off_topic": "off_topic",
    "wrong_target": "wrong_target",
}
SHORTENED = "The {} was shortened for scoring: the classifiers read its start and its end."
UNCHECKED = "Outside English, the outcomes predicted for a reply are unchecked."


class Scorer:
    def __init__(self, library: Library) -> None:
        self.library = library

    def base_rates(self, slot: str = "outcomes") -> dict[Outcome, Distribution]:
        heads = read_manifest(self.library.folder(slot), ClassifierManifest).heads
        return {o: dict(zip(o.levels, heads[o.column].priors, strict=True)) for o in Outcome}

    def score(
        self, comments: Sequence[str], replies: Sequence[str], slot: str = "outcomes"
    ) -> list[Candidate]:
        fit, screen, outcomes = map(self.library.classifier, ("fit", "screen", slot))
        # The bundled screen is the bundled fit model, which then reads each pair only once.
        predicted = {
            model: model.predict(*as_trained(model.manifest, replies, comments))
            for model in {fit, screen, outcomes}
        }
        faults = _faults(fit, predicted[fit]) | _faults(screen, predicted[screen])
        versions = {"classifier": outcomes.version, "screen": screen.version, "fit": fit.version}
        foreign = {text for text in {*comments, *replies} if language_of(prepared(text)) != "en"}
        candidates = []
        for at, (comment, reply) in enumerate(zip(comments, replies, strict=True)):
            found = [flag for flag, decisions in faults.items() if decisions[at]]
            hostile = "hostile" in found
            flags = rule_flags(reply, comment, self.library.settings.reply_characters, hostile)
            blank = flags == ["blank"]
            flags += [] if blank else found
            scores = {
                name: dict(zip(levels, predicted[outcomes][name][at].tolist(), strict=True))
                for name, levels in LEVELS.items()
            }
            scores["criteria"] = {
                name: 0.0 if blank else float(predicted[fit][name][at, 1]) for name in CRITERIA
            }
            cut = zip(("reply", "comment"), fit.shortens(reply, comment), strict=True)
            notes = [SHORTENED.format(what) for what, shortened in cut if shortened]
            if comment in foreign or reply in foreign:
                notes.append(UNCHECKED)
            in_order = [flag for flag in REASONS if flag in flags]
            candidates.append(Candidate(reply, in_order, scores, notes, dict(versions)))
        return candidates


def _faults(model: "Classifier", predicted: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """For each flag that this model knows, whether each reply gets it."""
    heads = model.manifest.heads
    return {
        flag: heads[name].decide(predicted[name])
        for name, flag in FLAG_OF_HEAD.items()
        if name in heads
    }
