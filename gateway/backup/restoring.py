"""Puts a backup into an empty store, without whoever has been erased since it was made.

The file is read twice: once to check all of it, and once to write. Meanwhile a mark in the store
keeps every gateway and command out, so a restore that finds the mark can safely start afresh.
"""

import asyncio
import secrets
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from gateway.alerts.book import CHANNEL
from gateway.backup import keys as kinds
from gateway.backup.file import Header, Reader, reading
from gateway.backup.keys import AUDIT, ERASED, LIFTED, SETTINGS, kind_of
from gateway.backup.keyspace import Keys, Keyspace, writing
from gateway.backup.revival import Revival
from gateway.compaction import Compaction
from gateway.records.erasure_copy import ErasureCopy
from gateway.records.records import store_url
from gateway.settings import Settings
from gateway.staff.audit import Audit
from memory.errors import BadInput, Conflict, SetupNeeded, StoreDown
from memory.format import FORMAT, FORMAT_KEY, RESTORING, too_new
from memory.people import People
from memory.store import Write
from memory.tombstones import Erasures

_NONE = Erasures(erased={}, lifted={})
_AUDIT_DRAFT = f"{RESTORING}:{{{AUDIT}}}"  # in the same slot as the trail itself
# A stream takes no entry older than its last, so the store's own are added to the backup's.
_JOIN_AUDIT = """
local last = redis.call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1]
if not last then return end
for _, entry in ipairs(redis.call('XRANGE', KEYS[2], '(' .. last[1], '+')) do
    redis.call('XADD', KEYS[1], entry[1], unpack(entry[2]))
end
redis.call('RENAME', KEYS[1], KEYS[2])
"""


@dataclass(frozen=True)
class Restored:
    header: Header
    revival: Revival
    kept: list[str]  # what the store had its own of

    @property
    def last_erasure(self) -> datetime | None:
        times = self.revival.erasures.erased.values()
        return datetime.fromtimestamp(max(times), UTC) if times else None


async def restore(
    settings: Settings, path: Path, passphrase: str, erasures_from: Mapping[Path, str], by: str
) -> Restored:
    """`erasures_from` has other files, each with its own passphrase."""
    with ExitStack() as files:
        reader = await asyncio.to_thread(_open, path, passphrase, files)
        erasures = await asyncio.to_thread(_check, reader)
        for other in erasures_from.items():
            erasures |= await asyncio.to_thread(_erasures_in, *other, files)
        async with store_url(settings) as url:
            store = Keyspace(url)
            try:
                return await _restore(store, settings, reader, erasures, by)
            finally:
                await store.close()


async def _restore(
    store: Keyspace, settings: Settings, reader: Reader, erasures: Erasures, by: str
) -> Restored:
    people, mark = People(store), secrets.token_hex(8)
    again = await _check_room(store)
    copy = ErasureCopy(people.tombstones, settings.data_dir)
    revival = Revival(erasures | await copy.read() | await people.tombstones.read())
    await copy.add(revival.erasures)
    try:
        await store.run_many([("SET", RESTORING, mark), ("SET", FORMAT_KEY, FORMAT)])
        if again:
            await _clear(store)
            await Compaction(store, private=not settings.redis_url).request()
        await people.tombstones.restore(revival.erasures)
        kept = await _fill(store, reader, revival, mark)
        audit = Audit(people)
        audit.note(by, "kinline restore", changes=True)
        await audit.flush()
        await store.run("DEL", RESTORING)
    except StoreDown as error:
        raise StoreDown(f"The restore did not finish, and must be run again. {error}") from error
    return Restored(reader.header, revival, kept)


async def _fill(store: Keyspace, reader: Reader, revival: Revival, mark: str) -> list[str]:
    lines, chosen = reader.lines(), Keys()

    def next_writes() -> list[Write] | None:
        if (keys := next(lines, None)) is None:
            return None
        chosen.update({key: keys[key] for key in SETTINGS if key in keys})
        return [*revival.writes(keys), *_shared(keys)]

    while (writes := await asyncio.to_thread(next_writes)) is not None:
        if await store.run("GET", RESTORING) != mark:
            raise Conflict("Another restore has taken over this store, or it has been emptied.")
        await store.write(writes)
    await store.run("EVAL", _JOIN_AUDIT, 2, _AUDIT_DRAFT, AUDIT)
    await store.write(write for key in chosen for write in writing(key, chosen[key]))
    return [SETTINGS[key] for key in chosen if await store.run("GET", key) != chosen[key]]


def _shared(keys: Keys) -> Iterator[Write]:
    for key in (keys.keys() & kinds.SHARED.keys()) - SETTINGS.keys():
        yield from writing(key, keys[key], _AUDIT_DRAFT if key == AUDIT else key)


async def _check_room(store: Keyspace) -> bool:
    """Returns whether an earlier restore was interrupted."""
    if objection := too_new(await store.run("GET", FORMAT_KEY)):
        raise SetupNeeded(objection)
    if await store.has_listeners(CHANNEL):
        raise Conflict("A gateway is using this store. Stop it first.", code="in_use")
    if await store.run("GET", RESTORING):
        return True
    async for found in store.scan("kinline:*"):
        if any(kind_of(key) in (kinds.PERSON, kinds.CALL, kinds.ALERT) for key in found):
            raise Conflict(
                "The store holds people, calls or alerts, and a backup is never mixed with them. "
                "Restore into an empty one: set KINLINE_REDIS_URL to a new server, or for the "
                "private store, move the folder `store` out of the data folder.",
                code="not_empty",
            )
    return False


async def _clear(store: Keyspace) -> None:
    """The last attempt may have had another file, or known of fewer erasures."""
    ours = {*kinds.RECORDS, *kinds.INDEXES}
    async for found in store.scan("kinline:*"):
        await store.write(("DEL", key) for key in found if kind_of(key) in ours)
    await store.run("DEL", _AUDIT_DRAFT)


def _open(path: Path, passphrase: str, files: ExitStack) -> Reader:
    with reading(path):
        return Reader(path, files.enter_context(path.open("rb")), passphrase)


def _check(reader: Reader) -> Erasures:
    """Works out every write, and makes none. Returns the erasures that the file knows of."""
    erasures, trial = _NONE, Revival(_NONE)
    for keys in reader.lines():
        if any(kind_of(key) not in kinds.SAVED for key in keys):
            raise reader.too_new("holds a kind of data that this one does not know")
        try:
            list(trial.writes(keys))
            list(_shared(keys))
            if ERASED in keys:
                erasures |= Erasures(erased=keys[ERASED], lifted=keys[LIFTED])
        except (ValueError, LookupError, TypeError, AttributeError):
            raise BadInput(
                f"{reader.path} holds a record that this Kinline cannot read, at or soon after "
                f"{next(iter(keys))}. If a newer Kinline made it, upgrade.",
                code="unreadable",
            ) from None
    return erasures


def _erasures_in(path: Path, passphrase: str, files: ExitStack) -> Erasures:
    """From another backup, or from a data folder's erasures.json."""
    with reading(path), path.open("rb") as file:
        if file.read(10) != b'{"erased":':
            return _check(_open(path, passphrase, files))
        try:
            return Erasures.model_validate_json(path.read_bytes())
        except ValidationError:
            raise BadInput(f"{path} is damaged. Use another copy.", code="damaged") from None
