"""The long-lived parts that handlers and commands share."""

from dataclasses import dataclass
from typing import Self

from counterspeech.drafter import Drafter
from counterspeech.models.generator import Generator
from counterspeech.models.library import Library
from counterspeech.scoring import Scorer
from counterspeech.settings import Settings
from counterspeech.store.database import Database
from counterspeech.suggest import Suggester


@dataclass(frozen=True)
class Services:
    settings: Settings
    db: Database
    suggester: Suggester
    drafter: Drafter

    @classmethod
    def open(cls, settings: Settings, generator: Generator | None = None) -> Self:
        """Opens the database. Loads no model and starts no thread."""
        db, suggester = Database(settings.home), Suggester(settings, generator)
        return cls(settings, db, suggester, Drafter(db, suggester))

    @property
    def scorer(self) -> Scorer:
        return self.suggester.scorer

    @property
    def library(self) -> Library:
        return self.scorer.library
