"""Signatures are made by Twilio's own library, so that these do not check us against ourselves."""

import inspect
from xml.etree import ElementTree

import pytest
from twilio.request_validator import RequestValidator
from twilio.rest.api.v2010.account.call import CallList
from twilio.twiml.voice_response import VoiceResponse
from websockets import InvalidStatus
from websockets.asyncio.client import connect

from tests.support.running import ANA, MAY, ROTA
from tests.support.waiting import eventually

FORM = {"CallSid": "CA1", "From": MAY, "Direction": "inbound", "CallerName": "", "City": " Zoë "}
PUBLIC = "https://gw.example:8443/care"


def signed(carrier, url, form=()):
    validator = RequestValidator(carrier.account.auth_token)
    return {"X-Twilio-Signature": validator.compute_signature(url, dict(form))}


async def webhook(kinline, path, headers, form=FORM):
    return await kinline.http("POST", path, key=None, headers=headers, data=form)


@pytest.mark.parametrize("signed_base", [PUBLIC, "https://gw.example/care"])
async def test_behind_a_proxy_the_public_url_is_what_is_signed(start, carrier, signed_base):
    kinline = await start(public_url=PUBLIC)
    headers = signed(carrier, f"{signed_base}/twilio/voice?a=b%20c", FORM)
    status, twiml = await webhook(
        kinline, "/twilio/voice?a=b%20c", headers | {"X-Forwarded-Host": "x"}
    )
    assert status == 200

    token = ElementTree.fromstring(twiml).find(".//Parameter").get("value")
    expected = VoiceResponse()
    expected.connect().stream(url="wss://gw.example:8443/care/twilio/stream").parameter(
        "token", token
    )
    expected.say("Sorry, Kinline cannot take calls just now. In an emergency, call 911.")
    expected.hangup()
    assert ElementTree.canonicalize(twiml) == ElementTree.canonicalize(str(expected))
    assert len(token) < 490


@pytest.mark.parametrize("path", ["/twilio/voice", "/twilio/status"])
async def test_no_header_makes_a_wrong_signature_right(start, carrier, path):
    kinline = await start(public_url=PUBLIC)
    forged = {
        "Host": "evil.example",
        "X-Forwarded-Host": "evil.example",
        "X-Forwarded-Proto": "https",
    }
    for headers in (
        {},
        {"X-Twilio-Signature": "é"},
        signed(carrier, f"https://evil.example{path}", FORM) | forged,
        signed(carrier, kinline.url + path, FORM),
        signed(carrier, PUBLIC + path, FORM | {"From": "+12025550199"}),
    ):
        status, body = await webhook(kinline, path, headers)
        assert (status, body["code"]) == (403, "bad_signature")


async def test_the_media_socket_needs_a_signature_with_or_without_a_slash(start, carrier):
    kinline = await start(public_url=PUBLIC)
    local = kinline.url.replace("http", "ws") + "/twilio/stream"
    with pytest.raises(InvalidStatus, match="403"):
        await connect(local, proxy=None)
    for url in ("wss://gw.example:8443/care/twilio/stream", "wss://gw.example/care/twilio/stream/"):
        async with connect(local, additional_headers=signed(carrier, url), proxy=None) as socket:
            assert socket.response.status_code == 101


async def test_a_stream_token_needs_no_query_string_and_works_once_on_any_replica(start, carrier):
    first, second = await start(), await start()
    call = carrier.call_in(MAY, first.url)
    url, parameters = await call.fetch_twiml()
    await call.open_stream(url, parameters)
    await call.listen(0.1)
    assert call.received

    for gateway in (first, second):
        again = carrier.call_in(MAY, gateway.url)
        again.sid = call.sid
        await again.open_stream(gateway.url.replace("http", "ws") + "/twilio/stream", parameters)
        await again.listen()
        assert again.ended.is_set() and not again.received
    assert not call.ended.is_set()


@pytest.mark.parametrize("fault", ["missing", "forged", "another call's", "a chat's", "expired"])
async def test_a_stream_with_a_bad_token_is_refused(kinline, carrier, fault, monkeypatch):
    call = carrier.call_in(MAY, kinline.url)
    url, parameters = await call.fetch_twiml()
    if fault == "expired":
        monkeypatch.setattr("gateway.keys.TOKEN_SECONDS", {"stream": -1, "chat": 60})
    parameters = {
        "missing": {},
        "forged": {"token": parameters["token"][:-4] + "AAAA"},
        "another call's": (await carrier.call_in(MAY, kinline.url).fetch_twiml())[1],
        "a chat's": {"token": (await kinline.post("/v1/chat/tokens", phone=MAY))["token"]},
        "expired": parameters,
    }[fault]
    await call.open_stream(url, parameters)
    await call.listen()
    assert call.ended.is_set() and not call.received


