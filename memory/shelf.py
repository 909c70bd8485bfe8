"""A caller's memories in the store."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from memory.basics import now
from memory.dossier import Dossier
from memory.memories import Memories, Memory
from memory.person import FOLLOW_UPS_LAPSE

STAMP = "memories"


async def read(dossier: Dossier) -> Memories:
    stored = await dossier.read("HVALS", "memories")
    return await asyncio.to_thread(Memories, map(Memory.model_validate_json, stored))


@asynccontextmanager
async def changing(dossier: Dossier) -> AsyncIterator[Memories]:
    memories = await read(dossier)
    yield memories
    if memories.changed:
        put(dossier, memories)


def put(dossier: Dossier, memories: Memories) -> None:
    for memory_id in memories.changed:
        if memory := memories.by_id.get(memory_id):
            dossier.write("HSET", "memories", memory_id, memory.model_dump_json())
        else:
            dossier.write("HDEL", "memories", memory_id)
    dossier.restamp(STAMP)
    dossier.person.foremost = memories.foremost(now().date() - FOLLOW_UPS_LAPSE)
