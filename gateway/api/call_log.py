"""A caller's log, and calls that were held elsewhere and are reported to it."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from typing import Annotated, Self

from aiohttp import web
from pydantic import AfterValidator, Field, model_validator

from gateway.alerts.reports import make_report
from gateway.api.callers import CALLER
from gateway.api.requests import Page, body_of, gateway_of, handle_of, query_of, respond
from gateway.service import Gateway
from memory.basics import Input, Name, Text, Timestamp, is_id, new_id, now, stable_id
from memory.call_log import Direction, LoggedCall, Notes, Turn
from memory.callers import Enrolment, Handle
from memory.context import without_context
from memory.errors import StoreDown
from memory.phones import country_of
from personas.bot import Scene
from personas.languages import usual_language
from personas.screening import Screening, screen, screen_after

_ALERTS_WITHIN = timedelta(days=1)
_CLOCK_SKEW = timedelta(days=1)  # wide enough for a client that is wrong about its zone

routes = web.RouteTableDef()


class CallEnd(Input):
    summary: Text | None = None
    call_id: Name | None = None
    duration_seconds: Annotated[int | float, Field(ge=0, le=10**7)] | None = None
    direction: Direction | None = None
    purpose: Annotated[str | None, AfterValidator(without_context)] = None
    started_at: Timestamp | None = None
    transcript: list[Turn] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.summary or self.transcript):
            raise ValueError("summary is required, unless there is a transcript")
        if self.started_at and self.started_at > now() + _CLOCK_SKEW:
            raise ValueError("started_at is in the future")
        return self


@routes.get(CALLER + "/calls")
async def list_calls(request: web.Request) -> web.Response:
    people, page = gateway_of(request).people, query_of(request, Page)
    caller = (await people.get(handle_of(request))).caller
    calls = await people.calls(caller.id, page.limit, page.offset)
    return respond({"calls": calls, "phone": caller.phone, **dict(page)})


@routes.post(CALLER + "/call-end")
async def end_of_call(request: web.Request) -> web.Response:
    gateway, handle, end = gateway_of(request), handle_of(request), await body_of(request, CallEnd)
    entry = LoggedCall(
        **{"summary": ""} | {name: value for name, value in end if value is not None},
        id=_entry_id(end.call_id),
        metadata=Notes(summary_given=bool(end.summary)),
    )
    if entry.transcript:
        await _screen(gateway, handle, entry)
    person, entry = await gateway.wrap_up.log_then_update(handle, entry)
    return respond(
        {"call": entry, "document_versions": person.versions, "persona_update": "completed"}
    )


def _entry_id(call_id: str | None) -> str:
    """Reports with one call_id, ours or the client's own, are one entry."""
    if call_id is None:
        return new_id("call")
    return call_id if is_id("call", call_id) else stable_id("call", f"client:{call_id}")


async def _screen(gateway: Gateway, handle: Handle, entry: LoggedCall) -> None:
    """Done before logging, so that an alert is raised even if the log cannot be written."""
    found, words = await asyncio.to_thread(_mark_turns, entry.transcript or [])
    if not found or now() - entry.started_at > _ALERTS_WITHIN:
        return
    person = None
    with suppress(StoreDown):
        person = await gateway.people.enrol(handle, Enrolment())
        earlier = await gateway.people.logged_call(person.caller.id, entry.id)
        if earlier and earlier.transcript == entry.transcript:
            return
    who = person.caller.handle if person else handle
    scene = Scene(
        channel="voice",
        language=usual_language(person, gateway.settings.language),
        country=country_of(who.phone) or gateway.settings.region,
        turns=tuple(entry.transcript or ()),
        person=person,
        context_missing=person is None,
    )
    await gateway.desk.report(make_report(entry.id, who, scene, found, words))


def _mark_turns(turns: list[Turn]) -> tuple[Screening, str]:
    """Mark each turn with what screening makes of it. Returns all that was found, and the words."""
    found, words, previous = Screening(), [], ""
    for turn in turns:
        its = Screening()
        if turn.role == "caller":
            its, previous = screen(turn.text) | screen_after(previous, turn.text), turn.text
        turn.level, turn.kinds = its.level.value if its else None, tuple(map(str, its.kinds))
        found |= its
        words += [turn.text] if its else []
    return found, "\n".join(words)
