"""Which trained model fills each slot: the bundled one, or the one that an admin activated."""

import json
import re
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from counterspeech.errors import UserError
from counterspeech.files import replacing
from counterspeech.models.manifest import (
    AdapterManifest,
    ClassifierManifest,
    Manifest,
    read_manifest,
)
from counterspeech.settings import Settings

if TYPE_CHECKING:
    from counterspeech.models.classifier import Classifier

BUNDLED = Path(__file__).parent / "bundled"
CLASSIFIER_SLOTS = ("detector", "fit", "screen", "outcomes", "judge", "grammar")
ADAPTER_SLOTS = ("finetuned", "rl_civility", "rl_reentry")
SLOTS = CLASSIFIER_SLOTS + ADAPTER_SLOTS
BUNDLED_NAME = "bundled"


def _bundled(slot: str) -> Path:
    """The bundled fit model is the bundled screen too."""
    return BUNDLED / ("fit" if slot == "screen" else slot)


def checked_name(name: str) -> str:
    """A name that is safe as a file's."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,59}", name, re.ASCII) or name == BUNDLED_NAME:
        raise UserError(
            f"'{name[:70]}' cannot be a name. Use up to 60 letters, digits, dots, dashes and "
            f"underscores, and not '{BUNDLED_NAME}'."
        )
    return name


class Library:
    """Trained models lie in `models/SLOT/NAME/`. `models/active.json` stacks each slot's
    choices.
    """

    def __init__(self, settings: Settings) -> None:
        self.root = settings.home / "models"
        self.settings = settings
        self._lock, self._loading = threading.Lock(), threading.Lock()
        self._loaded: dict[str, tuple[Path, Classifier]] = {}

    def _stacks(self) -> dict[str, list[str]]:
        path = self.root / "active.json"
        return json.loads(path.read_text()) if path.is_file() else {}

    def _write(self, stacks: dict[str, list[str]]) -> None:
        with replacing(self.root / "active.json") as draft:
            draft.write_text(json.dumps(stacks, indent=1))

    def active(self, slot: str) -> str:
        latest = (self._stacks().get(slot) or [BUNDLED_NAME])[-1]
        return self.settings.pinned_models.get(slot, latest)

    def pin(self) -> None:
        """Keep to the models that are active now, as does everything that has these settings."""
        self.settings.pinned_models = {slot: self.active(slot) for slot in SLOTS}

    def activated(self) -> set[str]:
        """The slots that have an activation to roll back."""
        return {slot for slot, stack in self._stacks().items() if stack}

    def names(self, slot: str) -> list[str]:
        trained = sorted(p.name for p in (self.root / slot).glob("[!.]*") if p.is_dir())
        return [BUNDLED_NAME] * _bundled(slot).is_dir() + trained

    def folder(self, slot: str, name: str | None = None) -> Path:
        if slot not in SLOTS:
            raise UserError(f"There is no slot '{slot[:40]}'. The slots are: {', '.join(SLOTS)}.")
        if slot in ADAPTER_SLOTS and (name or self.active(slot)) == BUNDLED_NAME:
            # SmolLM2's adapters lie in `bundled/SLOT`, and another's in `bundled/ANY_NAME/SLOT`.
            for folder in sorted(BUNDLED.glob(f"*/{slot}")):
                if read_manifest(folder, AdapterManifest).base_model == self.settings.generator:
                    return folder
        name = name or self.active(slot)
        folder = _bundled(slot) if name == BUNDLED_NAME else self.root / slot / checked_name(name)
        if folder.is_dir():
            return folder
        if name == BUNDLED_NAME:
            raise UserError(f"No {slot} model is active. An admin can train and activate one.")
        raise UserError(f"The {slot} model '{name}' is missing from {self.root / slot}.")

    def manifest(self, slot: str, name: str | None = None) -> Manifest:
        kind = AdapterManifest if slot in ADAPTER_SLOTS else ClassifierManifest
        return read_manifest(self.folder(slot, name), kind)

    def classifier(self, slot: str) -> "Classifier":
        """The slot's active model, loaded on first use and again after an activation."""
        with self._loading:
            from counterspeech.models.classifier import Classifier

            folder = self.folder(slot)
            if slot not in self._loaded or self._loaded[slot][0] != folder:
                shared = dict(self._loaded.values()).get(folder)
                self._loaded[slot] = (folder, shared or Classifier(folder))
            return self._loaded[slot][1]

    def adapter(self, slot: str, name: str | None = None) -> tuple[Path, AdapterManifest]:
        """An adapter that can draft here, or an error that says why there is none."""
        folder = self.folder(slot, name)
        manifest = read_manifest(folder, AdapterManifest)
        if not (folder / "adapter_model.safetensors").is_file():
            raise UserError(f"The {slot} adapter in {folder} has no adapter_model.safetensors.")
        if not self.settings.can_run_adapter_of(manifest.base_model):
            raise UserError(
                f"The {slot} adapter was made for {manifest.base_model}, but the generator is "
                f"{self.settings.generator}. Train one for this generator."
            )
        return folder, manifest

    def usable(self, slot: str, name: str) -> Manifest:
        return self.adapter(slot, name)[1] if slot in ADAPTER_SLOTS else self.manifest(slot, name)

    def require_finite(self, slot: str, name: str) -> None:
        """Training that diverges can end without an error, and leave weights that are NaN."""
        from safetensors.torch import load_file

        for path in self.folder(slot, name).glob("*.safetensors"):
            if not all(weight.isfinite().all() for weight in load_file(path).values()):
                raise UserError(
                    f"The training of '{name}' diverged: its weights are not numbers. "
                    "Train with a lower learning rate."
                )

    def forget(self, slot: str, name: str) -> None:
        """Take a model out of the slot's history, so that no rollback lands on it."""
        with self._lock:
            stacks = self._stacks()
            self._write(stacks | {slot: [kept for kept in stacks.get(slot, []) if kept != name]})

    def activate(self, slot: str, name: str) -> None:
        self.usable(slot, name)
        self.require_finite(slot, name)
        with self._lock:
            if self.active(slot) != name:
                stacks = self._stacks()
                self._write(stacks | {slot: [*stacks.get(slot, []), name]})

    def roll_back(self, slot: str) -> str:
        """Undo the last activation, and return the name that is active now."""
        with self._lock:
            stacks = self._stacks()
            if not stacks.get(slot):
                raise UserError(
                    f"Nothing has been activated for {slot}, so nothing is rolled back."
                )
            self._write(stacks | {slot: stacks[slot][:-1]})
        return self.active(slot)
