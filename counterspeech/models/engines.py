"""The choice of engine, and of an adapter for it. Nothing above this asks where drafting runs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil

from counterspeech.errors import UserError
from counterspeech.files import sha256
from counterspeech.models.generator import Generator
from counterspeech.models.hub import best_device, model_folder
from counterspeech.models.int8.processor import instruction_sets
from counterspeech.models.library import Library
from counterspeech.models.manifest import AdapterManifest
from counterspeech.settings import LIGHT_GENERATOR, Settings

INT8_MODEL_TYPES = (
    "gemma",
    "gemma2",
    "gemma3_text",
    "granite",
    "llama",
    "ministral",
    "mistral",
    "qwen2",
    "qwen3",
)
"""The architectures on which the int8 engine is tested against transformers."""

WORKING_MEMORY = 0.5e9
"""Bytes that drafting needs beside the weights."""


@dataclass(frozen=True)
class Adapter:
    location: Path
    """Its folder, or the name under which a server offers it."""
    manifest: AdapterManifest | None
    """Nothing is known of a server's adapter."""

    @property
    def paper_prompt(self) -> bool:
        return bool(self.manifest and self.manifest.paper_prompt)

    @property
    def briefed(self) -> bool:
        """A server's adapter is taken to be as old as the first release's."""
        return bool(self.manifest and self.manifest.briefed)

    @property
    def version(self) -> str:
        if self.manifest is None:
            return self.location.as_posix()
        return f"{self.location.name}@{sha256(self.location / 'adapter_model.safetensors')[:12]}"


def find_adapter(settings: Settings, slot: str, name: str | None) -> Adapter:
    """The named or active adapter, or an error that says why the generator has none."""
    if not settings.server_url:
        return Adapter(*Library(settings).adapter(slot, name))
    if served := settings.server_adapters.get(slot):
        return Adapter(Path(served), None)
    raise UserError(f"COUNTERSPEECH_SERVER_ADAPTERS names no model for {slot}.")


def runs_here(settings: Settings, model: str) -> bool:
    """Whether this model drafts, and in this process, where its logits can be read."""
    return settings.generator == model and not settings.server_url


def weights_size(model: str) -> int:
    return sum(path.stat().st_size for path in model_folder(model).glob("model*.safetensors"))


def memory_for_drafting(settings: Settings) -> int:
    """Bytes, roughly."""
    return 0 if settings.server_url else weights_size(settings.generator)


def int8_obstacle(folder: Path) -> str | None:
    """Why the int8 engine cannot run this model here, if it cannot."""
    from transformers import AutoConfig

    config = AutoConfig.from_pretrained(folder)
    if not instruction_sets():
        return "this processor is not an x86 with AVX2"
    if config.model_type not in INT8_MODEL_TYPES:
        return f"int8 does not support the {config.model_type} architecture"
    if getattr(config, "quantization_config", None):
        return "the checkpoint is quantised already"
    return None


def _check_memory(model: str, share: float) -> None:
    """`share` is the loaded model's size over its checkpoint's."""
    needed, free = share * weights_size(model) + WORKING_MEMORY, psutil.virtual_memory().available
    # With nothing lighter to offer, it is better to try.
    if needed > free and model != LIGHT_GENERATOR:
        raise UserError(
            f"{model} needs about {needed / 1e9:.1f} GB of memory, but {free / 1e9:.1f} GB is free."
        )


def _load_locally(settings: Settings, notify: Callable[[str], None]) -> Generator:
    model, on_cpu = settings.generator, best_device() == "cpu"
    folder = model_folder(model)
    if settings.engine == "int8" or (settings.engine == "auto" and on_cpu):
        if not (obstacle := int8_obstacle(folder)):
            from counterspeech.models.fast import Int8Generator

            _check_memory(model, 0.5)
            return Int8Generator(folder)
        if settings.engine == "int8":
            raise UserError(f"The int8 engine cannot run {model}: {obstacle}.")
        notify(f"{model} runs on transformers, which is slower than int8, because {obstacle}.")
    from counterspeech.models.plain import TransformersGenerator, best_dtype

    if on_cpu:
        _check_memory(model, best_dtype("cpu").itemsize / 2)
    return TransformersGenerator(folder)


def load_generator(settings: Settings, notify: Callable[[str], None]) -> Generator:
    """`notify` is told if the fast engine was passed over, and why."""
    if settings.server_url:
        from counterspeech.models.server import ServerGenerator

        return ServerGenerator(settings)
    failure: Exception
    try:
        return _load_locally(settings, notify)
    except UserError as error:
        failure, message = error, str(error)
    # An ImportError names the library that a quantised checkpoint needs.
    except (OSError, ValueError, ImportError, MemoryError) as error:
        reason = str(error).strip().rstrip(".") or "there is too little memory"
        failure, message = error, f"The model {settings.generator} could not be loaded: {reason}."
    if settings.generator != LIGHT_GENERATOR:
        message += f" For a lighter model, set COUNTERSPEECH_GENERATOR={LIGHT_GENERATOR}"
    raise UserError(message) from failure
