"""The Python API for conversations: a gateway, or one caller's companion, inside your program."""

import asyncio
import signal
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import MAXYEAR, MINYEAR, datetime
from typing import Any

from pydantic_core import to_jsonable_python

from gateway import coaching
from gateway.alerts.by_hand import NewAlert, raise_by_hand
from gateway.alerts.messages import public
from gateway.background import Background
from gateway.bots import OwnBot
from gateway.conversation.chat import Message, MessageId
from gateway.draining import catching_sigterm, drain_when
from gateway.library import Json, Memory, who_is, words_of
from gateway.server import public_url_of, serving
from gateway.service import Gateway, open_gateway
from gateway.settings import load_settings
from gateway.validation import from_fields, given
from memory.basics import LONGEST_TEXT, now
from memory.errors import BadInput, Unavailable
from memory.memories import OBSERVED
from personas.bot import Bot

_ANSWER_SECONDS, _CLOSING_SECONDS = 300, 15
_MOST_UNREAD = 32  # replies


class Companion:
    """One caller's companion. Its chats are screened, logged and reflected on like any other."""

    def __init__(self, gateway: Gateway, caller: str) -> None:
        self._gateway, self._caller = gateway, caller
        self._who = who_is(caller, gateway.records)
        self._line: _Line | None = None
        self._tasks, self._one_at_a_time = Background(), asyncio.Lock()
        self.memory = Memory(gateway.records)

    async def greet(self) -> str:
        """The words with which the conversation began. It begins when it is first needed."""
        async with self._one_at_a_time:
            return (await self._open_line()).greeting

    async def chat(self, text: str) -> str:
        """The reply, after anything that it has had to say unprompted since the last one."""
        text = words_of(text)
        async with self._one_at_a_time:
            return await (await self._open_line()).ask(text)

    async def act(self) -> str:
        """Have it say something of its own accord."""
        async with self._one_at_a_time:
            return await (await self._open_line()).ask(None)

    async def end(self) -> None:
        """End the conversation, and wait until it has been logged and reflected on."""
        if line := self._line:
            self._line = None
            await line.close()
            await self._tasks.finish(_CLOSING_SECONDS)
            await self._gateway.records.jobs.finish(_CLOSING_SECONDS)

    async def detect_crisis(self, text: str) -> list[str]:
        """The kinds of crisis that the words suggest. It has no side effect."""
        found = await self._gateway.records.screen(words_of(text))
        return [str(kind) for kind in found.kinds]

    async def escalate(self, reason: str) -> Json:
        """Raise an emergency alert. It holds the contacts, a snapshot and a suggested action."""
        reason = words_of(reason, "reason", LONGEST_TEXT)
        fields = {
            "caller": self._caller,
            "words": reason,
            "kinds": await self.detect_crisis(reason),
        }
        return public(
            await raise_by_hand(self._gateway.records, from_fields(NewAlert, fields), None)
        )

    async def due_medication(self, at: datetime | None = None) -> list[Json]:
        """A time with no zone is taken to be on the caller's clock."""
        if not (at is None or (isinstance(at, datetime) and MINYEAR < at.year < MAXYEAR)):
            raise BadInput("at: it must be a datetime, such as datetime(2026, 3, 21, 8)")
        if not (person := await self._gateway.records.people.find(self._who)):
            return []
        moment = at or now()
        zone = moment.tzinfo or person.caller.local(moment).tzinfo
        return coaching.due_medication(person, moment.replace(tzinfo=zone))

    async def observe(self, text: str, **details: Any) -> Json:
        """Save a memory that may be said to them, with the details that `Memory.remember` takes."""
        if twice := details.keys() & {"caller", "content"}:
            raise BadInput(f"{min(twice)}: there is no such detail")
        details.setdefault("source", {"by": OBSERVED})
        return await self.memory.remember(
            self._caller, words_of(text, longest=LONGEST_TEXT), **details
        )

    async def feedback(self, kind: str, move: str | None = None) -> Json:
        """`praise`, `poke` or `scold` a move, or else the last one."""
        new = from_fields(coaching.NewFeedback, given(kind=kind, move=move))
        return await coaching.give_feedback(self._gateway, self._who, new)

    async def snapshot(self) -> Json:
        """Their mood and key facts, the persona as adjusted for them, and the moves' weights."""
        return dict(to_jsonable_python(await coaching.snapshot(self._gateway, self._who)))

    async def _open_line(self) -> "_Line":
        if self._line is None or self._line.closed:
            line = self._line = _Line()
            chat = self._tasks.start(self._gateway.conversations.chat(self._who, line, line.close))
            chat.add_done_callback(lambda _: line.hang_up())
            line.greeting = await line.reply(None)
        return self._line


class _Line:
    """A chat with no socket."""

    def __init__(self) -> None:
        self.greeting, self.closed = "", False
        self._messages: asyncio.Queue[Message | None] = asyncio.Queue(_MOST_UNREAD)
        self._replies: asyncio.Queue[tuple[str, MessageId] | None] = asyncio.Queue(_MOST_UNREAD)

    async def ask(self, text: str | None) -> str:
        message = Message(text, id=object())
        await self._messages.put(message)
        return await self.reply(message.id)

    async def reply(self, message_id: MessageId) -> str:
        said = []
        with suppress(TimeoutError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                while reply := await self._replies.get():
                    said += [reply[0]] if reply[1] in (None, message_id) else []
                    if reply[1] is message_id:
                        return " ".join(said)
        raise Unavailable("The conversation ended before that was answered. Say it again.")

    async def receive(self) -> Message | None:
        return await self._messages.get()

    async def send_piece(self, text: str) -> None:
        pass

    async def send_reply(self, text: str, in_reply_to: MessageId) -> bool:
        if room := not self._replies.full():
            self._replies.put_nowait((text, in_reply_to))
        return room

    async def close(self) -> None:
        self.closed = True
        await self._messages.put(None)

    def hang_up(self) -> None:
        self.closed = True
        with suppress(asyncio.QueueFull):
            self._replies.put_nowait(None)


@asynccontextmanager
async def open_companion(caller: str, **settings: Any) -> AsyncIterator[Companion]:
    """It needs no running gateway, and listens on no port. Settings are as for `open_memory`."""
    chosen = await asyncio.to_thread(load_settings, **settings)
    url = public_url_of(chosen)
    async with open_gateway(chosen, url, None, speaks=False) as gateway:
        companion = Companion(gateway, caller)
        try:
            yield companion
        finally:
            await companion.end()


async def serve(bot: Bot, /, **settings: Any) -> None:
    """Run the gateway with a bot of your own, until this is cancelled or gets SIGTERM."""
    if isinstance(bot, type) or not callable(getattr(bot, "reply", None)):
        raise BadInput("bot: it must be an object with a `reply` method")
    async with AsyncExitStack() as stack:
        terminated = asyncio.Event()
        if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:  # which would cut every call dead
            with suppress(RuntimeError, ValueError):  # off the main thread
                terminated = stack.enter_context(catching_sigterm())
        chosen = await asyncio.to_thread(load_settings, **settings)
        server = await stack.enter_async_context(serving(chosen, OwnBot(bot)))
        await drain_when(terminated, server.gateway)
