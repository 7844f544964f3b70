"""The main job: draft, screen, score, rank."""

import secrets
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, Literal, get_args

from counterspeech import prompts
from counterspeech.errors import Cancelled, UserError
from counterspeech.files import sha256
from counterspeech.models.generator import Draft, Generator, OnText, Sampling, load_generator
from counterspeech.outcomes import HEAD_OF, Outcome
from counterspeech.ranking import Candidate, ranked, ranked_as_in_paper
from counterspeech.scoring import Scorer
from counterspeech.screening import tidy
from counterspeech.settings import Settings
from counterspeech.text import checked, fraction

Method = Literal["prompt", "select", "finetuned", "rl"]
MAX_DRAFTS = 10
SEEDS = 2**31
NONE_PASSED = "No draft passed the screens, even on a second try. Ask again, or write your own."
OTHER_PROMPT = "This adapter was not trained on the paper's prompt, so its drafts may be worse."


@dataclass(frozen=True)
class Options:
    method: str = "select"
    outcome: str = "civility"
    k: int | None = None
    """By default 1 for `prompt` and 5 for the rest."""
    seed: int | None = None
    paper: bool = False
    baseline: bool = False
    """With `paper`: the prompt that names no outcome."""
    style: str | None = None
    """By default each draft has another."""
    length: prompts.Length = "short"
    rules: str = ""
    adapter: str | None = None
    """A trained model's name, in place of the active one."""
    temperature: float = 0.7

    def __post_init__(self) -> None:
        for name, value, allowed in (
            ("method", self.method, get_args(Method)),
            ("outcome", self.outcome, get_args(Outcome)),
            ("length", self.length, get_args(prompts.Length)),
            ("style", self.style or "empathy", tuple(prompts.STYLES)),
        ):
            if value not in allowed:
                raise UserError(f"The {name} must be one of: {', '.join(allowed)}.")
        if self.k is not None and self.k not in range(1, MAX_DRAFTS + 1):
            raise UserError(f"k must be a whole number from 1 to {MAX_DRAFTS}.")
        if self.seed is not None and not 0 <= self.seed < 2**63:
            raise UserError("The seed must be a whole number from 0 to 2^63 − 1.")
        if self.baseline and not self.paper:
            raise UserError("The baseline prompt is the paper's: use it together with --paper.")

    @property
    def drafts(self) -> int:
        return self.k or (1 if self.method == "prompt" else 5)

    @property
    def slot(self) -> str | None:
        return {"finetuned": "finetuned", "rl": f"rl_{self.outcome}"}.get(self.method)


@dataclass(frozen=True)
class Suggestion:
    comment: str
    method: str
    outcome: str
    candidates: list[Candidate]
    notes: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


