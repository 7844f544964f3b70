"""Screening and scoring replies with the active classifiers."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from counterspeech.models.library import Library
from counterspeech.models.manifest import ClassifierManifest, read_manifest
from counterspeech.outcomes import LEVELS, Distribution
from counterspeech.ranking import Candidate
from counterspeech.screening import REASONS, rule_flags
from counterspeech.settings import Settings

if TYPE_CHECKING:
    from counterspeech.models.classifier import Classifier

FLAG_OF_HEAD = {"hostility": "hostile", "stance": "sides_with_hate"}


class Scorer:
    def __init__(self, settings: Settings) -> None:
        self.library = Library(settings)
        self._max_characters = settings.reply_characters
        self._loaded: dict[str, tuple[Path, Classifier]] = {}
        self._lock = threading.Lock()

    def classifier(self, slot: str) -> "Classifier":
        """The slot's active model, loaded on first use and again after an activation."""
        with self._lock:
            from counterspeech.models.classifier import Classifier

            folder = self.library.folder(slot)
            if slot not in self._loaded or self._loaded[slot][0] != folder:
                self._loaded[slot] = (folder, Classifier(folder))
            return self._loaded[slot][1]

    def base_rates(self, slot: str = "outcomes") -> dict[str, Distribution]:
        heads = read_manifest(self.library.folder(slot), ClassifierManifest).heads
        return {n: dict(zip(heads[n].labels, heads[n].priors, strict=True)) for n in LEVELS}

    def hostility(self, texts: Sequence[str]) -> list[tuple[float, bool]]:
        """For each text, the probability that it is hostile and the detector's decision."""
        detector = self.classifier("detector")
        chances = detector.predict(texts)["hostility"]
        decisions = detector.manifest.heads["hostility"].decide(chances).astype(bool)
        return list(zip(chances[:, 1].tolist(), decisions.tolist(), strict=True))

    def score(
        self, comments: Sequence[str], replies: Sequence[str], slot: str = "outcomes"
    ) -> list[Candidate]:
        screen, outcomes = self.classifier("screen"), self.classifier(slot)
        failed = {
            FLAG_OF_HEAD[name]: screen.manifest.heads[name].decide(chances)
            for name, chances in screen.predict(replies, comments).items()
        }
        predicted = outcomes.predict(replies, comments)
        candidates = []
        for at, (comment, reply) in enumerate(zip(comments, replies, strict=True)):
            flags = rule_flags(reply, comment, self._max_characters)
            if flags != ["blank"]:
                flags += [flag for flag, decisions in failed.items() if decisions[at]]
            incivility, reentry = (
                dict(zip(levels, predicted[name][at].tolist(), strict=True))
                for name, levels in LEVELS.items()
            )
            cut = zip(("reply", "comment"), outcomes.shortens(reply, comment), strict=True)
            candidates.append(
                Candidate(
                    reply,
                    [flag for flag in REASONS if flag in flags],
                    incivility,
                    reentry,
                    notes=[SHORTENED.format(what) for what, shortened in cut if shortened],
                    provenance={"classifier": outcomes.version, "screen": screen.version},
                )
            )
        return candidates


SHORTENED = "The {} was shortened for scoring: the classifiers read its start and its end."
