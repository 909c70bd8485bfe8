"""Telnyx on loopback, written from its published protocol."""

import asyncio
import json
import secrets
import time
from base64 import b64decode, b64encode
from contextlib import suppress

import aiohttp
from aiohttp import web
from nacl.signing import SigningKey

from adapters.speech import audio
from adapters.telephony.simulated_phone import SimulatedPhone
from adapters.telephony.twilio.simulator import NUMBER
from tests.support.loopback import Loopback
from tests.support.waiting import eventually

CAUSES = {
    "completed": "normal_clearing",
    "busy": "user_busy",
    "no-answer": "timeout",
}


def event_of(event_type, payload):
    data = {"record_type": "event", "id": secrets.token_hex(16), "event_type": event_type}
    return json.dumps({"data": data | {"payload": payload}, "meta": {"attempt": 1}})


def text_from(number, words):
    parties = {"from": {"phone_number": number}, "to": [{"phone_number": NUMBER}]}
    return event_of("message.received", parties | {"direction": "inbound", "text": words})


class SimulatedTelnyx(Loopback):
    def __init__(self):
        self.key, self.api_key = SigningKey.generate(), secrets.token_hex(16)
        self.calls, self.commands, self.webhooks = {}, [], []
        self.failures = []  # HTTP statuses for the next commands to get
        self.code = "10007"  # of those failures
        self.pages, self.replies = [], {}  # texts and calls to responders; texts by idempotency key
        self.echoes_state = True
        self.before_dial_response = None
        self._ringing, self._obeyed, self._tasks = asyncio.Queue(), set(), []

    async def __aexit__(self, *_):
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*(call.drop() for call in self.calls.values()))
        await super().__aexit__()

    @property
    def settings(self):
        return {
            "api_key": self.api_key,
            "public_key": b64encode(bytes(self.key.verify_key)).decode(),
            "connection_id": "1293384261075731499",
            "from_number": NUMBER,
            "api_url": self.url,
        }

    def routes(self):
        return [
            web.post("/v1/calls", self._dial),
            web.post("/v1/calls/{id}/actions/{action}", self._command),
            web.post("/v1/messages", self._text),
        ]

    def call_in(self, number, gateway_url):
        return TelnyxCall(self, "incoming", number, NUMBER, f"{gateway_url}/telnyx/voice")

    async def text_in(self, number, words, gateway_url):
        """Somebody texts the gateway's number. Returns its reply."""
        before = len(self.replies)
        assert await self.post(f"{gateway_url}/telnyx/sms", text_from(number, words)) == 200
        return next((each["text"] for each in list(self.replies.values())[before:]), None)

    async def next_ringing(self):
        call = await asyncio.wait_for(self._ringing.get(), 15)
        await call.tell("call.initiated", direction="outgoing")
        return call

    def sent(self, action):
        return [body for name, body in self.commands if name == action]

    def sign(self, body, age_seconds=0):
        timestamp = str(int(time.time()) - age_seconds)
        signature = self.key.sign(f"{timestamp}|{body}".encode()).signature
        return {
            "telnyx-timestamp": timestamp,
            "telnyx-signature-ed25519": b64encode(signature).decode(),
        }

    async def post(self, url, body):
        self.webhooks.append((body, headers := self.sign(body)))
        async with aiohttp.request("POST", url, data=body, headers=headers) as response:
            return response.status

    def later(self, work):
        async def run():
            with suppress(aiohttp.ClientError):  # the gateway may have stopped
                await work()

        self._tasks.append(asyncio.create_task(run()))

    async def _accept(self, request, action):
        if request.headers.get("Authorization") != f"Bearer {self.api_key}":
            raise web.HTTPUnauthorized
        self.commands.append((action, body := await request.json()))
        if self.failures:
            error = {"code": self.code, "title": "A simulated failure", "detail": json.dumps(body)}
            failure = web.HTTPError(text=json.dumps({"errors": [error]}))
            failure.set_status(self.failures.pop(0))
            raise failure
        return body

    async def _dial(self, request):
        body = await self._accept(request, "dial")
        call = TelnyxCall(self, "outgoing", body["from"], body["to"], body["webhook_url"])
        call.state = body["client_state"]
        if self.before_dial_response:
            await self.before_dial_response(call)
        if "/telnyx/page" in body["webhook_url"]:
            self.pages.append(call)
        else:
            self._ringing.put_nowait(call)
        return web.json_response({"data": {"call_control_id": call.id, "is_alive": False}})

    async def _text(self, request):
        body = await self._accept(request, "message")
        if key := request.headers.get("Idempotency-Key"):
            self.replies.setdefault(key, body)
        else:
            self.pages.append(TelnyxText(self, body))
        return web.json_response({"data": {"id": secrets.token_hex(16)}})

    async def _command(self, request):
        action, call = request.match_info["action"], self.calls[request.match_info["id"]]
        body = await self._accept(request, action)
        if call.over:
            return web.json_response({"errors": [{"code": "90018"}]}, status=422)
        if body["command_id"] not in self._obeyed:
            self._obeyed.add(body["command_id"])
            call.state = body.get("client_state", call.state)
            self.later(lambda: call.carry_out(action, body))
        return web.json_response({"data": {"result": "ok"}})


