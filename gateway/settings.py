"""Settings, from `KINLINE_*` environment variables or the same names in `kinline.toml`."""

import difflib
import logging
import os
from collections.abc import Iterator, Mapping
from datetime import time
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

import phonenumbers
import platformdirs
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from adapters.notify.mail import SmtpSettings
from adapters.notify.webhook import signing_key
from adapters.telephony.twilio.account import TwilioSettings
from gateway.toml_files import read_toml
from memory.errors import BadNumber, SetupNeeded
from memory.phones import read_phone
from memory.store import SCHEMES
from personas.languages import DEFAULT_LANGUAGE, language_code
from personas.persona import DEFAULT_PERSONA

log = logging.getLogger(__name__)

PREFIX = "KINLINE_"


def _url(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it must be a URL that starts with http:// or https://")
    return parts.geturl()


def _base_url(url: str) -> str:
    if urlsplit(url).query:
        raise ValueError("it must be a URL with no query")
    return url.rstrip("/")


def _webhook_secret(secret: SecretStr) -> SecretStr:
    signing_key(secret.get_secret_value())
    return secret


def _store_url(url: str) -> str:
    if urlsplit(url).scheme not in SCHEMES:
        raise ValueError(f"it must start with one of {', '.join(f'{s}://' for s in SCHEMES)}")
    return url


def _region(code: str) -> str:
    if code.strip().upper() not in phonenumbers.SUPPORTED_REGIONS:
        raise ValueError(f"{code!r} is not a country code such as US, GB or CN")
    return code.strip().upper()


def _hours(span: Any) -> Any:
    if not isinstance(span, str):
        return span
    if span.count("-") != 1:
        raise ValueError("write it as HH:MM-HH:MM, such as 08:00-20:00")
    return [part.strip().zfill(5) for part in span.split("-")]


Url = Annotated[str, AfterValidator(_url)]
BaseUrl = Annotated[Url, AfterValidator(_base_url)]
Place = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
Language = Annotated[str, AfterValidator(language_code)]


class EngineSettings(BaseModel):
    url: BaseUrl | None = None
    model: str | None = None
    api_key: SecretStr | None = None

    @property
    def key(self) -> str | None:
        return self.api_key.get_secret_value() if self.api_key else None


class VoiceSettings(EngineSettings):
    voices: dict[Language, str] = {}


class WebhookSettings(BaseModel):
    url: Url | None = Field(default=None, repr=False)
    secret: Annotated[SecretStr, AfterValidator(_webhook_secret)] | None = None
    turns: bool = False


class PagerDutySettings(BaseModel):
    routing_key: SecretStr | None = None
    url: Url = "https://events.pagerduty.com/v2/enqueue"


class Settings(BaseModel):
    """Each is described in docs/settings.md."""

    data_dir: Place = Field(default_factory=lambda: platformdirs.user_data_path("kinline"))
    models_dir: Place = Field(
        default_factory=lambda: platformdirs.user_cache_path("kinline") / "models"
    )
    host: str = "127.0.0.1"
    port: int = Field(default=8080, ge=0, le=65535)
    public_url: BaseUrl | None = None
    api_key: SecretStr | None = None
    secret_key: SecretStr | None = None
    redis_url: Annotated[str, AfterValidator(_store_url)] | None = Field(default=None, repr=False)
    region: Annotated[str, AfterValidator(_region)] = "US"
    language: Language = DEFAULT_LANGUAGE
    calling_hours: Annotated[tuple[time, time], NoDecode, BeforeValidator(_hours)] = (
        time(8),
        time(20),
    )
    pause_ms: int | None = Field(default=None, ge=100, le=10_000)
    silence_seconds: float = Field(default=10, gt=0, le=600)
    chat_idle_seconds: float = Field(default=300, gt=0, le=86_400)
    transcript_days: int | None = Field(default=None, ge=1, le=36_500)
    encoder: bool = True
    persona: str = DEFAULT_PERSONA
    personas_dir: Place | None = None
    crisis_phrases: Place | None = None
    second_opinion: bool = False
    heartbeat_url: Url | None = Field(default=None, repr=False)
    twilio: TwilioSettings = TwilioSettings()
    webhook: WebhookSettings = WebhookSettings()
    pagerduty: PagerDutySettings = PagerDutySettings()
    smtp: SmtpSettings = SmtpSettings()
    llm: EngineSettings = EngineSettings()
    stt: EngineSettings = EngineSettings()
    tts: VoiceSettings = VoiceSettings()

    @model_validator(mode="after")
    def _check_pairs(self) -> Self:
        pairs = {
            ("SECOND_OPINION", "LLM__URL"): (self.second_opinion, self.llm.url),
            ("WEBHOOK__URL", "WEBHOOK__SECRET"): (self.webhook.url, self.webhook.secret),
            ("SMTP__HOST", "SMTP__FROM_ADDRESS"): (self.smtp.host, self.smtp.from_address),
        }
        for (one, other), (given, needed) in pairs.items():
            if given and not needed:
                raise ValueError(f"{PREFIX}{one} also needs {PREFIX}{other}")
        return self

    @model_validator(mode="after")
    def _check_twilio(self) -> Self:
        twilio = self.twilio
        if (twilio.account_sid or twilio.from_number) and not twilio.auth_token:
            raise ValueError(f"Twilio also needs {PREFIX}TWILIO__AUTH_TOKEN")
        if twilio.from_number:
            try:
                twilio.from_number = read_phone(twilio.from_number, self.region).e164
            except BadNumber as error:
                raise ValueError(f"{PREFIX}TWILIO__FROM_NUMBER: {error}") from error
        return self


class _Environment(Settings, BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="ignore",
    )

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[Any, ...]:
        return sources["env_settings"], sources["init_settings"]  # the file's values come second


def load_settings(file: Path = Path("kinline.toml"), /, **chosen: Any) -> Settings:
    """What is chosen in code wins over the environment, and that over the file."""
    if unknown := sorted(chosen.keys() - Settings.model_fields.keys()):
        raise SetupNeeded(f"There is no setting {unknown[0]}.")
    written = dict(_flatten(read_toml(file) if file.exists() else {}))
    exported = [name.removeprefix(PREFIX).lower() for name in os.environ if name.startswith(PREFIX)]
    for name in [*written, *exported]:
        _warn_if_unknown(name)
    try:
        loaded = _Environment(**_nest({k: v for k, v in written.items() if _is_known(k)}))
        return Settings(**dict(loaded) | chosen) if chosen else loaded
    except ValidationError as error:
        raise SetupNeeded("\n".join(map(_describe, error.errors()))) from None
    except ValueError as error:
        raise SetupNeeded(f"The settings cannot be read: {error}") from None


def _flatten(table: Mapping[str, Any], path: str = "") -> Iterator[tuple[str, Any]]:
    """`[twilio] auth_token`, `TWILIO__AUTH_TOKEN` and the full variable name all mean the same."""
    for key, value in table.items():
        name = path + key.lower().removeprefix(PREFIX.lower())
        if isinstance(value, dict):
            yield from _flatten(value, f"{name}__")
        elif value != "":
            yield name, value.strip() if isinstance(value, str) else value


def _nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for name, value in flat.items():
        *tables, last = name.split("__")
        table = nested
        for each in tables:
            table = table.setdefault(each, {})
        table[last] = value
    return nested


@cache
def setting_names() -> tuple[str, ...]:
    return tuple(name for name, _ in _flatten(Settings().model_dump()))


def _is_known(name: str) -> bool:
    return name in setting_names() or name.startswith("tts__voices__")


def _warn_if_unknown(name: str) -> None:
    if not _is_known(name):
        close = difflib.get_close_matches(name, setting_names(), 1, 0.8)
        hint = f" Did you mean {close[0].upper()}?" if close else ""
        log.warning("There is no setting %s, so it has no effect.%s", name.upper(), hint)


def _describe(problem: Any) -> str:
    """Never shows the value, which may be a secret."""
    name = "__".join(part for part in problem["loc"] if isinstance(part, str) and part != "[key]")
    reason: str = problem["msg"].removeprefix("Value error, ")
    return f"{PREFIX}{name.upper()}: {reason}" if name else reason
