"""Runs the programme's rules for whoever is due, and does what they ask.

Any number of replicas may run it. Each decision is stored with the person, by compare and set,
before it is acted on. So a call or a text is never made twice, and a crash costs one attempt.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVarTuple

from gateway.background import Background
from gateway.outreach import messages, rounds
from gateway.outreach.agenda import Agenda, Conditions
from gateway.outreach.dialler import Dialler
from gateway.outreach.lines import Lease, line_of
from gateway.outreach.notices import Notices
from gateway.outreach.outages import Outages
from gateway.pagers import Pagers
from gateway.records.records import Records
from memory import filed_days
from memory.basics import new_id, now
from memory.call import Call
from memory.callers import Handle
from memory.diary import Attempt, Day, DoseRecord
from memory.dossier import Dossier
from memory.errors import CarrierFailed, StoreDown, UnknownCaller
from memory.person import Person
from memory.wakes import Claim
from personas.bot import Scene

log = logging.getLogger(__name__)

Given = TypeVarTuple("Given")

TICK_SECONDS, MEND_SECONDS = 0.2, 900
_AT_ONCE = 20  # people
_MOST_TEXTING = 200


@dataclass(frozen=True)
class _Visit:
    person: Person
    at: Conditions
    agenda: Agenda
    settled: list[Attempt]
    call: Call | None  # stored as an attempt, and yet to be dialled


class Scheduler:
    def __init__(self, records: Records, dialler: Dialler, pagers: Pagers) -> None:
        self._records, self._dialler, self._pagers = records, dialler, pagers
        self._people, self._lines, self._settings = records.people, records.lines, records.settings
        self._outages = Outages(records.store)
        self._notices = Notices(records, self._outages)
        self._texting = Background()

    async def tick(self) -> None:
        if await self._records.journal.backlog():
            return  # a check-in or an opt-out may be waiting in the spool
        while True:
            claims = await self._people.wakes.claim(now(), _AT_ONCE)
            await asyncio.gather(*(_alone(self._look_at, claim) for claim in claims))
            while self._records.load.can_dial and (lease := await self._lines.take()):
                await _alone(self._ring, lease)
            if len(claims) < _AT_ONCE:
                return

    async def mend(self) -> None:
        """A process may have died between changing somebody and saying so in the index."""
        async for cards in self._people.cards():
            await self._people.wakes.bring_forward(
                {card.caller.id: card.diary.wake_at for card in cards if card.diary.wake_at}
            )

    async def close(self) -> None:
        await self._texting.finish(3)
        await self._texting.stop()

    async def _look_at(self, claim: Claim) -> None:
        wake_at = None
        with suppress(UnknownCaller):  # they have been erased
            visit = await self._visit(claim.caller_id, None)
            await self._act_on(visit)
            wake_at = visit.person.diary.wake_at
        await self._people.wakes.put_off(claim, wake_at)

    async def _ring(self, lease: Lease) -> None:
        with suppress(UnknownCaller):
            visit = await self._visit(lease.caller_id, lease.line)
            if wake_at := visit.person.diary.wake_at:
                await self._people.wakes.bring_forward({lease.caller_id: wake_at})
            await self._act_on(visit)
            if visit.call:
                return
        await self._lines.release(lease.line)

    async def _visit(self, caller_id: str, line: str | None) -> _Visit:
        """Given a line, it stores an attempt on that line if one is still wanted."""

        async def decide(dossier: Dossier) -> _Visit:
            person, call = dossier.person, None
            under_way = {each.call_id for each in person.diary.attempts_under_way()}
            calls = {each.id: each for each in await self._records.calls.read(under_way)}
            at = Conditions(now(), self._settings.calling_hours, self._settings.dial_countries)
            settled = rounds.settle_attempts(person, calls, at.now)
            agenda = rounds.advance(person, at)
            if line and agenda.wants:
                number = rounds.number_to_ring(person, agenda, at)
                if line_of(str(number.address)) == line:
                    call = _call_for(person, number, agenda, at)
                    rounds.note_attempt(person, agenda, call)
            filed_days.file_old(dossier, at.now)
            return _Visit(person, at, agenda, settled, call)

        return await self._people.edit(Handle(id=caller_id), decide)

    async def _act_on(self, visit: _Visit) -> None:
        person, agenda, caller = visit.person, visit.agenda, visit.person.caller
        # Texts go first: they are stored as sent, and what follows may lose the store.
        for dose in {each.due_at: each for each in agenda.texts}.values():
            await self._start_text(self._remind, person, dose, visit.at)
        if agenda.note:
            await self._start_text(self._tell_family, person, agenda.note, visit.at)
        if visit.call:
            await self._dialler.ring_scheduled(visit.call, person)
        elif agenda.wants:
            want, number = agenda.wants[0], rounds.number_to_ring(person, agenda, visit.at)
            pressing = any(each.attempts or each.errand == "reminder" for each in agenda.wants)
            await self._lines.queue(caller.id, str(number.address), want.due_at, first=pressing)
        for attempt in visit.settled:
            await self._outages.note(caller.id, attempt.outcome or "our_failure")
        absent = caller.is_absent_on(caller.local(visit.at.now).date())
        if caller.do_not_call or absent or not caller.is_scheduled:
            for call_id in {each.call_id for each in person.diary.attempts_under_way()}:
                await self._dialler.stop_ringing(call_id)
        if person.diary.owed:
            await self._send_notices(person)

    async def _send_notices(self, person: Person) -> None:
        sent = {notice.id for notice in person.diary.owed}
        for notice in person.diary.owed:
            await self._notices.send(person, notice)

        async def strike_out(dossier: Dossier) -> None:
            diary = dossier.person.diary
            diary.owed = [each for each in diary.owed if each.id not in sent]

        await self._people.edit(person.caller.handle, strike_out)

    async def _start_text(self, send: Callable[[*Given], Awaitable[None]], *given: *Given) -> None:
        """A slow carrier must not hold up the roll call."""
        if len(self._texting) >= _MOST_TEXTING:
            await self._texting.finish(30)
        self._texting.start(_alone(send, *given))

    async def _remind(self, person: Person, dose: DoseRecord, at: Conditions) -> None:
        async def unsend(dossier: Dossier) -> None:
            for each in dossier.person.diary.doses:
                if (each.due_at, each.reminder) == (dose.due_at, "sent"):
                    each.reminder = "unheard"

        number, words = at.numbers(person.caller)[0], messages.reminder(self._scene(person), dose)
        if not await self._text(str(number.phone), words):
            with suppress(UnknownCaller):
                await self._people.edit(person.caller.handle, unsend)

    async def _tell_family(self, person: Person, day: Day, at: Conditions) -> None:
        alerts = await self._records.alerts.about([person.caller.id])
        words = messages.family_note(self._scene(person), day, alerts)
        for contact in messages.family_of(person):
            if at.reaches(contact.phone):
                await self._text(contact.phone, words)

    async def _text(self, number: str, words: str) -> bool:
        try:
            await self._pagers.text_at_most_once(number, words)
        except CarrierFailed as error:
            log.error("A text could not be sent. %s", error.for_log)
            return False
        return True

    def _scene(self, person: Person) -> Scene:
        language = self._records.cast.language_for(person)
        persona = self._records.cast.persona_for(person)
        return Scene("chat", language, self._settings.region, person=person, persona=persona)


def _call_for(person: Person, number: Handle, agenda: Agenda, at: Conditions) -> Call:
    errands = {want.errand for want in agenda.wants}
    return Call(
        id=new_id("call"),
        channel="voice",
        direction="outbound",
        who=person.caller.reached_at(number),
        status="queued",
        created_at=at.now,
        errand="reminder" if "reminder" in errands else "check_in",
    )


async def _alone(work: Callable[[*Given], Awaitable[None]], *given: *Given) -> None:
    """One person's trouble must not stop the rest. Their claim lapses, and they come up again."""
    try:
        await work(*given)
    except StoreDown:
        pass  # the journal logs an outage, and /health shows it
    except Exception:
        log.exception("The scheduler failed for one person, and will try again")
