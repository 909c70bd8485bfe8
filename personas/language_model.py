"""A language model, as the personas see it."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, Protocol, TypedDict

from memory.errors import ModelFailed

_LONGEST_ANSWER = 20_000  # characters, any thinking included


class Message(TypedDict):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: NotRequired[list[dict[str, Any]]]
    tool_call_id: NotRequired[str]


@dataclass
class ToolCall:
    id: str = ""
    name: str = ""
    arguments: str = ""  # meant to be JSON


class LanguageModel(Protocol):
    name: str

    def stream(
        self, messages: Sequence[Message], tools: Sequence[dict[str, Any]] = ()
    ) -> AsyncGenerator[str | ToolCall]:
        """Its answer in pieces, and then its calls. Raises ModelFailed. It sets no deadline."""
        ...


async def whole_answer(model: LanguageModel, instructions: str, question: str) -> str:
    messages = [
        Message(role="system", content=instructions),
        Message(role="user", content=question),
    ]
    answer = ""
    async with aclosing(model.stream(messages)) as pieces:
        async for piece in pieces:
            answer += piece if isinstance(piece, str) else ""
            if len(answer) > _LONGEST_ANSWER:
                raise ModelFailed("The model's answer does not end.")
    return answer
