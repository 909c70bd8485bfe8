"""What each operation on a record takes."""

from datetime import date, datetime, time, timedelta
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from memory.basics import Input, Name, Text, Timestamp, now
from memory.call_log import Direction, Turn
from memory.callers import Aliases, Enrolment
from memory.context import without_context
from memory.documents import DATE, Changes, DocType
from memory.search.passages import Kind
from personas.crisis.kinds import Kind as CrisisKind

MOST_TURNS = 50_000
LONGEST_QUERY = 2000  # characters
_CLOCK_SKEW = timedelta(days=1)  # wide enough for a client that is wrong about its zone


def _moment(text: Any) -> Any:
    """A date alone means the end of that day. A `+` that was not encoded arrives as a space."""
    if not isinstance(text, str):
        return text
    if DATE.fullmatch(text):
        return f"{datetime.combine(date.fromisoformat(text), time.max).isoformat()}Z"
    return text.replace(" ", "+") if "T" in text else text


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it must be text or a whole number")
    return value


Moment = Annotated[Timestamp, BeforeValidator(_moment)]
Number = Annotated[int, Field(ge=1, le=10**9)]
Limit = Annotated[int, Field(ge=1, le=1000)]
UserId = (
    Name | Annotated[int, BeforeValidator(_not_a_flag)]
)  # or a site's `false` for nobody would be user 0, and all one person


class Page(BaseModel):
    limit: Limit = 10
    offset: int = Field(default=0, ge=0, le=10**9)


class CallerQuery(Page):
    q: Name | None = None  # part of a name or a number


class AsOf(BaseModel):
    as_of: Moment | None = None


class MemoryFilter(Page, AsOf):
    limit: int = Field(default=1000, ge=1, le=50_000)
    tag: str | None = None
    history: bool = False


class Query(BaseModel):
    q: Annotated[Text, Field(max_length=LONGEST_QUERY, examples=["roses"])]
    limit: Limit = 10
    kind: Annotated[
        list[Kind] | None,
        BeforeValidator(lambda v: v.split(",") if isinstance(v, str) else v),
    ] = None


class Reading(AsOf):
    version: Number | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.version and self.as_of:
            raise ValueError("give version or as_of, not both")
        return self


class Span(BaseModel):
    """By default, the newest version against the one before. Version 0 is an empty document."""

    old: Annotated[int, Field(ge=0, le=10**9)] | None = Field(default=None, alias="from")
    new: Number | None = Field(default=None, alias="to")


class Rollback(Input):
    version: Number


class NewCaller(Enrolment):
    phone: Name


class NewNumber(Input):
    phone: Name
    shared: bool = False


class NewHandle(Input):
    phone: Name | None = None
    user_id: UserId | None = None
    shared: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.phone is None) == (self.user_id is None):
            raise ValueError("give either phone or user_id")
        return self


class PersonaUpdate(Input):
    documents: dict[DocType, Changes | None]


class CallEnd(Input):
    summary: Text | None = None
    call_id: Name | None = None
    duration_seconds: Annotated[int | float, Field(ge=0, le=10**7)] | None = None
    direction: Direction | None = None
    purpose: Annotated[str | None, AfterValidator(without_context)] = None
    started_at: Timestamp | None = None
    transcript: Annotated[list[Turn], Field(max_length=MOST_TURNS)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.summary or self.transcript):
            raise ValueError("summary is required, unless there is a transcript")
        if self.started_at and self.started_at > now() + _CLOCK_SKEW:
            raise ValueError("started_at is in the future")
        for index, turn in enumerate(self.transcript or []):
            for field, kind in (("asked", turn.asked), ("denied", turn.denied)):
                if kind and kind not in list(CrisisKind):
                    raise ValueError(f"transcript.{index}.{field} is not a kind of crisis")
        return self


class SomeAliases(Input):
    aliases: Aliases
