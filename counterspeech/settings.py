"""Settings, each read from an environment variable such as COUNTERSPEECH_GENERATOR."""

import ipaddress
import json
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from counterspeech.errors import UserError
from counterspeech.threads import Formula

LIGHT_GENERATOR = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
DEFAULT_GENERATOR = "ibm-granite/granite-3.3-2b-instruct"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _has_active_light_adapter(home: Path) -> bool:
    """It reads `models.library`'s files, and leaves it to that module to report damage."""
    with suppress(OSError, ValueError):
        for slot, stack in json.loads((home / "models" / "active.json").read_bytes()).items():
            for name in stack[-1:]:
                path = home / "models" / slot / name / "adapter.json"
                if (
                    path.is_file()
                    and json.loads(path.read_bytes()).get("base_model") == LIGHT_GENERATOR
                ):
                    return True
    return False


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="COUNTERSPEECH_", env_ignore_empty=True)

    home: Path = Field(default_factory=Path.cwd)
    generator: str = Field(default_factory=lambda: DEFAULT_GENERATOR)
    engine: Literal["auto", "int8", "transformers"] = "auto"
    server_url: str | None = None
    server_key: SecretStr | None = None
    server_adapters: dict[str, str] = {}
    server_timeout: float = Field(120, gt=0)
    reply_characters: int = Field(600, ge=50)
    api_requests_per_minute: int = Field(600, ge=1)
    alpha: float = Field(0.8, ge=0, le=1)
    exponent: float = Field(0.5, gt=0)
    low_quantile: float = Field(0.25, ge=0, le=0.5)
    high_quantile: float = Field(0.75, ge=0.5, le=1)
    hostile_from: float = Field(0.4, gt=0, lt=1)
    bertscore_model: str = "FacebookAI/roberta-base"
    pinned_models: dict[str, str] = Field({}, exclude=True)
    """By slot, the models that this process keeps to, whatever is activated meanwhile."""

    _notice: str | None = None

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @model_validator(mode="after")
    def _keep_the_generator_of_own_adapters(self) -> Self:
        """A team's adapter fits one generator, so a new default must not take it away."""
        chosen = "generator" in self.model_fields_set or self.generator == LIGHT_GENERATOR
        if not chosen and _has_active_light_adapter(self.home):
            self._notice = (
                f"Drafting stays with {LIGHT_GENERATOR}, because an adapter of your own for it is "
                f"active. For the default, set COUNTERSPEECH_GENERATOR={self.generator}"
            )
            self.generator = LIGHT_GENERATOR
        return self

    @property
    def notice(self) -> str | None:
        """Why the generator is not the default one, if nobody chose it."""
        return self._notice

    def can_run_adapter_of(self, base_model: str) -> bool:
        """SmolLM2 was the default once, so its adapters go on drafting, with SmolLM2."""
        beside = LIGHT_GENERATOR if self.generator == DEFAULT_GENERATOR else None
        return base_model in (self.generator, beside)

    def with_generator(self, model: str) -> Self:
        return self.model_copy(update={"generator": model})

    def as_environment(self) -> dict[str, str]:
        """What gives another process these settings. It inherits the server's key by itself."""
        values = self.model_dump(mode="json", exclude={"server_key"}, exclude_none=True)
        return {
            f"COUNTERSPEECH_{name.upper()}": value if isinstance(value, str) else json.dumps(value)
            for name, value in values.items()
        }

    @property
    def remote_host(self) -> str | None:
        """The other machine that comments are sent to for drafting, if there is one."""
        host = urlsplit(self.server_url or "").hostname
        return host if host and not is_loopback(host) else None

    @property
    def formula(self) -> Formula:
        return Formula(**self.model_dump(include=set(vars(Formula()))))


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        name = f"COUNTERSPEECH_{problem['loc'][0]}".upper()
        raise UserError(f"{name}: {problem['msg']}.") from None
    except SettingsError as error:
        raise UserError(f"A COUNTERSPEECH_ setting must be JSON: {error}.") from None
