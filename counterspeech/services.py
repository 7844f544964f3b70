"""The long-lived parts that handlers and commands share."""

from dataclasses import dataclass
from functools import partial
from typing import Self

from counterspeech.drafting.scoring import Scorer
from counterspeech.drafting.suggest import Suggester
from counterspeech.drafting.writer import Writer
from counterspeech.models.generator import Generator
from counterspeech.models.library import Library
from counterspeech.moderation.courier import Courier
from counterspeech.moderation.drafter import Drafter
from counterspeech.moderation.inbox import Inbox
from counterspeech.moderation.triage import Triage
from counterspeech.reading.detector import Detector
from counterspeech.reading.second_reading import SecondReader
from counterspeech.settings import Settings
from counterspeech.store.database import Database


@dataclass(frozen=True)
class Services:
    settings: Settings
    db: Database
    suggester: Suggester
    triage: Triage
    drafter: Drafter
    inbox: Inbox
    courier: Courier

    @classmethod
    def open(cls, settings: Settings, generator: Generator | None = None) -> Self:
        """Opens the database. Loads no model and starts no thread."""
        db, suggester = Database(settings.home), Suggester.open(settings, generator)
        ask = partial(suggester.writer.next_token_logits, background=True)
        triage = Triage(db, suggester.detector, SecondReader(suggester.detector, ask))
        drafter, inbox = Drafter(db, suggester, triage), Inbox(db, triage, settings.formula)
        return cls(
            settings,
            db,
            suggester,
            triage,
            drafter,
            inbox,
            Courier(db, inbox, drafter.notice_change),
        )

    @property
    def detector(self) -> Detector:
        return self.suggester.detector

    @property
    def writer(self) -> Writer:
        return self.suggester.writer

    @property
    def scorer(self) -> Scorer:
        return self.suggester.scorer

    @property
    def library(self) -> Library:
        return self.scorer.library
