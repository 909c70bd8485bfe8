"""Erasure, export and retention."""

import copy
from datetime import datetime, timedelta

import pytest

from gateway.conversation.wrap_up import WrapUp
from memory.basics import now
from tests.support.running import BILL, HERS, MAY, everything_in, holding, turns
from tests.support.waiting import eventually

TRACES = ("2025550123", "Penicillin", "Susan", "bathroom", "jigsaw", "may@example.org")
# Of nobody in particular: the job queue's own, turns' timings, the format and the erased's digests.
SHARED_KEYS = tuple(f"kinline:{each}" for each in ("audit", "jobs", "latency", "format", "erased:"))


async def paging_is_done(kinline):
    """Until its next step, minutes away, an alert then stands still."""

    async def is_done(alert):
        caller = (await kinline.client.caller(alert.caller.id))["caller"]
        briefed = alert.details_at == datetime.fromisoformat(caller["updated_at"])
        return briefed and alert.climb.steps and not alert.due_at

    async def all_are_done():
        return all([await is_done(alert) for alert in kinline.gateway.records.desk.held()])

    await eventually(all_are_done)


async def a_full_life(kinline):
    may = await kinline.enrol(medications=[{"name": "Amlodipine"}])
    await kinline.post(f"{HERS}/handles", user_id="may@example.org")
    await kinline.talk("I love jigsaws.", "I have fallen in the bathroom and I can't get up")
    await kinline.remember("Does a jigsaw a week", key="hobby")
    await kinline.remember("Does two jigsaws a week", key="hobby")
    await kinline.update(identity={"town": "Leeds"}, memory={"2020-01-01": "Jigsaws."})
    placed = await kinline.post("/v1/calls", to=MAY)
    await kinline.post(f"/v1/calls/{placed['call_id']}/end")
    await paging_is_done(kinline)
    return may


async def erase(kinline, path=HERS):
    return await kinline.client.request("DELETE", path)


def files_holding(folder, *words):
    files = [file for file in folder.rglob("*") if file.is_file()]
    return [file for file in files if any(word.encode() in file.read_bytes() for word in words)]


async def test_erasure_leaves_nothing_in_the_keys_the_spool_or_the_append_only_file(
    start, tmp_path
):
    kinline, data = await start(redis_url=None), tmp_path / "data"
    may = await a_full_life(kinline)
    (data / "spool" / "1.unreadable").write_text(f'{{"who":{{"phone":"{MAY}"')
    assert files_holding(data / "store", "jigsaw")

    assert await erase(kinline) == {"erased": True, "calls": 2, "alerts": 1}

    assert files_holding(data, may["id"], *TRACES) == []
    left = await everything_in(kinline.gateway.records.store)
    assert [key for key in left if not key.startswith(SHARED_KEYS)] == []
    assert (await kinline.http("DELETE", HERS))[0] == 404


async def test_forgetting_reaches_the_append_only_file_too(start, tmp_path):
    kinline = await start(redis_url=None)
    await kinline.remember("Her son is in debt", key="son")
    await erase(kinline, f"{HERS}/memories/son")
    await kinline.gateway.records.compaction.run_if_due()
    assert files_holding(tmp_path / "data", "debt") == []


async def test_m8_erasing_one_person_leaves_another_as_they_were_even_on_a_shared_line(kinline):
    await a_full_life(kinline)
    await kinline.enrol(BILL, emergency_contacts=[{"name": "May", "phone": MAY}])
    await kinline.talk("I can't breathe", phone=BILL)
    may = (await kinline.client.caller(MAY))["caller"]
    await kinline.post(f"/v1/caller/{BILL}/handles", phone=MAY, shared=True)
    await paging_is_done(kinline)
    before = await kinline.get(f"/v1/caller/{BILL}/export")

    await erase(kinline, f"/v1/caller/{may['id']}")

    after = await kinline.get(f"{HERS}/export")
    assert after | {"exported_at": None} == before | {"exported_at": None}


