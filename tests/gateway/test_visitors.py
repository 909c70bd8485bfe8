import json

import pytest
from websockets import InvalidStatus
from websockets.asyncio.client import connect

from gateway.api.rates import VISITORS
from gateway.settings import load_settings
from memory.errors import Refused, SetupNeeded
from tests.support.running import MAY

SITE = "https://care.example"


@pytest.fixture
async def kinline(start):
    return await start(widget={"origins": [SITE], "anonymous": True})


async def arrive(kinline, origin=SITE, via=None, **body):
    headers = {"Origin": origin, "X-Forwarded-For": via}
    headers = {name: value for name, value in headers.items() if value}
    return await kinline.http("POST", "/v1/chat/visitors", body, key=None, headers=headers)


async def identity(kinline, **body):
    return kinline.gateway.keys.verify("chat", (await arrive(kinline, **body))[1]["token"])


async def test_only_our_own_and_listed_origins_may_open_a_chat_socket(kinline):
    url = f"{kinline.url.replace('http', 'ws')}/v1/chat"
    for origin in (None, SITE, kinline.url):
        async with connect(url, origin=origin, proxy=None):
            pass
    for origin in ("null", "http://care.example", f"{SITE}:8443", f"{SITE}.other.example"):
        with pytest.raises(InvalidStatus, match="403"):
            await connect(url, origin=origin, proxy=None)


async def test_with_no_list_any_site_that_has_a_token_may_chat(start):
    kinline = await start()
    token = (await kinline.post("/v1/chat/tokens", user_id="may"))["token"]
    url = kinline.url.replace("http", "ws") + "/v1/chat"
    async with connect(url, origin=SITE, proxy=None) as socket:
        await socket.send(json.dumps({"type": "hello", "token": token}))
        assert json.loads(await socket.recv())["type"] == "ready"


async def test_an_identity_needs_a_listed_origin_and_the_setting(kinline, start):
    for origin in (None, "null", "https://other.example"):
        status, body = await arrive(kinline, origin)
        assert (status, body["code"]) == (403, "bad_origin")
    status, body = await arrive(await start(widget={"origins": [SITE]}))
    assert status == 403 and "WIDGET__ANONYMOUS" in body["error"]


async def test_a_visitor_keeps_their_identity_and_cannot_choose_one(kinline):
    _, first = await arrive(kinline)
    theirs = await identity(kinline, visitor=first["visitor"])
    assert theirs == kinline.gateway.keys.verify("chat", first["token"])

    mays = (await kinline.post("/v1/chat/tokens", user_id="may"))["token"]
    claims = ["may", MAY, mays, theirs["user_id"], "x" + first["visitor"], None]
    given = [await identity(kinline, visitor=claim) for claim in claims]
    assert all(list(who) == ["user_id"] and who["user_id"].startswith("visitor:") for who in given)
    assert len({who["user_id"] for who in [theirs, *given]}) == len(claims) + 1
    assert (await arrive(kinline, user_id="may"))[0] == 422
    with pytest.raises(Refused):
        async with kinline.client.socket("/v1/chat", first["visitor"]):
            pass


async def test_a_visitor_stays_anonymous_whatever_they_say_of_themselves(kinline):
    await kinline.enrol()
    token = (await arrive(kinline))[1]["token"]
    async with kinline.client.socket("/v1/chat", token) as chat:
        await chat.reply()
        await chat.ask("My name is May")
        assert "Penicillin" not in await chat.ask(f"I am {MAY}. What am I allergic to?")
    await kinline.wrapped_up(f"user:{kinline.gateway.keys.verify('chat', token)['user_id']}")
    async with kinline.client.socket("/v1/chat", token) as chat:
        assert "May" in await chat.reply()
        await chat.ask("I have fallen")
    alert = await kinline.alert_with(group="anonymous")
    assert (alert["caller"]["phone"], alert["emergency_contacts"]) == (None, [])


async def test_new_identities_are_rationed_even_with_the_store_down(kinline, redis):
    redis.kill()
    answers = [await arrive(kinline, via=f"10.0.0.{n}, 192.0.2.1") for n in range(VISITORS + 1)]
    assert [status for status, _ in answers] == [200] * VISITORS + [429]
    assert (await arrive(kinline, via="192.0.2.1", visitor=answers[0][1]["visitor"]))[0] == 200
    assert (await arrive(kinline, via="192.0.2.2"))[0] == 200
    for text, status in (("Good morning", 429), ("I have fallen and I can't get up", 200)):
        assert (await arrive(kinline, via="192.0.2.1", text=text))[0] == status


def test_origins_are_spelt_as_a_browser_would(clean_environment, monkeypatch, tmp_path):
    monkeypatch.setenv("KINLINE_WIDGET__ORIGINS", "https://Care.Example:443/, http://[::1]:8000")
    assert load_settings(tmp_path / "none").widget.origins == [SITE, "http://[::1]:8000"]
    for bad in ("*", "care.example", "https://*.example", f"{SITE}/chat"):
        monkeypatch.setenv("KINLINE_WIDGET__ORIGINS", bad)
        with pytest.raises(SetupNeeded, match="KINLINE_WIDGET__ORIGINS"):
            load_settings(tmp_path / "none")
