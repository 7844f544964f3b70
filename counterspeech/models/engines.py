"""The choice of engine, and of an adapter for it. Nothing above this asks where drafting runs."""

from dataclasses import dataclass
from pathlib import Path

from counterspeech.errors import UserError
from counterspeech.files import sha256
from counterspeech.models.generator import Generator
from counterspeech.models.hub import best_device, model_folder
from counterspeech.models.int8.processor import instruction_sets
from counterspeech.models.library import Library
from counterspeech.models.manifest import AdapterManifest
from counterspeech.settings import Settings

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
        return "it needs an x86 processor with AVX2"
    if config.model_type not in INT8_MODEL_TYPES:
        return f"it does not run the {config.model_type} architecture"
    if getattr(config, "quantization_config", None):
        return "the checkpoint is quantised already"
    return None


def load_generator(settings: Settings) -> Generator:
    if settings.server_url:
        from counterspeech.models.server import ServerGenerator

        return ServerGenerator(settings)
    folder = model_folder(settings.generator)
    try:
        obstacle = int8_obstacle(folder)
        if settings.engine == "int8" and obstacle:
            raise UserError(f"The int8 engine cannot run {settings.generator}: {obstacle}.")
        if settings.engine == "int8" or (
            settings.engine == "auto" and not obstacle and best_device() == "cpu"
        ):
            from counterspeech.models.fast import Int8Generator

            return Int8Generator(folder)
        from counterspeech.models.plain import TransformersGenerator

        return TransformersGenerator(folder)
    except (OSError, ValueError) as error:
        raise UserError(f"The model {settings.generator} could not be loaded: {error}") from error
