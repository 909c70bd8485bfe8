"""A text chat. Each message is screened as it arrives, even while another is being answered."""

import asyncio
import logging
from collections import deque
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any, Protocol

from gateway.background import Background
from gateway.conversation.conversation import Conversation, Draft
from personas.dialogue import Heard

log = logging.getLogger(__name__)

MessageId = Any  # only ever echoed, so no shape of id is a reason to refuse a message

_MOST_WAITING = 32
_LAST_ANSWERS_SECONDS = 5
_SAFETY_ANSWER_SECONDS = 60


@dataclass(frozen=True)
class Message:
    text: str
    id: MessageId = None


class ChatLine(Protocol):
    async def receive(self) -> Message | None:
        """None once the caller has left."""
        ...

    async def send_piece(self, text: str) -> None: ...

    async def send_reply(self, text: str, in_reply_to: MessageId) -> bool:
        """Whether it could be sent."""
        ...


class Chat:
    def __init__(self, conversation: Conversation, line: ChatLine, idle_seconds: float) -> None:
        self._conversation, self._line, self._idle_seconds = conversation, line, idle_seconds
        self._waiting: asyncio.Queue[tuple[Heard | None, MessageId]] = asyncio.Queue(_MOST_WAITING)
        self._unanswered: deque[Heard] = deque()

    async def run(self) -> None:
        tasks = Background()
        tasks.start(self._answer_all())
        try:
            while message := await self._next_message():
                heard = await self._conversation.hear(message.text)
                self._unanswered.append(heard)
                await self._waiting.put((heard, message.id))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._waiting.join(), _LAST_ANSWERS_SECONDS)
        finally:
            await tasks.stop()
            await self._conversation.close(self._unanswered)

    async def _next_message(self) -> Message | None:
        """None if the caller has left or gone idle. Somebody in danger is never idle."""
        conversation, quiet_seconds = self._conversation, 0.0
        while conversation.in_crisis or quiet_seconds < self._idle_seconds:
            wait = min(self._idle_seconds, _SAFETY_ANSWER_SECONDS)
            try:
                async with asyncio.timeout(wait):
                    return await self._line.receive()
            except TimeoutError:
                quiet_seconds += wait
            if conversation.awaiting_answer:
                await self._waiting.put((None, None))
                await self._waiting.join()
        return None

    async def _answer_all(self) -> None:
        await self._send(self._conversation.greeting(), None)
        while True:
            heard, message_id = await self._waiting.get()
            try:
                if heard:
                    draft = self._conversation.draft(self._unanswered.popleft())
                else:
                    draft = self._conversation.draft_wordless(sound=False)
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
