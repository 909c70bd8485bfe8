"""chan_websocket's media socket, with JSON control messages.

Asterisk queues 20 s of audio and loses the rest. Its XOFF comes too late to stop a burst, so the
queue is also reckoned from the clock. What does not fit waits here, so a flush is never held up.
"""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator
from time import monotonic

from adapters.speech.audio import RATE
from adapters.telephony.framing import FRAME_BYTES, Framer
from adapters.telephony.line import Audio, Clear, Key, Mark
from adapters.telephony.media_socket import KEYS, Frame, MediaSocket
from memory.errors import Refused

log = logging.getLogger(__name__)

_MOST_QUEUED_SECONDS = 15
_MOST_WAITING = 10_000  # orders, which is over three minutes of the very smallest
_CHECK_SECONDS = 0.25


class AsteriskStream:
    def __init__(self, socket: MediaSocket) -> None:
        self._socket, self._framer = socket, Framer()
        self._waiting: deque[Audio | Mark] = deque()
        self._full, self._runs_dry_at = False, 0.0

    async def start(self) -> dict[str, str]:
        """Wait for the start message, and return the channel's variables."""
        frame = await self._socket.wait_for("MEDIA_START")
        with self._socket.reading():
            size = int(frame.get("optimal_frame_size", FRAME_BYTES))
            if frame["format"] == "ulaw" and 0 < size <= RATE:
                self._framer = Framer(size)
                variables = frame["channel_variables"].items()  # inherited ones start with __
                return {name.lstrip("_"): str(value) for name, value in variables}
        raise Refused("The dialplan must set its variables, and dial with c(ulaw)f(json).")

    async def events(self) -> AsyncIterator[Audio | Mark | Key]:
        while True:
            await self._send_waiting()
            try:
                async with asyncio.timeout(_CHECK_SECONDS):
                    frame = await self._socket.receive()
            except TimeoutError:
                continue
            if frame is None:
                return
            event = None
            with self._socket.reading():
                event = self._read(frame)
            if event:
                yield event

    async def send(self, order: Audio | Mark | Clear) -> None:
        for each in self._framer.cut(order):
            if isinstance(each, Clear):  # its marks never come back, which playback allows for
                self._waiting.clear()
                self._full, self._runs_dry_at = False, 0.0
                await self._socket.send({"command": "FLUSH_MEDIA"})
            elif len(self._waiting) < _MOST_WAITING:
                self._waiting.append(each)
        await self._send_waiting()

    async def close(self) -> None:
        await self._socket.close()

    async def _send_waiting(self) -> None:
        while self._waiting and self._has_room():
            match self._waiting.popleft():
                case Audio(mulaw):
                    self._runs_dry_at = max(self._runs_dry_at, monotonic()) + len(mulaw) / RATE
                    await self._socket.send(mulaw)
                case Mark(name):
                    await self._socket.send({"command": "MARK_MEDIA", "correlation_id": name})

    def _has_room(self) -> bool:
        return not self._full and self._runs_dry_at - monotonic() < _MOST_QUEUED_SECONDS

    def _read(self, frame: Frame | bytes) -> Audio | Mark | Key | None:
        if isinstance(frame, bytes):
            return Audio(frame) if frame else None
        match frame["event"]:
            case "MEDIA_MARK_PROCESSED":
                return Mark(str(frame["correlation_id"]))
            case "DTMF_END" if frame["digit"] in KEYS:
                return Key(frame["digit"])
            case "MEDIA_XOFF" | "MEDIA_XON":
                self._full = frame["event"] == "MEDIA_XOFF"
            case "ERROR":  # its text may quote what it was sent
                log.warning("Asterisk reports an error on a media stream. Its own log says which.")
        return None
