"""The Bot API. Its URLs hold the token, so no error from here may quote one."""

import asyncio
import json
import re
from typing import Annotated, Any
from urllib.parse import quote

import aiohttp
from pydantic import AfterValidator, BaseModel, SecretStr

from adapters.chat.files import download, unreachable
from memory.errors import CarrierFailed

POLL_SECONDS = 10

_TIMEOUT = aiohttp.ClientTimeout(total=POLL_SECONDS + 5)
_MOST_TRIES = 4
_LONGEST_WAIT_SECONDS = 60


def _shaped(pattern: str, advice: str) -> AfterValidator:
    def check(secret: SecretStr) -> SecretStr:
        if not re.fullmatch(pattern, secret.get_secret_value(), re.ASCII):
            raise ValueError(advice)
        return secret

    return AfterValidator(check)


_Token = Annotated[SecretStr, _shaped(r"\d+:[\w-]+", "copy it from BotFather, as 123456:ABC...")]
_Secret = Annotated[SecretStr, _shaped(r"[\w-]{16,256}", "use 16 to 256 of A-Z a-z 0-9 _ -")]


class TelegramSettings(BaseModel):
    bot_token: _Token | None = None
    webhook_secret: _Secret | None = None
    api_url: str = "https://api.telegram.org"


class _Advice(BaseModel):
    retry_after: float = 1


class _Answer(BaseModel):
    ok: bool = False
    result: Any = None
    description: str = "no reason given"
    parameters: _Advice = _Advice()


class BotApi:
    def __init__(self, settings: TelegramSettings, http: aiohttp.ClientSession) -> None:
        assert settings.bot_token
        self._token, self._http = settings.bot_token.get_secret_value(), http
        self._url = settings.api_url.rstrip("/")
        self.bot_id, _, self._secret = self._token.partition(":")

    async def call(self, method: str, **fields: object) -> Any:
        """Only a 429 is tried again. After any other failure a message may have gone out."""
        for tries in range(1, _MOST_TRIES + 1):
            status, answer = await self._post(method, fields)
            if answer.ok:
                return answer.result
            wait = answer.parameters.retry_after
            if status != 429 or tries == _MOST_TRIES or wait > _LONGEST_WAIT_SECONDS:
                break
            await asyncio.sleep(wait)
        reason = answer.description.replace(self._secret, "[token]")
        refusal = f"Telegram answered {method} with {status}"
        raise CarrierFailed(f"{refusal}: {reason}", for_log=f"{refusal}.")

    async def fetch(self, file_id: str) -> bytes:
        file = await self.call("getFile", file_id=file_id)
        if not (isinstance(file, dict) and isinstance(path := file.get("file_path"), str)):
            raise CarrierFailed("Telegram gave no path for a file.")
        url = f"{self._url}/file/bot{self._token}/{quote(path)}"
        return await download(self._http, "Telegram", url)

    async def _post(self, method: str, fields: dict[str, object]) -> tuple[int, _Answer]:
        url = f"{self._url}/bot{self._token}/{method}"
        body = {name: value for name, value in fields.items() if value is not None}
        try:
            async with self._http.post(url, json=body, timeout=_TIMEOUT) as response:
                status, content = response.status, await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise unreachable("Telegram", error) from None
        try:
            return status, _Answer.model_validate(read_json(content))
        except ValueError:
            return status, _Answer()


def read_json(content: bytes) -> Any:
    """Half an emoji becomes a question mark. It could not be stored, and must not cost the rest."""
    try:
        whole = json.dumps(json.loads(content), ensure_ascii=False)
        return json.loads(whole.encode(errors="replace"))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
