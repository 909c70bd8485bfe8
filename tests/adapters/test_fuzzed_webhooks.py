"""Whatever a provider signs and sends, the gateway neither fails nor logs a crash."""

import itertools
from urllib.parse import urlencode

import aiohttp
import pytest
from aiohttp import web
from hypothesis import strategies as st
from yarl import URL

from adapters.telephony.paging import Script
from adapters.telephony.telnyx.events import Note
from adapters.telephony.twilio import signature
from adapters.telephony.twilio.simulator import NUMBER
from tests.support.fuzzing import for_all, json_like, mutated, texts
from tests.support.loopback import Loopback
from tests.support.running import ANA, BILL, MAY, ROTA
from tests.support.telegram import SECRET, TOKEN, SimulatedTelegram
from tests.support.telnyx import SimulatedTelnyx
from tests.support.texting import voice_note
from tests.support.waiting import eventually

FRESH = "<fresh>"  # becomes a new id, or most examples would be dropped as repeats


class Agreeable(Loopback):
    """Every provider's API. It takes any request."""

    def __init__(self):
        self.pages, self._note = [], voice_note(0.1)

    def routes(self):
        return [web.route("*", r"/{path:[\s\S]*}", self._agree)]

    async def _agree(self, request):
        if request.method == "GET":
            return web.Response(body=self._note)
        if "/twilio/page/" in (url := (await request.post()).get("StatusCallback", "")):
            self.pages.append(URL(url).query["page"])
        answer = {"sid": "CA1", "data": {"call_control_id": "v3:1"}}
        return web.json_response(answer | {"ok": True, "result": {"file_path": "voice/1"}})


class Target:
    """A gateway with every provider, a call that it has placed, and a page that it has sent."""

    def __init__(self, kinline, provider, http, caplog):
        self.kinline, self.provider, self._http, self._caplog = kinline, provider, http, caplog
        self.statuses, self._ids = set(), itertools.count(1)

    async def prepare(self):
        await self.kinline.plan(**ROTA)
        await self.kinline.enrol()
        self.call = (await self.kinline.post("/v1/calls", to=BILL))["call_id"]
        await self.kinline.raise_alert()
        self.page = (await eventually(lambda: self.provider.pages))[0]

    def fresh(self, text):
        return text.replace(FRESH, str(next(self._ids)))

    def url(self, path, query):
        return f"{self.kinline.url}{path}?{encoded(query)}".rstrip("?")

    async def post(self, url, body, headers):
        async with self._http.post(URL(url, encoded=True), data=body, headers=headers) as response:
            self.statuses.add(response.status)
            assert response.status in (200, 400, 422), await response.text()
        assert not [each.exc_info for each in self._caplog.records if each.exc_info]


def encoded(form):
    return urlencode(form, errors="replace")


@pytest.fixture
def telnyx():
    return SimulatedTelnyx()  # only to sign with


@pytest.fixture
async def target(start, carrier, telnyx, caplog):
    async with Agreeable() as provider, aiohttp.ClientSession() as http:
        telnyx.url = provider.url
        kinline = await start(
            twilio=dict(carrier.settings) | {"api_url": provider.url},
            telnyx=telnyx.settings,
            asterisk={"secret": SECRET, "ari_url": provider.url},
            telegram={"bot_token": TOKEN, "webhook_secret": SECRET, "api_url": provider.url},
        )
        await (target := Target(kinline, provider, http, caplog)).prepare()
        yield target
    assert 200 in target.statuses


def queries(target):
    return mutated([{}, {"call": target.call}, {"page": target.page}], texts)