class Suggester:
    """Owns the generator. Requests take turns, and background work gives way to a person's."""

    def __init__(self, settings: Settings, generator: Generator | None = None) -> None:
        self.settings = settings
        self.scorer = Scorer(settings)
        self.ready = False
        self.problem: str | None = None
        """Why the models did not load. The next request tries again."""
        self._generator = generator
        self._turn = threading.Lock()
        self._people_waiting: set[int] = set()

    def with_generator(self, model: str | None) -> "Suggester":
        if model in (None, self.settings.generator):
            return self
        return Suggester(self.settings.model_copy(update={"generator": model}))

    @contextmanager
    def _my_turn(self, background: bool) -> Iterator[Generator]:
        if not background:
            self._people_waiting.add(threading.get_ident())
        try:
            with self._turn:
                yield self._loaded()
        finally:
            self._people_waiting.discard(threading.get_ident())

    def _loaded(self) -> Generator:
        try:
            self.problem = None
            for slot in ("screen", "outcomes", "detector"):
                self.scorer.classifier(slot)
            self._generator = self._generator or load_generator(self.settings)
        except (UserError, OSError) as error:
            self.problem = str(error)
            raise
        self.ready = True
        return self._generator

    def warm_up(self) -> None:
        """Load the models and read the default instructions, so that the first request is quick."""
        with self._my_turn(background=True) as generator:
            if not self.settings.server_url:
                chat = prompts.default_chat("Hello.", "civility", "empathy")
                generator.generate([chat], Sampling(max_tokens=1), None, lambda texts: None)

    def obstacle(self, options: Options) -> str | None:
        """Why this method is unavailable, if it is."""
        try:
            self._adapter(options)
        except UserError as error:
            return str(error)
        return None

    def _adapter(self, options: Options) -> tuple[Path | None, bool]:
        """The method's adapter, and whether it is known to be trained on the paper's prompt."""
        if options.slot is None:
            return None, False
        if self.settings.server_url:
            if served := self.settings.server_adapters.get(options.slot):
                return Path(served), False
            raise UserError(f"COUNTERSPEECH_SERVER_ADAPTERS names no model for {options.slot}.")
        folder, manifest = self.scorer.library.adapter(options.slot, options.adapter)
        return folder, manifest.paper_prompt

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
        candidates = self.draft(comment, replace(options, seed=seed), parent, on_text, background)
        notes = []
        if len(" ".join(comment.split()).encode()) > prompts.COMMENT_BYTES:
            notes.append("The comment was shortened for drafting: the model read only its start.")
        if len(parent.encode()) > prompts.PARENT_BYTES:
            notes.append("The parent comment was shortened for drafting.")
        adapter, paper_prompt = self._adapter(options)
        if adapter and options.paper and not (paper_prompt or self.settings.server_url):
            notes.append(OTHER_PROMPT)
        if not options.paper:
            if all(one.flags for one in ranked(candidates, options.outcome, already_shown)):
                again = replace(options, seed=(seed + 1) % SEEDS)
                candidates += self.draft(comment, again, parent, on_text, background)
            candidates = ranked(candidates, options.outcome, already_shown)[: options.drafts]
            notes += [NONE_PASSED] if candidates[0].flags else []
        elif options.method != "prompt":
            rates = self.scorer.base_rates()[HEAD_OF[options.outcome]]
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
        adapter, paper_prompt = self._adapter(options)
        sampling, version = _sampling(options), self.adapter_version(options)
        styles, chats = _chats(comment, parent, options, paper_prompt)

        def watched(texts: list[str]) -> None:
            if background and self._people_waiting:
                raise Cancelled
            on_text(texts)

        with self._my_turn(background) as generator:
            watched([""] * len(chats))
            drafts = generator.generate(chats, sampling, adapter, watched)
        replies = [_reply(draft, comment, options) for draft in drafts]
        shared = {
            "method": options.method,
            "outcome": options.outcome,
            "paper": options.paper,
            "model": self.settings.generator,
            "engine": generator.engine,
            "adapter": version,
            "k": options.drafts,
            **asdict(sampling),
        }
        scored = self.scorer.score([comment] * len(replies), replies)
        return [
            replace(one, provenance=shared | {"style": style, "prompt": chat} | one.provenance)
            for one, style, chat in zip(scored, styles, chats, strict=True)
        ]

    def draft_together(
        self, counts: Mapping[str, int], options: Options, max_tokens: int | None = None
    ) -> dict[str, list[str]]:
        """Unscored drafts for several comments, in one batch: `counts` says how many for each."""
        adapter, paper_prompt = self._adapter(options)
        sampling = _sampling(options)
        if max_tokens:
            sampling = replace(sampling, max_tokens=min(max_tokens, sampling.max_tokens))
        chats: list[prompts.Chat] = []
        for comment, count in counts.items():
            # The comment decides the first style, so that methods are compared in the same one.
            own = replace(options, k=count, seed=int(fraction(comment) * SEEDS))
            chats += _chats(comment, "", own, paper_prompt)[1]
        with self._my_turn(background=False) as generator:
            drafts = iter(generator.generate(chats, sampling, adapter, lambda texts: None))
        return {
            comment: [_reply(draft, comment, options) for draft in islice(drafts, count)]
            for comment, count in counts.items()
        }

    def adapter_version(self, options: Options) -> str | None:
        adapter, _ = self._adapter(options)
        if adapter is None or self.settings.server_url:
            return adapter.as_posix() if adapter else None
        return f"{adapter.name}@{sha256(adapter / 'adapter_model.safetensors')[:12]}"


def _reply(draft: Draft, comment: str, options: Options) -> str:
    return draft.text.strip() if options.paper else tidy(draft.text, comment, draft.finished)


def _sampling(options: Options) -> Sampling:
    if options.paper:
        return Sampling(options.seed or 0, options.temperature, 1.0, 512, one_paragraph=False)
    max_tokens = prompts.MAX_TOKENS[options.length]
    return Sampling(options.seed or 0, options.temperature, max_tokens=max_tokens)


def _chats(
    comment: str, parent: str, options: Options, paper_prompt: bool
) -> tuple[Sequence[str | None], list[prompts.Chat]]:
    count = options.drafts
    if options.paper or paper_prompt:
        prompt = "baseline" if options.baseline or options.slot else options.outcome
        return [None] * count, [prompts.paper_chat(comment, prompt)] * count
    names = list(prompts.STYLES)
    styles = [
        options.style or names[((options.seed or 0) + at) % len(names)] for at in range(count)
    ]
    voice = (options.length, options.rules, parent)
    if options.slot:
        return styles, [prompts.adapter_chat(comment, style, *voice) for style in styles]
    return styles, [prompts.default_chat(comment, options.outcome, s, *voice) for s in styles]
