"""Settings, from `KINLINE_*` environment variables or the same names in `kinline.toml`."""

import difflib
import json
import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import time
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self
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
from pydantic_core import to_jsonable_python
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from adapters.chat.telegram.api import TelegramSettings
from adapters.notify.mail import SmtpSettings
from adapters.notify.webhook import signing_key
from adapters.telephony.asterisk.pbx import AsteriskSettings
from adapters.telephony.telnyx.account import TelnyxSettings
from adapters.telephony.twilio.account import TwilioSettings
from gateway.toml_files import read_toml
from memory.connecting import SCHEMES
from memory.errors import BadNumber, SetupNeeded
from memory.phones import read_phone
from personas.languages import DEFAULT_LANGUAGE, Language
from personas.persona import DEFAULT_PERSONA

log = logging.getLogger(__name__)

PREFIX = "KINLINE_"
_OF_AN_ADAPTER = re.compile("adapters__(.+?)__(.+)")


def _url(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it must be a URL that starts with http:// or https://")
    return parts.geturl()


def _base_url(url: str) -> str:
    if urlsplit(url).query:
        raise ValueError("it must be a URL with no query")
    return url.rstrip("/")


def _origin(url: str) -> str:
    """Spelt as a browser sends it."""
    parts = urlsplit(url.lower().rstrip("/"))
    host = parts.netloc.removesuffix(":443" if parts.scheme == "https" else ":80")
    if parts.path or parts.query or parts.fragment or not re.fullmatch(r"[][a-z0-9_.:-]+", host):
        raise ValueError("write each as https://www.example.org, in ASCII, with no path or *")
    return f"{parts.scheme}://{host}"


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


def _listed(codes: Any) -> Any:
    return codes.replace(",", " ").split() if isinstance(codes, str) else codes


def _json_value(value: Any) -> Any:
    """From the environment, a number arrives as text."""
    with suppress(ValueError, TypeError):
        return json.loads(value)
    return to_jsonable_python(value)


Url = Annotated[str, AfterValidator(_url)]
BaseUrl = Annotated[Url, AfterValidator(_base_url)]
Origin = Annotated[Url, AfterValidator(_origin)]
Place = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
Region = Annotated[str, AfterValidator(_region)]


class _Keyed(BaseModel):
    api_key: SecretStr | None = None

    @property
    def key(self) -> str | None:
        return self.api_key.get_secret_value() if self.api_key else None


class EngineSettings(_Keyed):
    url: BaseUrl | None = None
    model: str | None = None


class ModelSettings(EngineSettings):
    converse: bool | None = None  # unless it is set, a model for second opinions gives only those
    options: dict[str, Annotated[Any, AfterValidator(_json_value)]] = {}


class BotSettings(_Keyed):
    url: Url | None = Field(default=None, repr=False)


class VoiceSettings(EngineSettings):
    voices: dict[Language, str] = {}


class WebhookSettings(BaseModel):
    url: Url | None = Field(default=None, repr=False)
    secret: Annotated[SecretStr, AfterValidator(_webhook_secret)] | None = None
    turns: bool = False


class PagerDutySettings(BaseModel):
    routing_key: SecretStr | None = None
    url: Url = "https://events.pagerduty.com/v2/enqueue"


class WidgetSettings(BaseModel):
    origins: Annotated[list[Origin], NoDecode, BeforeValidator(_listed)] = []
    anonymous: bool = False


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
    region: Region = "US"
    language: Language = DEFAULT_LANGUAGE
    calling_hours: Annotated[tuple[time, time], NoDecode, BeforeValidator(_hours)] = (
        time(8),
        time(20),
    )
    dial_countries: Annotated[list[Region], NoDecode, BeforeValidator(_listed)] = []
    lines: int | None = Field(default=None, ge=1, le=10_000)
    most_calls: int | None = Field(default=None, ge=1, le=10_000)
    calls_per_second: float = Field(default=1, gt=0, le=1000)
    pause_ms: int | None = Field(default=None, ge=100, le=10_000)
    reply_seconds: float = Field(default=4, gt=0, le=120)
    silence_seconds: float = Field(default=10, gt=0, le=600)
    chat_idle_seconds: float = Field(default=300, gt=0, le=86_400)
    longest_call_seconds: float = Field(default=7200, gt=0, le=86_400)
    requests_per_minute: int = Field(default=12_000, ge=1)
    messages_per_minute: int = Field(default=600, ge=1)
    drain_seconds: float = Field(default=600, ge=0, le=86_400)
    log_format: Literal["json", "text"] | None = None
    backup_passphrase: SecretStr | None = None
    transcript_days: int | None = Field(default=None, ge=1, le=36_500)
    encoder: bool = True
    persona: str = DEFAULT_PERSONA
    personas_dir: Place | None = None
    crisis_phrases: Place | None = None
    second_opinion: bool = False
    heartbeat_url: Url | None = Field(default=None, repr=False)
    twilio: TwilioSettings = TwilioSettings()
    telnyx: TelnyxSettings = TelnyxSettings()
    asterisk: AsteriskSettings = AsteriskSettings()
    telegram: TelegramSettings = TelegramSettings()
    adapters: dict[str, dict[str, SecretStr]] = {}  # of other packages, by name
    webhook: WebhookSettings = WebhookSettings()
    pagerduty: PagerDutySettings = PagerDutySettings()
    smtp: SmtpSettings = SmtpSettings()
    widget: WidgetSettings = WidgetSettings()
    bot: BotSettings = BotSettings()
    llm: ModelSettings = ModelSettings()
    stt: EngineSettings = EngineSettings()
    tts: VoiceSettings = VoiceSettings()

    @property
    def most_lines(self) -> int:
        return self.lines or (3 if self.does_own_speech else 20)

    @property
    def does_own_speech(self) -> bool:
        """Rather than leaving it to servers, or to the carrier."""
        others = self.telnyx.api_key or self.asterisk.secret
        relayed = self.twilio.mode == "relay" and not others
        return not (relayed or (self.stt.url and self.tts.url))

    @model_validator(mode="after")
    def _check_pairs(self) -> Self:
        twilio, telnyx, asterisk = self.twilio, self.telnyx, self.asterisk
        pairs = {
            ("SECOND_OPINION", "LLM__URL"): (self.second_opinion, self.llm.url),
            ("WEBHOOK__URL", "WEBHOOK__SECRET"): (self.webhook.url, self.webhook.secret),
            ("SMTP__HOST", "SMTP__FROM_ADDRESS"): (self.smtp.host, self.smtp.from_address),
            ("TWILIO__ACCOUNT_SID", "TWILIO__AUTH_TOKEN"): (twilio.account_sid, twilio.auth_token),
            ("TWILIO__FROM_NUMBER", "TWILIO__AUTH_TOKEN"): (twilio.from_number, twilio.auth_token),
            ("TELNYX__API_KEY", "TELNYX__PUBLIC_KEY"): (telnyx.api_key, telnyx.public_key),
            ("TELNYX__PUBLIC_KEY", "TELNYX__API_KEY"): (telnyx.public_key, telnyx.api_key),
            ("TELNYX__FROM_NUMBER", "TELNYX__API_KEY"): (telnyx.from_number, telnyx.api_key),
            ("ASTERISK__SECRET", "ASTERISK__ARI_URL"): (asterisk.secret, asterisk.ari_url),
            ("ASTERISK__ARI_URL", "ASTERISK__SECRET"): (asterisk.ari_url, asterisk.secret),
            ("ASTERISK__FROM_NUMBER", "ASTERISK__SECRET"): (asterisk.from_number, asterisk.secret),
            ("TELEGRAM__WEBHOOK_SECRET", "TELEGRAM__BOT_TOKEN"): (
                self.telegram.webhook_secret,
                self.telegram.bot_token,
            ),
        }
        for (one, other), (given, needed) in pairs.items():
            if given and not needed:
                raise ValueError(f"{PREFIX}{one} also needs {PREFIX}{other}")
        return self

    @model_validator(mode="after")
    def _read_from_numbers(self) -> Self:
        for name in ("twilio", "telnyx", "asterisk"):
            if (carrier := getattr(self, name)).from_number:
                try:
                    carrier.from_number = read_phone(carrier.from_number, self.region).e164
                except BadNumber as error:
                    raise ValueError(f"{PREFIX}{name.upper()}__FROM_NUMBER: {error}") from error
        return self


class _Environment(Settings, BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="ignore",
    )
    adapters: Annotated[Any, NoDecode] = None  # read by _for_adapters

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
        return Settings(**dict(loaded) | {"adapters": _for_adapters(written)} | chosen)
    except ValidationError as error:
        raise SetupNeeded("\n".join(map(_describe, error.errors()))) from None
    except ValueError as error:
        raise SetupNeeded(f"The settings cannot be read: {error}") from None


def _for_adapters(written: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    """As text. pydantic-settings would read a token such as 1e5 as a number, and so change it."""
    exported = {
        name.removeprefix(PREFIX).lower(): value
        for name, value in os.environ.items()
        if name.startswith(PREFIX) and value
    }
    adapters: dict[str, dict[str, str]] = {}
    for name, value in {**written, **exported}.items():
        if parts := _OF_AN_ADAPTER.fullmatch(name):
            text = value if isinstance(value, str) else json.dumps(value, default=str)
            adapters.setdefault(parts[1], {})[parts[2]] = text
    return adapters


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
    return name in setting_names() or name.startswith(("tts__voices__", "llm__options"))


def _warn_if_unknown(name: str) -> None:
    if not (_is_known(name) or _OF_AN_ADAPTER.fullmatch(name)):
        close = difflib.get_close_matches(name, setting_names(), 1, 0.8)
        hint = f" Did you mean {close[0].upper()}?" if close else ""
        log.warning("There is no setting %s, so it has no effect.%s", name.upper(), hint)


def _describe(problem: Any) -> str:
    """Never shows the value, which may be a secret."""
    name = "__".join(part for part in problem["loc"] if isinstance(part, str) and part != "[key]")
    reason: str = problem["msg"].removeprefix("Value error, ")
    return f"{PREFIX}{name.upper()}: {reason}" if name else reason
