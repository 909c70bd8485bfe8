"""Telnyx's media socket."""

import asyncio
import logging
from collections.abc import AsyncIterator

from adapters.speech.audio import from_alaw
from adapters.telephony.framing import Framer
from adapters.telephony.line import Audio, Clear, Key, Mark
from adapters.telephony.media_socket import Frame, MediaSocket
from adapters.telephony.stream_frames import read_frame, write_frame
from memory.errors import Refused

log = logging.getLogger(__name__)

_MOST_HELD = 5
_HOLD_SECONDS = 0.1


class Reorderer:
    """Puts numbered chunks in order. One that is too long in coming is given up for lost."""

    def __init__(self) -> None:
        self.held: dict[int, Audio] = {}
        self._next, self._late = 1, 0

    def push(self, chunk: int, audio: Audio) -> list[Audio]:
        if chunk >= self._next:
            self.held[chunk], self._late = audio, 0
        elif self._late < _MOST_HELD:
            self._late += 1
        else:  # a wrong number has led us ahead, or the count has begun again
            self.held[chunk], self._next, self._late = audio, chunk, 0
        if len(self.held) > _MOST_HELD:
            self._next = min(self.held)
        ready = []
        while self._next in self.held:
            ready.append(self.held.pop(self._next))
            self._next += 1
        return ready

    def flush(self) -> list[Audio]:
        self._next = max(self.held, default=self._next - 1) + 1
        return [self.held.pop(chunk) for chunk in sorted(self.held)]


class TelnyxStream:
    def __init__(self, socket: MediaSocket) -> None:
        self._socket, self._framer, self._order = socket, Framer(), Reorderer()
        self._alaw = False

    async def start(self) -> str:
        """Wait for the start frame, and return its call control id."""
        frame = await self._socket.wait_for("start")
        with self._socket.reading():
            encoding = frame["start"]["media_format"]["encoding"]
            if encoding not in ("PCMU", "PCMA"):
                raise Refused("It is in another codec. Allow only PCMU and PCMA at Telnyx.")
            self._alaw = encoding == "PCMA"
            return str(frame["start"]["call_control_id"])
        raise Refused("The stream did not name its call.")

    async def events(self) -> AsyncIterator[Audio | Mark | Key]:
        while (events := await self._next_events()) is not None:
            for event in events:
                yield event
        for audio in self._order.flush():
            yield audio

    async def send(self, order: Audio | Mark | Clear) -> None:
        """Always in PCMU, which we asked for apart from the codec that comes to us."""
        for each in self._framer.cut(order):
            await self._socket.send(write_frame(each))

    async def close(self) -> None:
        await self._socket.close()

    async def _next_events(self) -> list[Audio] | list[Mark | Key] | None:
        try:
            async with asyncio.timeout(_HOLD_SECONDS if self._order.held else None):
                frame = await self._socket.receive()
        except TimeoutError:
            return self._order.flush()
        if isinstance(frame, bytes):
            return []
        if frame is None or frame["event"] == "stop":
            return None
        with self._socket.reading():
            return self._read(frame)
        return []

    def _read(self, frame: Frame) -> list[Audio] | list[Mark | Key]:
        if frame["event"] == "error":
            log.warning("Telnyx reports error %d on a media stream", int(frame["payload"]["code"]))
        event = read_frame(frame)
        if not isinstance(event, Audio):
            return [event] if event else []
        audio = Audio(from_alaw(event.mulaw)) if self._alaw else event
        chunk = frame["media"].get("chunk")
        return [audio] if chunk is None else self._order.push(int(chunk), audio)