async def test_no_replica_or_screen_brings_an_erased_alert_back(start, store):
    here, there = await start(), await start()
    await a_full_life(here)
    missed_the_news = there.gateway.records.desk
    (alert,) = await missed_the_news.unresolved()
    async with there.oncall() as nurse:
        await nurse.next("alert")
        await erase(here)
        shown = (await nurse.next("alert"))["alert"]
    assert (shown["state"], shown["words"], shown["caller"]["phone"]) == ("resolved", "", None)

    missed_the_news._stored[alert.id] = missed_the_news._held[alert.id] = alert
    assert await there.alerts() == [] == await holding(store, *TRACES)


async def test_m13_a_wrap_up_under_way_writes_nothing_after_an_erasure(kinline, store, monkeypatch):
    reflect, erased = WrapUp._reflect, []

    async def erase_meanwhile(self, *arguments):
        erased.append(await erase(kinline))
        return await reflect(self, *arguments)

    monkeypatch.setattr(WrapUp, "_reflect", erase_meanwhile)
    async with kinline.chat() as chat:  # a stranger, whom the wrap-up would create
        await chat.reply()
        await chat.ask("I love jigsaws.")
    await eventually(lambda: erased)
    await kinline.gateway.records.jobs.finish(10)
    assert await holding(store, *TRACES) == []


async def test_m13_another_machines_spool_cannot_bring_a_person_back(start, redis, store, tmp_path):
    here = await start()
    await here.enrol()
    cut_off = await start(redis_url=f"unix://{tmp_path}/none.sock", data_dir=tmp_path / "other")
    async with cut_off.chat() as chat:
        await chat.reply()
        await chat.ask("I have fallen in the bathroom and I can't get up")
    await eventually(lambda: not cut_off.gateway.conversations)
    await erase(here)

    back = await start(data_dir=tmp_path / "other")
    await eventually(lambda: not list((tmp_path / "other" / "spool").iterdir()))
    assert await back.alerts() == [] == await holding(store, *TRACES)

    await back.talk("Hello again.")  # but her number may ring again, as a stranger's
    assert "Penicillin" not in await back.context()


async def test_somebody_erased_mid_conversation_is_not_kept_but_still_gets_help(kinline, store):
    await kinline.enrol()
    async with kinline.chat() as chat:
        await chat.reply()
        await chat.ask("I love jigsaws.")
        await erase(kinline)
        await chat.ask("I can't breathe")
    await eventually(lambda: not kinline.gateway.conversations)

    (alert,) = await kinline.alerts()
    assert alert["caller"] == {"id": None, "phone": MAY, "display_name": None}
    assert await holding(store, "jigsaw", "Penicillin", "Susan", "kinline:call") == []


async def test_an_export_restores_the_whole_person_here_or_in_another_store(start, tmp_path):
    kinline, elsewhere = await start(), await start(redis_url=None, data_dir=tmp_path / "other")
    await a_full_life(kinline)
    export, before = await kinline.get(f"{HERS}/export"), await kinline.client.caller(MAY)
    assert (await kinline.http("POST", "/v1/callers/restore", export))[0] == 409
    await erase(kinline)

    for gateway in (kinline, elsewhere):
        await gateway.post("/v1/callers/restore", **export)
        assert await gateway.client.caller("user:may@example.org") == before
        assert (
            await gateway.get(f"{HERS}/export") | {"exported_at": export["exported_at"]} == export
        )
        assert len(await gateway.alerts()) == 1 and await gateway.search("bathroom", kind="turn")
        await gateway.update(identity={"town": "York"})
        versions = (await gateway.get(f"{HERS}/persona/identity/versions"))["versions"]
        assert [each["content"].get("town") for each in versions] == ["York", "Leeds", None]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda export: export.update(kinline_export=2), "kinline_export"),
        (lambda export: export["caller"].update(id="x}"), "caller must have the id"),
        (lambda export: export["caller"].update(phone="555"), "Cannot use the number"),
        (lambda export: export["documents"]["identity"]["history"].pop(0), "documents.identity"),
        (lambda export: export["documents"]["identity"]["content"].clear(), "does not lead to"),
        (lambda export: export["alerts"][0].update(about=BILL), "alerts.0"),
    ],
)
async def test_a_spoilt_export_is_refused_whole(kinline, store, spoil, reason):
    await a_full_life(kinline)
    export = copy.deepcopy(await kinline.get(f"{HERS}/export"))
    await erase(kinline)
    spoil(export)
    status, answer = await kinline.http("POST", "/v1/callers/restore", export)
    assert status == 422 and reason in answer["error"]
    assert await holding(store, *TRACES) == []


