"""How a live conversation writes: to the store if that is quick, and otherwise to the spool.

A write that timed out may have been made all the same, so every entry is safe to apply twice.
Entries about one call or alert keep their order: once one is spooled, the rest queue behind it.
"""

import asyncio
import logging
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from gateway.alerts.alert import Report
from gateway.alerts.book import AlertBook
from gateway.conversation.wrap_up import WRAP_UP
from gateway.jobs import Jobs
from gateway.spool import Spool
from memory.call_log import Turn
from memory.calls import Call, Calls, Status
from memory.errors import NotFound, StoreDown
from memory.store import within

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


class AlertReported(BaseModel):
    type: Literal["alert_reported"] = "alert_reported"
    report: Report


Change = CallPlaced | CallSaved | TurnAdded | StatusReported | AlertReported


class Entry(BaseModel):
    subject: str  # the id of the call or alert
    change: Annotated[Change, Field(discriminator="type")]


class Journal:
    def __init__(self, spool: Spool, calls: Calls, alerts: AlertBook, jobs: Jobs) -> None:
        self._spool, self._calls, self._alerts, self._jobs = spool, calls, alerts, jobs
        self._newest_spooled: dict[str, str] = {}  # by subject
        self._spooling = asyncio.Lock()

    async def write(self, subject: str, change: Change) -> None:
        """Never raises: a conversation goes on, and an alert is shown, whatever has failed."""
        entry = Entry(subject=subject, change=change)
        if subject not in self._newest_spooled:
            try:
                async with within(WRITE_SECONDS):
                    return await self._apply(entry)
            except StoreDown as error:
                if not (self._newest_spooled or self._spooling.locked()):
                    log.warning("Spooling writes to disk. %s", error)
            except Exception:
                log.exception("A write about %s failed, and is being spooled", subject)
        try:
            async with self._spooling:
                self._newest_spooled[subject] = await self._spool.add(entry.model_dump_json())
        except OSError as error:
            log.critical("Neither the store nor the disk took a write about %s: %s", subject, error)

    async def backlog(self) -> int:
        return len(await self._spool.names())

    async def spooled_reports(self) -> list[tuple[str, Report]]:
        reports = []
        for name in await self._spool.names():
            with suppress(ValidationError):
                entry = Entry.model_validate_json(await self._spool.read(name) or b"")
                if isinstance(entry.change, AlertReported):
                    reports.append((entry.subject, entry.change.report))
        return reports

    async def replay(self) -> None:
        """Move the spool into the store. Raises StoreDown, to be tried again."""
        async with self._spooling:
            waiting, names = dict(self._newest_spooled), await self._spool.names()
        for name in names:
            await self._replay(name)
        for subject, name in waiting.items():
            if self._newest_spooled.get(subject) == name:
                del self._newest_spooled[subject]
        if names:
            log.info("Stored %d spooled writes", len(names))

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

    async def _apply(self, entry: Entry) -> None:
        match entry.change:
            case CallPlaced(call=call):
                await self._calls.create(call)
            case CallSaved(call=call, turns=turns):
                await self._calls.save(call, turns)
                if call.ended_at:
                    await self._jobs.add(WRAP_UP, call.id)
            case TurnAdded(index=index, turn=turn):
                await self._calls.add_turn(entry.subject, index, turn)
            case StatusReported(status=status, carrier_call_id=carrier_call_id, error=error):
                try:
                    await self._calls.report(entry.subject, status, carrier_call_id, error)
                except NotFound:
                    log.info(
                        "The carrier reports %s for call %r, which has not connected",
                        status,
                        entry.subject,
                    )
            case AlertReported(report=report):
                await self._alerts.report(entry.subject, report)
