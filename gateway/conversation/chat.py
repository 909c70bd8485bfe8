"""A text chat. Each message is screened as it arrives, even while another is being answered."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from time import monotonic
from typing import Any, Literal, Protocol

from gateway.background import Background
from gateway.conversation.conversation import Conversation
from gateway.conversation.drafts import Draft
from gateway.conversation.stopwatch import Stopwatch
from personas.dialogue import Heard

log = logging.getLogger(__name__)

MessageId = Any  # only ever echoed, so no shape of id is a reason to refuse a message
_Cue = Literal["message", "greeting", "nudge", "silence", "news"]

_MOST_WAITING = 32
_LAST_WORDS_SECONDS = 0.1
_LAST_ANSWERS_SECONDS = 5


@dataclass(frozen=True)
class Message:
    text: str | None  # None asks for a remark of our own
    id: MessageId = None
    lost: bool = False  # it was spoken, and some of it could not be recognised
    refuse: Callable[[], Awaitable[None]] | None = None  # given if they are writing too fast


class ChatLine(Protocol):
    async def receive(self) -> Message | None:
        """None once the caller has left."""
        ...

    async def send_piece(self, text: str) -> None: ...

    async def send_reply(self, text: str, in_reply_to: MessageId) -> bool:
        """Whether it could be sent."""
        ...


class Chat:
    safety_answer_seconds = 60

    def __init__(self, conversation: Conversation, line: ChatLine, idle_seconds: float) -> None:
        self._conversation, self._line, self._idle_seconds = conversation, line, idle_seconds
        self._waiting: asyncio.Queue[tuple[_Cue, MessageId]] = asyncio.Queue(_MOST_WAITING)
        self._unanswered: deque[Heard] = deque()
        self._arrived_at: deque[float] = deque()
        self._danger = asyncio.Event()
        self._bots_time: asyncio.Timeout | None = None

    async def run(self) -> None:
        tasks = Background()
        self._conversation.on_news = self._on_news
        self._waiting.put_nowait(("greeting", None))
        tasks.start(self._answer_all())
        try:
            while message := await self._next_message():
                await self._take(message)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._waiting.join(), _LAST_ANSWERS_SECONDS)
        finally:
            await tasks.stop()
            await self._conversation.close(self._unanswered)

    async def _take(self, message: Message) -> None:
        """It is screened before it can be refused, and nobody who may be in danger is refused."""
        arrived_at, text = monotonic(), message.text
        heard = None if text is None else await self._hear(text, lost=message.lost)
        if message.refuse and not self._may_be_in_danger(heard):
            return await message.refuse()
        if heard:
            self._arrived_at.append(arrived_at)
            self._unanswered.append(heard)
            self._hurry_if_in_danger()
        return await self._waiting.put(("message" if heard else "nudge", message.id))

    def _may_be_in_danger(self, heard: Heard | None) -> bool:
        watched = self._conversation.may_be_in_danger or self._conversation.may_retract
        return watched or any(each and each.screening for each in (heard, *self._unanswered))

    async def _hear(self, text: str, *, lost: bool) -> Heard:
        heard = await self._conversation.hear(text) if text else Heard("")
        return heard + await self._conversation.fail_to_hear() if lost else heard

    def _on_news(self) -> None:
        self._hurry_if_in_danger()
        with suppress(asyncio.QueueFull):  # news is told after any answer
            self._waiting.put_nowait(("news", None))

    def _hurry_if_in_danger(self) -> None:
        """Safety words do not wait for a bot to finish."""
        waiting = any(heard.screening.emergencies for heard in self._unanswered)
        if waiting or self._conversation.has_urgent_news:
            self._danger.set()
            if (time := self._bots_time) and time.when() is None:
                time.reschedule(asyncio.get_running_loop().time() + _LAST_WORDS_SECONDS)

    async def _next_message(self) -> Message | None:
        """None if the caller has left or gone idle. Somebody in danger is never idle."""
        conversation, quiet_seconds = self._conversation, 0.0
        while conversation.in_crisis or quiet_seconds < self._idle_seconds:
            wait = min(self._idle_seconds, self.safety_answer_seconds)
            try:
                async with asyncio.timeout(wait):
                    return await self._line.receive()
            except TimeoutError:
                quiet_seconds += wait
            if conversation.awaiting_answer:
                await self._waiting.put(("silence", None))
                await self._waiting.join()
        return None

    async def _greet(self) -> None:
        await self._send(self._conversation.greeting(), None)
        self._on_news()  # of an alert that was taken while they were away

    def _draft_answer(self, heard: Heard) -> Draft:
        return self._conversation.draft(heard)

    def _draft_remark(self) -> Draft:
        return self._conversation.draft_a_move()

    async def _answer_all(self) -> None:
        conversation = self._conversation
        while True:
            cue, message_id = await self._waiting.get()
            try:
                if cue == "greeting":
                    await self._greet()
                elif cue == "message":
                    arrived_at = self._arrived_at.popleft()
                    draft = self._draft_answer(self._unanswered.popleft())
                    await self._answer(draft, message_id, arrived_at + draft.persona.response_delay)
                elif cue == "nudge":
                    await self._answer(self._draft_remark(), message_id)
                elif cue == "silence":
                    await self._answer(conversation.draft_wordless(sound=False), None)
                # Or a message that is waiting would be taken as the answer to a later question.
                is_time = conversation.has_urgent_news or not self._unanswered
                if is_time and (news := conversation.draft_news()):
                    await self._answer(news, None)
            except Exception:  # if this task ended, the queue would fill and screening would stop
                log.exception("A message went unanswered in chat %s", conversation.call.id)
            self._waiting.task_done()

    async def _answer(self, draft: Draft, message_id: MessageId, not_before: float = 0) -> None:
        await self._conversation.commit(draft)
        if not (draft.is_about_safety or self._danger.is_set()) and not_before > monotonic():
            with suppress(TimeoutError):
                async with asyncio.timeout(not_before - monotonic()):
                    await self._danger.wait()
        await self._send(draft, message_id, not_before)

    async def _send(self, draft: Draft, message_id: MessageId, due_at: float = 0) -> None:
        """A bot's wish to hang up is passed over: a chat window stays open until it is closed."""
        text, time, stopwatch = "", asyncio.timeout(None), Stopwatch()
        stopwatch.due_at = due_at or None
        try:
            async with time, aclosing(draft.pieces) as pieces:
                self._bots_time = None if draft.decision.words else time
                self._hurry_if_in_danger()
                async for piece in pieces:
                    if isinstance(piece, str) and piece:
                        text += piece
                        stopwatch.lap("reply")
                        stopwatch.answer()
                        await self._line.send_piece(piece)
        except TimeoutError:
            text = text or self._conversation.scene.pack.say("noted")
        finally:
            self._bots_time = None
        if (sent := await self._reply(draft, text.strip(), message_id)) is not None:
            await self._conversation.said(sent, interrupted=time.expired(), ms=stopwatch.ms)

    async def _reply(self, draft: Draft, text: str, message_id: MessageId) -> str | None:
        """Returns what was sent, or None if it could not be."""
        return text if await self._line.send_reply(text, message_id) else None
