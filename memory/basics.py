"""Ids, timestamps and text types that every record shares."""

import hashlib
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Annotated, Self

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints

FORGOTTEN = "[forgotten]"  # stands where words have been taken out

_ahead = [timedelta()]


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9999:
        raise ValueError("the year is out of range")
    return moment.astimezone(UTC)


Timestamp = Annotated[AwareDatetime, AfterValidator(_in_utc)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
LONGEST_TEXT = 20_000  # characters
Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_TEXT)
]


class Input(BaseModel):
    """Something a user wrote. A misspelt field is refused, since ignoring it would lose data."""

    model_config = ConfigDict(extra="forbid")


class Record(BaseModel):
    """Something kept in the fields of one hash. Only fields that change are written."""

    stamp: str = Field(default="", exclude=True)  # differs after every write

    def pack(self) -> dict[str, str]:
        return {"json": self.model_dump_json()}

    @classmethod
    def unpack(cls, fields: dict[str, str]) -> Self | None:
        if not fields:
            return None
        record = cls.model_validate_json(fields["json"])
        record.stamp = fields["revision"]
        return record


def unset(value: object) -> bool:
    return not value


def now() -> datetime:
    return datetime.now(UTC) + _ahead[-1]


@contextmanager
def pretend_it_is(moment: datetime) -> Iterator[None]:
    """Sets the whole process's clock, which then runs on. Only for playing a month in seconds."""
    _ahead.append(moment - datetime.now(UTC))
    try:
        yield
    finally:
        _ahead.pop()


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(10)}"


def stable_id(kind: str, source: str) -> str:
    """The same id for the same source, so that a repeated request finds its first effect."""
    digest = hashlib.sha256(source.encode(errors="replace")).hexdigest()
    return f"{kind}_{digest[:20]}"


def is_id(kind: str, text: str) -> bool:
    return bool(re.fullmatch(f"{kind}_[0-9a-f]{{20}}", text))


def one_line(text: str) -> str:
    return " ".join(text.split())


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
