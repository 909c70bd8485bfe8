import json

import aiohttp
import pytest
from websockets import ConnectionClosed
from websockets.asyncio.client import connect

from gateway.cli.client import Client
from tests.support.running import HERS, KEY, MAY, holding
from tests.support.waiting import eventually


async def add(kinline, role, name="Ana"):
    return await kinline.post("/v1/staff", name=name, role=role)


async def sign_in(kinline, **body):
    """The headers that a browser would then send, and the token that its page would hold."""
    async with aiohttp.request("POST", f"{kinline.url}/v1/session", json=body) as response:
        assert response.status == 200, await response.text()
        (cookie,) = response.cookies.values()
        assert cookie["httponly"] and cookie["samesite"] == "Strict"
        return {"Cookie": f"{cookie.key}={cookie.value}"}, (await response.json())["csrf_token"]


async def test_a_person_acts_in_their_own_name_and_a_program_in_any(kinline):
    for role, taker in (("responder", "responder"), ("integration", "Ben")):
        key, alert = (await add(kinline, role, role))["key"], await kinline.raise_alert(None)
        _, taken = await kinline.http(
            "POST", f"/v1/alerts/{alert['id']}/ack", {"by": "Ben"}, key=key
        )
        assert taken["acknowledged_by"] == taker


async def test_a_key_is_never_stored_works_on_any_replica_and_can_be_revoked(start, store):
    here, there = await start(), await start()
    ana = await add(here, "responder")
    assert not await holding(store, ana["key"])
    assert (await here.http("POST", "/v1/staff", {"name": "ana", "role": "admin"}))[0] == 422
    assert (await there.http("GET", "/v1/alerts", key=ana["key"]))[0] == 200
    cookie, _ = await sign_in(there, key=ana["key"])
    async with Client(there.url, ana["key"]).socket("/v1/oncall", ana["key"]) as screen:
        await here.client.request("DELETE", f"/v1/staff/{ana['id']}")
        with pytest.raises(ConnectionClosed, match="4401"):
            await screen.next("alert")
    assert (await there.http("GET", "/v1/alerts", key=ana["key"]))[0] == 401
    assert (await there.http("GET", "/v1/alerts", key=None, headers=cookie))[0] == 401


async def test_a_gateway_that_starts_without_the_store_still_knows_its_staff(start, redis):
    ana = await add(await start(), "responder")
    redis.kill()
    assert (await (await start()).http("GET", "/v1/alerts", key=ana["key"]))[0] == 200


async def test_a_link_signs_in_once(start):
    here, there = await start(), await start()
    link = (await add(here, "coordinator"))["link"].partition("=")[2]
    await sign_in(there, link=link)
    assert (await here.http("POST", "/v1/session", {"link": link}, key=None))[0] == 401


async def test_a_cookie_changes_nothing_without_the_pages_token_or_from_another_site(kinline):
    cookie, token = await sign_in(kinline, key=KEY)

    async def status(method, path, **headers):
        return (await kinline.http(method, path, key=None, headers=cookie | headers))[0]

    proof = {"X-CSRF-Token": token}
    assert await status("POST", HERS) == 403
    assert await status("POST", HERS, **proof, Origin="http://127.0.0.1:1") == 403
    assert await status("POST", HERS, **proof, Origin=kinline.url) == 200
    assert await status("DELETE", "/v1/session", **proof) == 200
    assert await status("GET", HERS) == 401


@pytest.mark.parametrize("path", ["/v1/oncall", "/v1/try-call"])
async def test_a_socket_takes_a_cookie_only_from_our_own_page(kinline, path):
    cookie, token = await sign_in(kinline, key=KEY)

    async def opens(origin, said):
        url = kinline.url.replace("http", "ws") + path
        async with connect(url, origin=origin, additional_headers=cookie, proxy=None) as socket:
            await socket.send(json.dumps({"type": "hello", "token": said, "rate": 8000}))
            return json.loads(await socket.recv())["type"] == "ready"

    for origin, said in (("http://127.0.0.1:1", token), (kinline.url, "guess")):
        with pytest.raises(ConnectionClosed, match="4401"):
            await opens(origin, said)
    assert await opens(kinline.url, token)


