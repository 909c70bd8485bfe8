"""The Media Streams socket."""

import asyncio
import logging
from base64 import b64decode, b64encode
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import orjson
from aiohttp import WSMsgType, web

from adapters.sockets import close_within, next_payload
from adapters.telephony.line import Audio, Clear, Key, Mark
from memory.errors import Refused

log = logging.getLogger(__name__)

_START_SECONDS = 5
_SEND_SECONDS = 5
_KEYS = frozenset("0123456789*#")
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError)


class MediaStream:
    def __init__(self, socket: web.WebSocketResponse) -> None:
        self._socket = socket
        self._sid = ""
        self._dropped = 0

    async def start(self) -> tuple[str, str]:
        """Wait for the start frame, and return its token and call SID."""
        with suppress(TimeoutError, *_UNREADABLE):
            async with asyncio.timeout(_START_SECONDS):
                async for frame in self._frames():
                    if frame["event"] == "start":
                        start = frame["start"]
                        self._sid = str(frame.get("streamSid") or start["streamSid"])
                        return str(start["customParameters"]["token"]), str(start["callSid"])
        raise Refused("The stream did not start with a token.")

    async def events(self) -> AsyncIterator[Audio | Mark | Key]:
        async for frame in self._frames():
            if frame["event"] == "stop":
                return
            try:
                event = _read(frame)
            except _UNREADABLE:
                self._drop()
                continue
            if event:
                yield event

    async def send(self, order: Audio | Mark | Clear) -> None:
        frame: dict[str, Any]
        match order:
            case Audio(mulaw):
                frame = {"event": "media", "media": {"payload": b64encode(mulaw).decode()}}
            case Mark(name):
                frame = {"event": "mark", "mark": {"name": name}}
            case Clear():
                frame = {"event": "clear"}
        frame["streamSid"] = self._sid
        with suppress(ConnectionError, TimeoutError):
            async with asyncio.timeout(_SEND_SECONDS):
                await self._socket.send_frame(orjson.dumps(frame), WSMsgType.TEXT)

    async def close(self) -> None:
        await close_within(_SEND_SECONDS, self._socket)

    async def _frames(self) -> AsyncIterator[dict[str, Any]]:
        while (payload := await next_payload(self._socket)) is not None:
            try:
                frame = orjson.loads(payload)
            except ValueError:
                frame = None
            if isinstance(frame, dict) and "event" in frame:
                yield frame
            else:
                self._drop()

    def _drop(self) -> None:
        self._dropped += 1
        if self._dropped == 1:
            log.warning("Dropping frames that cannot be read on stream %r", self._sid)


def _read(frame: dict[str, Any]) -> Audio | Mark | Key | None:
    match frame["event"]:
        case "media" if frame["media"].get("track", "inbound") == "inbound":
            mulaw = b64decode(frame["media"]["payload"], validate=True)
            return Audio(mulaw) if mulaw else None
        case "mark":
            return Mark(str(frame["mark"]["name"]))
        case "dtmf" if frame["dtmf"]["digit"] in _KEYS:
            return Key(frame["dtmf"]["digit"])
    return None
