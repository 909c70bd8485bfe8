"""Twilio's side of a media stream, made cheap enough to share two cores with what it measures."""

import asyncio
import secrets
from base64 import b64decode
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count, cycle
from math import inf
from time import monotonic

import orjson
from websockets import ConnectionClosed
from websockets.asyncio.client import ClientConnection

from adapters.speech.audio import RATE
from benchmarks.speed import proof
from benchmarks.speed.supplies import FRAME_SECONDS, Utterance, line_noise

ACCOUNT_SID = "AC" + "0" * 32

_UNANSWERED_SECONDS = 6
_REPLY_OVER_SECONDS, _LONGEST_REPLY_SECONDS = 0.6, 20
_PHASES = 4  # real calls do not send in step, and a server is spared wake-ups by any that do
_NOISE = line_noise()
_MEDIA = (
    b'{"event":"media","sequenceNumber":"%d","media":{"track":"inbound","chunk":"%d",'
    b'"timestamp":"%d","payload":"%b"},"streamSid":"%b"}'
)


@dataclass
class Turn:
    """Times are on the monotonic clock, and infinite until the thing has happened."""

    text: str
    barging: bool
    began_at: float = inf
    ended_at: float = inf
    cleared_at: float = inf
    answered_at: float = inf
    serial: int = 0
    answered: asyncio.Event = field(default_factory=asyncio.Event)


class Line:
    def __init__(self, socket: ClientConnection, *, chords: bool) -> None:
        """With `chords`, only audio that sounds a new serial is an answer."""
        self._socket, self._chords = socket, chords
        self._sid = f"MZ{secrets.token_hex(16)}".encode()
        self._sequence, self._noise = count(1), cycle(_NOISE)
        self._speech: deque[bytes] = deque()
        self._marks: deque[tuple[float, str]] = deque()
        self._plays_until, self._last_serial = 0.0, 0
        self._greeted = asyncio.Event()
        self.frames = 0
        self.turns: list[Turn] = []
        self.dropped = False

    def start(self, call_sid: str, parameters: dict[str, str]) -> None:
        self._write(orjson.dumps({"event": "connected", "protocol": "Call", "version": "1.0.0"}))
        self.send(
            "start",
            streamSid=self._sid.decode(),
            accountSid=ACCOUNT_SID,
            callSid=call_sid,
            tracks=["inbound"],
            customParameters=parameters,
            mediaFormat={"encoding": "audio/x-mulaw", "sampleRate": RATE, "channels": 1},
        )

    def send(self, event: str, **body: object) -> None:
        head = {"event": event, "sequenceNumber": str(next(self._sequence))}
        self._write(orjson.dumps(head | {"streamSid": self._sid.decode(), event: body}))

    def tick(self, now: float) -> None:
        """Send the next frame, and the marks of whatever has played by now."""
        if self._speech:
            payload, turn = self._speech.popleft(), self.turns[-1]
            turn.began_at = min(turn.began_at, now - FRAME_SECONDS)  # a frame holds the past
            turn.ended_at = inf if self._speech else now
        else:
            payload = next(self._noise)
        position = (next(self._sequence), self.frames + 1, self.frames * 20)
        self._write(_MEDIA % (*position, payload, self._sid))
        self.frames += 1
        while self._marks and self._marks[0][0] <= now:
            self.send("mark", name=self._marks.popleft()[1])

    async def say(self, utterance: Utterance, *, barging: bool = False) -> Turn:
        """Returns once the answer begins, or is overdue."""
        self.turns.append(turn := Turn(utterance.text, barging))
        self._speech = deque(utterance.frames)
        await _wait(turn.answered, len(utterance.frames) * FRAME_SECONDS + _UNANSWERED_SECONDS)
        turn.answered.set()  # anything later is too late
        return turn

    async def hear_out(self) -> None:
        await _wait(self._greeted, _UNANSWERED_SECONDS)
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_REPLY_SECONDS):
                while (left := self._plays_until + _REPLY_OVER_SECONDS - monotonic()) > 0:  # noqa: ASYNC110
                    await asyncio.sleep(left)

    async def listen(self) -> None:
        try:
            while True:
                self._obey(await self._socket.recv(decode=False), monotonic())
        except ConnectionClosed:
            self.dropped = True

    def _obey(self, message: bytes, now: float) -> None:
        match orjson.loads(message):
            case {"event": "media", "media": {"payload": payload}}:
                self._play(b64decode(payload), max(now, self._plays_until))
            case {"event": "mark", "mark": {"name": name}}:
                self._marks.append((self._plays_until, name))
            case {"event": "clear"}:
                self._plays_until, self._marks = now, deque((now, name) for _, name in self._marks)
                for turn in self.turns[-1:]:
                    if turn.began_at <= now:
                        turn.cleared_at = min(turn.cleared_at, now)

    def _play(self, mulaw: bytes, plays_at: float) -> None:
        self._plays_until = plays_at + len(mulaw) / RATE
        self._greeted.set()
        if not self.turns or self._speech or (turn := self.turns[-1]).answered.is_set():
            return
        if self._chords:
            if (serial := proof.serial_heard(mulaw)) <= self._last_serial:
                return
            turn.serial = self._last_serial = serial
        turn.answered_at = plays_at
        turn.answered.set()

    def _write(self, text: bytes) -> None:
        """A WebSocket text frame. A mask of zeros costs the server as much as any, and us none."""
        size = bytes([0x80 | len(text)]) if len(text) < 126 else b"\xfe" + len(text).to_bytes(2)
        if not self._socket.transport.is_closing():
            self._socket.transport.write(b"\x81%b\0\0\0\0%b" % (size, text))


class Ticker:
    """One clock for every line. If it falls behind it catches up, and records by how much."""

    def __init__(self) -> None:
        self._phases: list[set[Line]] = [set() for _ in range(_PHASES)]
        self.late_ms: list[float] = []
        self.frames = 0

    @contextmanager
    def driving(self, line: Line) -> Iterator[None]:
        lines = min(self._phases, key=len)
        lines.add(line)
        try:
            yield
        finally:
            lines.remove(line)

    async def run(self) -> None:
        due = monotonic()
        for lines in cycle(self._phases):
            due += FRAME_SECONDS / _PHASES
            await asyncio.sleep(due - monotonic())
            for line in lines:
                line.tick(monotonic())
            if lines:
                self.frames += len(lines)
                self.late_ms.append(max(monotonic() - due, 0) * 1000)


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
