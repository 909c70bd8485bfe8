"""How a live conversation writes: to the store if that is quick, and otherwise to the spool.

A write that timed out may have been made all the same, so every entry is safe to apply twice.
Entries about one call or alert keep their order: once one is spooled, the rest queue behind it.
An entry about somebody who has since been erased is dropped.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Collection
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from gateway.alerts import changes
from gateway.alerts.alert import Alert
from gateway.alerts.book import AlertBook
from gateway.alerts.changes import Reported
from gateway.events import Events
from gateway.jobs import WRAP_UP, Jobs
from gateway.outreach.entries import (
    DoseAnswered,
    GoingAway,
    InTouch,
    OptedIn,
    OptedOut,
    SaidToBeGone,
)
from gateway.outreach.lines import Lines, line_of
from gateway.records.forgetter import Forgetter
from gateway.spool import Spool
from memory import shelf
from memory.basics import Timestamp, is_id, now
from memory.call import Call, Status
from memory.call_log import Turn
from memory.callers import Handle
from memory.calls import Calls
from memory.dossier import Dossier
from memory.errors import NotFound, SharedNumber, StoreDown
from memory.memories import NewMemory
from memory.people import People
from memory.redaction import Redaction
from memory.store import within
from personas.noticing import beside

log = logging.getLogger(__name__)

WRITE_SECONDS = 0.25


class CallPlaced(BaseModel):
    type: Literal["call_placed"] = "call_placed"
    call: Call


class CallSaved(BaseModel):
    type: Literal["call_saved"] = "call_saved"
    call: Call
    turns: list[Turn] = []


class TurnAdded(BaseModel):
    type: Literal["turn_added"] = "turn_added"
    index: int
    turn: Turn


class StatusReported(BaseModel):
    type: Literal["status_reported"] = "status_reported"
    status: Status
    carrier_call_id: str | None = None
    error: str | None = None


class MachineSuspected(BaseModel):
    type: Literal["machine_suspected"] = "machine_suspected"


class Forgotten(BaseModel):
    type: Literal["forgotten"] = "forgotten"
    redaction: Redaction


class Noticed(BaseModel):
    type: Literal["noticed"] = "noticed"
    memory: NewMemory
    at: Timestamp

    async def __call__(self, dossier: Dossier) -> None:
        async with shelf.changing(dossier) as memories:
            if memories.room:
                memories.save(beside(self.memory, memories), self.at)


class Referred(BaseModel):
    """They were given a crisis line's number."""

    type: Literal["referred"] = "referred"
    at: Timestamp


_Edit = Noticed | OptedOut | OptedIn | InTouch | DoseAnswered | SaidToBeGone | GoingAway
Change = (
    CallPlaced
    | CallSaved
    | TurnAdded
    | StatusReported
    | MachineSuspected
    | Forgotten
    | Referred
    | _Edit
)


class Entry(BaseModel):
    subject: str  # the id of the call, alert or person
    change: Annotated[Change | changes.Change, Field(discriminator="type")]
    who: Handle = Handle()
    began: Timestamp | None = None  # the call or alert


