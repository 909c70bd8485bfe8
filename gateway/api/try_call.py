"""A call from a browser's microphone, through the pipeline that a carrier's call takes."""

import asyncio
from contextlib import suppress

from aiohttp import web
from pydantic import Field, ValidationError

from adapters.sockets import REFUSED, close_within, next_payload
from adapters.telephony.browser import BrowserLine
from gateway.api.access import socket_account, until_revoked
from gateway.api.requests import gateway_of
from gateway.api.sockets import HELLO_SECONDS, LARGEST_FRAME, Hello
from gateway.background import Background
from gateway.conversation.sound import Sound
from gateway.conversation.voice import VoiceCall
from gateway.service import Gateway
from gateway.speech import Speech
from memory.basics import new_id, now
from memory.call import TRIAL, Call
from memory.callers import Handle
from memory.errors import KinlineError, Refused, SpeechFailed

_FIRST_FRAME = "The first frame must be a hello from an admin or a coordinator."


class _Hello(Hello):
    rate: int = Field(ge=8000, le=192_000)


async def socket(request: web.Request) -> web.WebSocketResponse:
    gateway = gateway_of(request)
    response = web.WebSocketResponse(
        heartbeat=20, max_msg_size=LARGEST_FRAME, compress=False, timeout=1
    )
    await response.prepare(request)
    try:
        async with asyncio.timeout(HELLO_SECONDS):
            hello = _Hello.model_validate_json(await next_payload(response) or "")
        account = socket_account(request, hello.token)
        if account.role not in ("admin", "coordinator"):
            raise Refused(_FIRST_FRAME)
    except (TimeoutError, ValidationError, Refused):
        await close_within(1, response, REFUSED, _FIRST_FRAME)
        return response
    line, tasks = BrowserLine(response, hello.rate), Background()

    async def close_when_revoked() -> None:
        await until_revoked(request, hello.token)
        await line.close()

    tasks.start(close_when_revoked())
    gateway.records.audit.note(account.name, "GET /v1/try-call", changes=True)
    try:
        speech = await _wait_for_speech(gateway, line)
        await _hold(gateway, speech, line, Handle(user_id=f"trial:{account.name}"))
    except KinlineError as error:
        await line.tell("error", error=str(error), code=error.code)
    finally:
        await tasks.stop()
    await line.close()
    return response


async def _wait_for_speech(gateway: Gateway, line: BrowserLine) -> Speech:
    """The models may have to be downloaded, and the socket must be read meanwhile to stay alive."""
    listening = asyncio.create_task(line.ignore_all())
    loading = asyncio.ensure_future(gateway.speech_on_demand.get())
    try:
        await asyncio.wait([listening, loading], return_when=asyncio.FIRST_COMPLETED)
        if not loading.done():
            raise SpeechFailed("The caller has left.")
        return loading.result()
    finally:
        for task in (listening, loading):
            task.cancel()
        with suppress(asyncio.CancelledError):
            await asyncio.wait([listening])


async def _hold(gateway: Gateway, speech: Speech, line: BrowserLine, who: Handle) -> None:
    """Each member of staff is a caller of their own, so that nobody's record is touched."""

    async def cannot_transfer(_: str) -> bool:
        return False

    call = Call(
        id=new_id("call"),
        channel="voice",
        direction="inbound",
        who=who,
        status="in-progress",
        created_at=now(),
        carrier=TRIAL,
    )
    async with gateway.conversations.open(call, line.close, speech.voice.speaks) as talk:
        await line.tell("ready", call_id=call.id)
        sound = Sound(line, speech)
        await VoiceCall(talk, sound, line.close, cannot_transfer, gateway.settings).run()
