"""A language model on any server with OpenAI's chat route."""

import logging
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import aiohttp
from aiohttp.http_exceptions import HttpProcessingError
from pydantic import BaseModel, ValidationError

from adapters.asking import ask, failure_of
from memory.errors import ModelFailed
from personas.language_model import Message, ToolCall

log = logging.getLogger(__name__)

_MOST_BYTES = 4 * 2**20
_MAY_MEAN_NO_TOOLS = (400, 422, 500)


class _Function(BaseModel):
    name: str | None = None
    arguments: str | None = None


class _Call(BaseModel):
    index: int | None = None
    id: str | None = None
    function: _Function = _Function()


class _Delta(BaseModel):
    content: str | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(BaseModel):
    delta: _Delta = _Delta()
    message: _Delta | None = None  # from a server that does not stream
    finish_reason: str | None = None


class _Chunk(BaseModel):
    choices: list[_Choice]


@dataclass
class ChatModel:
    http: aiohttp.ClientSession
    url: str
    model: str | None
    api_key: str | None = field(repr=False)
    options: Mapping[str, Any] = field(default_factory=dict)  # added to every request
    name: str = field(init=False)

    def __post_init__(self) -> None:
        self.name = self.model or "the server's default model"
        self._takes_tools = True

    async def stream(
        self, messages: Sequence[Message], tools: Sequence[dict[str, Any]] = ()
    ) -> AsyncGenerator[str | ToolCall]:
        calls: dict[int, ToolCall] = defaultdict(ToolCall)
        try:
            async with await self._ask(messages, tools) as response:
                if response.status != 200:
                    raise ModelFailed(f"The model's server answered with {response.status}.")
                async for data in _events(response):
                    delta = _delta(data)
                    for place, part in enumerate(delta.tool_calls or []):
                        call = calls[place if part.index is None else part.index]
                        call.id, call.name = part.id or call.id, part.function.name or call.name
                        call.arguments += part.function.arguments or ""
                    if delta.content or delta.tool_calls:
                        yield delta.content or ""
        except (aiohttp.ClientError, HttpProcessingError) as error:
            raise ModelFailed(f"The model's server failed: {failure_of(error)}") from error
        for place, call in calls.items():
            yield ToolCall(call.id or f"call_{place}", call.name, call.arguments)

    async def _ask(
        self, messages: Sequence[Message], tools: Sequence[dict[str, Any]]
    ) -> aiohttp.ClientResponse:
        """Some servers refuse a request with tools unless they were started for them."""
        if not (tools and self._takes_tools):
            return await self._post(messages=messages)
        response = await self._post(messages=messages, tools=tools)
        if response.status not in _MAY_MEAN_NO_TOOLS:
            return response
        async with response:
            if b"tool" not in (await response.content.read(4096)).lower():
                return response
        response = await self._post(messages=messages)
        if response.status == 200:
            log.warning("The model's server takes no tools, so the model goes without.")
            self._takes_tools = False
        return response

    async def _post(self, **body: object) -> aiohttp.ClientResponse:
        body = {**self.options, **body, "stream": True}
        body |= {"model": self.model} if self.model else {}
        return await ask(self.http, f"{self.url}/chat/completions", body, self.api_key)


async def _events(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    whole, size = response.content_type == "application/json", 0
    lines = []
    async for line in response.content:
        if (size := size + len(line)) > _MOST_BYTES:
            raise ModelFailed("The model's answer does not end.")
        name, _, data = map(bytes.strip, line.partition(b":"))
        if whole:
            lines.append(line)
        elif name == b"data" and data == b"[DONE]":
            return
        elif name == b"data":
            yield data
    if whole:
        yield b"".join(lines)


def _delta(data: bytes) -> _Delta:
    try:
        choices = _Chunk.model_validate_json(data).choices
    except ValidationError:
        raise ModelFailed("The model's server sent something other than an answer.") from None
    for choice in choices:
        delta = choice.message or choice.delta
        if delta.refusal or choice.finish_reason == "content_filter":
            raise ModelFailed("The model refused to answer.")
        return delta
    return _Delta()
