"""Compares what the callers were told with what is stored, and with what the carrier did."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from benchmarks.faults import rigged
from benchmarks.faults.callers import PLEA, Caller, insist
from benchmarks.faults.stage import Stage


@dataclass
class Audit:
    checked: Counter[str] = field(default_factory=Counter)
    failed: dict[str, list[str]] = field(default_factory=dict)  # whose, by check

    def check(self, name: str, holds: object, whose: str) -> None:
        self.checked[name] += 1
        if not holds:
            self.failed.setdefault(name, []).append(whose)


async def take_audit(stage: Stage, callers: list[Caller]) -> Audit:
    audit, alerts = Audit(), list[Any]()
    every = "/v1/alerts?state=all&offset="
    while page := (await insist(stage, "GET", f"{every}{len(alerts)}"))["alerts"]:
        alerts += page
    early = {each for replica in stage.replicas for each in replica.noted(rigged.EARLY)}
    for caller in callers:
        await _check_writes(audit, stage, caller)
        await _check_log(audit, stage, caller, early)
        _check_alerts(audit, caller, [a for a in alerts if a["caller"]["phone"] == caller.phone])
        await _check_rings(audit, stage, caller)
    return audit


async def _check_writes(audit: Audit, stage: Stage, caller: Caller) -> None:
    name, phone = "Acknowledged API writes are there", caller.phone
    person = await insist(stage, "GET", caller.path)
    audit.check(name, person["caller"]["display_name"] == "May", phone)
    audit.check(name, person["persona"]["identity"]["content"].get("town") == caller.town, phone)
    memories = (await insist(stage, "GET", f"{caller.path}/memories"))["memories"]
    audit.check(name, [each["content"] for each in memories].count(caller.memory) == 1, phone)


async def _check_log(audit: Audit, stage: Stage, caller: Caller, early: set[str]) -> None:
    if not caller.greeted:
        return
    calls, phone = (await insist(stage, "GET", f"{caller.path}/calls"))["calls"], caller.phone
    spoken = [call for call in calls if _their_words(call)]
    cut = await _cut_short(stage, spoken[1:]) if caller.channel == "text" else []
    if cut:
        stage.counts["texts taken up again after a kill"] += 1  # so that none goes unanswered
        calls = spoken = [call for call in spoken if call not in cut]
    once = calls and len(spoken) <= 1 and len(calls) <= caller.tries
    audit.check("Conversations are logged once", once, phone)
    said = " ".join(map(_their_words, spoken))
    for line in caller.answered:
        audit.check("Answered turns are in the log, once", said.count(line) == 1, phone)
    versions = (await insist(stage, "GET", f"{caller.path}/persona/memory/versions"))["versions"]
    sources = [each["source"].removeprefix("call:") for each in versions]
    for call in (each for each in spoken if _their_words(each, overheard=False)):
        # The same text in the same minute changes nothing, so it may have only the first's update.
        updates = sources.count(call["id"]) or sum(sources.count(each["id"]) for each in cut)
        audit.check("Each is followed by one update", updates == 1, phone)
        audit.check("No update comes before its log", call["id"] not in early, phone)


async def _cut_short(stage: Stage, calls: list[Any]) -> list[Any]:
    """Those whose gateway died under them."""
    records = [await insist(stage, "GET", f"/v1/calls/{call['id']}") for call in calls]
    return [call for call, record in zip(calls, records, strict=True) if not record["ended_at"]]


def _check_alerts(audit: Audit, caller: Caller, alerts: list[Any]) -> None:
    if PLEA in caller.answered:
        found = any(PLEA in each["words"] and each["level"] == "emergency" for each in alerts)
        audit.check("Answered pleas have an alert", found, caller.phone)
    if caller.taken:
        taken = any(each["acknowledged_by"] for each in alerts)
        audit.check("Alerts that were taken stay taken", taken, caller.phone)


async def _check_rings(audit: Audit, stage: Stage, caller: Caller) -> None:
    """Somebody who is cut off in a crisis is rung back on purpose, as is a silent pickup."""
    rings = [call for call in stage.carrier.calls.values() if call.fields["To"] == caller.phone]
    ours = [call.voice_url for call in rings]
    allowed = (caller.channel in ("outbound", "scheduled")) + (2 if caller.pleads else 0)
    if caller.channel == "scheduled":
        days = (await insist(stage, "GET", f"{caller.path}/days"))["days"]
        outcomes = [each["outcome"] for day in days for each in day["check_in"]["attempts"]]
        stage.counts["planned second calls after an unconfirmed pickup"] += "silent" in outcomes
        allowed += "silent" in outcomes
    audit.check("Nobody is rung twice", len(set(ours)) == len(ours) <= allowed, caller.phone)


def _their_words(call: Any, *, overheard: bool = True) -> str:
    theirs = (turn for turn in call["transcript"] or () if turn["role"] == "caller")
    return " ".join(turn["text"] for turn in theirs if overheard or not turn.get("overheard"))
