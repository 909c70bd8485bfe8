"""Asterisk on loopback, written from its documents. It acts as the manual's dialplan would."""

import asyncio
import json
import secrets

import aiohttp
from aiohttp import web

from adapters.speech import audio
from adapters.telephony.simulated_phone import SimulatedPhone
from adapters.telephony.twilio.simulator import NUMBER
from tests.support.loopback import Loopback

DIAL_STATUSES = {"completed": "ANSWER", "busy": "BUSY", "no-answer": "NOANSWER"}


class SimulatedAsterisk(Loopback):
    def __init__(self):
        self.secret = secrets.token_hex(16)
        self.gateway_url = None  # which a real one has in its configuration
        self.calls, self.globals, self.originated = {}, {}, []
        self.failures = []  # HTTP statuses for the next requests to get
        self._ringing = asyncio.Queue()

    async def __aexit__(self, *_):
        await asyncio.gather(*(call.drop() for call in self.calls.values()))
        await super().__aexit__()

    @property
    def settings(self):
        return {"secret": self.secret, "ari_url": self.url, "from_number": NUMBER}

    @property
    def credentials(self):
        return {"Authorization": aiohttp.encode_basic_auth("kinline", self.secret)}

    def routes(self):
        return [
            web.post("/v1/channels", self._originate),
            web.delete("/v1/channels/{id}", self._hang_up),
            web.post("/v1/asterisk/variable", self._set_global),
        ]

    def call_in(self, number, gateway_url):
        self.gateway_url = gateway_url
        return AsteriskCall(self, f"1800000000.{len(self.calls)}", {"KINLINE_NUMBER": number})

    async def next_ringing(self):
        return await asyncio.wait_for(self._ringing.get(), 15)

    def _accept(self, request):
        if request.headers.get("Authorization") != self.credentials["Authorization"]:
            raise web.HTTPUnauthorized
        if self.failures:
            failure = web.HTTPError(text='{"message": "A simulated failure"}')
            failure.set_status(self.failures.pop(0))
            raise failure

    async def _originate(self, request):
        self._accept(request)
        variables, channel_id = (await request.json())["variables"], request.query["channelId"]
        self.originated.append(dict(request.query) | variables)
        if channel_id in self.calls:
            raise web.HTTPConflict
        self._ringing.put_nowait(AsteriskCall(self, channel_id, variables))
        return web.json_response({"id": channel_id, "state": "Down"})

    async def _hang_up(self, request):
        self._accept(request)
        call = self.calls.get(request.match_info["id"])
        if call is None or call.over:
            raise web.HTTPNotFound
        call.ended_by_gateway = True
        await call.hang_up()
        return web.Response(status=204)

    async def _set_global(self, request):
        self._accept(request)
        self.globals[request.query["variable"]] = request.query["value"]
        return web.Response(status=204)


class AsteriskCall(SimulatedPhone):
    def __init__(self, pbx, channel_id, variables):
        super().__init__()
        self.id, self.over, self.returns_cleared_marks = channel_id, False, False
        self._pbx, self._variables = pbx, variables | {"KINLINE_CHANNEL": channel_id}
        pbx.calls[channel_id] = self

    @property
    def forwarded_to(self):
        """The dialplan looks once the socket has closed."""
        return self.ended.is_set() and self._pbx.globals.get(f"KINLINE_TRANSFER_{self.id}")

    @property
    def queued_seconds(self):
        return len(self._to_play) / audio.RATE

    async def answer(self):
        url = f"{self._pbx.gateway_url.replace('http', 'ws')}/asterisk/voice"
        await self._connect(url, self._pbx.credentials, subprotocols=["media"])
        assert self._socket.subprotocol == "media"
        await self.send(
            "MEDIA_START", format="ulaw", optimal_frame_size=160, channel_variables=self._variables
        )
        self._start_clock()

    async def hang_up(self, status="completed"):
        self.over = True
        if self._socket:
            await self._socket.close()
        await self.drop()
        if call_id := self._variables.get("__KINLINE_CALL"):
            url = f"{self._pbx.gateway_url}/asterisk/status"
            form = {"call": call_id, "status": DIAL_STATUSES.get(status, "CHANUNAVAIL")}
            async with aiohttp.request("POST", url, data=form, headers=self._pbx.credentials) as r:
                assert r.status == 200

    async def send(self, event, **body):
        await self.send_raw(json.dumps({"event": event, "channel_id": "websocket-1"} | body))

    async def _send_audio(self, number, mulaw):
        await self.send_raw(mulaw)

    async def _send_mark(self, name):
        await self.send("MEDIA_MARK_PROCESSED", correlation_id=name)

    async def _send_key(self, digit):
        await self.send("DTMF_END", digit=digit)

    def _obey(self, message):
        if isinstance(message, bytes):
            self._to_play += message
            assert len(message) <= 65_500, "Asterisk would hang up"
            assert len(message) % 160 == 0 and self.queued_seconds <= 20, "it would lose audio"
            return
        match json.loads(message):
            case {"command": "MARK_MEDIA", "correlation_id": name}:
                self._queue_mark(name)
            case {"command": "FLUSH_MEDIA"}:
                self._clear()
