"""The `memories.json` of a PsyVector memory palace."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from gateway.importers.haul import Found, Haul
from memory.basics import Name, Text, stable_id
from memory.memories import NewMemory, Source


class _Memory(BaseModel):
    id: str | int | None = None
    content: Text
    importance: Annotated[int, Field(ge=1, le=10)] | None = None
    tags: Annotated[list[Name], Field(max_length=50)] | None = None
    created_at: Annotated[datetime, Field(gt=datetime(1971, 1, 1))] | None = None  # noqa: DTZ001


class Palace(BaseModel):
    """Its `index` only repeats the tags."""

    memories: list[_Memory]

    def haul(self) -> Haul:
        haul, file = Haul(), stable_id("file", self.model_dump_json())
        for index, each in enumerate(self.memories):
            fields = each.model_dump(exclude={"id", "created_at"}, exclude_none=True)
            memory = NewMemory(**fields, source=Source(by="import"))
            name = str(each.id or index) if each.created_at else f"{file} {index}"
            haul.memories.append(Found(memory, each.created_at, name))
        return haul
