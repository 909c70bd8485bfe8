"""Takes the roll call's notices to the alert desk. Each has one effect however often it is sent."""

from contextlib import suppress

from gateway.alerts.alert import ABSENCE, OUTAGE, AlertCaller, AlertLevel, Report
from gateway.alerts.changes import Eased, Unlisted
from gateway.alerts.reports import make_report, report_outside_a_call
from gateway.outreach.outages import Outages
from gateway.records.records import Records
from memory.callers import Handle
from memory.diary import Notice
from memory.errors import Conflict
from memory.person import Person
from memory.phones import country_of
from personas.bot import Scene
from personas.crisis.screening import Screening
from personas.languages import packs


class Notices:
    def __init__(self, records: Records, outages: Outages) -> None:
        self._desk, self._settings, self._outages = records.desk, records.settings, outages
        self._cast = records.cast

    async def send(self, person: Person, notice: Notice) -> None:
        if notice.kind == "found":
            return await self._stand_down(person, notice)
        if notice.kind == "review":
            report = self._report(person, notice, "concern")
            report.reviews = {ABSENCE: report.created_at}
        elif notice.kind == "not_rung" or await self._is_widespread(notice):
            report = self._outage(person, notice)
        else:
            report = self._report(person, notice, "welfare")
            theirs = self._desk.unresolved_about(person.caller.id)
            report.only_words = bool(theirs and theirs.level == "emergency")
        await self._desk.report(report)
        return None

    async def _is_widespread(self, notice: Notice) -> bool:
        return await self._outages.explain([each.outcome for each in notice.attempts])

    async def _stand_down(self, person: Person, notice: Notice) -> None:
        """An alert that somebody has taken is theirs to close, as is one that holds other news."""
        caller = person.caller
        if outage := self._desk.unresolved_about(OUTAGE):
            left = await self._desk.change(outage.id, Unlisted(caller_id=caller.id))
            if left and not left.to_ring:
                with suppress(Conflict):
                    await self._desk.resolve(left.id, "Nobody is left to ring.", "Kinline")
        alert = self._desk.unresolved_about(caller.id)
        if not (alert and set(alert.report_ids) & set(notice.ends)):
            return
        report = self._report(person, notice, alert.level)
        by = notice.by or (person.name if notice.reason != caller.status else None) or "Kinline"
        if set(alert.report_ids) <= set(notice.ends) and alert.acknowledged_by in (None, by):
            with suppress(Conflict):
                await self._desk.resolve(alert.id, report.words.strip("[]"), by)
        else:
            await self._desk.report(report.model_copy(update={"only_words": True}))
            await self._desk.change(alert.id, Eased(at=notice.at or report.created_at))

    def _report(self, person: Person, notice: Notice, level: AlertLevel) -> Report:
        caller, language = person.caller, self._cast.language_for(person)
        country = country_of(caller.phone) or self._settings.region
        scene = Scene("voice", language, country, person=person)
        wording = packs()[self._settings.language].paging.roll_call[str(notice.reason)]
        words = f"[{wording.format(count=len(notice.attempts), by=notice.by)}]"
        report = report_outside_a_call(notice.id, caller.handle, scene, Screening(), words, level)
        report.snapshot["attempts"] = [each.model_dump(mode="json") for each in notice.attempts]
        return report

    def _outage(self, person: Person, notice: Notice) -> Report:
        caller, settings = person.caller, self._settings
        scene = Scene("voice", settings.language, settings.region)
        report = make_report(OUTAGE, Handle(), scene, Screening(), "", "welfare")
        listed = AlertCaller(
            id=caller.id, phone=caller.phone, extension=caller.extension, display_name=person.name
        )
        return report.model_copy(
            update={"id": notice.id, "call_id": None, "snapshot": {}, "to_ring": [listed]}
        )
