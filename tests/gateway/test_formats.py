"""The store's format: what an earlier release wrote opens whole, and a later one's is refused."""

import shutil

import pytest

import kinline as python_api
from gateway.backup.keys import SAVED, kind_of
from gateway.backup.restoring import restore
from gateway.settings import Settings
from memory.dossier import person_key
from memory.errors import SetupNeeded, StoreDown
from memory.person import Person
from tests.support.formats import FORMAT_1, PASSPHRASE, facts, lines_of, load_raw, losses
from tests.support.running import BILL, MAY, everything_in, turns
from tests.support.waiting import eventually


def test_the_first_format_is_frozen_with_every_kind_of_key_that_it_has():
    frozen = {kind_of(command[1]) for command in lines_of(FORMAT_1 / "store.jsonl")}
    assert None not in frozen and len(frozen & SAVED.keys()) == 23


async def test_a_store_in_the_first_format_opens_whole(store, start, clock):
    await load_raw(store)
    kinline = await start()
    assert await losses(kinline) == []

    assert (await kinline.http("GET", "/v1/callers", key=facts()["anas_key"]))[0] == 200
    assert "Penicillin" in await kinline.context()
    assert await kinline.search("太极拳", facts()["ids"]["mei"], kind="turn")
    await kinline.update(identity={"town": "Hull"})
    versions = (await kinline.get(f"/v1/caller/{MAY}/persona/identity/versions"))["versions"]
    assert [each["content"]["town"] for each in versions[:3]] == ["Hull", "York", "Leeds"]


async def test_a_spool_in_the_first_format_is_replayed(store, start, clock, tmp_path):
    await load_raw(store)
    spool = shutil.copytree(FORMAT_1 / "spool", tmp_path / "data" / "spool")
    kinline = await start()
    await eventually(lambda: not list(spool.iterdir()))

    said = turns(await kinline.wrapped_up(BILL), "caller")
    assert said == ["I keep bees.", "我也喜欢下棋。", "I have chest pain"]
    unresolved = {each["caller"]["phone"]: each["kinds"] for each in await kinline.alerts()}
    assert unresolved[BILL] == ["cardiac"] and MAY not in unresolved


@pytest.mark.parametrize("name", ["plain.backup", "encrypted.backup"])
async def test_a_backup_in_the_first_format_is_restored_whole(redis, start, clock, tmp_path, name):
    settings = Settings(redis_url=redis.url, data_dir=tmp_path / "data")
    await restore(settings, FORMAT_1 / name, PASSPHRASE, {FORMAT_1 / "erasures.json": ""}, "Ana")
    kinline = await start()
    assert await losses(kinline, ignoring={"on_roll_since", "since", "climb", "revision"}) == []
    assert turns(await kinline.wrapped_up(BILL), "caller") == ["I keep bees."]


async def test_a_person_stored_in_one_field_is_in_every_list(kinline, store):
    key = person_key((await kinline.enrol())["id"])
    whole = (await store.read(key, Person)).model_dump_json(exclude={"diary"})
    await store.run("HSET", key, "json", whole)
    await store.run("HDEL", key, "caller", "diary")
    assert len((await kinline.get("/v1/callers?q=May"))["callers"]) == 1
    assert (await kinline.get("/v1/roll-call"))["without_call_time"] == 1


async def test_the_format_is_written_at_first_use(kinline, store):
    assert await store.run("GET", "kinline:format") == "1"


@pytest.mark.parametrize(
    ("key", "value", "reason"),
    [("format", "2", "format 2, which a newer Kinline"), ("restoring", "x", "part of a backup")],
)
async def test_a_newer_or_half_restored_store_is_refused_and_left_alone(
    redis, store, start, tmp_path, key, value, reason
):
    await store.run("SET", f"kinline:{key}", value)
    with pytest.raises(SetupNeeded, match=reason):
        await start()
    with pytest.raises(SetupNeeded, match=reason):
        async with python_api.open_memory(redis_url=redis.url, data_dir=tmp_path, encoder=False):
            pass
    assert list(await everything_in(store)) == [f"kinline:{key}"]


async def test_a_gateway_that_finds_a_newer_store_only_later_keeps_its_spool(
    redis, store, start, tmp_path
):
    await store.run("SET", "kinline:format", 2)
    redis.kill()
    spool = shutil.copytree(FORMAT_1 / "spool", tmp_path / "data" / "spool")
    kinline = await start()
    redis.revive()

    with pytest.raises(StoreDown, match="format 2"):
        await kinline.gateway.records.journal.replay()
    status, answer = await kinline.http("POST", f"/v1/caller/{MAY}", {})
    assert status == 503 and "newer Kinline" in answer["error"]
    assert {each.name for each in (FORMAT_1 / "spool").iterdir()} <= {
        each.name for each in spool.iterdir()
    }
    keys = await everything_in(store)
    assert [key for key in keys if not key.startswith("kinline:jobs")] == ["kinline:format"]


async def test_a_running_gateway_stops_writing_to_a_store_that_is_upgraded(kinline, store, caplog):
    await store.run("SET", "kinline:format", 2)
    with pytest.raises(StoreDown):
        await kinline.gateway.records.store.check_format()
    assert (await kinline.http("POST", f"/v1/caller/{MAY}", {}))[0] == 503
    assert "newer Kinline" in caplog.text
