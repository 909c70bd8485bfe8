"""Chat tokens, and the chat socket."""

from contextlib import suppress
from functools import partial
from typing import Self

from aiohttp import web
from pydantic import BaseModel, model_validator

from gateway.api import answers
from gateway.api.chat_line import SocketLine
from gateway.api.chat_windows import WINDOWS
from gateway.api.operations import Operation
from gateway.api.origins import check_chat_origin
from gateway.api.rates import RATES
from gateway.api.requests import gateway_of
from gateway.api.sockets import Hello, JsonSocket, serve_socket
from gateway.keys import TOKEN_SECONDS
from gateway.records.shapes import UserId
from memory.basics import Input, Name
from memory.callers import Handle
from memory.errors import StoreDown, UnknownCaller
from memory.store import within

routes = web.RouteTableDef()


class TokenRequest(Input):
    phone: str | None = None
    user_id: UserId | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.phone is None) == (self.user_id is None):
            raise ValueError("give either phone or user_id")
        return self


class _Resume(BaseModel):
    window: Name  # the client's own choice, so that it can come back even if `ready` was lost
    last_reply: Name | None = None


class _Hello(Hello):
    language: str | None = None
    resume: _Resume | None = None


@routes.post("/v1/chat/tokens")
@Operation("Make a chat token for a signed-in user", answers.Token, {"phone": "+12025550123"})
async def make_token(request: web.Request, body: TokenRequest) -> object:
    gateway = gateway_of(request)
    if body.phone is None:
        who = Handle(user_id=str(body.user_id))
    else:
        who = Handle.read(body.phone, gateway.settings.region)
    with suppress(StoreDown):  # the chat must open all the same
        async with within(1):
            if not await gateway.records.people.find(who) and who.id:
                raise UnknownCaller
    token = gateway.keys.sign("chat", who.model_dump(exclude_none=True))
    return {"token": token, "expires_in": TOKEN_SECONDS["chat"]}


async def socket(request: web.Request) -> web.WebSocketResponse:
    if gateway_of(request).settings.widget.origins:  # without a list, the token alone decides
        check_chat_origin(request)
    return await serve_socket(request, partial(_chat, request))


async def _chat(request: web.Request, socket: JsonSocket) -> None:
    gateway = gateway_of(request)

    def admit(hello: _Hello) -> tuple[Handle, _Hello]:
        return Handle(**gateway.keys.verify("chat", hello.token)), hello

    if not (admitted := await socket.hello_as(_Hello, admit)):
        return
    who, hello = admitted
    socket.count_message = partial(request.app[RATES].messages.take, str(who.subject))
    talk = partial(gateway.conversations.chat, who, language=hello.language)
    if resume := hello.resume:
        await request.app[WINDOWS].find(who, resume.window).serve(socket, resume.last_reply, talk)
    else:
        await talk(SocketLine(socket), socket.close)
