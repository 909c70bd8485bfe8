"""A language model, as the personas see it."""

from collections.abc import AsyncGenerator, Sequence
from typing import Literal, Protocol, TypedDict


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


class LanguageModel(Protocol):
    name: str

    def stream(self, messages: Sequence[Message], **options: object) -> AsyncGenerator[str]:
        """Its answer in pieces. Raises ModelFailed. The deadline is the caller's to set."""
        ...
