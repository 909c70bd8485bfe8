"""Puts together what a responder needs to know."""

from gateway.alerts.alert import AlertCaller, AlertLevel, Report
from gateway.alerts.changes import Briefed
from memory.basics import now, shorten
from memory.callers import Handle
from memory.person import Person
from personas.bot import Scene
from personas.crisis.rules import case_of
from personas.crisis.screening import Screening
from personas.facts.record import allergies

_LAST_TURNS = 6


def subject(call_id: str, who: Handle) -> str:
    return who.subject or call_id


def make_report(
    call_id: str,
    who: Handle,
    scene: Scene,
    found: Screening,
    words: str,
    at_least: AlertLevel = "concern",
) -> Report:
    person = scene.person
    snapshot: dict[str, object] = {
        "channel": scene.channel,
        "language": scene.language,
        "context_missing": scene.context_missing,
        "last_turns": [
            {"role": turn.role, "text": shorten(turn.text, 500)}
            for turn in scene.turns[-_LAST_TURNS:]
        ],
    }
    if who.user_id:
        snapshot["user_id"] = who.user_id
    enrolled = person and (person.caller.display_name or person.caller.emergency_contacts)
    return Report(
        level="emergency" if found.emergencies else at_least,
        kinds=list(found.kinds),
        emergency_kinds=list(found.emergencies),
        cases={kind: case for kind in found.emergencies if (case := case_of(kind, words))},
        words=words,
        caller=AlertCaller(
            id=who.id,
            phone=who.phone,
            extension=who.extension,
            display_name=person.name if person else None,
        ),
        call_id=call_id,
        about=subject(call_id, who),
        country=scene.country,
        emergency_contacts=person.caller.emergency_contacts if person else [],
        snapshot=snapshot | (_record(person) | {"mood": person.mood} if person else {}),
        created_at=now(),
        ladder=person.caller.ladder if person else None,
        details_at=person.caller.updated_at if person and who.id else None,
        group="anonymous" if scene.channel == "chat" and not (who.phone or enrolled) else None,
    )


def report_outside_a_call(
    report_id: str, who: Handle, scene: Scene, found: Screening, words: str, at_least: AlertLevel
) -> Report:
    report = make_report(report_id, who, scene, found, words, at_least)
    del report.snapshot["channel"], report.snapshot["last_turns"]
    return report.model_copy(update={"id": report_id, "call_id": None})


def briefing(person: Person) -> Briefed:
    caller = person.caller
    return Briefed(
        details_at=caller.updated_at,
        emergency_contacts=caller.emergency_contacts,
        ladder=caller.ladder,
        record=_record(person),
    )


def _record(person: Person) -> dict[str, object]:
    shown = {"address", "access_notes", "medications", "chronic_complaints"}
    return person.caller.model_dump(include=shown) | {
        "key_facts": [{"label": fact.label, "content": fact.content} for fact in person.key_facts],
        "allergies": allergies(person),
    }
