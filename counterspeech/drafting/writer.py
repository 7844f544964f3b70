"""From a comment and options to tidy drafts. The generators have this one owner."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Any

from counterspeech.drafting import prompts
from counterspeech.drafting.options import SEEDS, Options
from counterspeech.drafting.prompts import Brief
from counterspeech.drafting.tidying import tidy
from counterspeech.drafting.turns import Turns
from counterspeech.errors import UserError
from counterspeech.models.engines import Adapter, find_adapter, load_generator
from counterspeech.models.generator import Chat, Draft, Generator, LocalGenerator, OnText, Sampling
from counterspeech.outcomes import Outcome
from counterspeech.settings import Settings
from counterspeech.text import fraction

PAPER_MAX_TOKENS = 512
PAPER_TEMPERATURE, PROMPT_TEMPERATURE, ADAPTER_TEMPERATURE = 0.7, 0.4, 0.2
OTHER_GENERATOR = (
    "This method's adapter was made for {}, so that model drafts for it. It writes only English, "
    "misreads more comments, and is downloaded on first use."
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Written:
    reply: str
    provenance: dict[str, Any]
    """All that it takes to write it again."""


class Writer:
    def __init__(self, settings: Settings, generator: Generator | None = None) -> None:
        self.settings = settings
        self.ready = False
        self.problem: str | None = None
        """Why the generator did not load. The next request tries again."""
        self.notices: list[str] = []
        """Why the generator or its engine is not the usual one."""
        self._given = generator
        self._generators: dict[str, Generator] = {}
        self._turns = Turns()

    def _notify(self, notice: str | None) -> None:
        if notice and notice not in self.notices:
            self.notices.append(notice)
            log.warning(notice)

    @contextmanager
    def _my_turn(self, model: str, background: bool, warming: bool = False) -> Iterator[Generator]:
        with self._turns.take(background):
            try:
                self.problem = None
                self._notify(self.settings.notice)
                if model not in self._generators:
                    settings = self.settings.with_generator(model)
                    self._generators[model] = self._given or load_generator(settings, self._notify)
            except (UserError, OSError) as error:
                self.problem = str(error)
                raise
            self.ready |= not warming
            yield self._generators[model]
            self.ready = True

    def warm_up(self) -> None:
        """Load the generator and read the usual instructions, so that the first request is fast."""
        with self._my_turn(self.settings.generator, background=True, warming=True) as generator:
            generator.warm_up(prompts.default_chat(Brief("Hello."), Outcome.CIVILITY, "empathy"))

    def next_token_logits(
        self, chats: Sequence[Chat], words: Sequence[str], background: bool = False
    ) -> list[list[float]]:
        with self._my_turn(self.settings.generator, background) as generator:
            if background:
                self._turns.give_way()
            if not isinstance(generator, LocalGenerator):
                raise UserError("A server does not give the logits of its model.")
            return generator.next_token_logits(chats, words)

    def adapter(self, options: Options) -> Adapter | None:
        return find_adapter(self.settings, options.slot, options.adapter) if options.slot else None

    def _model_of(self, adapter: Adapter | None) -> str:
        manifest = adapter.manifest if adapter else None
        return manifest.base_model if manifest else self.settings.generator

    def model(self, options: Options) -> str:
        """The generator that drafts with these options: an adapter brings its own."""
        return self._model_of(self.adapter(options))

    def obstacle(self, options: Options) -> str | None:
        """Why this method is unavailable, if it is."""
        try:
            self.adapter(options)
        except UserError as error:
            return str(error)
        return None

    def caveat(self, options: Options) -> str | None:
        """What to say if another generator than the usual one drafts for this method."""
        model = self.model(options)
        return None if model == self.settings.generator else OTHER_GENERATOR.format(model)

    def write(
        self,
        brief: Brief,
        options: Options,
        on_text: OnText = lambda texts: None,
        background: bool = False,
    ) -> list[Written]:
        """One round of drafts. In the `background` it raises `Cancelled` when a person asks too."""
        adapter = self.adapter(options)
        sampling = _sampling(options, adapter, brief.max_tokens)
        styles, chats = _chats(brief, options, adapter)
        model = self._model_of(adapter)

        def watched(texts: list[str]) -> None:
            if background:
                self._turns.give_way()
            on_text(texts)

        with self._my_turn(model, background) as generator:
            watched([""] * len(chats))
            location = adapter.location if adapter else None
            drafts = generator.generate(chats, sampling, location, watched)
        failures = [draft.failure for draft in drafts if draft.failure]
        if len(failures) == len(drafts):
            raise UserError(failures[0])
        shared = {
            "method": options.method,
            "outcome": options.outcome,
            "paper": options.paper,
            "model": model,
            "engine": generator.engine,
            "adapter": adapter and adapter.version,
            "k": options.drafts,
            **asdict(sampling),
            **({"failures": failures} if failures else {}),
        }
        return [
            Written(
                _reply(draft, brief.comment, options), shared | {"style": style, "prompt": chat}
            )
            for draft, style, chat in zip(drafts, styles, chats, strict=True)
            if not draft.failure
        ]

    def write_together(
        self, counts: Mapping[Brief, int], options: Options, max_tokens: int | None = None
    ) -> dict[str, list[str]]:
        """Drafts for several comments, in one batch: `counts` says how many for each."""
        adapter = self.adapter(options)
        sampling = _sampling(options, adapter, max(brief.max_tokens for brief in counts))
        if max_tokens:
            sampling = replace(sampling, max_tokens=min(max_tokens, sampling.max_tokens))
        chats: list[Chat] = []
        for brief, count in counts.items():
            # The comment decides the first style, so that methods are compared in the same one.
            own = options.but(k=count, seed=int(fraction(brief.comment) * SEEDS))
            chats += _chats(brief, own, adapter)[1]
        with self._my_turn(self._model_of(adapter), background=False) as generator:
            location = adapter.location if adapter else None
            drafts = iter(generator.generate(chats, sampling, location, lambda texts: None))
        return {
            brief.comment: [
                _reply(draft, brief.comment, options) for draft in islice(drafts, count)
            ]
            for brief, count in counts.items()
        }


def _reply(draft: Draft, comment: str, options: Options) -> str:
    if draft.failure:  # An evaluation must not count it as a blank reply.
        raise UserError(draft.failure)
    return draft.text.strip() if options.paper else tidy(draft.text, comment, draft.finished)


def _usual_temperature(options: Options, adapter: Adapter | None) -> float:
    """Cooler drafts are less often garbled. But without styles, only the sampling makes drafts
    differ, and an adapter from the first release drafts as it did.
    """
    if options.paper or (adapter and (adapter.paper_prompt or not adapter.briefed)):
        return PAPER_TEMPERATURE
    return ADAPTER_TEMPERATURE if adapter else PROMPT_TEMPERATURE


def _sampling(options: Options, adapter: Adapter | None, max_tokens: int) -> Sampling:
    seed, temperature = options.seed or 0, options.temperature
    if temperature is None:
        temperature = _usual_temperature(options, adapter)
    if options.paper:
        return Sampling(seed, temperature, 1.0, PAPER_MAX_TOKENS, one_paragraph=False)
    return Sampling(seed, temperature, max_tokens=max_tokens)


def _chats(
    brief: Brief, options: Options, adapter: Adapter | None
) -> tuple[Sequence[str | None], list[Chat]]:
    """Each draft's style, and its chat. The paper's prompts have no styles."""
    count = options.drafts
    if options.paper or (adapter and adapter.paper_prompt):
        prompt = "baseline" if options.baseline or adapter else options.outcome
        return [None] * count, [prompts.paper_chat(brief.comment, prompt)] * count
    names = list(prompts.STYLES)
    first = options.seed or 0
    styles = [options.style or names[(first + at) % len(names)] for at in range(count)]
    if adapter:
        return styles, [prompts.adapter_chat(brief, style, adapter.briefed) for style in styles]
    return styles, [prompts.default_chat(brief, options.outcome, style) for style in styles]
