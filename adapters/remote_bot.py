"""The user's own bot, behind a URL. docs/bots.md gives the wire format."""

import codecs
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import aiohttp
from aiohttp.http_exceptions import HttpProcessingError
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from adapters.asking import ask
from memory.errors import ModelFailed
from personas.bot import HangUp, Piece, Scene, Transfer

_LINES_OF_JSON = ("application/x-ndjson", "application/jsonl", "application/json")


class _Text(BaseModel):
    type: Literal["text"]
    text: str


class _HangUp(BaseModel):
    type: Literal["hangup"]


class _Transfer(BaseModel):
    type: Literal["transfer"]
    to: str


_Event = Annotated[_Text | _HangUp | _Transfer, Field(discriminator="type")]
_EVENTS = TypeAdapter[_Event](_Event)


@dataclass
class RemoteBot:
    http: aiohttp.ClientSession
    url: str = field(repr=False)
    api_key: str | None = field(repr=False)
    name = "your own bot"

    async def reply(self, scene: Scene) -> AsyncIterator[Piece]:
        body = await _request(scene)
        try:
            async with await ask(self.http, self.url, body, self.api_key) as response:
                async for piece in _pieces(response):
                    yield piece
        except (aiohttp.ClientError, HttpProcessingError) as error:
            raise ModelFailed(f"BOT__URL failed: {type(error).__name__}.") from error


async def _request(scene: Scene) -> dict[str, Any]:
    found = await scene.recall(scene.text) if scene.text else []
    named = ("call_id", "channel", "language", "text", "caller_id", "caller_name", "purpose")
    return {
        name: getattr(scene, name) for name in (*named, "prompt_context", "context_missing")
    } | {
        "turns": [{"role": turn.role, "text": turn.text} for turn in scene.turns],
        "memories": [{"kind": m.kind, "text": m.text, "date": str(m.date)} for m in found],
    }


async def _pieces(response: aiohttp.ClientResponse) -> AsyncIterator[Piece]:
    if response.status == 204:
        return
    if response.status != 200:
        raise ModelFailed(f"BOT__URL answered with {response.status}.")
    if response.content_type == "text/plain":
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        async for chunk in response.content.iter_any():
            yield decoder.decode(chunk)
    elif response.content_type in _LINES_OF_JSON:
        async for line in response.content:
            yield _piece(line) if line.strip() else ""
    else:
        raise ModelFailed("BOT__URL must answer as text/plain or application/x-ndjson.")


def _piece(line: bytes) -> Piece:
    try:
        event = _EVENTS.validate_json(line)
    except ValidationError:
        raise ModelFailed(
            "Each line from BOT__URL must be a JSON object whose type is text, hangup or transfer."
        ) from None
    if isinstance(event, _Text):
        return event.text
    return Transfer(event.to) if isinstance(event, _Transfer) else HangUp()
