"""A text chat. Each message is screened as it arrives, even while another is being answered."""

import asyncio
import logging
from collections import deque
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from gateway.background import Background
from gateway.conversation.conversation import Conversation, Draft
from personas.dialogue import Heard

log = logging.getLogger(__name__)

MessageId = Any  # only ever echoed, so no shape of id is a reason to refuse a message
_Cue = Literal["message", "silence", "news"]

_MOST_WAITING = 32
_LAST_WORDS_SECONDS = 0.1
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
        self._waiting: asyncio.Queue[tuple[_Cue, MessageId]] = asyncio.Queue(_MOST_WAITING)
        self._unanswered: deque[Heard] = deque()
        self._bots_time: asyncio.Timeout | None = None

    async def run(self) -> None:
        tasks = Background()
        self._conversation.on_news = self._on_news
        tasks.start(self._answer_all())
        try:
            while message := await self._next_message():
                self._unanswered.append(await self._conversation.hear(message.text))
                self._hurry_if_in_danger()
                await self._waiting.put(("message", message.id))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._waiting.join(), _LAST_ANSWERS_SECONDS)
        finally:
            await tasks.stop()
            await self._conversation.close(self._unanswered)

    def _on_news(self) -> None:
        self._hurry_if_in_danger()
        with suppress(asyncio.QueueFull):  # news is told after any answer
            self._waiting.put_nowait(("news", None))

    def _hurry_if_in_danger(self) -> None:
        """Safety words do not wait for a bot to finish."""
        waiting = any(heard.screening.emergencies for heard in self._unanswered)
        time = self._bots_time
        if (waiting or self._conversation.has_urgent_news) and time and time.when() is None:
            time.reschedule(asyncio.get_running_loop().time() + _LAST_WORDS_SECONDS)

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
                await self._waiting.put(("silence", None))
                await self._waiting.join()
        return None

    async def _answer_all(self) -> None:
        conversation = self._conversation
        await self._send(conversation.greeting(), None)
        self._on_news()  # of an alert that was taken while they were away
        while True:
            cue, message_id = await self._waiting.get()
            try:
                if cue == "message":
                    await self._answer(conversation.draft(self._unanswered.popleft()), message_id)
                elif cue == "silence":
                    await self._answer(conversation.draft_wordless(sound=False), None)
                if news := conversation.draft_news():
                    await self._answer(news, None)
            except Exception:  # if this task ended, the queue would fill and screening would stop
                log.exception("A message went unanswered in chat %s", conversation.call.id)
            self._waiting.task_done()

    async def _answer(self, draft: Draft, message_id: MessageId) -> None:
        await self._conversation.commit(draft)
        await self._send(draft, message_id)

    async def _send(self, draft: Draft, message_id: MessageId) -> None:
        """A bot's wish to hang up is passed over: a chat window stays open until it is closed."""
        text, time = "", asyncio.timeout(None)
        try:
            async with time, aclosing(draft.pieces) as pieces:
                self._bots_time = None if draft.decision.words else time
                self._hurry_if_in_danger()
                async for piece in pieces:
                    if isinstance(piece, str) and piece:
                        text += piece
                        await self._line.send_piece(piece)
        except TimeoutError:
            text = text or self._conversation.scene.pack.say("noted")
        finally:
            self._bots_time = None
        if await self._line.send_reply(text, message_id):
            await self._conversation.said(text, interrupted=time.expired())
