"""A caller's log, and calls that are reported to it."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from typing import Any

from gateway.alerts.desk import AlertDesk
from gateway.alerts.reports import make_report
from gateway.conversation.wrap_up import WrapUp
from gateway.records.shapes import CallEnd, Page
from gateway.settings import Settings
from gateway.validation import given
from memory import logbook
from memory.basics import is_id, new_id, now, stable_id
from memory.call_log import LoggedCall, Notes, Turn
from memory.callers import Enrolment, Handle
from memory.dossier import Dossier
from memory.errors import StoreDown
from memory.people import People
from memory.phones import country_of
from personas import wishes
from personas.bot import Scene
from personas.languages import DEFAULT_LANGUAGE, pack_of, packs, usual_language
from personas.screening import Screening, screen, screen_after

_ALERTS_WITHIN = timedelta(days=1)


class ReportedCalls:
    def __init__(
        self, settings: Settings, people: People, wrap_up: WrapUp, desk: AlertDesk
    ) -> None:
        self._settings, self._people, self._wrap_up, self._desk = settings, people, wrap_up, desk

    async def page(self, who: Handle, page: Page) -> dict[str, Any]:
        dossier = await self._people.open(who)
        calls = await logbook.page(dossier, page.limit, page.offset)
        return {"calls": calls, "phone": dossier.person.caller.phone, **dict(page)}

    async def log(self, who: Handle, end: CallEnd) -> dict[str, Any]:
        entry = LoggedCall(
            **{"summary": ""} | given(**dict(end)),
            id=_entry_id(end.call_id),
            metadata=Notes(summary_given=bool(end.summary)),
        )
        refusal = None
        with suppress(StoreDown):
            refusal = await self._wrap_up.refusal(who, entry)
        if entry.transcript:
            await self._screen(who, entry, enrol=refusal is None)
        if refusal:
            raise refusal
        await asyncio.to_thread(_forget_as_asked, entry)
        person, entry = await self._wrap_up.log_report(who, entry)
        return {"call": entry, "document_versions": person.versions, "persona_update": "completed"}

    async def _screen(self, who: Handle, entry: LoggedCall, *, enrol: bool) -> None:
        """Done before logging, so that an alert is raised even if the log cannot be written."""
        found, words = await asyncio.to_thread(_mark_turns, entry.transcript or [])
        if not found or now() - entry.started_at > _ALERTS_WITHIN:
            return
        person = None
        with suppress(StoreDown):
            person = await (
                self._people.enrol(who, Enrolment()) if enrol else self._people.find(who)
            )
            earlier = person and await logbook.entry(Dossier(self._people.store, person), entry.id)
            if earlier and _dangers(earlier) == _dangers(entry):
                return
        who = person.caller.reached_at(who) if person else who
        scene = Scene(
            channel="voice",
            language=usual_language(person, self._settings.language),
            country=country_of(who.phone) or self._settings.region,
            turns=tuple(entry.transcript or ()),
            person=person,
            context_missing=person is None,
        )
        await self._desk.unresolved()  # outside a gateway, nothing else keeps the desk up to date
        await self._desk.report(make_report(entry.id, who, scene, found, words))


def _entry_id(call_id: str | None) -> str:
    """Reports with one call_id, ours or the client's own, are one entry."""
    if call_id is None:
        return new_id("call")
    return call_id if is_id("call", call_id) else stable_id("call", f"client:{call_id}")


def _dangers(call: LoggedCall) -> list[tuple[str | None, tuple[str, ...]]]:
    return [(turn.level, turn.kinds) for turn in call.transcript or [] if turn.kinds]


def _forget_as_asked(entry: LoggedCall) -> None:
    """Within this call only. A report may be of a call long past, and must not delete others."""
    turns, pack = entry.transcript or [], packs()[DEFAULT_LANGUAGE]
    for index, turn in enumerate(turns):
        asks = turn.role == "caller" and wishes.asks_to_forget(turn.text, pack_of(turn.text, pack))
        if asks and not turn.kinds and (wish := wishes.to_forget(turns[: index + 1], pack)):
            turn.text = wish.left_of(turn.text)
            wish.redaction(entry.id).scrub_call(entry)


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
