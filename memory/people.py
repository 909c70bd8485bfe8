"""Reading and changing callers in the store.

    kinline:person:{ID}               the Person record
    kinline:person:{ID}:versions:DOC  list of StoredVersion, oldest first
    kinline:person:{ID}:calls         hash of LoggedCall by id
    kinline:person:{ID}:call-order    those ids by start time
    kinline:person:{ID}:applied       document updates that must not be applied twice
    kinline:address:ADDRESS           ids of the people at a number or chat identity
    kinline:people                    every id, by time of creation

The last two are written before the record, and readers pass over an id that has none.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping

from memory import documents
from memory.basics import new_id, now
from memory.call_log import LoggedCall
from memory.callers import Caller, Enrolment, Handle
from memory.context import compile_context
from memory.documents import Content, DocType, StoredVersion, Version
from memory.errors import SharedNumber, UnknownCaller
from memory.person import Person
from memory.store import Store, Write

Edit = Callable[[Person, list[Write]], Awaitable[None]]

_EVERYONE = "kinline:people"
_CLAIM_ADDRESS = """
if redis.call('SCARD', KEYS[1]) == 0 then redis.call('SADD', KEYS[1], ARGV[1]) end
return redis.call('SMEMBERS', KEYS[1])
"""


class People:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def find(self, handle: Handle) -> Person | None:
        """The one person that a handle points to, if any. Raises SharedNumber for several."""
        if handle.anonymous:
            return None
        ids = [handle.id] if handle.id else await self._store.run("SMEMBERS", _address(handle))
        return _only(await self._read(ids))

    async def get(self, handle: Handle) -> Person:
        if person := await self.find(handle):
            return person
        raise UnknownCaller

    async def page(self, limit: int, offset: int) -> list[Person]:
        return await self._read(
            await self._store.run("ZRANGE", _EVERYONE, offset, offset + limit - 1)
        )

    async def enrol(self, handle: Handle, enrolment: Enrolment) -> Person:
        """Amend the person at a handle, creating them if it is new."""
        return await self._edit(await self._claim(handle), _enrolling(enrolment))

    async def add(self, handle: Handle, enrolment: Enrolment) -> Person:
        """Create a person, even at a number that somebody else has."""
        caller_id = new_id("person")
        await self._store.run("SADD", _address(handle), caller_id)
        return await self._edit(handle.model_copy(update={"id": caller_id}), _enrolling(enrolment))

    async def retire_fact(self, handle: Handle, fact_id: str) -> Person:
        async def edit(person: Person, _: list[Write]) -> None:
            person.retire_fact(fact_id, now())

        return await self._edit((await self.get(handle)).caller.handle, edit)

    async def log_call(self, handle: Handle, call: LoggedCall) -> tuple[Person, LoggedCall]:
        """Add a call to the log, or amend the entry that has its id. Creates an unknown caller."""
        entry = call

        async def edit(person: Person, writes: list[Write]) -> None:
            nonlocal entry
            caller_id = person.caller.id
            earlier = await self.logged_call(caller_id, call.id)
            entry = (earlier.amended(call) if earlier else call).model_copy()
            entry.caller_id = caller_id
            person.note_call(entry)
            writes += [
                ("HSET", _key(caller_id, "calls"), entry.id, entry.model_dump_json()),
                ("ZADD", _key(caller_id, "call-order"), entry.started_at.timestamp(), entry.id),
            ]

        return await self._edit(await self._claim(handle), edit), entry

    async def logged_call(self, caller_id: str, entry_id: str) -> LoggedCall | None:
        stored = await self._store.run("HGET", _key(caller_id, "calls"), entry_id)
        return LoggedCall.model_validate_json(stored) if stored else None

    async def calls(self, caller_id: str, limit: int, offset: int = 0) -> list[LoggedCall]:
        """A page of the log, newest first."""
        order = _key(caller_id, "call-order")
        ids = await self._store.run("ZREVRANGE", order, offset, offset + limit - 1)
        stored = await self._store.run("HMGET", _key(caller_id, "calls"), *ids) if ids else []
        return [LoggedCall.model_validate_json(entry) for entry in stored]

    async def update_documents(
        self,
        handle: Handle,
        changes: Callable[[Person], Mapping[DocType, Content]],
        source: str,
        once: str | None = None,
    ) -> tuple[Person, list[DocType]]:
        """Merge changes into the documents, and say which got a new version.

        `changes` sees the person as they are at the moment of writing. An update that names itself
        in `once` has one effect, however often it is sent.
        """
        updated: list[DocType] = []

        async def edit(person: Person, writes: list[Write]) -> None:
            updated.clear()
            caller_id = person.caller.id
            if once:
                if await self._store.run("SISMEMBER", _key(caller_id, "applied"), once):
                    return
                writes.append(("SADD", _key(caller_id, "applied"), once))
            for doc_type, change in changes(person).items():
                content = documents.merge(doc_type, person.content(doc_type), change)
                if documents.same(content, person.content(doc_type)):
                    continue
                document, entry = documents.revise(
                    person.documents.get(doc_type), content, source, now()
                )
                person.documents[doc_type] = document
                history = _key(caller_id, f"versions:{doc_type}")
                writes.append(("RPUSH", history, entry.model_dump_json()))
                updated.append(doc_type)

        return await self._edit(await self._claim(handle), edit), updated

    async def versions(
        self, person: Person, doc_type: DocType, limit: int, offset: int = 0
    ) -> list[Version]:
        """A page of a document's history, newest first."""
        newest = person.versions.get(doc_type, 0) - offset
        if newest < 1:
            return []
        oldest, key = max(newest - limit + 1, 1), _key(person.caller.id, f"versions:{doc_type}")
        first = StoredVersion.model_validate_json(await self._store.run("LINDEX", key, oldest - 1))
        stored = await self._store.run("LRANGE", key, first.checkpoint - 1, newest - 1)

        def rebuild() -> list[Version]:
            history = [StoredVersion.model_validate_json(entry) for entry in stored]
            return [each for each in documents.replay(history) if each.version >= oldest][::-1]

        return await asyncio.to_thread(rebuild)

    async def _read(self, ids: list[str]) -> list[Person]:
        found = [await self._store.read(_key(caller_id), Person) for caller_id in ids]
        return [person for person in found if person]

    async def _claim(self, handle: Handle) -> Handle:
        """Give a handle its id. Two first writes to one number agree on the same new id."""
        if handle.id:
            return (await self.get(handle)).caller.handle
        ids = await self._store.run("EVAL", _CLAIM_ADDRESS, 1, _address(handle), new_id("person"))
        person = _only(await self._read(ids)) if len(ids) > 1 else None
        return handle.model_copy(update={"id": person.caller.id if person else min(ids)})

    async def _edit(self, handle: Handle, edit: Edit) -> Person:
        """Every change comes through here, so `prompt_context` is never stale."""
        assert handle.id
        caller_id = handle.id

        async def decide(person: Person | None, writes: list[Write]) -> Person:
            if person is None:
                created = now()
                await self._store.run("ZADD", _EVERYONE, "NX", created.timestamp(), caller_id)
                caller = Caller(**dict(handle), created_at=created, updated_at=created)
                person = Person(caller=caller)
            await edit(person, writes)
            person.prompt_context = compile_context(person)
            return person

        return await self._store.change(_key(caller_id), Person, decide)


def _enrolling(enrolment: Enrolment) -> Edit:
    async def edit(person: Person, _: list[Write]) -> None:
        person.enrol(enrolment, now())

    return edit


def _only(people: list[Person]) -> Person | None:
    if len(people) > 1:
        raise SharedNumber(sorted(person.caller.id for person in people))
    return people[0] if people else None


def _key(caller_id: str, part: str | None = None) -> str:
    key = f"kinline:person:{{{caller_id}}}"
    return f"{key}:{part}" if part else key


def _address(handle: Handle) -> str:
    assert handle.address, "an anonymous caller has no memory"
    return f"kinline:address:{handle.address}"