class Journal:
    def __init__(
        self,
        spool: Spool,
        people: People,
        calls: Calls,
        alerts: AlertBook,
        jobs: Jobs,
        forgetter: Forgetter,
        events: Events,
        lines: Lines,
    ) -> None:
        self._people, self._tombstones = people, people.tombstones
        self._forgetter, self._events, self._lines = forgetter, events, lines
        self._spool, self._calls, self._alerts, self._jobs = spool, calls, alerts, jobs
        self._newest_spooled: dict[str, str] = {}  # by subject
        self._spooling = asyncio.Lock()

    @property
    def is_spooling(self) -> bool:
        return bool(self._newest_spooled)

    async def write(self, subject: str, change: Change) -> None:
        """Never raises: a conversation goes on, and an alert is shown, whatever has failed."""
        await self._write(Entry(subject=subject, change=change))

    async def write_about(self, call: Call, change: Change) -> None:
        """For a change that holds the caller's words or details."""
        await self._write(
            Entry(subject=call.id, change=change, who=call.who, began=call.created_at)
        )

    async def write_for(self, who: Handle, change: Change) -> None:
        """For a change to a person that belongs to no call."""
        await self._write(Entry(subject=str(who.subject), change=change, who=who, began=now()))

    async def write_alert(
        self,
        alert_id: str,
        change: changes.Change,
        known: Alert | None,
        seen: Alert | None,
        seconds: float,
    ) -> Alert | None:
        """The alert as the store then has it, or None if the change was spooled or dropped.

        `known` is how it stands on this replica, and `seen` is how the store last had it.
        """
        entry = Entry(subject=alert_id, change=change)
        if known and not isinstance(change, Reported):
            entry.who, entry.began = Handle.at(known.about), known.created_at
        return await self._write(entry, seconds, seen)

    async def _write(
        self, entry: Entry, seconds: float = WRITE_SECONDS, seen: Alert | None = None
    ) -> Alert | None:
        subject = entry.subject
        if subject not in self._newest_spooled:
            try:
                async with within(seconds):
                    return await self._apply(entry, seen)
            except StoreDown as error:
                # Each of these reads their whole history.
                slow = isinstance(entry.change, Forgotten | Noticed)
                if not (slow or self._newest_spooled or self._spooling.locked()):
                    log.warning("Spooling writes to disk. %s", error)
            except Exception:
                log.exception("A write about %s failed, and is being spooled", subject)
        try:
            async with self._spooling:
                self._newest_spooled[subject] = await self._spool.add(entry.model_dump_json())
        except OSError as error:
            log.critical("Neither the store nor the disk took a write about %s: %s", subject, error)
        return None

    async def backlog(self) -> int:
        return len(await self._spool.names())

    async def spooled_alert_changes(self) -> list[tuple[str, changes.Change]]:
        """Left by an earlier run. New changes to those alerts will queue behind them."""
        found: list[tuple[str, changes.Change]] = []
        async for name, entry in self._spooled():
            if not isinstance(entry.change, Change):
                self._newest_spooled[entry.subject] = name
                found.append((entry.subject, entry.change))
        return found

    async def purge(self, subjects: Collection[str]) -> None:
        """Clear this machine's spool of somebody who has just been erased."""
        async for name, entry in self._spooled():
            if await self._is_erased(entry):
                await self._spool.remove(name)
        ids = [each for each in subjects if is_id("person", each)]
        await self._spool.remove_set_aside([*ids, *(f'"phone":"{each}"' for each in subjects)])

    async def replay(self) -> None:
        """Move the spool into the store. Raises StoreDown, to be tried again."""
        if self.is_spooling:  # new writes would wait for the listing, all through an outage
            await self._people.store.run("PING")
        async with self._spooling:
            waiting, names = dict(self._newest_spooled), await self._spool.names()
        for name in names:
            await self._replay(name)
        for subject, name in waiting.items():
            if self._newest_spooled.get(subject) == name:
                del self._newest_spooled[subject]
        if names:
            log.info("Stored %d spooled writes", len(names))

    async def _spooled(self) -> AsyncIterator[tuple[str, Entry]]:
        for name in await self._spool.names():
            with suppress(ValidationError):
                yield name, Entry.model_validate_json(await self._spool.read(name) or b"")

    async def _is_erased(self, entry: Entry) -> bool:
        if isinstance(entry.change, Reported):
            report = entry.change.report
            return await self._tombstones.predates(Handle.at(report.about), report.created_at)
        return entry.began is not None and await self._tombstones.cover(entry.who, entry.began)

    async def _replay(self, name: str) -> None:
        content = await self._spool.read(name)
        try:
            if content is not None:
                entry = Entry.model_validate_json(content)
                await self._apply(entry)
                if isinstance(entry.change, TurnAdded):
                    await self._calls.reopen(entry.subject)
        except StoreDown:
            raise
        except Exception:  # one bad entry must not hold up the rest
            log.exception("A spooled write is kept as %s", await self._spool.set_aside(name))
        await self._spool.remove(name)

    async def _apply(self, entry: Entry, seen: Alert | None = None) -> Alert | None:
        subject, change = entry.subject, entry.change
        if await self._is_erased(entry):
            if isinstance(change, CallSaved):
                await self._calls.erase(change.call)  # a turn may have slipped in
        elif isinstance(change, Change):
            await self._store(subject, change, entry.who)
        else:
            if isinstance(change, Reported):
                report = change.report
                if await self._tombstones.erased_at(Handle(id=report.caller.id)):
                    change = Reported(report=report.without_person())
            return await self._alerts.apply(subject, change, seen)
        return None

    async def _store(self, call_id: str, change: Change, who: Handle) -> None:
        match change:
            case CallPlaced(call=call):
                await self._calls.create(call)
            case CallSaved(call=call, turns=turns):
                await self._calls.save(call, turns)
                if call.ended_at:
                    await self._after(call)
                    await self._jobs.add(WRAP_UP, call_id)
                else:
                    await self._events.call_started(call_id)
            case TurnAdded(index=index, turn=turn):
                await self._calls.add_turn(call_id, index, turn)
                await self._events.turn_added(call_id, index)
            case StatusReported():
                await self._report_status(call_id, change)
            case MachineSuspected():
                await self._calls.rewrite(call_id, lambda call, _: call.suspect_a_machine())
            case Referred(at=at):
                await self._calls.note_referral(call_id, at)
            case Forgotten(redaction=redaction):
                await self._forgetter.forget(who, redaction, call_id)
            case _:
                with suppress(SharedNumber, NotFound):
                    await self._people.edit(
                        who, change, create=isinstance(change, Noticed | OptedOut)
                    )

    async def _report_status(self, call_id: str, reported: StatusReported) -> None:
        status = reported.status
        try:
            call = await self._calls.report(
                call_id, status, reported.carrier_call_id, reported.error
            )
        except NotFound:
            log.info("The carrier reports %s for call %r, which has not connected", status, call_id)
        else:
            if call.over and not call.answered_at:
                await self._after(call)
                await self._events.call_ended(call_id)

    async def _after(self, call: Call) -> None:
        """The scheduler would find out within a minute or two without this."""
        if call.channel == "voice":
            await self._lines.release(line_of(call.who.address or call.id))
        if call.errand and call.who.id:
            await self._people.wakes.bring_forward({call.who.id: now()})
