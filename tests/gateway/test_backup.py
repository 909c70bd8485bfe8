"""Backups, and what a restore does and does not bring back."""

import asyncio
import hashlib
import re
import stat
from pathlib import Path

import pytest

import gateway
import memory
from gateway.backup import cipher
from gateway.backup.keys import INDEXES, SAVED, TRANSIENT, kind_of
from gateway.backup.keyspace import Keyspace
from gateway.backup.restoring import restore
from gateway.backup.saving import back_up
from gateway.cli.client import caller_path
from gateway.settings import Settings
from memory.basics import stable_id
from memory.callers import Enrolment, Handle
from memory.dossier import Dossier, person_key
from memory.errors import BadInput, Conflict, SetupNeeded, StoreDown
from memory.store import Store
from tests.support.formats import FORMAT_1, PASSPHRASE, facts, load_raw
from tests.support.lives import MEI, STRANGER, a_rich_life
from tests.support.running import BILL, HERS, MAY, ROTA, RealRedis, everything_in, holding
from tests.support.waiting import eventually

PLAIN, ENCRYPTED = FORMAT_1 / "plain.backup", FORMAT_1 / "encrypted.backup"
CHANNELS = {"forgotten", "mail-arrived", "alerts", "details-changed", "to-end"}


@pytest.fixture(autouse=True)
def cheap_keys(monkeypatch):
    monkeypatch.setattr(cipher, "MEMORY_BYTES", 2**16)


@pytest.fixture
def here(redis, tmp_path):
    return Settings(redis_url=redis.url, data_dir=tmp_path / "data")


@pytest.fixture
async def spare(tmp_path):
    """An empty store."""
    server = RealRedis(tmp_path / "spare")
    server.join()
    store = Store(server.url)
    yield store
    await store.close()
    server.leave()


async def put_back(store, folder, file=PLAIN, passphrase="", others=()):
    settings = Settings(redis_url=store.url, data_dir=folder)
    return await restore(settings, file, passphrase, dict.fromkeys(others, ""), "Ana")


async def listings(store):
    """The indexes, as far as a restore leaves them as they were."""
    moving = ("kinline:wakes", "kinline:worded-calls", "kinline:{alerts}:unnoted")
    return {
        key: sorted(re.findall("'(.*?)'", value))
        for key, value in (await everything_in(store)).items()
        if kind_of(key) in INDEXES and key not in moving
    }


def test_every_key_that_the_code_names_is_saved_rebuilt_or_transient():
    files = [file for each in (gateway, memory) for file in Path(each.__path__[0]).rglob("*.py")]
    code = "".join(file.read_text("utf-8") for file in files if file.parent.name != "backup")
    names = {name.replace("{{", "{") for name in re.findall(r'"kinline:(\{\{\w+|[\w:-]+)', code)}
    kinds = (*SAVED, *INDEXES, *TRANSIENT)
    assert len(names) > 20
    unknown = [n for n in names - CHANNELS if not any(k.startswith(f"kinline:{n}") for k in kinds)]
    assert not unknown, "Add each to gateway/backup/keys.py, or to CHANNELS if it is not a key"


async def test_a_backup_beside_a_gateway_holds_every_lasting_key(
    kinline, clock, carrier, store, spare, here, tmp_path
):
    await a_rich_life(kinline, clock, carrier)
    saved = await back_up(here, file := tmp_path / "backup", PASSPHRASE, "Ana")
    held = await everything_in(store)
    assert [key for key in held if not kind_of(key)] == [] == saved.unknown
    assert {kind_of(key) for key in held} >= SAVED.keys(), "a_rich_life must make every kind"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and b"kinline:" not in file.read_bytes()

    await put_back(spare, tmp_path / "new", file, PASSPHRASE)

    back = await everything_in(spare)
    lost = [key for key in held if kind_of(key) in SAVED and key not in back]
    assert len(lost) == 1 and lost[0].startswith("kinline:audit:")  # of Gus, who was erased
    assert await listings(spare) == await listings(store)
    assert not [key for key in back if key.startswith("kinline:jobs")]


async def test_a_key_of_an_unknown_kind_is_not_left_out_in_silence(store, here, tmp_path):
    await store.run("SET", "kinline:hobbies", "bees")
    assert (await back_up(here, tmp_path / "backup", None, "Ana")).unknown == ["kinline:hobbies"]