async def test_twilios_forms(target, carrier):
    call = {"CallSid": FRESH, "From": MAY, "To": NUMBER, "Direction": "inbound"}
    text = {"MessageSid": FRESH, "From": MAY, "To": NUMBER, "Body": "Good morning"}
    # No mutation makes a URL, so this is the only one that can be fetched.
    sound = {"MediaContentType0": "audio/ogg", "MediaUrl0": f"{target.provider.url}/note"}
    forms = {
        "voice": [call, call | {"Direction": "outbound-api"}],
        "status": [call | {"CallStatus": each} for each in ("ringing", "completed", "busy")],
        "machine": [call | {"AnsweredBy": "machine_start"}],
        "sms": [text, text | sound, text | {"OptOutType": "STOP"}, text | {"Body": "START"}],
        "page/key": [call | {"Digits": each} for each in "123"],
        "page/status": [{"MessageStatus": "failed", "ErrorCode": "30003"}, {"CallStatus": "busy"}],
        "page/parted": [call],
    }
    forms["sms"] += [text | {"From": each} for each in (f"whatsapp:{MAY}", "whatsapp:US.1", ANA)]
    routes = st.sampled_from([*forms, "sms", "sms"])
    requests = routes.flatmap(lambda to: st.tuples(st.just(to), mutated(forms[to], texts)))

    async def check(example):
        (route, form), query = example
        form = {name: target.fresh(value) for name, value in form.items()}
        url = target.url(f"/twilio/{route}", query)
        proof = signature.sign(carrier.account.auth_token, url, form.items())
        await target.post(url, encoded(form), {signature.HEADER: proof})

    await for_all(st.tuples(requests, queries(target)), check, 80)


async def test_telnyxs_events(target, telnyx):
    def event(kind, payload):
        return {"data": {"id": FRESH, "event_type": kind, "payload": payload}}

    script = Script("Hello", "en", room="v3:2")
    notes = [Note(number=MAY), Note(number=BILL, call_id=target.call), Note(onward_from="v3:2")]
    notes += [Note(page=target.page, script=script), Note(page="?", call_id="?", number="?")]
    call = {"call_control_id": FRESH, "from": MAY, "to": NUMBER, "direction": "incoming"}
    call |= {"hangup_cause": "user_busy", "result": "machine", "digits": "1"}
    kinds = ["initiated", "answered", "hangup", "speak.ended", "gather.ended"]
    calls = [
        event(kind, call | {"client_state": state})
        for kind in ["streaming.failed", "call.machine.detection.ended"]
        + [f"call.{each}" for each in kinds]
        for state in [None, *(note.encode() for note in notes)]
    ]
    text = {"to": [{"status": "delivery_failed"}], "errors": [{"code": "1"}], "text": "1"}
    messages = [
        event(f"message.{kind}", text | {"from": {"phone_number": sender}})
        for kind in ("received", "finalized")
        for sender in (MAY, ANA)
    ]
    requests = st.one_of(
        st.tuples(st.just(route), json_like(valid))
        for route, valid in {"voice": calls, "page": calls, "sms": messages}.items()
    )

    async def check(example):
        (route, body), query = example
        body = target.fresh(body)
        await target.post(target.url(f"/telnyx/{route}", query), body, telnyx.sign(body))

    await for_all(st.tuples(requests, queries(target)), check, 80)


async def test_asterisks_reports(target):
    headers = {"Authorization": aiohttp.encode_basic_auth("kinline", SECRET)}
    forms = mutated([{"call": target.call, "status": "BUSY"}], texts).map(encoded)

    async def check(body):
        await target.post(target.url("/asterisk/status", {}), body, headers)

    await for_all(forms | st.binary(max_size=20), check, 20)


async def test_telegrams_updates(target):
    chat, sender = {"id": 42, "type": "private"}, {"id": 42, "language_code": "en-GB"}
    contents = [{"text": "Good morning"}, {"text": "/start"}, {"sticker": {"emoji": "🙂"}}]
    contents += [{"voice": {"file_id": "1"}, "caption": "Listen"}]
    contents += [{"contact": {"phone_number": MAY, "user_id": 42}}]
    updates = [
        {"update_id": FRESH, kind: {"chat": chat, "from": sender} | content}
        for kind in ("message", "edited_message")
        for content in contents
    ]
    url, headers = target.url("/telegram/updates", {}), {"X-Telegram-Bot-Api-Secret-Token": SECRET}

    async def check(body):
        await target.post(url, target.fresh(body), headers)

    await for_all(json_like(updates), check, 80)
    telegram = SimulatedTelegram()
    plea = telegram.update("I can't breathe", user=42) | {"update_id": 10**9 + 7}
    assert await telegram.post(target.kinline, plea) == 200

    async def is_heard():
        return any("breathing" in each["kinds"] for each in await target.kinline.alerts())

    await eventually(is_heard)
