"""A line to a browser. Binary frames are 16-bit PCM: theirs at any rate, and ours at 8 kHz."""

from collections.abc import AsyncIterator
from contextlib import suppress

import orjson
from aiohttp import WSMsgType, web

from adapters.sockets import close_within, next_payload, send_within
from adapters.speech import audio
from adapters.telephony.line import Audio, Clear, Key, Mark

_SEND_SECONDS = 5


class BrowserLine:
    def __init__(self, socket: web.WebSocketResponse, rate: int) -> None:
        self._socket, self._downsampler = socket, audio.Downsampler(rate)

    async def events(self) -> AsyncIterator[Audio | Mark | Key]:
        while (payload := await next_payload(self._socket)) is not None:
            if isinstance(payload, bytes):
                yield Audio(self._downsampler.convert(payload))
                continue
            with suppress(ValueError):
                match orjson.loads(payload):
                    case {"type": "mark", "name": str(name)}:
                        yield Mark(name)
                    case {"type": "key", "digit": str(digit)} if digit in tuple("0123456789"):
                        yield Key(digit)

    async def ignore_all(self) -> None:
        """Returns once they have gone."""
        async for _ in self.events():
            pass

    async def send(self, order: Audio | Mark | Clear) -> None:
        match order:
            case Audio(mulaw):
                await self._send(audio.to_pcm(audio.decode(mulaw)), WSMsgType.BINARY)
            case Mark(name):
                await self.tell("mark", name=name)
            case Clear():
                await self.tell("clear")

    async def tell(self, kind: str, **fields: str) -> None:
        await self._send(orjson.dumps({"type": kind, **fields}), WSMsgType.TEXT)

    async def close(self) -> None:
        await close_within(_SEND_SECONDS, self._socket)

    async def _send(self, frame: bytes, kind: WSMsgType) -> None:
        await send_within(_SEND_SECONDS, self._socket, frame, kind)
