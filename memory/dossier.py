"""One person's keys in the store. They share a hash tag, and change together with the record.

kinline:person:{ID}               the Person record
kinline:person:{ID}:versions:DOC  list of StoredVersion, oldest first
kinline:person:{ID}:calls         hash of LoggedCall by id
kinline:person:{ID}:call-order    those ids by start time
kinline:person:{ID}:transcribed   the same, for calls that still have their transcript
kinline:person:{ID}:memories      hash of Memory by id
kinline:person:{ID}:stamps        for each call, and the memories, a value that changes with it
kinline:person:{ID}:vectors       the encoder's reading of each searchable text, by its digest
kinline:person:{ID}:applied       updates that must not be applied twice
kinline:person:{ID}:days          hash of Day by date, for those that have left the diary
"""

import secrets
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from memory.person import Person
from memory.store import Store, Write

Part = Literal[
    "versions:soul", "versions:identity", "versions:memory", "calls", "call-order", "transcribed",
    "memories", "stamps", "vectors", "applied", "days",
]  # fmt: skip


@dataclass(frozen=True)
class Dossier:
    """Writes take effect only inside `People.edit`, when the edit ends. Reads do not see them."""

    store: Store
    person: Person
    writes: list[Write] = field(default_factory=list)

    def key(self, part: Part) -> str:
        return f"{person_key(self.person.caller.id)}:{part}"

    async def read(self, command: str, part: Part, *arguments: str | float) -> Any:
        return await self.store.run(command, self.key(part), *arguments)

    def write(self, command: str, part: Part, *arguments: str | float) -> None:
        self.writes.append((command, self.key(part), *arguments))

    def restamp(self, name: str) -> None:
        """Tells whoever has read a call or the memories before that they must read them again."""
        self.write("HSET", "stamps", name, secrets.token_hex(4))

    def touch(self) -> None:
        """Make this a write even if nothing changes, so that an edit under way is run again."""
        self.write("HDEL", "stamps", "")

    async def is_first(self, update: str) -> bool:
        """True once for each name, so that an update has one effect however often it is sent."""
        if await self.read("SISMEMBER", "applied", update):
            return False
        self.write("SADD", "applied", update)
        return True

    async def delete(self) -> None:
        await self.store.run(
            "DEL", person_key(self.person.caller.id), *map(self.key, get_args(Part))
        )


def person_key(caller_id: str) -> str:
    return f"kinline:person:{{{caller_id}}}"
