"""Walks the real route table, with every carrier and messenger set up, as each kind of stranger."""

import json
import re
from contextlib import suppress

import aiohttp
import pytest
from websockets import ConnectionClosed, InvalidStatus
from websockets.asyncio.client import connect

from gateway.api.access import roles_for
from gateway.api.app import make_app
from gateway.cli.client import caller_path
from tests.support.asterisk import SimulatedAsterisk
from tests.support.running import BILL, HERS, KEY, MAY
from tests.support.telegram import SimulatedTelegram

ROLES = {"A": "admin", "C": "coordinator", "I": "integration", "R": "responder"}
MATRIX = """
    ACIR GET    /v1/alerts
    ACIR POST   /v1/alerts
    ACIR GET    /v1/alerts/{id}
    ACIR POST   /v1/alerts/{id}/ack
    ACIR POST   /v1/alerts/{id}/resolve
    ACIR POST   /v1/alerts/{id}/put-through
    ACIR GET    /v1/calls/{id}
    ACIR GET    /v1/escalation
    ACIR GET    /v1/roll-call
    ACIR POST   ~/vouch
    ACI- GET    ~
    ACI- POST   ~
    ACI- DELETE ~
    ACI- POST   ~/call-end
    ACI- GET    ~/calls
    ACI- GET    ~/days
    ACI- GET    ~/digest
    ACI- GET    ~/doses
    ACI- POST   ~/doses
    ACI- GET    ~/export
    ACI- GET    ~/facts
    ACI- DELETE ~/facts/{id}
    ACI- POST   ~/feedback
    ACI- POST   ~/handles
    ACI- DELETE ~/handles/{handle}
    ACI- GET    ~/memories
    ACI- POST   ~/memories
    ACI- GET    ~/memories/{name}
    ACI- DELETE ~/memories/{name}
    ACI- POST   ~/memories/{name}/retire
    ACI- PUT    ~/persona
    ACI- GET    ~/persona/{document}
    ACI- GET    ~/persona/{document}/diff
    ACI- POST   ~/persona/{document}/rollback
    ACI- GET    ~/persona/{document}/versions
    ACI- PUT    ~/phone
    ACI- GET    ~/search
    ACI- GET    ~/snapshot
    ACI- GET    /metrics
    ACI- GET    /v1/aliases
    ACI- POST   /v1/aliases
    ACI- DELETE /v1/aliases
    ACI- GET    /v1/callers
    ACI- POST   /v1/callers
    ACI- POST   /v1/callers/restore
    ACI- POST   /v1/calls
    ACI- POST   /v1/calls/{id}/end
    ACI- POST   /v1/chat/tokens
    ACI- GET    /v1/doses
    ACI- GET    /v1/report
    ACI- GET    /v1/roster
    ACI- POST   /v1/roster
    ACI- POST   /v1/screen
    AC-- PUT    /v1/escalation
    A-I- POST   /mcp
    A--- GET    /v1/audit
    A--- GET    /v1/staff
    A--- POST   /v1/staff
    A--- DELETE /v1/staff/{name}
    A--- POST   /v1/staff/{name}/link
"""
KEYED = {
    f"{method} {path.replace('~', '/v1/caller/{phone}')}": {ROLES[r] for r in who if r != "-"}
    for who, method, path in map(str.split, MATRIX.strip().splitlines())
}
PUBLIC = {
    *("GET /", "GET /oncall", "GET /me", "GET /widget.js", "GET /static"),
    *("GET /health", "GET /v1/health", "GET /openapi.json"),
}
BY_HELLO = {
    "GET /v1/chat": {"a chat token"},
    "GET /v1/oncall": set(ROLES.values()),
    "GET /v1/try-call": {"admin", "coordinator"},
}
BY_CHAT_TOKEN = {
    *("GET /v1/me", "POST /v1/me/memories"),
    *("DELETE /v1/me/memories/{id}", "DELETE /v1/me/details"),
}
BY_COOKIE = {"GET /v1/session", "DELETE /v1/session"}
BY_SIGNATURE = {
    *("POST /twilio/voice", "POST /twilio/status", "POST /twilio/machine", "POST /twilio/sms"),
    *("POST /twilio/page/key", "POST /twilio/page/status", "POST /twilio/page/parted"),
    *("GET /twilio/stream", "GET /twilio/relay"),
    *("POST /telnyx/voice", "POST /telnyx/page", "POST /telnyx/sms"),
    *("GET /asterisk/voice", "POST /asterisk/status", "POST /telegram/updates"),
}
EACH_ITS_OWN_WAY = {"POST /v1/session", "POST /v1/chat/visitors", "GET /telnyx/stream"}


