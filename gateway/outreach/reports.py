"""How the programme has done over a period."""

from collections import Counter
from datetime import datetime, time, timedelta
from statistics import median
from typing import Any, get_args

from gateway.alerts.alert import LEVELS, Alert
from gateway.outreach.roll import Period
from gateway.records.records import Records
from memory import filed_days
from memory.basics import now
from memory.diary import Day, DoseReport, Outcome, Reminder
from memory.text import fold
from personas.crisis.kinds import Kind
from personas.languages import packs

_DAYS_AT_ONCE = 500  # that are read between one chance for other work and the next


async def report(records: Records, period: Period) -> dict[str, Any]:
    """Check-ins and doses go by each person's own days, and alerts by the rota's time zone."""
    local = records.plans.current.local(now())
    first, last = period.days(local.date())
    start, end = (datetime.combine(day, time(), local.tzinfo) for day in (first, last))
    end += timedelta(days=1)
    tally, step = Counter[tuple[str, str]](), max(_DAYS_AT_ONCE // (end - start).days, 1)
    async for cards in records.people.cards():
        for some in (cards[at : at + step] for at in range(0, len(cards), step)):
            for days in await filed_days.between(records.store, some, first, last):
                tally.update(each for day in days for each in _counted(day))
    alerts = [each for each in await records.alerts.between(start, end) if not each.test]

    def counts(group: str, names: tuple[str, ...]) -> dict[str, int]:
        return {name: tally[group, name] for name in names}

    check_ins = counts("day", ("confirmed", "away", "unaccounted"))
    expected = check_ins["confirmed"] + check_ins["unaccounted"]
    return {
        "start": first,
        "end": last,
        "reach_rate": round(check_ins["confirmed"] / expected, 4) if expected else None,
        "check_ins": check_ins,
        "calls": counts("call", get_args(Outcome)),
        "doses": counts("dose", (*get_args(DoseReport), "twice")),
        "reminders": counts("reminder", tuple(r for r in get_args(Reminder) if r != "none")),
        "alerts": {level: _answered([a for a in alerts if a.level == level]) for level in LEVELS},
        "self_harm": {
            "alerts": sum(Kind.SELF_HARM in each.kinds for each in alerts),
            "referrals": await records.calls.referrals(start, end),
        },
    }


def _counted(day: Day) -> list[tuple[str, str]]:
    found: list[tuple[str, str]] = []
    if check_in := day.check_in:
        found += [("day", check_in.state), *(("call", str(a.outcome)) for a in check_in.attempts)]
    for dose in day.doses:
        found += [("dose", dose.report), ("reminder", dose.reminder)]
        found += [("dose", "twice")] if dose.twice else []
    return found


def _answered(alerts: list[Alert]) -> dict[str, Any]:
    waits = sorted(wait for each in alerts if (wait := _seconds_to_take(each)) is not None)
    signs = [pack.programme.false_alarm for pack in packs().values()]
    outcomes = (fold(each.outcome) for each in alerts if each.outcome)
    return {
        "raised": len(alerts),
        "never_taken": len(alerts) - len(waits),
        "false_alarms": sum(any(sign.search(each) for sign in signs) for each in outcomes),
        "median_seconds_to_acknowledge": round(median(waits), 1) if waits else None,
        "longest_seconds_to_acknowledge": round(waits[-1], 1) if waits else None,
    }


def _seconds_to_take(alert: Alert) -> float | None:
    """From when it reached its level, since a concern may wait for hours and then become worse."""
    opened = None
    for moment in alert.timeline:
        if moment.event in ("opened", "reopened") and str(moment.detail).startswith(alert.level):
            opened = opened or moment.at
        elif opened and moment.event in ("acknowledged", "resolved"):
            return (moment.at - opened).total_seconds()
    return None