async def test_old_transcripts_expire_and_what_was_learnt_from_them_stays(
    kinline, store, monkeypatch
):
    await kinline.talk("I love jigsaws.", "My son rang.", "Um, the kettle.")
    monkeypatch.setattr("gateway.records.custody.now", lambda: now() + timedelta(days=91))
    monkeypatch.setattr("gateway.records.shapes.now", lambda: now() + timedelta(days=91))
    await kinline.report("The toaster.", started_at=(now() + timedelta(days=30)).isoformat())
    assert await kinline.search("kettle", kind="turn")

    await kinline.gateway.records.custody.expire(90)

    recent, old = await kinline.calls()
    assert (turns(recent), old["transcript"]) == (["The toaster."], None)
    assert (
        await kinline.search("kettle", kind="turn") == [] == await holding(store, "um, the kettle")
    )
    assert "I love jigsaws." in await kinline.memories()


async def test_retention_runs_by_itself_when_it_is_set(start):
    first = await start()
    await first.report("The kettle.", summary="Chat.", started_at="2020-01-01T10:00:00Z")
    await start(transcript_days=90)

    async def expired():
        return (await first.calls())[0]["transcript"] is None

    await eventually(expired)


async def test_an_agent_that_logs_an_erased_call_does_not_bring_its_caller_back(kinline, store):
    await kinline.talk("I love jigsaws.")
    late = {"call_id": (await kinline.calls())[0]["id"], "summary": "Jigsaws."}
    await erase(kinline)
    status, answer = await kinline.http("POST", f"{HERS}/call-end", late)
    assert (status, answer["code"], await holding(store, *TRACES)) == (404, "erased", [])


async def test_a_token_of_somebody_erased_still_raises_one_alert(kinline):
    token = await kinline.post("/v1/chat/tokens", phone=(await kinline.enrol())["id"])
    await erase(kinline)
    async with kinline.client.socket("/v1/chat", token["token"]) as chat:
        await chat.reply()
        for words in ("I have chest pain", "It hurts", "Hurry"):
            await chat.ask(words)
    assert [alert["words"].count("\n") for alert in await kinline.alerts()] == [2]


async def test_on_a_shared_line_an_alert_with_anothers_words_is_not_erased(kinline):
    ann = (await kinline.enrol())["id"]
    token = (await kinline.post("/v1/chat/tokens", phone=MAY))["token"]
    await kinline.post("/v1/callers", phone=MAY)
    for words in ("I have chest pain", "I have fallen and I can't get up"):
        async with kinline.client.socket("/v1/chat", token) as chat:
            await chat.reply()
            await chat.ask(words)
    (alert,) = await kinline.alerts()
    report = {"call_id": alert["call_id"], "summary": "Ann fell."}
    logged = await kinline.post(f"/v1/caller/{ann}/call-end", **report)
    assert "I have fallen and I can't get up" in turns(logged["call"])

    await erase(kinline, f"/v1/caller/{ann}")
    assert "cardiac" in (await kinline.alerts())[0]["kinds"]