class TelnyxText:
    is_text = True

    def __init__(self, telnyx, body):
        self._telnyx, self._url = telnyx, body["webhook_url"]
        self.to, self.words = body["to"], body["text"]

    async def report(self, status, *codes):
        payload = {
            "from": {"phone_number": NUMBER},
            "to": [{"phone_number": self.to, "status": status}],
            "errors": [{"code": code, "title": "A simulated failure"} for code in codes],
        }
        assert await self._telnyx.post(self._url, event_of("message.finalized", payload)) == 200


class TelnyxCall(SimulatedPhone):
    is_text = False

    def __init__(self, telnyx, direction, from_, to, webhook_url):
        super().__init__()
        self.id = f"v3:{secrets.token_urlsafe(16)}"
        self.state = self.forwarded_to = self.bridged_to = None
        self.to, self.gathering = to, False
        self.spoken, self.over, self.encoding = [], False, "PCMU"
        self._telnyx, self._direction, self._webhook_url = telnyx, direction, webhook_url
        self._parties = {"from": from_, "to": to}
        telnyx.calls[self.id] = self

    async def answer(self):
        if self._direction == "incoming":
            await self.tell("call.initiated", direction="incoming", state="parked")
        else:
            await self.tell("call.answered")
        await eventually(lambda: self._tasks or self.spoken)

    async def hang_up(self, status="completed"):
        self.over = True
        await self.stop_stream()
        await self.tell("call.hangup", hangup_cause=CAUSES[status])
        if self.bridged_to and not self.bridged_to.over:
            await self.bridged_to.hang_up()

    async def choose(self, digit):
        """Press a key at a prompt. Returns what is said next."""
        assert self.gathering
        self.gathering, before = False, len(self.spoken)
        await self.tell("call.gather.ended", digits=digit, status="valid")
        return (await eventually(lambda: self.spoken[before:]))[0]

    async def stop_stream(self):
        if self._socket:
            await self.send("stop", call_control_id=self.id)
            await self._socket.close()
            await self.drop()
            await self.tell("streaming.stopped")

    def event(self, event_type, **payload):
        state = self.state if self._telnyx.echoes_state else None
        parties = {} if event_type.startswith(("streaming", "call.speak")) else self._parties
        payload = {"call_control_id": self.id, "client_state": state} | parties | payload
        return event_of(event_type, payload)

    async def tell(self, event_type, **payload):
        status = await self._telnyx.post(self._webhook_url, self.event(event_type, **payload))
        assert status == 200, f"the webhook got {status}"

    async def send(self, event, **body):
        await self.send_raw(json.dumps({"event": event, "stream_id": "s", event: body}))

    async def carry_out(self, action, body):
        match action:
            case "answer":
                await self.tell("call.answered")
            case "streaming_start":
                await self.open_stream(body["stream_url"], body["stream_auth_token"])
            case "streaming_stop":
                await self.stop_stream()
            case "speak":
                self.spoken.append(body["payload"])
                await self.tell("call.speak.ended", status="completed")
            case "gather_using_speak":
                await self.tell("call.speak.ended", status="completed")
                self.spoken.append(body["payload"])
                self.gathering = True
            case "bridge":
                self.bridged_to = self._telnyx.calls[body["call_control_id"]]
                self.bridged_to.bridged_to = self
            case "transfer":
                self.forwarded_to = body["to"]
            case "hangup":
                self.ended_by_gateway = True
                await self.hang_up()

    async def open_stream(self, url, token):
        headers = {"x-telnyx-streaming-auth-token": token}
        await self._connect(url, headers)
        await self.send("connected", **headers)
        media_format = {"encoding": self.encoding, "sample_rate": audio.RATE, "channels": 1}
        await self.send("start", call_control_id=self.id, media_format=media_format)
        self._start_clock()

    async def _send_audio(self, number, mulaw):
        payload = b64encode(mulaw).decode()
        await self.send("media", track="inbound", chunk=str(number), payload=payload)

    async def _send_mark(self, name):
        await self.send("mark", name=name)

    async def _send_key(self, digit):
        await self.send("dtmf", digit=digit)

    def _obey(self, message):
        match json.loads(message):
            case {"event": "media", "media": {"payload": payload}}:
                sound = b64decode(payload)
                assert 160 <= len(sound) <= 30 * audio.RATE
                self._to_play += sound
            case {"event": "mark", "mark": {"name": name}}:
                self._queue_mark(name)
            case {"event": "clear"}:
                self._clear()