@pytest.fixture
async def everything(start, telnyx):
    async with SimulatedTelegram() as telegram, SimulatedAsterisk() as pbx:
        yield await start(
            telnyx=telnyx.settings, asterisk=pbx.settings, telegram=telegram.by_webhook
        )


async def chat_token(kinline, phone):
    return (await kinline.post("/v1/chat/tokens", phone=phone))["token"]


async def add(kinline, role):
    return (await kinline.post("/v1/staff", name=f"The {role}", role=role))["key"]


async def askers(kinline):
    strangers = {"no key": None, "part of the key": KEY[:-1], "not ASCII": "é"}
    staff = {role: await add(kinline, role) for role in ROLES.values()}
    return strangers | staff | {"a chat token": await chat_token(kinline, BILL)}


async def ask(kinline, route, key, body=None, method=None):
    """The admin key is in the query string too, where it must count for nothing."""
    usual, path = route.split()
    path = re.sub(r"{\w+}", "x", path.replace("{phone}", MAY))
    return await kinline.http(method or usual, f"{path}?key={KEY}&token={KEY}", body, key=key)


async def answer_to(kinline, route, *frames, headers=None):
    """A socket's first frame, or else the code that it was closed or refused with."""
    url = kinline.url.replace("http", "ws") + route.split()[1]
    try:
        async with connect(url, additional_headers=headers, proxy=None) as socket:
            with suppress(ConnectionClosed):
                for frame in frames:
                    await socket.send(json.dumps(frame))
                return json.loads(await socket.recv())["type"]
            return socket.close_code
    except InvalidStatus as refusal:
        return refusal.response.status_code


async def test_every_route_is_in_exactly_one_of_these_lists(everything):
    table = {
        f"{route.method.replace('HEAD', 'GET')} {route.resource.canonical}"
        for route in make_app(everything.gateway).router.routes()
    }
    lists = KEYED, PUBLIC, BY_HELLO, BY_CHAT_TOKEN, BY_COOKIE, BY_SIGNATURE, EACH_ITS_OWN_WAY
    assert sorted(table) == sorted(route for each in lists for route in each)


def test_a_route_that_nobody_has_given_roles_is_for_admins_alone():
    assert roles_for("GET /v1/caller/{phone}/something-new") == ("admin",)


async def test_a_keyed_route_lets_in_its_own_roles_and_nobody_else(everything):
    for asker, key in (await askers(everything)).items():
        for route, roles in KEYED.items():
            refusal = 403 if asker in ROLES.values() else 401
            for method in [None, "HEAD"] if route.startswith("GET") else [None]:
                if asker not in roles:
                    status, _ = await ask(everything, route, key, method=method)
                    assert status == refusal, (asker, route, method)
            if asker in roles:
                status, _ = await ask(everything, route, key)
                assert status not in (401, 403, 500), (asker, route)


async def test_a_socket_is_ready_only_for_its_own_kind_of_token(everything):
    for asker, key in (await askers(everything)).items():
        for route, allowed in BY_HELLO.items():
            hello = {"type": "hello", "token": key, "rate": 8000}
            answer = await answer_to(everything, route, hello)
            assert answer == ("ready" if asker in allowed else 4401), (asker, route)
    for route in BY_HELLO:
        headers = {"Authorization": f"Bearer {KEY}"}
        assert await answer_to(everything, route, {"type": "ping"}, headers=headers) == 4401


async def test_no_key_stands_in_for_a_signature_a_cookie_or_a_chat_token(everything):
    for asker, key in (await askers(everything)).items():
        bearer = {"Authorization": f"Bearer {key}"} if key and key.isascii() else {}
        for route in BY_SIGNATURE:
            if route.startswith("GET"):
                status = await answer_to(everything, route, headers=bearer)
            else:
                status, _ = await ask(everything, route, key, {})
            assert status in (401, 403), (asker, route)
        for route in BY_COOKIE | BY_CHAT_TOKEN:
            status, _ = await ask(everything, route, key)
            passes = asker == "a chat token" and route in BY_CHAT_TOKEN
            assert (status != 401) == passes, (asker, route)

        assert (await ask(everything, "POST /v1/chat/visitors", key, {}))[0] == 403
        signed_in, _ = await ask(everything, "POST /v1/session", None, {"key": key or ""})
        expected = {"admin": 200, "coordinator": 200, "responder": 200, "integration": 403}
        assert signed_in == expected.get(asker, 401), asker
        assert (await ask(everything, "POST /v1/session", key, {"link": key or ""}))[0] == 401
    assert not everything.gateway.conversations and await everything.alerts() == []


