"""Finding, creating and changing callers in the store.

    kinline:address:ADDRESS  ids of the people at a number or chat identity
    kinline:people           every id, by time of creation

Both gain an id before its record is written and lose it afterwards, so the record has the last
word: readers pass over an id whose record is missing or does not list the address.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

from memory.basics import new_id, now
from memory.callers import Caller, Enrolment, Handle
from memory.context import compile_context
from memory.documents import DocType
from memory.dossier import Dossier, person_key
from memory.errors import BadInput, Conflict, Erased, SharedNumber, StoreDown, UnknownCaller
from memory.person import CARD, Card, Person
from memory.store import BATCH, Store, Write
from memory.tombstones import Tombstones
from memory.wakes import Wakes

Result = TypeVar("Result")

DETAILS_CHANGED = "kinline:details-changed"  # a channel of ids
EVERYONE = "kinline:people"
_MOST_ADDRESSES = 50
# ARGV is a new id, then the ids to pass over. Two first writes to one number get the same id.
_CLAIM_ADDRESS = """
local stale = {}
for i = 2, #ARGV do stale[ARGV[i]] = true end
for _, id in ipairs(redis.call('SMEMBERS', KEYS[1])) do
    if not stale[id] then return id end
end
redis.call('SADD', KEYS[1], ARGV[1])
return ARGV[1]
"""
_touched: ContextVar[set[str] | None] = ContextVar("touched", default=None)


@contextmanager
def noting_who_is_touched() -> Iterator[set[str]]:
    """Gathers the id of each person who is looked up or changed inside."""
    token = _touched.set(ids := set[str]())
    try:
        yield ids
    finally:
        _touched.reset(token)


class People:
    def __init__(self, store: Store) -> None:
        self.store, self.tombstones, self.wakes = store, Tombstones(store), Wakes(store)
        # Told of each new version just before it is written, so that none goes untold.
        self.on_version: Callable[[str, DocType, int], Awaitable[None]] | None = None

    async def find(self, handle: Handle) -> Person | None:
        """The one person that a handle points to, if any. Raises SharedNumber for several."""
        if handle.id:
            return await self._read(handle.id)
        people = await self.at(handle.address) if handle.address else []
        if len(people) > 1:
            raise SharedNumber(sorted(person.caller.id for person in people))
        return people[0] if people else None

    async def get(self, handle: Handle) -> Person:
        if person := await self.find(handle):
            return person
        raise UnknownCaller

    async def open(self, handle: Handle) -> Dossier:
        return Dossier(self.store, await self.get(handle))

    async def at(self, address: str) -> list[Person]:
        found = [await self._read(each) for each in await self._ids_at(address)]
        return [person for person in found if person and address in person.caller.addresses]

    async def subjects(self, person: Person) -> list[str]:
        """All that their calls and alerts may be filed under. A shared number is nobody's."""
        caller = person.caller
        return [caller.id, *[each for each in caller.addresses if len(await self.at(each)) <= 1]]

    async def page(self, limit: int, offset: int) -> list[Person]:
        ids = await self.store.run("ZRANGE", EVERYONE, offset, offset + limit - 1)
        return await self.read(ids)

    async def read(self, ids: list[str]) -> list[Person]:
        return await self.store.read_many(map(person_key, ids), Person)

    async def everyone(self) -> AsyncIterator[list[Person]]:
        """A batch at a time, the longest known first."""
        async for ids in self._batches():
            yield await self.read(ids)

    async def cards(self) -> AsyncIterator[list[Card]]:
        """Everybody's, a batch at a time."""
        async for ids in self._batches():
            yield await self.read_cards(ids)

    async def read_cards(self, ids: list[str]) -> list[Card]:
        found = await self.store.run_many(("HMGET", person_key(each), *CARD) for each in ids)
        cards: dict[str, Card] = {
            each: Card.model_validate_json(f'{{"caller":{caller},"diary":{diary}}}')
            for each, (caller, diary) in zip(ids, found, strict=True)
            if caller
        }
        # The first release kept these inside the record, where they stay until it is next written.
        older = await self.read([each for each in ids if each not in cards])
        cards |= {person.caller.id: person for person in older}
        return [cards[each] for each in ids if each in cards]

    async def ids(self) -> AsyncIterator[str]:
        cursor = None
        while cursor != 0:
            cursor, members = await self.store.run("ZSCAN", EVERYONE, cursor or 0)
            for caller_id, _ in members:
                yield caller_id

    async def enrol(self, handle: Handle, enrolment: Enrolment) -> Person:
        """Amend the person at a handle, creating them if it is new."""

        async def enrol(dossier: Dossier) -> Person:
            dossier.person.enrol(enrolment, now())
            return dossier.person

        return await self.edit(handle, enrol, create=True)

    async def add(self, handle: Handle, enrolment: Enrolment) -> Person:
        """Create a person, even at a number that somebody else has."""
        person = _newcomer(handle.model_copy(update={"id": new_id("person")}))
        person.enrol(enrolment, now())

        async def nothing_more(dossier: Dossier) -> Person:
            return dossier.person

        return await self.insert(person, nothing_more)

    async def insert(self, new: Person, fill: Callable[[Dossier], Awaitable[Result]]) -> Result:
        """Store a whole person, along with what `fill` writes."""

        async def start(stored: Person | None) -> Person:
            if stored:
                raise Conflict(f"{new.caller.id} is here already.", code="already_exists")
            for address in new.caller.addresses:
                await self.store.run("SADD", address_key(address), new.caller.id)
            return new.model_copy()

        return await self._change(new.caller.id, start, fill)

    async def edit(
        self, handle: Handle, edit: Callable[[Dossier], Awaitable[Result]], *, create: bool = False
    ) -> Result:
        """Change a person whole or not at all. `edit` may be run more than once."""
        caller_id = handle.id or await self._id_at(handle, claim=create)

        async def start(stored: Person | None) -> Person:
            if stored:
                return stored
            if handle.id or not create:
                raise UnknownCaller
            if await self.tombstones.erased_at(Handle(id=caller_id)):
                raise Erased
            return _newcomer(handle.model_copy(update={"id": caller_id}))

        try:
            return await self._change(caller_id, start, edit)
        except Erased:
            await self._unlist(caller_id, [handle.address] if handle.address else [])
            raise

    async def readdress(
        self, handle: Handle, change: Callable[[Caller], list[str]], *, shared: bool = False
    ) -> Person:
        """Give a person the numbers and chat identities that `change` lists."""

        async def edit(dossier: Dossier) -> tuple[Person, set[str]]:
            caller = dossier.person.caller
            old, new = caller.addresses, list(dict.fromkeys(change(caller)))
            if not 1 <= len(new) <= _MOST_ADDRESSES:
                raise BadInput(f"A caller must have 1 to {_MOST_ADDRESSES} numbers or identities.")
            for address in set(new) - set(old):
                await self.check_free(address, shared=shared)
                await self.store.run("SADD", address_key(address), caller.id)
            caller.set_addresses(new)
            if caller.addresses != old:
                caller.updated_at = now()
            return dossier.person, set(old) - set(new)

        person, dropped = await self.edit(handle, edit)
        for address in dropped:
            await self.store.run("SREM", address_key(address), person.caller.id)
        return person

    async def check_free(self, address: str, *, shared: bool) -> None:
        """Sharing a number by mistake would close both people's memory to their own calls."""
        ids = sorted(person.caller.id for person in await self.at(address))
        can_share = Handle.at(address).phone is not None
        if ids and not (shared and can_share):
            advice = " If they share the line, set shared." if can_share else ""
            raise Conflict(f"{address} belongs to {', '.join(ids)}.{advice}", code="taken", ids=ids)

    async def erase(self, person: Person) -> None:
        """The last step of an erasure, after its tombstones."""
        await Dossier(self.store, person).delete()
        await self._unlist(person.caller.id, person.caller.addresses)
        await self.store.publish(DETAILS_CHANGED, person.caller.id)

    async def release(self, address: str) -> None:
        """Clear what a write or an erasure that was cut short has left at an address."""
        for caller_id in await self._ids_at(address):
            await self._unlist(caller_id, [address])

    async def _change(
        self,
        caller_id: str,
        start: Callable[[Person | None], Awaitable[Person]],
        edit: Callable[[Dossier], Awaitable[Result]],
    ) -> Result:
        """Every change comes through here, so `prompt_context` is never stale."""
        results: list[Result] = []
        updated_at = wake_at = None

        async def decide(stored: Person | None, writes: list[Write]) -> Person:
            nonlocal updated_at, wake_at
            person = await start(stored)
            updated_at, versions = stored and stored.caller.updated_at, person.versions
            wake_at = stored and stored.diary.wake_at
            results.append(await edit(Dossier(self.store, person, writes)))
            person.prompt_context = compile_context(person, now())
            if stored is None:
                created = person.caller.created_at.timestamp()
                await self.store.run("ZADD", EVERYONE, "NX", created, caller_id)
            for doc_type, version in person.versions.items() - versions.items():
                if self.on_version:
                    await self.on_version(caller_id, doc_type, version)
            return person

        person = await self.store.change(person_key(caller_id), Person, decide)
        _note(person)
        if (due := person.diary.wake_at) and due != wake_at and due <= now():
            with suppress(StoreDown):  # the scheduler mends its index from time to time
                await self.wakes.bring_forward({caller_id: due})
        if person.caller.updated_at != updated_at:
            with suppress(StoreDown):  # whoever missed it reads everybody on reconnecting
                await self.store.publish(DETAILS_CHANGED, caller_id)
        return results[-1]

    async def _batches(self) -> AsyncIterator[list[str]]:
        ids = await self.store.run("ZRANGE", EVERYONE, 0, -1)
        for start in range(0, len(ids), BATCH):
            yield ids[start : start + BATCH]

    async def _read(self, caller_id: str) -> Person | None:
        person = await self.store.read(person_key(caller_id), Person)
        _note(person)
        if person and any(memory.follow_up for memory in person.foremost):
            person.prompt_context = compile_context(person, now())  # they fall due with no write
        return person

    async def _id_at(self, handle: Handle, *, claim: bool) -> str:
        assert handle.address, "an anonymous caller has no memory"
        ids = await self._ids_at(handle.address)
        if ids and (person := await self.find(handle)):
            return person.caller.id
        if not claim:
            raise UnknownCaller
        stale = [each for each in ids if await self._left(each, handle)]
        key = address_key(handle.address)
        return str(await self.store.run("EVAL", _CLAIM_ADDRESS, 1, key, new_id("person"), *stale))

    async def _left(self, caller_id: str, handle: Handle) -> bool:
        if person := await self._read(caller_id):
            return handle.address not in person.caller.addresses
        return await self.tombstones.erased_at(Handle(id=caller_id)) is not None

    async def _ids_at(self, address: str) -> set[str]:
        return set(await self.store.run("SMEMBERS", address_key(address)))

    async def _unlist(self, caller_id: str, addresses: list[str]) -> None:
        if not await self.store.run("EXISTS", person_key(caller_id)):
            await self.store.run("ZREM", EVERYONE, caller_id)
            await self.wakes.remove(caller_id)
            for address in addresses:
                await self.store.run("SREM", address_key(address), caller_id)


def _note(person: Person | None) -> None:
    if person and (ids := _touched.get()) is not None:
        ids.add(person.caller.id)


def _newcomer(handle: Handle) -> Person:
    created = now()
    return Person(caller=Caller(**dict(handle), created_at=created, updated_at=created))


def address_key(address: str) -> str:
    return f"kinline:address:{address}"
