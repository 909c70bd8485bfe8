"""Places calls as Twilio does, with a signed webhook and then a stream, and says how they went."""

import asyncio
import secrets
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from itertools import count, cycle, islice
from xml.etree import ElementTree

import aiohttp
from websockets import WebSocketException
from websockets.asyncio.client import connect

from adapters.telephony.twilio import signature
from benchmarks.speed.line import ACCOUNT_SID, Line, Ticker, Turn
from benchmarks.speed.servers import SECRET, Rig

Talk = Callable[[Line], Awaitable[None]]

_PHONES = (f"+1555{number}" for number in count(2_000_000))


class Exchange:
    def __init__(self, rig: Rig, people: int | None = None) -> None:
        """Every call is a new person's, unless so many `people` ring by turns."""
        self._rig, self._phones = rig, cycle(islice(_PHONES, people))
        self.ticker = Ticker()
        self.turns: list[tuple[str, list[Turn]]] = []  # of each call that connected, by number
        self.outcomes = Counter[str]()

    async def call(self, talk: Talk) -> None:
        try:
            outcome = await self._call(next(self._phones), f"CA{secrets.token_hex(16)}", talk)
        except (aiohttp.ClientError, WebSocketException, OSError):  # timeouts among them
            outcome = "failed"
        self.outcomes[outcome] += 1

    async def _call(self, phone: str, sid: str, talk: Talk) -> str:
        twiml = await self._ring(phone, sid)
        if (stream := twiml.find("Connect/Stream")) is None:
            return "refused" if twiml.find("Dial") is None else "forwarded"
        url = stream.attrib["url"]
        if not url.startswith(self._rig.server.url.replace("http", "ws") + "/"):
            raise ValueError(f"The stream is not on the server under test: {url}")
        async with connect(
            url,
            additional_headers={signature.HEADER: signature.sign(SECRET, url)},
            compression=None,
            proxy=None,
            ping_interval=None,
            close_timeout=2,
        ) as socket:
            line = Line(socket, chords=self._rig.engines == "stand-ins")
            self.turns.append((phone, line.turns))
            line.start(sid, {each.attrib["name"]: each.attrib["value"] for each in stream})
            async with alongside(line.listen):
                with self.ticker.driving(line):
                    await talk(line)
            line.send("stop", accountSid=ACCOUNT_SID, callSid=sid)
            return "dropped" if line.dropped else "completed"

    async def _ring(self, phone: str, sid: str) -> ElementTree.Element:
        url = f"{self._rig.server.url}/twilio/voice"
        form = {"AccountSid": ACCOUNT_SID, "CallSid": sid, "CallStatus": "ringing"}
        form |= {"Direction": "inbound", "From": phone, "To": "+12025550100"}
        headers = {signature.HEADER: signature.sign(SECRET, url, form.items())}
        async with self._rig.http.post(url, data=form, headers=headers) as response:
            response.raise_for_status()
            return ElementTree.fromstring(await response.read())


@asynccontextmanager
async def alongside(duty: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    """Runs the duty for as long as the block, and raises whatever it died of."""
    task = asyncio.ensure_future(duty())
    try:
        yield
    finally:
        if not task.cancel():
            task.result()
