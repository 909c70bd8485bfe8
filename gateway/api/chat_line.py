"""A chat over a socket: the frames that carry it, and the conversation behind them."""

from functools import partial
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints, TypeAdapter

from gateway.api.sockets import JsonSocket
from gateway.conversation.chat import Message, MessageId
from memory.errors import TooFast


class _Message(BaseModel):
    type: Literal["message"]
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    id: MessageId = None


class _Nudge(BaseModel):
    type: Literal["nudge"]
    id: MessageId = None


class _Signal(BaseModel):
    type: Literal["end", "ping"]


_Frame = Annotated[_Message | _Nudge | _Signal, Field(discriminator="type")]
_FRAMES = TypeAdapter[_Frame](_Frame)


async def next_message(socket: JsonSocket) -> Message | Literal["end", "dropped"]:
    while frame := await socket.receive(_FRAMES):
        if not isinstance(frame, _Signal):
            return _counted(socket, frame.text if isinstance(frame, _Message) else None, frame.id)
        if frame.type == "end":
            return "end"
        await socket.send("pong")  # a page cannot see the protocol's own pings
    return "dropped"


def _counted(socket: JsonSocket, text: str | None, message_id: MessageId) -> Message:
    try:
        socket.count_message()
    except TooFast as error:
        return Message(text, message_id, refuse=partial(socket.send_error, error, id=message_id))
    return Message(text, message_id)


class SocketLine:
    """A chat that ends with its socket."""

    def __init__(self, socket: JsonSocket) -> None:
        self._socket = socket

    async def receive(self) -> Message | None:
        message = await next_message(self._socket)
        return message if isinstance(message, Message) else None

    async def send_piece(self, text: str) -> None:
        await self._socket.send("delta", text=text)

    async def send_reply(self, text: str, in_reply_to: MessageId) -> bool:
        return await self._socket.send("reply", text=text, in_reply_to=in_reply_to)
