"""A language model on any server with OpenAI's chat route."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field

import aiohttp
from aiohttp.http_exceptions import HttpProcessingError
from pydantic import BaseModel, ValidationError

from memory.errors import ModelFailed
from personas.language_model import Message


class _Delta(BaseModel):
    content: str | None = None
    refusal: str | None = None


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
    name: str = field(init=False)

    def __post_init__(self) -> None:
        self.name = self.model or "the server's default model"

    async def stream(self, messages: Sequence[Message], **options: object) -> AsyncGenerator[str]:
        body = {"messages": messages, "stream": True, **options}
        body |= {"model": self.model} if self.model else {}
        headers = {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}
        try:
            async with self.http.post(
                f"{self.url}/chat/completions", json=body, headers=headers
            ) as response:
                if response.status != 200:
                    raise ModelFailed(f"The model's server answered with {response.status}.")
                if response.content_type == "application/json":
                    yield _text(await response.read())
                    return
                async for line in response.content:
                    name, _, data = map(bytes.strip, line.partition(b":"))
                    if name == b"data" and data != b"[DONE]":
                        yield _text(data)
        except (aiohttp.ClientError, HttpProcessingError) as error:
            raise ModelFailed(f"The model's server failed: {error}") from error


def _text(data: bytes) -> str:
    try:
        choices = _Chunk.model_validate_json(data).choices
    except ValidationError:
        raise ModelFailed("The model's server sent something other than an answer.") from None
    for choice in choices:
        part = choice.message or choice.delta
        if part.refusal or choice.finish_reason == "content_filter":
            raise ModelFailed("The model refused to answer.")
        return part.content or ""
    return ""
