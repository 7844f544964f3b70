"""The main job: draft, screen, score, rank."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from counterspeech.candidates import Candidate
from counterspeech.drafting import prompts
from counterspeech.drafting.options import SEEDS, Method, Options
from counterspeech.drafting.ranking import ranked, ranked_as_in_paper
from counterspeech.drafting.scoring import Scorer
from counterspeech.drafting.screening import in_another_language
from counterspeech.drafting.writer import Writer
from counterspeech.models.generator import Generator, OnText
from counterspeech.models.library import Library
from counterspeech.outcomes import Outcome
from counterspeech.reading.detector import Detector
from counterspeech.reading.offence import offence_in
from counterspeech.settings import LIGHT_GENERATOR, Settings
from counterspeech.text import checked

NONE_PASSED = "No draft passed the screens, even on a second try. Ask again, or write your own."
OTHER_PROMPT = "This adapter was not trained on the paper's prompt, so its drafts may be worse."


@dataclass(frozen=True)
class Suggestion:
    comment: str
    method: Method
    outcome: Outcome
    candidates: list[Candidate]
    notes: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"candidates": [one.as_json() for one in self.candidates]}


@dataclass
class Suggester:
    writer: Writer
    scorer: Scorer
    detector: Detector

    @classmethod
    def open(cls, settings: Settings, generator: Generator | None = None) -> Self:
        """Loads no model: each is loaded when it is first needed."""
        library = Library(settings)
        return cls(Writer(settings, generator), Scorer(library), Detector(library))

    def with_generator(self, model: str | None) -> "Suggester":
        settings = self.writer.settings
        if model is None or model == settings.generator:
            return self
        return replace(self, writer=Writer(settings.with_generator(model)))

    def warm_up(self) -> None:
        self.detector.read(["Hello."])
        self.scorer.score(["Hello."], ["Hello."])
        self.writer.warm_up()

    def suggest(
        self,
        comment: str,
        options: Options,
        parent: str = "",
        on_text: OnText = lambda texts: None,
        background: bool = False,
        already_shown: Sequence[str] = (),
    ) -> Suggestion:
        """Ranked replies. In the `background` this raises `Cancelled` when a person asks too."""
        comment = checked(comment)
        seed = secrets.randbelow(SEEDS) if options.seed is None else options.seed
        candidates = self.draft(comment, options.but(seed=seed), parent, on_text, background)
        notes = self._notes(comment, options, parent)
        if failures := candidates[0].provenance.get("failures"):
            notes.append(f"{len(failures)} of {options.drafts} drafts failed. {failures[0]}")
        if not options.paper:
            if all(one.flags for one in ranked(candidates, options.outcome, already_shown)):
                again = options.but(seed=(seed + 1) % SEEDS)
                candidates += self.draft(comment, again, parent, on_text, background)
            candidates = ranked(candidates, options.outcome, already_shown, options.rank)
            candidates = candidates[: options.drafts]
            notes += [NONE_PASSED] if candidates[0].flags else []
        elif options.method is not Method.PROMPT:
            rates = self.scorer.base_rates()[options.outcome]
            candidates = ranked_as_in_paper(candidates, options.outcome, rates, seed)
        return Suggestion(comment, options.method, options.outcome, candidates, notes)

    def draft(
        self,
        comment: str,
        options: Options,
        parent: str = "",
        on_text: OnText = lambda texts: None,
        background: bool = False,
    ) -> list[Candidate]:
        """One round of scored drafts, in the order that they were sampled."""
        brief = self.brief(comment, options, parent)
        drafts = self.writer.write(brief, options, on_text, background)
        scored = self.scorer.score([comment] * len(drafts), [draft.reply for draft in drafts])
        candidates = []
        for draft, one in zip(drafts, scored, strict=True):
            foreign = not options.paper and in_another_language(one.reply, brief.language)
            flags = one.flags + ["wrong_language"] * foreign
            candidates.append(
                replace(one, flags=flags, provenance=draft.provenance | one.provenance)
            )
        return candidates

    def brief(self, comment: str, options: Options, parent: str = "") -> prompts.Brief:
        (reading,) = self.detector.read([comment])
        # SmolLM2's attempts at other languages are nonsense that no screen catches.
        english_only = self.writer.model(options) == LIGHT_GENERATOR
        language = options.language or ("en" if english_only else reading.language)
        offence = vars(offence_in(comment, reading, self.detector))
        return prompts.Brief(
            comment, reading.target, language, options.length, options.rules, parent, **offence
        )

    def _notes(self, comment: str, options: Options, parent: str) -> list[str]:
        notes = []
        if len(" ".join(comment.split()).encode()) > prompts.COMMENT_BYTES:
            notes.append("The comment was shortened for drafting: the model read only its start.")
        if len(parent.encode()) > prompts.PARENT_BYTES:
            notes.append("The parent comment was shortened for drafting.")
        adapter = self.writer.adapter(options)
        if options.paper and adapter and adapter.manifest and not adapter.paper_prompt:
            notes.append(OTHER_PROMPT)
        if caveat := self.writer.caveat(options):
            notes.append(caveat)
        return notes
