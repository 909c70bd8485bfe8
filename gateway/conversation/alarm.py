"""One conversation's tie to the alert that it has raised, or rejoined."""

from dataclasses import replace
from datetime import timedelta

from gateway.alerts.alert import Alert, AlertLevel, Leg, Line, LineState, Report
from gateway.alerts.desk import AlertDesk
from gateway.alerts.reports import make_report, subject
from memory.basics import now
from memory.call import TRIAL, Call
from memory.person import Person
from personas.bot import Scene
from personas.crisis.kinds import Kind
from personas.crisis.screening import Screening
from personas.crisis.words import Danger
from personas.dialogue import AlertState, Watch

_SAME_CRISIS = timedelta(minutes=30)


class Alarm:
    def __init__(self, call: Call, person: Person | None, desk: AlertDesk) -> None:
        self.who, self.alert_id = call.who, ""
        self.person = person  # with the address and access notes, which no bot's scene has
        self._call_id, self._desk = call.id, desk
        self._emergency = False
        self._leg, self._trial = None, call.carrier == TRIAL
        if call.carrier and call.carrier_call_id:
            self._leg = Leg(carrier=call.carrier, id=call.carrier_call_id)

    @property
    def state(self) -> AlertState | None:
        alert = self._desk.known(self.alert_id)
        return alert.state if alert else None

    @property
    def in_crisis(self) -> bool:
        return self._emergency and self.state != "resolved"

    @property
    def crisis_is_over(self) -> bool:
        return self._emergency and not self.in_crisis

    def has_raised(self, kind: Kind) -> bool:
        alert = self._desk.known(self.alert_id)
        return bool(alert and alert.state != "resolved" and kind in alert.kinds)

    def rejoin(self) -> Watch:
        """Somebody who is waiting for help, or owes an answer, must not get small talk."""
        about = subject(self._call_id, self.who)
        if alert := self._to_rejoin(about):
            self.alert_id, self._emergency = alert.id, bool(alert.emergency_kinds)
        return self.left_off(about)

    def left_off(self, about: str | None) -> Watch:
        if not (alert := self._to_rejoin(about)):
            return Watch()
        # The abuser may be on the line. So we listen and hold on, and say nothing of it.
        spoken_of = [kind for kind in alert.emergency_kinds if kind is not Kind.ABUSE]
        if spoken_of:
            return Watch(crisis=tuple(Danger(each, alert.cases.get(each)) for each in spoken_of))
        return Watch(asking=alert.line.question if alert.line else None)

    async def sound(
        self, scene: Scene, found: Screening, words: str, at_least: AlertLevel, *, insistent: bool
    ) -> None:
        self._emergency = self.in_crisis or bool(found.emergencies)
        report = self._report(scene, found, words, at_least)
        await self._send(report.model_copy(update={"insistent": insistent}))

    async def ask_for_review(self, scene: Scene, labels: list[str], words: str) -> None:
        self._emergency = self.in_crisis
        report = self._report(scene, Screening(), words)
        await self._send(report.model_copy(update={"reviews": dict.fromkeys(labels, now())}))

    async def add_words(self, scene: Scene, words: str) -> None:
        report = self._report(scene, Screening(), words)
        await self._send(report.model_copy(update={"only_words": True}))

    async def note_line(
        self, scene: Scene, state: LineState, question: Danger | None = None
    ) -> None:
        """Tell responders whether the caller is on the line, and what they have yet to answer."""
        report = self._report(scene, Screening(), "")
        report.line = Line(state=state, who=self.who, question=question, at=now())
        report.only_words = True
        await self._send(report)

    def _to_rejoin(self, about: str | None) -> Alert | None:
        alert = self._desk.unresolved_about(about) if about else None
        if not alert or now() - alert.updated_at > _SAME_CRISIS:
            return None
        return alert if alert.emergency_kinds or (alert.line and alert.line.question) else None

    def _report(
        self, scene: Scene, found: Screening, words: str, at_least: AlertLevel = "concern"
    ) -> Report:
        whole = replace(scene, person=self.person)
        report = make_report(self._call_id, self.who, whole, found, words, at_least)
        return report.model_copy(update={"leg": self._leg, "test": self._trial})

    async def _send(self, report: Report) -> None:
        self.alert_id = await self._desk.report(report) or self.alert_id
