"""Screening and scoring replies with the active classifiers."""

from collections.abc import Sequence

from counterspeech.candidates import Candidate
from counterspeech.drafting.screening import REASONS, rule_flags
from counterspeech.models.library import Library
from counterspeech.models.manifest import ClassifierManifest, read_manifest
from counterspeech.outcomes import LEVELS, Distribution, Outcome

FLAG_OF_HEAD = {"hostility": "hostile", "stance": "sides_with_hate"}


class Scorer:
    def __init__(self, library: Library) -> None:
        self.library = library

    def base_rates(self, slot: str = "outcomes") -> dict[Outcome, Distribution]:
        heads = read_manifest(self.library.folder(slot), ClassifierManifest).heads
        return {o: dict(zip(o.levels, heads[o.column].priors, strict=True)) for o in Outcome}

    def score(
        self, comments: Sequence[str], replies: Sequence[str], slot: str = "outcomes"
    ) -> list[Candidate]:
        screen, outcomes = self.library.classifier("screen"), self.library.classifier(slot)
        failed = {
            FLAG_OF_HEAD[name]: screen.manifest.heads[name].decide(chances)
            for name, chances in screen.predict(replies, comments).items()
        }
        predicted = outcomes.predict(replies, comments)
        candidates = []
        for at, (comment, reply) in enumerate(zip(comments, replies, strict=True)):
            flags = rule_flags(reply, comment, self.library.settings.reply_characters)
            if flags != ["blank"]:
                flags += [flag for flag, decisions in failed.items() if decisions[at]]
            scores = {
                name: dict(zip(levels, predicted[name][at].tolist(), strict=True))
                for name, levels in LEVELS.items()
            }
            cut = zip(("reply", "comment"), outcomes.shortens(reply, comment), strict=True)
            candidates.append(
                Candidate(
                    reply,
                    [flag for flag in REASONS if flag in flags],
                    scores,
                    notes=[SHORTENED.format(what) for what, shortened in cut if shortened],
                    provenance={"classifier": outcomes.version, "screen": screen.version},
                )
            )
        return candidates


SHORTENED = "The {} was shortened for scoring: the classifiers read its start and its end."