async def test_a_new_admin_key_ends_the_old_ones_sessions(start):
    cookie, _ = await sign_in(await start(secret_key="same"), key=KEY)
    after = await start(secret_key="same", api_key="another")
    assert (await after.http("GET", "/v1/alerts", key=None, headers=cookie))[0] == 401


async def test_pages_have_a_strict_policy_and_data_is_never_cached(kinline):
    async with aiohttp.request("GET", f"{kinline.url}/oncall") as page:
        policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    async with aiohttp.request("GET", f"{kinline.url}/v1/alerts") as data:
        assert data.headers["Cache-Control"] == "no-store"


async def test_reading_and_changing_a_person_is_audited_and_outlasts_them(kinline, commands, redis):
    await kinline.enrol()
    ana, ben = await add(kinline, "coordinator"), await add(kinline, "responder", "Ben")
    for _ in range(3):
        await kinline.http("GET", f"{HERS}/memories", key=ana["key"])
    await kinline.http("GET", HERS, key=ben["key"])
    alert = await kinline.raise_alert()
    await kinline.http("POST", f"/v1/alerts/{alert['id']}/ack", key=ben["key"])
    await kinline.gateway.records.audit.flush()
    await commands.run("caller", "set", MAY, "--notes", "Deaf", redis_url=redis.url)

    entries = (await kinline.get("/v1/audit?caller=2025550123"))["entries"][::-1]
    assert [(each["by"].rpartition("(")[2], each["action"]) for each in entries] == [
        ("admin", "POST /v1/caller/{phone}"),
        ("Ana", "GET /v1/caller/{phone}/memories"),
        ("admin", "POST /v1/alerts"),
        ("Ben", "POST /v1/alerts/{id}/ack"),
        ("command line)", "kinline caller set"),
    ]
    await kinline.client.request("DELETE", HERS)
    entries = (await kinline.get("/v1/audit"))["entries"]
    assert entries[0]["about"] == [{"id": None, "name": None}]
    assert [each["by"] for each in entries if each["refused"]] == ["Ben"]


async def test_a_command_is_audited_as_a_reading_a_change_or_a_refusal(kinline, commands, redis):
    await kinline.enrol()
    await commands.run("caller", "show", MAY, redis_url=redis.url)
    await commands.run("memory", "forget", MAY, "nothing", "--yes", redis_url=redis.url)
    entries = (await kinline.get("/v1/audit"))["entries"]
    assert [(each["changes"], each["refused"]) for each in entries if "command" in each["by"]] == [
        (True, True),
        (False, False),
    ]


async def test_a_command_puts_back_the_accounts_that_the_store_has_lost(commands, redis, store):
    for name in ("Ana", "Ben"):
        await store.run("FLUSHALL")
        await commands.run("staff", "add", name, "--role", "responder", redis_url=redis.url)
    assert "Ana" in await store.run("GET", "kinline:staff")


async def test_what_is_read_with_the_store_down_is_audited_once_it_is_back(kinline, redis):
    redis.kill()
    await kinline.alerts()
    redis.revive()

    async def audited():
        status, found = await kinline.http("GET", "/v1/audit")
        return status == 200 and "GET /v1/alerts" in [each["action"] for each in found["entries"]]

    await eventually(audited)


async def test_the_commands_add_list_and_revoke(commands):
    assert "/#sign-in=" in (await commands.run("staff", "add", "Ana", "--role", "responder"))[1]
    assert "Ana  responder" in (await commands.run("staff", "list"))[1]
    assert (await commands.run("staff", "revoke", "Ana"))[0] == 0
    assert await commands.run("staff", "link", "Ana") == (1, "No account has that name or id.\n")


async def test_accounts_that_the_store_has_lost_are_put_back(kinline, store):
    ana = await add(kinline, "responder")
    await store.run("DEL", "kinline:staff")
    await eventually(lambda: store.run("EXISTS", "kinline:staff"))
    assert (await kinline.http("GET", "/v1/alerts", key=ana["key"]))[0] == 200
