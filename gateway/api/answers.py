"""The shapes of answers that are put together from several models.

Nothing is built from these. They describe, and the tests hold real answers to them.
"""

import datetime as dt
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from gateway.alerts import deliveries
from gateway.alerts.alert import AlertCaller, AlertLevel, LineState, Moment
from gateway.alerts.plan import Ladder, Plan
from gateway.staff.accounts import Account, Role
from memory import diary
from memory.basics import Timestamp
from memory.call import Status
from memory.call_log import Direction, LoggedCall, Turn
from memory.callers import Caller, Contact, KeyFact, Medication
from memory.documents import Content, Difference, DocType, Version
from memory.memories import Memory
from memory.rapport import Style
from memory.search.passages import Passage
from personas.crisis.kinds import Case, Kind
from personas.dialogue import AlertState


class Error(BaseModel):
    """Some have more fields, such as `found`, `ids` or `problems`."""

    error: str = Field(description="What is wrong, and what to do")
    code: str


class _Whole(BaseModel):
    """It names every field, so that one added to the answer alone fails the tests."""

    model_config = ConfigDict(extra="forbid")


class _Paged(_Whole):
    limit: int
    offset: int


class Profile(_Whole):
    caller: Caller
    key_facts: list[KeyFact]


class PersonaDocument(_Whole):
    id: str
    caller_id: str
    doc_type: DocType
    content: Content
    version: int
    created_at: Timestamp


class FoundCaller(Profile):
    found: Literal[True]
    persona: dict[DocType, PersonaDocument | None]
    prompt_context: str
    recent_calls: list[LoggedCall]
    mood: float | None


class CallerList(_Paged):
    callers: list[Caller]


class Facts(_Whole):
    key_facts: list[KeyFact]
    medications: list[Medication]


class Erasure(_Whole):
    erased: Literal[True]
    calls: int
    alerts: int


class CallLog(_Paged):
    calls: list[LoggedCall]
    phone: str | None


class Logged(_Whole):
    call: LoggedCall
    document_versions: dict[DocType, int]
    persona_update: Literal["completed"]


class Updated(_Whole):
    caller_id: str
    document_versions: dict[DocType, int]
    updated: list[DocType]


class VersionList(_Paged):
    versions: list[Version]


class Diff(_Whole):
    old: int = Field(alias="from")
    new: int = Field(alias="to")
    changes: list[Difference]


class MemoryList(_Paged):
    memories: list[Memory]
    total: int


class Digest(_Whole):
    context: str
    memories: list[Memory]


class Forgotten(_Whole):
    forgotten: list[str]


class Results(_Whole):
    results: list[Passage]
    unencoded: int


class Moves(_Whole):
    move: Style
    moves: dict[Style, float]


class Receipt(_Whole):
    call_id: str
    status: Status
    direction: Direction


class CallState(Receipt):
    """It has `to` or `from`, and more about how the call went."""

    model_config = ConfigDict(extra="allow")

    caller_id: str | None
    prompt_context: str | None
    summary: str | None
    transcript: list[Turn] | None
    started_at: Timestamp | None
    ended_at: Timestamp | None
    duration_seconds: int | None
    error: str | None
    wrapped_up: bool


class Token(_Whole):
    token: str
    expires_in: int


class Visitor(Token):
    visitor: str


class ShownDelivery(_Whole):
    id: str
    to: str
    channel: deliveries.Channel
    address: str
    purpose: deliveries.Purpose
    state: deliveries.State
    attempts: int
    error: str | None
    created_at: Timestamp


class ShownAlert(_Whole):
    id: str
    state: AlertState
    level: AlertLevel
    kinds: list[Kind]
    cases: dict[Kind, Case]
    words: str
    cause: str
    caller: AlertCaller
    call_id: str | None
    country: str
    suggested_action: str
    suggested_actions: dict[str, str]
    emergency_contacts: list[Contact]
    snapshot: dict[str, Any]
    line: LineState | None
    reviews: list[str]
    to_ring: list[AlertCaller]
    group: Literal["anonymous"] | None
    test: bool
    revision: int
    created_at: Timestamp
    updated_at: Timestamp
    since: Timestamp
    danger_at: Timestamp
    acknowledged_at: Timestamp | None
    acknowledged_by: str | None
    resolved_by: str | None
    outcome: str | None
    timeline: list[Moment]
    deliveries: list[ShownDelivery]


class AlertList(_Whole):
    alerts: list[ShownAlert]


class Screened(_Whole):
    level: Literal["none", "concern", "emergency"]
    kinds: list[Kind]


class PlanInForce(_Whole):
    plan: Plan
    default_ladders: dict[AlertLevel, Ladder]
    on_call: str | None
    backup: str | None
    warnings: list[str]


class Row(diary.CheckIn, _Whole):
    caller_id: str
    name: str | None
    phone: str | None
    extension: str | None
    date: dt.date
    timezone: str | None
    alert_id: str | None = None


class RollCall(_Whole):
    counts: dict[diary.State, int]
    without_call_time: int
    people: list[Row]


class Days(_Whole):
    days: list[diary.Day]


class Doses(_Whole):
    doses: list[diary.DoseRecord]


class DueDose(diary.DoseRecord, _Whole):
    caller_id: str
    display_name: str | None


class DueDoses(_Whole):
    doses: list[DueDose]


class StaffList(_Whole):
    staff: list[Account]


class AddedAccount(Account):
    key: str
    link: str | None


class Link(_Whole):
    link: str


class SignedIn(_Whole):
    name: str
    role: Role
    csrf_token: str
