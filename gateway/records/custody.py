"""A person's data as a whole: exporting it, restoring it, erasing it, and letting it expire."""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Literal, Self

from pydantic import model_validator

from gateway.alerts.alert import OUTAGE, Alert
from gateway.alerts.book import AlertBook
from gateway.alerts.changes import Unlisted
from gateway.alerts.desk import AlertDesk
from gateway.compaction import Compaction
from gateway.journal import Journal
from gateway.messaging.mailboxes import Mailboxes
from gateway.records.erasure_copy import ErasureCopy
from gateway.records.forgetter import Forgetter, Notice
from gateway.records.profiles import profile
from gateway.staff.audit import Audit
from memory import archive, logbook
from memory.archive import Archive
from memory.basics import is_id, now
from memory.call import Call
from memory.callers import Handle
from memory.calls import Calls
from memory.errors import UnknownCaller
from memory.people import People
from memory.search.finder import Finder


class Export(Archive):
    kinline_export: Literal[1]
    alerts: list[Alert]

    @model_validator(mode="after")
    def _check_alerts(self) -> Self:
        for index, alert in enumerate(self.alerts):
            theirs = alert.about in (self.caller.id, *self.caller.addresses)
            if not (theirs and is_id("alert", alert.id)):
                raise ValueError(f"alerts.{index} is not an alert about this caller")
        return self


class Custody:
    def __init__(
        self,
        people: People,
        calls: Calls,
        alerts: AlertBook,
        desk: AlertDesk,
        journal: Journal,
        finder: Finder,
        forgetter: Forgetter,
        compaction: Compaction,
        audit: Audit,
        mailboxes: Mailboxes,
        erasures: ErasureCopy,
    ) -> None:
        self._people, self._calls, self._alerts, self._desk = people, calls, alerts, desk
        self._journal, self._finder, self._forgetter = journal, finder, forgetter
        self._compaction, self._audit, self._mailboxes = compaction, audit, mailboxes
        self._erasures = erasures

    async def export(self, who: Handle) -> Export:
        dossier = await self._people.open(who)
        subjects = await self._people.subjects(dossier.person)
        held = await archive.export(dossier, self._calls, subjects, now())
        alerts = await self._alerts.about(subjects)
        return Export.model_construct(kinline_export=1, **dict(held), alerts=alerts)

    async def restore(self, export: Export, *, shared: bool) -> dict[str, Any]:
        await archive.make_room(self._people, export.caller, shared=shared)
        calls = [each.call for each in export.call_records]
        await self._people.tombstones.lift(_loose_ids(calls, export.alerts))
        await self._erasures.keep()
        alerts = [await self._alerts.restore(alert) for alert in export.alerts]
        person = await archive.restore(self._people, self._calls, export)
        if alerts:
            await self._alerts.note(person.caller.id)
        return profile(person)

    async def erase(self, who: Handle) -> dict[str, Any]:
        """The person's own record goes last, so an erasure that fails can be asked for again.

        A number that was never enrolled may still have calls and alerts, and those go too.
        """
        person = await self._people.find(who)
        subjects = await self._people.subjects(person) if person else [str(who.subject)]
        if who.address and not person:
            await self._people.release(who.address)
        held = await self._calls.about(subjects)
        loose = _loose_ids(held, await self._alerts.about(subjects))
        if not (person or loose or held):
            await self._compaction.run_if_due()  # an erasure may have failed at its very last step
            raise UnknownCaller
        await self._compaction.request()
        await self._people.tombstones.add(subjects)
        await self._people.tombstones.add_records(loose)
        await self._erasures.keep()
        await self._forgetter.announce(Notice(subjects=subjects))
        await self._journal.purge(subjects)
        await self._mailboxes.erase(subjects)
        calls, alerts = await self._calls.erase_about(subjects), await self._desk.erase(subjects)
        if person:
            for outage in await self._alerts.about([OUTAGE]):
                await self._desk.change(outage.id, Unlisted(caller_id=person.caller.id))
            await self._audit.erase(person.caller.id)
            await self._people.erase(person)
        await self._compaction.request()
        await self._compaction.run_if_due()
        return {"erased": True, "calls": calls, "alerts": alerts}

    async def expire(self, transcript_days: int | None) -> None:
        await self._people.tombstones.expire()
        if transcript_days is None:
            return
        before = now() - timedelta(days=transcript_days)
        dropped = await self._calls.expire(before)
        async for caller_id in self._people.ids():
            with suppress(UnknownCaller):
                who = Handle(id=caller_id)
                if await logbook.any_expired(await self._people.open(who), before):
                    while await self._people.edit(who, partial(logbook.expire, before=before)):
                        dropped += 1
                    await self._finder.prune(who)
        if dropped:
            await self._compaction.request()


def _loose_ids(calls: list[Call], alerts: list[Alert]) -> dict[str, datetime]:
    """All that may once have been filed under something other than the person's id, and when."""
    loose: list[Call | Alert] = [*(each for each in calls if not each.errand), *alerts]
    return {each.id: each.created_at for each in loose}
