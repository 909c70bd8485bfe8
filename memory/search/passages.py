"""The pieces of text that a search chooses among."""

import datetime
from dataclasses import dataclass
from typing import Literal

Kind = Literal["turn", "memory", "fact", "note"]


@dataclass(frozen=True, slots=True)
class Passage:
    kind: Kind
    text: str
    date: datetime.date  # when it was said or saved, on the caller's clock
    id: str | None = None  # of a memory or key fact
    label: str | None = None  # a fact's label, or a memory's key and tags: searched, like the text
    importance: int = 5
    call_id: str | None = None
    turn: int | None = None
    role: Literal["caller", "assistant"] | None = None
    speaker: str | None = None
    by: str | None = None  # who saved a memory
