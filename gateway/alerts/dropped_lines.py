"""Rings back whoever was cut off in a crisis, or before answering a safety question.

All that it needs is in the alert, so any replica can carry on. The store gives a call or report
that is made twice one effect. Without the store nothing does, so in and after an outage the
ring is left to the replica that noted the drop.
"""

from datetime import timedelta
from typing import Protocol

from gateway.alerts.alert import Alert, Line, LineState
from gateway.alerts.desk import AlertDesk
from gateway.alerts.reports import make_report, subject
from memory.basics import now, stable_id
from memory.call import Call
from memory.call_log import Turn
from memory.callers import Handle
from memory.errors import Conflict, StoreDown, Unavailable
from memory.person import Person
from memory.phones import country_of
from personas.bot import Scene
from personas.crisis.kinds import Kind
from personas.crisis.screening import Screening, emergency

LINE_CLEARS = timedelta(seconds=3)
ANSWER_DUE = timedelta(minutes=2)
OVERDUE = timedelta(seconds=75)  # by then, a second ring is better than none
_HEAD_START = timedelta(seconds=3)  # for that replica, which may not get to see another's ring
_MOST_RINGS = 2  # for one emergency: they may be hanging up to ring an ambulance


class RingBack(Protocol):
    async def __call__(self, key: str, who: Handle, *, ours: bool, overdue: bool) -> Call: ...


class DroppedLines:
    def __init__(self, desk: AlertDesk, ring_back: RingBack) -> None:
        self._desk, self._ring_back = desk, ring_back

    async def follow_up(self) -> None:
        for alert in self._desk.gravest_first():
            line = alert.line
            if line and line.pending and (state := await self._after_ringing(alert, line)):
                await self._report(alert, line, state)

    async def _after_ringing(self, alert: Alert, line: Line) -> LineState | None:
        """None while there is hope of an answer, and `dropped` if it is worth ringing again."""
        waited = now() - line.at
        if waited > ANSWER_DUE or (line.state == "dropped" and alert.drops > _MOST_RINGS):
            return "lost"
        ours = self._desk.noted_here(line)
        due = LINE_CLEARS * (10 if alert.drops > 1 else 1) + (timedelta() if ours else _HEAD_START)
        if line.state != "dropped" or waited < due:
            return None
        try:
            call = await self._ring_back(
                f"{alert.id}:{line.at}", line.who, ours=ours, overdue=waited > OVERDUE
            )
        except StoreDown:
            return None
        except (Unavailable, Conflict):
            return "lost"
        if not call.over or call.status == "completed":
            return None
        return "dropped" if alert.drops < _MOST_RINGS else "lost"

    async def _report(self, alert: Alert, line: Line, state: LineState) -> None:
        latest = self._desk.known(alert.id)
        if not latest or latest.line != line or latest.state == "resolved":
            return  # they came back while we were ringing
        unanswered = [line.question.kind] if line.question else []
        report = latest.follow_up(
            id=stable_id("report", f"{alert.id}:{line.at}"),
            line=Line(state=state, who=line.who, at=now()),
            unanswered=unanswered,
            words="[no answer on ringing back]" if unanswered else "",
        )
        await self._desk.report(report)


async def report_abandoned(
    desk: AlertDesk,
    call: Call,
    turns: list[Turn],
    person: Person | None,
    language: str,
    region: str,
) -> None:
    """For a conversation whose gateway died before it could say how it had ended."""
    alert = desk.unresolved_about(subject(call.id, call.who))
    last = next((turn for turn in reversed(turns) if turn.role == "caller"), None)
    if last and last.asked:
        found, words = emergency(Kind(last.asked)), f"{last.text} [no answer]"
    elif alert and alert.emergency_kinds and call.id in alert.call_ids:
        found, words = Screening(), ""
    else:
        return
    country = country_of(call.who.phone) or region
    scene = Scene(call.channel, language, country, tuple(turns), person)
    report = make_report(call.id, call.who, scene, found, words)
    report.id, report.only_words = stable_id("report", f"{call.id}:abandoned"), not found
    report.line = Line(state="dropped" if call.can_ring_back else "lost", who=call.who, at=now())
    await desk.report(report)
