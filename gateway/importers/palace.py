"""The `memories.json` of a PsyVector memory palace."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from gateway.importers.haul import Haul
from memory.basics import Name, Text
from memory.memories import NewMemory, Source


class _Memory(BaseModel):
    content: Text
    importance: Annotated[int, Field(ge=1, le=10)] | None = None
    tags: Annotated[list[Name], Field(max_length=50)] | None = None
    created_at: Annotated[datetime, Field(gt=datetime(1971, 1, 1))] | None = None  # noqa: DTZ001


class Palace(BaseModel):
    """Its `index` only repeats the tags."""

    memories: list[_Memory]

    def haul(self) -> Haul:
        haul = Haul()
        for each in self.memories:
            fields = each.model_dump(exclude={"created_at"}, exclude_none=True)
            haul.memories.append((NewMemory(**fields, source=Source(by="import")), each.created_at))
        return haul