async def test_a_busy_api_is_tried_again_and_a_failed_one_is_not(kinline, carrier):
    carrier.failures = [429]
    await kinline.post("/v1/calls", to=MAY)
    await carrier.next_ringing()
    assert len(carrier.requests) == 2

    carrier.failures = [500]
    path = f"/v1/calls/{(await kinline.post('/v1/calls', to=MAY))['call_id']}"

    async def failure():
        return (await kinline.get(path))["error"]

    assert "500: A simulated failure" in await eventually(failure)
    assert (await kinline.get(path))["status"] == "failed"
    assert len(carrier.requests) == 3


async def test_hanging_up_a_call_that_has_ended_is_success(kinline, carrier):
    await kinline.gateway.carriers["twilio"].hang_up("CAgone", answered=True)
    assert carrier.requests == [[("Status", "completed")]]


async def test_a_hangup_is_tried_again_since_the_fallback_would_ring_the_nurse(kinline, carrier):
    carrier.failures += [503]
    await kinline.gateway.carriers["twilio"].hang_up("CAgone", answered=True)


@pytest.mark.parametrize(
    ("secret", "named", "used", "status"),
    [
        ("shared", "HMAC_SHA256", "HMAC_SHA256", 200),
        ("shared", "HMAC_SHA1", "HMAC_SHA1", 200),
        ("shared", "HMAC_SHA256", "HMAC_SHA1", 403),
        ("shared", "HMAC_MD5", "HMAC_SHA1", 403),
        ("another", "HMAC_SHA256", "HMAC_SHA256", 403),
    ],
)
async def test_a_shared_key_signs_with_the_hash_that_is_named(
    start, carrier, secret, named, used, status
):
    kinline = await start(twilio=dict(carrier.settings) | {"shared_key": "shared"})
    signature = RequestValidator(secret).compute_signature(
        f"{kinline.url}/twilio/voice", FORM, used
    )
    headers = {
        "X-Twilio-Signature": signature,
        "X-Twilio-Webhooks-Signature-Settings": f"key=k1, algorithm={named}",
    }
    assert (await webhook(kinline, "/twilio/voice", headers))[0] == status


@pytest.mark.parametrize(("api", "verbs"), [(True, ["Say", "Dial", "Hangup"]), (False, ["Hangup"])])
async def test_if_the_stream_dies_the_carrier_forwards_to_whoever_is_on_call(
    start, carrier, api, verbs
):
    kinline = await start(**{} if api else {"twilio": {"auth_token": carrier.account.auth_token}})
    await kinline.plan(**ROTA)
    await kinline.enrol(language="zh")
    await eventually(lambda: kinline.gateway.records.standby.at(MAY))
    headers = signed(carrier, f"{kinline.url}/twilio/voice", FORM)
    twiml = ElementTree.fromstring((await webhook(kinline, "/twilio/voice", headers))[1])
    assert [each.tag for each in twiml] == ["Connect", *verbs]
    if api:
        assert twiml.findtext("Dial") == ANA and "911" in twiml.findtext("Say")
        assert twiml.find("Say").get("language") == "cmn-CN"


@pytest.mark.parametrize(("key", "outcome"), [(None, "voicemail"), ("1", "confirmed")])
async def test_machine_detection_is_only_a_hint(start, carrier, clock, key, outcome):
    kinline = await start(twilio=dict(carrier.settings) | {"machine_detection": True})
    await kinline.schedule()
    clock.set("09:00")
    call = await carrier.next_ringing()
    asked = dict(carrier.requests[0])
    known = {name.replace("_", "") for name in inspect.signature(CallList.create).parameters}
    assert set(map(str.lower, asked)) <= known and asked["AsyncAmd"] == "true"
    await call.answer()
    verdict = {"CallSid": call.sid, "AnsweredBy": "machine_start"}
    await carrier.account.post(asked["AsyncAmdStatusCallback"], verdict)
    await call.listen(0.3)
    if key:
        await call.press(key)
        await call.listen(0.3)
    await call.hang_up()
    await kinline.on_the_roll(outcomes=[outcome])
