"""Each notifier against something that we did not write: a library, or a real server."""

import asyncio
import base64
import socket
from email import message_from_bytes, policy
from xml.etree import ElementTree

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from standardwebhooks import Webhook
from twilio.http import HttpClient
from twilio.http.response import Response
from twilio.request_validator import RequestValidator
from twilio.rest import Client
from twilio.twiml.messaging_response import MessagingResponse
from twilio.twiml.voice_response import VoiceResponse

from gateway import service
from tests.support.loopback import Receiver
from tests.support.running import ANA, HERS, MAY, ROTA, holding
from tests.support.waiting import eventually

SECRET = f"whsec_{base64.b64encode(b'a key of at least 24 bytes').decode()}"
FALLEN = "I have fallen. The door code is 4471."
BY_MAIL = [{"name": "Ana", "email": "ana@example.org"}]


class Postbox:
    def __init__(self):
        self.letters, self.refusals = [], []

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        if self.refusals:
            return self.refusals.pop(0)
        self.letters.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@pytest.fixture
def postbox():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    box = Postbox()
    server = Controller(
        box,
        "127.0.0.1",
        port,
        authenticator=lambda *its: AuthResult(
            handled=False, success=tuple(its[-1]) == (b"care", b"open sesame")
        ),
        auth_require_tls=False,
    )
    server.start()
    box.settings = {"host": "127.0.0.1", "port": port, "security": "none"}
    box.settings |= {"username": "care", "password": "open sesame", "from_address": "k@example.org"}
    yield box
    server.stop()


@pytest.fixture
async def receiver():
    async with Receiver() as server:
        yield server


@pytest.fixture
async def hooked(start, receiver):
    return await start(webhook={"url": receiver.url, "secret": SECRET, "turns": True})


def verified(receiver):
    return [Webhook(SECRET).verify(body, headers) for headers, body in receiver.requests]


async def told(receiver, event, count=1):
    def found():
        events = [each["data"] for each in verified(receiver) if each["type"] == event]
        return len(events) >= count and events

    return await eventually(found)


async def delivery(kinline, **wanted):
    async def found():
        made = (await kinline.alert_with())["deliveries"]
        return next((each for each in made if wanted.items() <= each.items()), None)

    return await eventually(found)


async def test_twilios_own_library_would_make_the_same_requests(kinline, carrier):
    sent = []

    class Recorder(HttpClient):
        def request(self, method, url, data=None, **_):
            sent.append({name: str(value) for name, value in data.items()})
            return Response(201, "{}")

    await kinline.plan(**ROTA)
    await kinline.raise_alert()
    await eventually(lambda: len(carrier.pages) == 2)
    call, text = sorted(carrier.pages, key=lambda page: page.is_text)
    twilio = Client("AC1", "token", http_client=Recorder(None, is_async=False))
    ends = {"to": ANA, "from_": carrier.settings.from_number}
    status_urls = [each.form["StatusCallback"] for each in (call, text)]
    twilio.calls.create(
        **ends, twiml=call.form["Twiml"], timeout=45, status_callback=status_urls[0]
    )
    twilio.messages.create(
        **ends, body=text.words, validity_period=900, status_callback=status_urls[1]
    )
    assert sent == [call.form, text.form]

    expected, action = VoiceResponse(), call.twiml[0].get("action")
    expected.gather(num_digits=1, timeout=8, action=action).say(call.words, loop=2)
    assert ElementTree.canonicalize(call.form["Twiml"]) == ElementTree.canonicalize(str(expected))

    form, validator = {"From": ANA, "Body": " ok "}, RequestValidator(carrier.account.auth_token)
    headers = {"X-Twilio-Signature": validator.compute_signature(f"{kinline.url}/twilio/sms", form)}
    _, twiml = await kinline.http("POST", "/twilio/sms", key=None, headers=headers, data=form)
    expected = MessagingResponse()
    expected.message(ElementTree.fromstring(twiml).findtext("Message"))
    assert ElementTree.canonicalize(twiml) == ElementTree.canonicalize(str(expected))
    await kinline.alert_with(acknowledged_by="Ana")


async def test_mail_is_retried_and_carries_the_record_but_no_code(start, postbox):
    kinline = await start(smtp=postbox.settings)
    await kinline.plan(responders=BY_MAIL)
    await kinline.enrol(display_name="陈 May\nBcc: x@example.org", access_notes="Code 4471")
    postbox.refusals.append("451 Try later")
    await kinline.talk(FALLEN)
    assert (await delivery(kinline, channel="email", state="sent"))["attempts"] == 2
    (letter,) = postbox.letters
    assert letter["Subject"] == "Kinline EMERGENCY: 陈 May Bcc: x@example.org, a fall."
    assert (letter["To"], letter["X-Rcptto"], letter["Bcc"]) == ("ana@example.org", None, None)
    assert "Allergies: Penicillin" in letter.get_content() and "4471" not in letter.get_content()


@pytest.mark.parametrize(
    ("change", "cause"), [({"password": "wrong"}, "535"), ({"security": "starttls"}, "STARTTLS")]
)
async def test_mail_that_cannot_go_says_why(start, postbox, change, cause):
    kinline = await start(smtp=postbox.settings | change)
    await kinline.plan(responders=BY_MAIL)
    await kinline.raise_alert()

    async def error():
        return (await delivery(kinline, channel="email"))["error"]

    assert cause in await eventually(error) and not postbox.letters