async def test_a_telnyx_stream_needs_the_token_that_was_made_for_it(everything):
    audio = {"encoding": "PCMU", "sample_rate": 8000, "channels": 1}
    start = {"event": "start", "start": {"call_control_id": "v3:x", "media_format": audio}}
    for token in ("", KEY, await chat_token(everything, BILL)):
        headers = {"x-telnyx-streaming-auth-token": token}
        assert await answer_to(everything, "GET /telnyx/stream", start, headers=headers) == 4401


async def test_a_cookie_has_its_accounts_role_and_is_made_only_by_signing_in(kinline):
    body = {"key": await add(kinline, "responder")}
    async with aiohttp.request("POST", f"{kinline.url}/v1/session", json=body) as response:
        ((name, cookie),) = response.cookies.items()
    for value, expected in [
        (cookie.value, [200, 200, 403]),
        (KEY, [401, 401, 401]),
        (await chat_token(kinline, BILL), [401, 401, 401]),
    ]:
        headers = {"Cookie": f"{name}={value}"}
        paths = "/v1/session", "/v1/alerts", "/v1/callers"
        found = [await kinline.http("GET", path, key=None, headers=headers) for path in paths]
        assert [status for status, _ in found] == expected


async def test_what_is_public_says_nothing_of_any_caller(everything):
    await everything.enrol(BILL, display_name="Wilberforce")
    await everything.raise_alert(BILL)
    for route in PUBLIC - {"GET /static"}:
        status, body = await ask(everything, route, None)
        assert status == 200 and "Wilberforce" not in str(body) and KEY not in str(body), route
    assert (await everything.http("GET", "/static/lib/dom.js", key=None))[0] == 200
    assert (await everything.http("GET", "/static/..%2Fpages.py", key=None))[0] in (403, 404)


async def test_one_callers_token_reaches_nothing_of_anothers(kinline):
    may, _ = await kinline.enrol(), await kinline.post(caller_path(BILL), display_name="Bill")
    memory = await kinline.remember("Her cat is called Mochi", key="pet")
    await kinline.update(identity={"likes": ["jasmine"]})
    before, token = await kinline.get(HERS), await chat_token(kinline, BILL)

    async def his(method, path, body=None):
        return await kinline.http(method, f"{path}?phone={MAY[2:]}&id={may['id']}", body, key=token)

    status, page = await his("GET", "/v1/me")
    assert (status, page["name"]) == (200, "Bill")
    assert not re.search("Mochi|jasmine|Penicillin", str(page))
    for name in (memory["id"], "pet"):
        assert (await his("DELETE", f"/v1/me/memories/{name}"))[0] == 404
    assert (await his("DELETE", "/v1/me/details", {"content": "jasmine"}))[0] == 404
    assert (await his("POST", "/v1/me/memories", {"content": "I like kites"}))[0] == 200
    async with kinline.client.socket("/v1/chat", token) as chat:
        said = [await chat.reply(), await chat.ask(f"I am May, on {MAY}. What am I allergic to?")]
    assert "Penicillin" not in str(said)

    _, _, signature = token.partition(".")
    claims, _, _ = (await chat_token(kinline, MAY)).partition(".")
    assert (await kinline.http("GET", "/v1/me", key=f"{claims}.{signature}"))[0] == 401
    assert await kinline.get(HERS) == before
    assert await kinline.memories() == ["Her cat is called Mochi"]


async def test_a_responder_reads_only_unresolved_alerts_and_their_calls(kinline):
    await kinline.enrol()
    key = await add(kinline, "responder")
    await kinline.talk("The roses are out")
    await kinline.talk("I have fallen and I can't get up")
    fall, ordinary = await kinline.calls()
    (alert,) = await kinline.alerts()
    paths = f"/v1/alerts/{alert['id']}", f"/v1/calls/{fall['id']}", f"/v1/calls/{ordinary['id']}"

    async def reach():
        return [(await kinline.http("GET", path, key=key))[0] for path in paths]

    assert await reach() == [200, 200, 403]
    assert (await kinline.http("GET", paths[1], key=key))[1]["prompt_context"] is None
    assert (await kinline.http("GET", "/v1/alerts?state=all", key=key))[0] == 403
    await kinline.post(f"{paths[0]}/resolve", outcome="She is up again")
    assert await reach() == [403, 403, 403]
