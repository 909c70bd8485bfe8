"""Makes a backup, beside whatever else is using the store.

Each record is read together with its parts. Calls come before people, since a wrap-up moves turns
from the one to the other. Erasures come last, so that they include any made meanwhile.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from gateway.backup.file import Writer
from gateway.backup.keys import ALERT, CALL, ERASED, LIFTED, PERSON, SHARED, kind_of, parts_of
from gateway.backup.keyspace import Keys, Keyspace, plain, reading
from gateway.records.erasure_copy import ErasureCopy
from gateway.records.records import store_url
from gateway.settings import Settings
from gateway.staff.audit import Audit
from memory.errors import SetupNeeded, StoreDown
from memory.format import CheckedStore
from memory.people import People
from memory.store import CHANGE_SECONDS, Write, within

_AT_ONCE = {CALL: 100, ALERT: 20, PERSON: 1}  # in the order that they are saved
_MOST_UNKNOWN = 10


@dataclass
class Saved:
    counts: Counter[str] = field(default_factory=Counter)  # by kind of key
    unknown: list[str] = field(default_factory=list)  # some keys that this release has no rule for


class _Source(Keyspace, CheckedStore):
    pass


async def back_up(settings: Settings, path: Path, passphrase: str | None, by: str) -> Saved:
    saved = Saved()
    with closing(await asyncio.to_thread(Writer, path, passphrase)) as writer:
        async with store_url(settings) as url:
            store = _Source(url)
            try:
                await _save(store, settings, writer, saved, by)
            except StoreDown as error:
                if store.objection:
                    raise SetupNeeded(store.objection) from None
                raise StoreDown(f"No backup was made. {error}") from error
            finally:
                await store.close()
        await asyncio.to_thread(writer.finish)
    return saved


async def _save(store: Keyspace, settings: Settings, writer: Writer, saved: Saved, by: str) -> None:
    people, servers = People(store), await store.run_ids()
    audit = Audit(people)
    audit.note(by, "kinline backup", changes=False)
    await audit.flush()
    async for keys in _everything(store, saved):
        if keys:
            await asyncio.to_thread(writer.add, keys)
    copy = ErasureCopy(people.tombstones, settings.data_dir)
    erasures = await people.tombstones.read()
    try:
        await copy.add(erasures)
        erasures |= await copy.read()
    except SetupNeeded:  # a backup with the store's own is far better than none
        await copy.keep()
    await asyncio.to_thread(writer.add, {ERASED: erasures.erased, LIFTED: erasures.lifted})
    if await store.run_ids() != servers:  # a scan does not carry over to another server
        raise StoreDown("The store restarted or failed over meanwhile. Try again.")


async def _everything(store: Keyspace, saved: Saved) -> AsyncIterator[Keys]:
    async for found in store.scan("kinline:*"):
        saved.unknown += [key for key in found if not kind_of(key)]
        del saved.unknown[_MOST_UNKNOWN:]
    for kind, at_once in _AT_ONCE.items():
        async for found in store.scan(kind):
            records = [key for key in found if kind_of(key) == kind]
            for start in range(0, len(records), at_once):
                keys = await _read_whole(store, records[start : start + at_once])
                saved.counts[kind] += len(keys.keys() & records)
                yield keys
    for key in SHARED:
        async for page in store.pages(key):
            yield {key: page} if page else {}


async def _read_whole(store: Keyspace, records: list[str]) -> Keys:
    """A record that changes while its parts are being read is read again."""
    whole: Keys = {}
    async with within(CHANGE_SECONDS):
        while records:
            names = {record: [record, *parts_of(record)] for record in records}
            commands: list[Write] = []
            for record in records:
                commands += [*map(reading, names[record]), ("HGET", record, "revision")]
            answers, records = iter(await store.run_many(commands)), []
            for record, keys in names.items():
                values = {key: plain(key, next(answers)) for key in keys}
                if values[record].get("revision") != next(answers):
                    records.append(record)
                elif values[record]:
                    whole |= {key: value for key, value in values.items() if value}
    return whole
