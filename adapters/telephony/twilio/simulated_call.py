"""One call on the simulated carrier: signed webhooks, TwiML, and a media stream in real time."""

import asyncio
import itertools
import json
import secrets
from base64 import b64decode, b64encode
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any
from xml.etree import ElementTree

from websockets import ConnectionClosed
from websockets.asyncio.client import ClientConnection, connect

from adapters.speech import audio
from adapters.telephony.twilio import signature
from adapters.telephony.twilio.simulated_page import SimulatedAccount, SimulatedPage

_FRAME_BYTES, _FRAME_SECONDS = 160, 0.02
_PATIENCE_SECONDS = 60


class SimulatedCall:
    def __init__(
        self, account: SimulatedAccount, fields: dict[str, str], voice_url: str, status_url: str
    ) -> None:
        self.sid = f"CA{secrets.token_hex(16)}"
        self.fields = fields | {"AccountSid": account.sid, "CallSid": self.sid}
        self.returns_marks = self.returns_cleared_marks = True
        self.received: list[tuple[float, dict[str, Any]]] = []  # each frame, with when it came
        self.said, self.played = bytearray(), bytearray()  # the two sides, in step
        self.ended, self.ended_by_gateway = asyncio.Event(), False
        self.redirected: SimulatedPage | None = None  # what it was sent to in place of the stream
        self._account, self._voice_url, self._status_url = account, voice_url, status_url
        self._stream_sid, self._sequence = f"MZ{secrets.token_hex(16)}", itertools.count(1)
        self._socket: ClientConnection | None = None
        self._to_say, self._to_play = bytearray(), bytearray()
        self._marks: deque[tuple[int, str]] = deque()  # due once this much audio has been played
        self._played_bytes = 0
        self._sound_at = self._said_at = 0.0
        self._tasks: list[asyncio.Task[None]] = []

    async def answer(self) -> None:
        await self.open_stream(*await self.fetch_twiml())
        if self.fields["Direction"] != "inbound":  # for those, Twilio reports only the end
            await self.report("in-progress")

    async def fetch_twiml(self) -> tuple[str, dict[str, str]]:
        """The stream's URL, less any query as with Twilio, and its parameters."""
        twiml = ElementTree.fromstring(await self._post(self._voice_url, "in-progress"))
        stream = twiml.find("Connect/Stream")
        if stream is None:
            raise ConnectionRefusedError(twiml.findtext("Say"))
        parameters = {each.attrib["name"]: each.attrib["value"] for each in stream}
        return stream.attrib["url"].partition("?")[0], parameters

    async def open_stream(self, url: str, parameters: dict[str, str]) -> None:
        headers = {signature.HEADER: signature.sign(self._account.auth_token, url)}
        self._socket = await connect(url, additional_headers=headers, proxy=None, compression=None)
        await self.send_raw(
            json.dumps({"event": "connected", "protocol": "Call", "version": "1.0.0"})
        )
        await self.send(
            "start",
            streamSid=self._stream_sid,
            accountSid=self._account.sid,
            callSid=self.sid,
            tracks=["inbound"],
            customParameters=parameters,
            mediaFormat={"encoding": "audio/x-mulaw", "sampleRate": audio.RATE, "channels": 1},
        )
        self._tasks = [asyncio.create_task(self._receive()), asyncio.create_task(self._tick())]

    async def say(self, mulaw: bytes) -> None:
        self._to_say += mulaw
        await self.until(lambda: not self._to_say)
        self._said_at = monotonic()

    async def press(self, digit: str) -> None:
        await self.send("dtmf", track="inbound_track", digit=digit)
        self._said_at = monotonic()

    async def listen(self, quiet_seconds: float = 1.0) -> None:
        """Wait for the gateway to speak, and then to stay quiet for a while."""
        await self.until(lambda: self._said_at < self._sound_at < monotonic() - quiet_seconds)

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait for something to be so, or for the call to end."""
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while not (condition() or self.ended.is_set()):  # noqa: ASYNC110 - once a frame
                await asyncio.sleep(_FRAME_SECONDS)

    async def hang_up(self, status: str = "completed") -> None:
        if not self.ended.is_set():
            await self.send("stop", accountSid=self._account.sid, callSid=self.sid)
            if self._socket:
                await self._socket.close()
            await self.drop()
            await self.report(status)

    async def drop(self) -> None:
        """The connection breaks, with no stop frame and no callback."""
        self.ended.set()
        if self._socket:
            self._socket.transport.abort()
        await asyncio.gather(*self._tasks)

    async def report(self, status: str) -> None:
        await self._post(self._status_url, status)

    async def send(self, event: str, **body: Any) -> None:
        head = {"event": event, "sequenceNumber": str(next(self._sequence))}
        await self.send_raw(json.dumps(head | {"streamSid": self._stream_sid, event: body}))

    async def send_raw(self, frame: str | bytes) -> None:
        if self._socket:
            with suppress(ConnectionClosed):
                await self._socket.send(frame)

    def recording(self) -> bytes:
        """Both sides of the call, as a WAV file."""
        return audio.to_wav(audio.decode(bytes(self.said)) + audio.decode(bytes(self.played)))

    async def _post(self, url: str, status: str) -> str:
        form = self.fields | {"ApiVersion": "2010-04-01", "CallStatus": status}
        return await self._account.post(url, form)

    async def _receive(self) -> None:
        assert self._socket
        with suppress(ConnectionClosed):
            async for message in self._socket:
                frame = json.loads(message)
                self.received.append((monotonic(), frame))
                if frame["streamSid"] == self._stream_sid:
                    self._obey(frame)
        self.ended.set()

    def _obey(self, frame: dict[str, Any]) -> None:
        if frame["event"] == "media":
            self._to_play += b64decode(frame["media"]["payload"])
        elif frame["event"] == "mark":
            self._marks.append((self._played_bytes + len(self._to_play), frame["mark"]["name"]))
        elif frame["event"] == "clear":
            self._to_play.clear()
            self._marks = deque((0, name) for _, name in self._marks if self.returns_cleared_marks)

    async def _tick(self) -> None:
        started = monotonic()
        for number in itertools.count(1):
            await asyncio.sleep(started + number * _FRAME_SECONDS - monotonic())
            if self.ended.is_set():
                return
            if self._to_play:
                self._sound_at = monotonic()
                self._played_bytes += min(len(self._to_play), _FRAME_BYTES)
            self.played += _take_frame(self._to_play)
            self.said += (frame := _take_frame(self._to_say))
            position = {"chunk": str(number), "timestamp": str(20 * (number - 1))}
            await self.send("media", track="inbound", payload=b64encode(frame).decode(), **position)
            while self.returns_marks and self._marks and self._marks[0][0] <= self._played_bytes:
                await self.send("mark", name=self._marks.popleft()[1])


def _take_frame(queue: bytearray) -> bytes:
    frame = bytes(queue[:_FRAME_BYTES]).ljust(_FRAME_BYTES, audio.SILENCE)
    del queue[:_FRAME_BYTES]
    return frame
