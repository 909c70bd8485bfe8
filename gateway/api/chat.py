"""Chat tokens, and the chat socket."""

from contextlib import suppress
from functools import partial
from typing import Annotated, Literal, Self

from aiohttp import web
from pydantic import BaseModel, Field, StringConstraints, TypeAdapter, model_validator

from gateway.api.requests import body_of, gateway_of, respond
from gateway.api.sockets import JsonSocket, serve_socket
from gateway.conversation.chat import Chat, Message, MessageId
from gateway.keys import TOKEN_SECONDS
from gateway.service import Gateway
from memory.basics import Input, Name, new_id, now
from memory.callers import Handle
from memory.calls import Call
from memory.errors import StoreDown, UnknownCaller
from memory.store import within

routes = web.RouteTableDef()


class TokenRequest(Input):
    phone: str | None = None
    user_id: Name | int | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.phone is None) == (self.user_id is None):
            raise ValueError("give either phone or user_id")
        return self


class _Message(BaseModel):
    type: Literal["message"]
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    id: MessageId = None


class _End(BaseModel):
    type: Literal["end"]


_FRAMES = TypeAdapter[_Message | _End](Annotated[_Message | _End, Field(discriminator="type")])


@routes.post("/v1/chat/tokens")
async def make_token(request: web.Request) -> web.Response:
    gateway, wanted = gateway_of(request), await body_of(request, TokenRequest)
    if wanted.phone is None:
        who = Handle(user_id=str(wanted.user_id))
    else:
        who = Handle.read(wanted.phone, gateway.settings.region)
    with suppress(StoreDown):  # the chat must open all the same
        async with within(1):
            if not await gateway.records.people.find(who) and who.id:
                raise UnknownCaller
    token = gateway.keys.sign("chat", who.model_dump(exclude_none=True))
    return respond({"token": token, "expires_in": TOKEN_SECONDS["chat"]})


async def socket(request: web.Request) -> web.WebSocketResponse:
    return await serve_socket(request, partial(_chat, gateway_of(request)))


async def _chat(gateway: Gateway, socket: JsonSocket) -> None:
    who = await socket.hello(lambda token: Handle(**gateway.keys.verify("chat", token)))
    if who is None:
        return
    call = Call(
        id=new_id("call"),
        channel="chat",
        direction="inbound",
        who=who,
        status="in-progress",
        created_at=now(),
    )
    async with gateway.conversations.open(call, socket.close) as conversation:
        await Chat(conversation, _Line(socket), gateway.settings.chat_idle_seconds).run()


class _Line:
    def __init__(self, socket: JsonSocket) -> None:
        self._socket = socket

    async def receive(self) -> Message | None:
        frame = await self._socket.receive(_FRAMES)
        return Message(frame.text, frame.id) if isinstance(frame, _Message) else None

    async def send_piece(self, text: str) -> None:
        await self._socket.send("delta", text=text)

    async def send_reply(self, text: str, in_reply_to: MessageId) -> bool:
        return await self._socket.send("reply", text=text, in_reply_to=in_reply_to)