async def test_a_person_who_changes_while_being_read_is_read_again(
    people, here, tmp_path, monkeypatch
):
    person = await people.enrol(Handle(phone=MAY), Enrolment(display_name="Mae"))
    first, run_many = [("HGETALL", person_key(person.caller.id))], Keyspace.run_many

    async def edit(dossier: Dossier):
        dossier.person.caller.display_name = "Maybelle"
        dossier.write("SADD", "applied", "renamed")

    async def with_a_change_in_between(self, commands):
        commands = list(commands)
        if commands[:1] != first:
            return await run_many(self, commands)
        record = await run_many(self, [first.pop()])
        await people.edit(person.caller.handle, edit)
        return record + await run_many(self, commands[1:])

    monkeypatch.setattr("gateway.backup.saving._Source.run_many", with_a_change_in_between)
    await back_up(here, file := tmp_path / "backup", None, "Ana")
    assert "renamed" in file.read_text() and "Maybelle" in file.read_text()


async def test_a_backup_overwrites_nothing_and_a_failed_one_leaves_nothing(redis, here, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    (folder / "old").write_text("precious")
    with pytest.raises(BadInput, match="exists already"):
        await back_up(here, folder / "old", None, "Ana")
    redis.kill()
    with pytest.raises(StoreDown, match="No backup was made"):
        await back_up(here, folder / "new", None, "Ana")
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"old": "precious"}


async def test_the_erased_stay_erased_though_the_store_and_its_tombstones_are_lost(
    store, spare, start, clock, here, tmp_path
):
    await load_raw(store)
    kinline, mei = await start(), facts()["ids"]["mei"]
    for number in (MEI, STRANGER):
        await kinline.client.request("DELETE", caller_path(number))
    clock.jump(days=31)  # by when the digests of their numbers have gone
    await kinline.gateway.records.custody.expire(None)
    await back_up(here, newer := tmp_path / "newer", None, "Ana")
    traces, hers = (mei, MEI, "王美", "太极拳", STRANGER), f"kinline:audit:{stable_id('who', mei)}"

    for folder, others, expected in [
        (here.data_dir, [], False),
        (tmp_path / "one", [newer], False),
        (tmp_path / "two", [here.data_dir / "erasures.json"], False),
        (tmp_path / "unaware", [], True),
    ]:
        await spare.run("FLUSHALL")
        await put_back(spare, folder, others=others)
        assert bool(await holding(spare, *traces, hers)) == expected
        assert await holding(spare, "jigsaw")


async def test_somebody_erased_and_then_restored_from_an_export_is_not_left_out(
    store, spare, start, clock, here, tmp_path
):
    await load_raw(store)
    kinline = await start()
    export = await kinline.get(f"{HERS}/export")
    await kinline.client.request("DELETE", HERS)
    await back_up(here, without_her := tmp_path / "without", None, "Ana")
    clock.jump(hours=-1)  # as another replica's might be
    await kinline.post("/v1/callers/restore", **export)

    assert not (await put_back(spare, here.data_dir, others=[without_her])).revival.left_out
    assert await holding(spare, "jigsaw")

    await kinline.client.request("DELETE", HERS)
    await spare.run("FLUSHALL")
    await put_back(spare, here.data_dir)
    assert await holding(spare, "jigsaw", MAY) == []


def resummed(content):
    body = content[: content.rindex(b"sha256 ")]
    return body + f"sha256 {hashlib.sha256(body).hexdigest()}\n".encode()


def without_line(content, number):
    lines = content.splitlines(keepends=True)
    del lines[number]
    return resummed(b"".join(lines))


