"""Replicas behind a plain balancer, on real Sentinel and Cluster servers."""

import asyncio

import pytest

from tests.support.balancer import Balancer
from tests.support.running import ANA, BILL, HERS, MAY, ROTA, Running, turns
from tests.support.topologies import Cluster, Node, Sentinels
from tests.support.waiting import eventually


@pytest.fixture(params=[Sentinels, Cluster])
async def redis(request, tmp_path):
    async with request.param(tmp_path / "servers") as topology:
        yield topology


@pytest.fixture
async def kinline(start, tmp_path):
    async with Balancer() as balancer:
        for name in "ab":
            replica = await start(data_dir=tmp_path / name, public_url=balancer.url)
            balancer.replicas.append(replica.url)
        yield Running(balancer.url, replica.gateway)
        assert len(balancer.served) == 2


async def test_a_fall_is_heard_paged_taken_logged_and_erased(kinline, carrier, say, speech):
    steps = [{"after_seconds": 0, "to": ["on_call"], "by": ["call"]}]
    await kinline.plan(**ROTA, ladders={"default": {"emergency": {"steps": steps}}})
    await kinline.enrol()
    async with kinline.oncall() as one, kinline.oncall() as other:
        await kinline.post("/v1/calls", to=MAY)
        call = await carrier.next_ringing()
        await call.answer()
        await call.listen(0.2)
        await say(call, "I have fallen and I can't get up")
        for screen in (one, other):
            assert (await screen.next("alert"))["alert"]["kinds"] == ["fall"]
        page = await eventually(lambda: next((p for p in carrier.pages if not p.is_text), None))
        assert page.to == ANA
        await page.press("1")
        alert = await kinline.alert_with(acknowledged_by="Ana")
        await eventually(lambda: "Someone has seen your alert." in speech.sentences)
    await kinline.post(f"/v1/alerts/{alert['id']}/resolve", outcome="Helped up")
    await call.hang_up()
    assert "fallen" in turns(await kinline.wrapped_up(), "caller")[0]
    assert len([page for page in carrier.pages if page.to == ANA and not page.is_text]) == 1

    await kinline.remember("Her son is in debt", key="son")
    assert await kinline.search("debt") and await kinline.search("debt")
    await kinline.client.request("DELETE", f"{HERS}/memories/son")
    assert not (await kinline.search("debt") or await kinline.search("debt"))
    export = await kinline.get(f"{HERS}/export")
    await kinline.client.request("DELETE", HERS)
    await kinline.post("/v1/callers/restore", **export)
    assert "Penicillin" in await kinline.context()

    await carrier.text_in(BILL, "Remember that I keep bees", kinline.url)
    await eventually(lambda: [page for page in carrier.pages if page.to == BILL])
    many = await asyncio.gather(*(kinline.gateway.records.store.run("GET", n) for n in range(300)))
    assert many == [None] * 300


async def test_a_roster_is_imported_rung_once_and_reported_on(clock, kinline, carrier):
    roster = "Name,Phone,Call time,Consent\nMay,202-555-0123,9am,yes"
    assert (await kinline.http("POST", "/v1/roster", data=roster))[0] == 200
    clock.set("09:00")
    await (await carrier.next_ringing()).report("busy")
    await kinline.on_the_roll(outcomes=["no_answer"])
    assert (await kinline.get("/v1/report?end=2027-03-10"))["calls"]["no_answer"] == 1
    assert len(carrier.calls) == 1


@pytest.mark.parametrize("redis", [Sentinels], indirect=True)
@pytest.mark.store_hangs
async def test_a_chat_goes_on_while_the_primary_and_a_sentinel_go_silent(redis, start, tmp_path):
    here, there = await start(), await start(data_dir=tmp_path / "other")
    await here.enrol()
    async with there.oncall() as screen, here.chat() as chat:
        await chat.reply()
        await redis.fail_over(Node.freeze)
        redis.sentinels[0].freeze()
        assert "911" in await chat.ask("I have fallen and I can't get up")
        assert (await screen.next("alert"))["alert"]["caller"]["display_name"] == "May"
    assert turns(await there.wrapped_up(seconds=40), "caller") == [
        "I have fallen and I can't get up"
    ]