async def test_pagerduty_gets_a_new_incident_for_a_new_danger_and_hears_how_it_ends(
    start, receiver
):
    kinline = await start(pagerduty={"url": receiver.url, "routing_key": "key"})
    receiver.statuses.append(429)
    path = f"/v1/alerts/{(await kinline.raise_alert())['id']}"
    await delivery(kinline, state="sent")
    await kinline.post(f"{path}/ack")
    await kinline.raise_alert(kinds=["stroke"])
    await eventually(lambda: len(receiver.requests) == 4)
    await kinline.post(f"{path}/resolve", outcome="Admitted")
    await eventually(lambda: len(receiver.requests) == 6)
    by_incident = {}
    for event in receiver.bodies:
        by_incident.setdefault(event["dedup_key"], []).append(event["event_action"])
    first, second = by_incident.values()
    assert (first, second) == (
        ["trigger", "trigger", "acknowledge", "resolve"],
        ["trigger", "resolve"],
    )
    assert receiver.bodies[0]["payload"]["severity"] == "critical"


async def test_an_integrator_hears_the_whole_story_signed_and_without_codes(hooked, receiver):
    may = await hooked.enrol(access_notes="Code 4471")
    await hooked.talk(FALLEN)
    path = f"/v1/alerts/{(await hooked.alert_with())['id']}"
    await hooked.post(f"{path}/ack")
    await hooked.post(f"{path}/resolve", outcome="In with 4471")

    (started,), (ended,) = await told(receiver, "call.started"), await told(receiver, "call.ended")
    assert started["call_id"] == ended["call_id"] and ended["caller_id"] == may["id"]
    assert "a fall" in ended["summary"]
    turns = sorted(await told(receiver, "call.turn", 3), key=lambda each: each["index"])
    assert turns[1]["turn"]["text"] == "I have fallen. The door code is [withheld]."
    assert "memory" in [each["doc_type"] for each in await told(receiver, "persona.updated", 2)]
    for event in ("opened", "acknowledged", "resolved"):
        assert (await told(receiver, f"alert.{event}"))[0]["caller"]["phone"] == MAY
    assert not any(b"4471" in body.replace(b"_", b" ").split() for _, body in receiver.requests)
    assert "In with [withheld]" in str(verified(receiver))


async def test_turns_are_sent_only_if_asked_for(start, receiver):
    kinline = await start(webhook={"url": receiver.url, "secret": SECRET})
    await kinline.talk("Hello")
    await told(receiver, "call.ended")
    assert "call.turn" not in [each["type"] for each in receiver.bodies]


async def test_an_event_is_retried_under_one_id_and_a_call_that_nobody_answers_ends(
    hooked, receiver, carrier
):
    receiver.statuses.append(500)
    await hooked.post("/v1/calls", to=MAY)
    await (await carrier.next_ringing()).report("no-answer")
    assert [each["status"] for each in await told(receiver, "call.ended", 2)] == ["no-answer"] * 2
    assert len({headers["webhook-id"] for headers, _ in receiver.requests}) == 1


async def test_nothing_is_sent_of_somebody_erased_meanwhile(hooked, receiver, store):
    receiver.statuses.append(500)
    await hooked.update(soul={"style": "chatty"})
    (update,) = await told(receiver, "persona.updated")
    await hooked.client.request("DELETE", HERS)

    async def gone():
        return not await holding(store, update["caller_id"])

    await eventually(gone)
    assert len(receiver.requests) == 1


async def test_a_webhook_that_hangs_holds_up_nothing_else(hooked, receiver, carrier):
    receiver.hangs = True
    await hooked.plan(**ROTA)
    for number in range(40):
        await hooked.raise_alert(f"202-555-01{number + 50}")
    await eventually(lambda: len(carrier.pages) == 80, 8)


async def test_the_webhook_hears_of_an_alert_with_the_store_down(hooked, receiver, redis):
    redis.kill()
    await hooked.raise_alert()
    await told(receiver, "alert.opened")


async def test_the_heartbeat_stops_while_the_store_is_down(start, receiver, redis, monkeypatch):
    monkeypatch.setattr(service, "BEAT_SECONDS", 0.05)
    await start(heartbeat_url=receiver.url)
    await eventually(lambda: len(receiver.requests) > 2)
    redis.kill()
    await asyncio.sleep(0.3)
    receiver.requests.clear()
    await asyncio.sleep(0.5)
    assert not receiver.requests
    redis.revive()
    await eventually(lambda: receiver.requests)


async def test_erasing_her_ends_her_pagerduty_incident(start, receiver):
    kinline = await start(pagerduty={"url": receiver.url, "routing_key": "key"})
    await kinline.enrol()
    await kinline.raise_alert()
    await delivery(kinline, state="sent")
    await kinline.client.request("DELETE", HERS)
    await eventually(lambda: len(receiver.requests) == 2)
    trigger, end = receiver.bodies
    assert (end["event_action"], end["dedup_key"]) == ("resolve", trigger["dedup_key"])
