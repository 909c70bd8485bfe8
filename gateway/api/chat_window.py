"""One client's chat window, which outlives its sockets.

    socket drops --HOLD_SECONDS--> the conversation is wrapped up --KEEP_SECONDS--> forgotten

Until it is forgotten, a new socket gets the replies that were missed, and a message sent again is
passed over. Frames are read only when the conversation asks, so an id is never marked as taken
without being screened, and whatever was left unread the client sends again.
"""

import asyncio
import json
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from aiohttp import WSCloseCode

from gateway.api.chat_line import next_message
from gateway.api.sockets import JsonSocket
from gateway.conversation.chat import ChatLine, Message, MessageId
from gateway.conversation.conversations import End
from memory.basics import new_id, stable_id

HOLD_SECONDS, KEEP_SECONDS = 30.0, 600.0
REPLACED = 4409  # the close code for a socket whose window another has taken

_MOST_IDS = 500
_MOST_REPLIES, _MOST_CHARACTERS = 64, 100_000

Talk = Callable[[ChatLine, End], Awaitable[None]]


@dataclass(frozen=True)
class _Visit:
    socket: JsonSocket
    talk: Talk
    close_code: asyncio.Future[int] = field(default_factory=asyncio.Future)


class Window:
    def __init__(self) -> None:
        self._visit: _Visit | None = None
        self._changed = asyncio.Event()
        self._left_at = asyncio.get_running_loop().time()
        self._ending = self._gave_up = self._closed = False
        self._unanswered: set[str] = set()  # bounded by the chat's own queue
        self._answered: deque[str] = deque(maxlen=_MOST_IDS)
        self._replies: dict[str, str] = {}  # frames by id, the oldest first
        self._so_far = ""  # of the reply that is being given
        self._sending = asyncio.Lock()  # so that nothing new overtakes what was missed

    @property
    def is_vacant(self) -> bool:
        return self._visit is None and not self._sending.locked()

    async def serve(self, socket: JsonSocket, last_reply: str | None, talk: Talk) -> None:
        """Carry on over this socket, until it drops, is replaced or the conversation ends."""
        visit = _Visit(socket, talk)
        async with self._sending:
            ids = list(self._replies)
            for missed in ids[ids.index(last_reply) + 1 :] if last_reply in ids else ids:
                await socket.send_frame(self._replies[missed])
            if self._so_far:
                await socket.send("delta", text=self._so_far)
            self._release(REPLACED)
            self._visit = visit
            self._changed.set()
            if self._closed:
                self._release(WSCloseCode.GOING_AWAY)
        await socket.close(await visit.close_code)

    async def run(self) -> None:
        """One conversation after another, for as long as the client keeps coming back."""
        try:
            while not self._closed:
                self._ending = self._gave_up = False
                if not (visit := await self._next_visit(KEEP_SECONDS)):
                    return
                await visit.talk(self, self._end)
                self._unanswered.clear()  # so that they are answered if they come again
                self._so_far = ""
                if not self._gave_up:  # or else any socket here is new, and wants a conversation
                    self._release(WSCloseCode.OK)
        finally:
            self.close()

    def close(self) -> None:
        self._closed = self._ending = True
        self._release(WSCloseCode.GOING_AWAY)

    async def receive(self) -> Message | None:
        while visit := await self._next_visit(HOLD_SECONDS):
            message = await next_message(visit.socket)
            if message == "end":
                return None
            if isinstance(message, Message):
                if self._take(message.id):
                    return replace(
                        message, refuse=message.refuse and partial(self._refuse, message)
                    )
            elif visit is self._visit:
                self._release(WSCloseCode.GOING_AWAY)
        self._gave_up = True
        return None

    async def send_piece(self, text: str) -> None:
        async with self._sending:
            self._so_far += text
            if self._visit:
                await self._visit.socket.send("delta", text=text)

    async def send_reply(self, text: str, in_reply_to: MessageId) -> bool:
        """It counts as sent even with no socket, since it is kept for the next."""
        reply = {"type": "reply", "text": text, "in_reply_to": in_reply_to, "id": new_id("reply")}
        frame = json.dumps(reply, ensure_ascii=False)
        async with self._sending:
            self._keep(reply["id"], frame)
            self._so_far = ""
            if (mark := _mark(in_reply_to)) in self._unanswered:
                self._unanswered.remove(mark)
                self._answered.append(mark)
            if self._visit:
                await self._visit.socket.send_frame(frame)
        return True

    async def _refuse(self, message: Message) -> None:
        self._unanswered.discard(_mark(message.id))  # so that it can be sent again
        if message.refuse:
            await message.refuse()

    async def _end(self) -> None:
        """The gateway is stopping, or staff have ended the conversation."""
        self._ending = True
        self._release(WSCloseCode.GOING_AWAY)

    async def _next_visit(self, seconds: float) -> _Visit | None:
        """None once the client has been gone for that long."""
        with suppress(TimeoutError):
            async with asyncio.timeout_at(self._left_at + seconds):
                while not (self._visit or self._ending):
                    self._changed.clear()
                    await self._changed.wait()
        return None if self._ending else self._visit

    def _release(self, close_code: int) -> None:
        if visit := self._visit:
            self._visit, self._left_at = None, asyncio.get_running_loop().time()
            if not visit.close_code.cancelled():
                visit.close_code.set_result(close_code)
        self._changed.set()

    def _take(self, message_id: MessageId) -> bool:
        """Whether the message is new. One with no id always is."""
        if message_id is None:
            return True
        if (mark := _mark(message_id)) in self._unanswered or mark in self._answered:
            return False
        self._unanswered.add(mark)
        return True

    def _keep(self, reply_id: str, frame: str) -> None:
        replies = self._replies
        replies[reply_id] = frame
        while len(replies) > _MOST_REPLIES or (
            len(replies) > 1 and sum(map(len, replies.values())) > _MOST_CHARACTERS
        ):
            del replies[next(iter(replies))]


def _mark(message_id: MessageId) -> str:
    """An id may have any shape and size."""
    return stable_id("message", json.dumps(message_id))