async def test_a_bad_file_is_refused_by_name_before_anything_is_written(store, tmp_path):
    plain, sealed, file = PLAIN.read_bytes(), ENCRYPTED.read_bytes(), tmp_path / "bad"
    for content, passphrase, reason in [
        (b"", "", "not a Kinline backup"),
        (b"Name,Phone\nMay,202-555-0123\n", "", "not a Kinline backup"),
        (plain[:-1], "", "cut short"),
        (sealed[: len(sealed) // 2], PASSPHRASE, "cut short"),
        (plain.replace(b"Penicillin", b"Penicillim"), "", "damaged: its checksum"),
        (sealed[:300] + b"!" + sealed[301:], PASSPHRASE, "damaged: its checksum"),
        (without_line(sealed, 3), PASSPHRASE, "damaged: it has been altered"),
        (without_line(sealed, -2), PASSPHRASE, "damaged: its last part"),
        (sealed, "wrong horse", "The passphrase is not"),
        (plain.replace(b'backup":1', b'backup":2'), "", "newer Kinline.*format 2"),
        (resummed(plain.replace(b"kinline:aliases", b"kinline:jobs:x")), "", "does not know"),
        (resummed(plain.replace(b"America/New_York", b"Mars")), "", "cannot read"),
    ]:
        file.write_bytes(content)
        with pytest.raises(BadInput, match=reason):
            await put_back(store, tmp_path, file, passphrase)
    with pytest.raises(BadInput, match=r"Cannot read .* No such file"):
        await put_back(store, tmp_path, others=[tmp_path / "absent"])
    assert await everything_in(store) == {}


async def test_a_restore_never_mixes_with_live_data(store, people, start, tmp_path):
    await people.enrol(Handle(phone=BILL), Enrolment())
    before = await everything_in(store)
    with pytest.raises(Conflict, match="never mixed"):
        await put_back(store, tmp_path)
    assert await everything_in(store) == before

    await store.run("FLUSHALL")
    await store.run("SET", "kinline:format", 2)
    with pytest.raises(SetupNeeded, match="newer Kinline"):
        await put_back(store, tmp_path)

    await store.run("FLUSHALL")
    await start()
    await eventually(lambda: store.run("PUBSUB CHANNELS", "kinline:alerts"))
    with pytest.raises(Conflict, match="A gateway is using"):
        await put_back(store, tmp_path)


async def test_an_empty_stores_own_accounts_and_audit_trail_are_kept(store, tmp_path):
    await store.run("SET", "kinline:staff", "{}")
    await store.run("XADD", "kinline:audit", "9999999999999-0", "json", "the store's own")
    assert (await put_back(store, tmp_path)).kept == ["staff accounts"]
    held = await everything_in(store)
    assert held["kinline:staff"] == "'{}'"
    assert re.search("/v1/staff.*the store's own.*kinline restore", held["kinline:audit"])


async def test_an_interrupted_restore_can_be_run_again(store, spare, start, tmp_path, monkeypatch):
    write = Keyspace.write

    async def until_the_audit_trail(self, writes):
        await write(self, writes)
        if await self.run("KEYS", "kinline:restoring:*"):
            raise asyncio.CancelledError

    with monkeypatch.context() as patch, pytest.raises(asyncio.CancelledError):
        patch.setattr(Keyspace, "write", until_the_audit_trail)
        await put_back(store, tmp_path / "data")
    with pytest.raises(SetupNeeded, match="run it again"):
        await start()

    erased = stable_id("erased", facts()["ids"]["may"])
    (news := tmp_path / "news.json").write_text(f'{{"erased":{{"{erased}":1}},"lifted":{{}}}}')
    for each in (store, spare):
        await put_back(each, tmp_path / "data", others=[news])
    assert (await everything_in(store)).keys() == (await everything_in(spare)).keys()
    assert await store.run("XLEN", "kinline:audit") == await spare.run("XLEN", "kinline:audit")
    assert await holding(store, "jigsaw") == []


async def test_a_week_later_nobody_is_rung_for_the_past_and_old_alerts_climb_from_the_foot(
    store, spare, start, clock, carrier, here, tmp_path
):
    first = await start()
    await first.plan(**ROTA)
    await first.schedule()
    await first.enrol(BILL)
    clock.set("09:00")
    await carrier.next_ringing()
    async with first.chat(BILL) as chat:
        await chat.reply()
        await chat.ask("I have chest pain")
        (alert,) = await first.alerts()
        await first.post(f"/v1/alerts/{alert['id']}/ack", by="Ana")
        await back_up(here, file := tmp_path / "backup", None, "Ana")
    await store.run("SET", "kinline:format", 2)  # which puts the first gateway out of the way
    with pytest.raises(StoreDown):
        await first.gateway.records.store.check_format()

    clock.set("11:00", "2027-03-17")
    await put_back(spare, tmp_path / "new", file)
    kinline = await start(redis_url=spare.url, data_dir=tmp_path / "new")
    await kinline.wrapped_up(BILL)
    await kinline.catch_up()

    desk = kinline.gateway.records.desk
    await eventually(lambda: desk.held()[0].climb.steps)
    (alert,) = desk.held()
    assert (alert.state, alert.line, alert.climb.steps) == ("open", None, [0])
    assert len((await kinline.get(f"{HERS}/export"))["call_records"]) == 1
    (row,) = await kinline.roll(day="2027-03-10")
    assert (row["state"], row["reason"]) == ("unaccounted", "our_failure")


async def test_the_commands_encrypt_and_say_what_comes_back(commands, store, redis):
    await load_raw(store)
    code, said = await commands.run(
        "backup", "saved", redis_url=redis.url, backup_passphrase=PASSPHRASE
    )
    assert (code, said) == (0, "Saved 3 people, 5 calls and 5 alerts to saved, encrypted.\n")
    code, said = await commands.run("restore", "saved", backup_passphrase=PASSPHRASE)
    assert code == 0 and "Restored 3 people, 5 calls and 5 alerts from an encrypted" in said
    assert "an opt-out" in said and "will page when it serves: 3" in said
