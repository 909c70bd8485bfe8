"""One call on the simulated carrier: signed webhooks, TwiML, and a media stream in real time."""

import itertools
import json
import secrets
from base64 import b64decode, b64encode
from time import monotonic
from typing import Any
from xml.etree import ElementTree

from adapters.speech import audio
from adapters.telephony.simulated_phone import SimulatedPhone
from adapters.telephony.twilio import signature
from adapters.telephony.twilio.simulated_page import SimulatedAccount, SimulatedPage


class SimulatedCall(SimulatedPhone):
    def __init__(
        self, account: SimulatedAccount, fields: dict[str, str], voice_url: str, status_url: str
    ) -> None:
        super().__init__()
        self.sid = f"CA{secrets.token_hex(16)}"
        self.fields = fields | {"AccountSid": account.sid, "CallSid": self.sid}
        self.received: list[tuple[float, dict[str, Any]]] = []  # each frame, with when it came
        self.redirected: SimulatedPage | None = None  # what it was sent to in place of the stream
        self._account, self.voice_url, self._status_url = account, voice_url, status_url
        self._stream_sid, self._sequence = f"MZ{secrets.token_hex(16)}", itertools.count(1)

    async def answer(self) -> None:
        await self.open_stream(*await self.fetch_twiml())
        if self.fields["Direction"] != "inbound":  # for those, Twilio reports only the end
            await self.report("in-progress")

    async def fetch_twiml(self) -> tuple[str, dict[str, str]]:
        """The stream's URL, less any query as with Twilio, and its parameters."""
        twiml = self.twiml = ElementTree.fromstring(await self._post(self.voice_url, "in-progress"))
        stream = twiml.find("Connect/Stream")
        if stream is None:
            raise ConnectionRefusedError(twiml.findtext("Say"))
        parameters = {each.attrib["name"]: each.attrib["value"] for each in stream}
        return stream.attrib["url"].partition("?")[0], parameters

    async def open_stream(self, url: str, parameters: dict[str, str]) -> None:
        headers = {signature.HEADER: signature.sign(self._account.auth_token, url)}
        await self._connect(url, headers)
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
        self._start_clock()

    async def hang_up(self, status: str = "completed") -> None:
        if not self.ended.is_set():
            await self.send("stop", accountSid=self._account.sid, callSid=self.sid)
            if self._socket:
                await self._socket.close()
            await self.drop()
            await self.report(status)

    async def report(self, status: str) -> None:
        await self._post(self._status_url, status)

    async def send(self, event: str, **body: Any) -> None:
        head = {"event": event, "sequenceNumber": str(next(self._sequence))}
        await self.send_raw(json.dumps(head | {"streamSid": self._stream_sid, event: body}))

    async def _post(self, url: str, status: str) -> str:
        form = self.fields | {"ApiVersion": "2010-04-01", "CallStatus": status}
        return await self._account.post(url, form)

    async def _send_audio(self, number: int, mulaw: bytes) -> None:
        position = {"chunk": str(number), "timestamp": str(20 * (number - 1))}
        await self.send("media", track="inbound", payload=b64encode(mulaw).decode(), **position)

    async def _send_mark(self, name: str) -> None:
        await self.send("mark", name=name)

    async def _send_key(self, digit: str) -> None:
        await self.send("dtmf", track="inbound_track", digit=digit)

    def _obey(self, message: str | bytes) -> None:
        frame = json.loads(message)
        self.received.append((monotonic(), frame))
        if frame["streamSid"] != self._stream_sid:
            return
        if frame["event"] == "media":
            self._to_play += b64decode(frame["media"]["payload"])
        elif frame["event"] == "mark":
            self._queue_mark(frame["mark"]["name"])
        elif frame["event"] == "clear":
            self._clear()
