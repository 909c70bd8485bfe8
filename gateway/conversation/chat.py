"""A text chat. Each message is screened as it arrives, even while another is being answered."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Protocol

from gateway.background import Background
from gateway.conversation.conversation import Conversation, Draft
from personas.dialogue import Heard

log = logging.getLogger(__name__)

MessageId = str | int | None

_MOST_WAITING = 32
_LAST_ANSWERS_SECONDS = 5


@dataclass(frozen=True)
class Message:
    text: str
    id: MessageId = None


class ChatLine(Protocol):
    def messages(self) -> AsyncIterator[Message]:
        """Ends when the caller leaves or goes idle."""
        ...

    async def send_piece(self, text: str) -> None: ...

    async def send_reply(self, text: str, in_reply_to: MessageId) -> bool:
        """Whether it could be sent."""
        ...


class Chat:
    def __init__(self, conversation: Conversation, line: ChatLine) -> None:
        self._conversation, self._line = conversation, line
        self._waiting: asyncio.Queue[tuple[Heard, MessageId]] = asyncio.Queue(_MOST_WAITING)
        self._unanswered: deque[Heard] = deque()

    async def run(self) -> None:
        tasks = Background()
        tasks.start(self._answer_all())
        try:
            async for message in self._line.messages():
                heard = await self._conversation.hear(message.text)
                self._unanswered.append(heard)
                await self._waiting.put((heard, message.id))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._waiting.join(), _LAST_ANSWERS_SECONDS)
        finally:
            await tasks.stop()
            await self._conversation.close(self._unanswered)

    async def _answer_all(self) -> None:
        await self._send(self._conversation.greeting(), None)
        while True:
            heard, message_id = await self._waiting.get()
            self._unanswered.popleft()
            try:
                draft = self._conversation.draft(heard)
                await self._conversation.commit(draft)
                await self._send(draft, message_id)
            except Exception:  # if this task ended, the queue would fill and screening would stop
                log.exception("A message went unanswered in chat %s", self._conversation.call.id)
            self._waiting.task_done()

    async def _send(self, draft: Draft, message_id: MessageId) -> None:
        """A bot's wish to hang up is passed over: a chat window stays open until it is closed."""
        text = ""
        async with aclosing(draft.pieces) as pieces:
            async for piece in pieces:
                if isinstance(piece, str) and piece:
                    text += piece
                    await self._line.send_piece(piece)
        if await self._line.send_reply(text, message_id):
            await self._conversation.said(text)
