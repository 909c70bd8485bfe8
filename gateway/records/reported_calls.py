"""A caller's log, and calls that are reported to it."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from typing import Any

from gateway.alerts.desk import AlertDesk
from gateway.alerts.reports import make_report
from gateway.cast import Cast
from gateway.conversation.wrap_up import WrapUp
from gateway.records.shapes import CallEnd, Page
from gateway.screener import Screener
from gateway.settings import Settings
from gateway.validation import given
from memory import logbook
from memory.basics import is_id, new_id, now, stable_id
from memory.call_log import LoggedCall, Notes, Turn
from memory.callers import Enrolment, Handle
from memory.dossier import Dossier
from memory.errors import SharedNumber, StoreDown
from memory.people import People
from memory.phones import country_of
from personas import wishes
from personas.bot import Scene
from personas.crisis.screening import Screening, as_usual_for, mark
from personas.languages import DEFAULT_LANGUAGE, pack_of, packs

_ALERTS_WITHIN = timedelta(days=1)
_MOST_ENCODED = 200  # of the last turns


class ReportedCalls:
    def __init__(
        self,
        settings: Settings,
        people: People,
        wrap_up: WrapUp,
        desk: AlertDesk,
        screener: Screener,
        cast: Cast,
    ) -> None:
        self._settings, self._people, self._wrap_up, self._desk = settings, people, wrap_up, desk
        self._screener, self._cast = screener, cast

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
        with suppress(StoreDown, SharedNumber):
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
        recent = now() - entry.started_at <= _ALERTS_WITHIN
        found, words = await self._mark(who, entry.transcript or [], recent=recent)
        if not (found and recent):
            return
        person = None
        with suppress(StoreDown, SharedNumber):
            person = await (
                self._people.enrol(who, Enrolment()) if enrol else self._people.find(who)
            )
            earlier = person and await logbook.entry(Dossier(self._people.store, person), entry.id)
            if earlier and _dangers(earlier) == _dangers(entry):
                return
        who = person.caller.reached_at(who) if person else who
        scene = Scene(
            channel="voice",
            language=self._cast.language_for(person),
            country=country_of(who.phone) or self._settings.region,
            turns=tuple(entry.transcript or ()),
            person=person,
            context_missing=person is None,
        )
        await self._desk.unresolved()  # outside a gateway, nothing else keeps the desk up to date
        await self._desk.report(make_report(entry.id, who, scene, found, words))

    async def _mark(self, who: Handle, turns: list[Turn], *, recent: bool) -> tuple[Screening, str]:
        """Mark each turn with what screening makes of it. Returns all it found, and the words."""
        screener, person = self._screener, None
        with suppress(StoreDown, SharedNumber):
            person = await self._people.find(who)
        caution = self._cast.persona_for(person).caution_coefficient
        found, words, previous = Screening(), [], ""
        for index, turn in enumerate(turns):
            its = Screening()
            if turn.role == "caller":
                its = await screener.by_rules(turn.text) | screener.by_joining(previous, turn.text)
                if recent:  # nothing comes of a guess about an old call
                    encode = len(turns) - index <= _MOST_ENCODED
                    its |= await screener.by_classifier(turn.text, its, caution, encode=encode)
                its, previous = as_usual_for(person, turn.text, its), turn.text
                await asyncio.sleep(0)  # a transcript can be long
            mark(turn, its)
            found |= its
            words += [turn.text] if its else []
        return found, "\n".join(words)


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
