"""Puts together what a responder needs to know."""

from gateway.alerts.alert import AlertCaller, AlertLevel, Report
from memory.basics import now, shorten
from memory.callers import Handle
from personas.bot import Scene
from personas.crisis.rules import case_of
from personas.crisis.screening import Screening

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
    if person:
        snapshot["key_facts"] = [{"label": f.label, "content": f.content} for f in person.key_facts]
        snapshot["medications"] = [each.model_dump() for each in person.caller.medications]
        snapshot["chronic_complaints"] = [c.model_dump() for c in person.caller.chronic_complaints]
    return Report(
        level="emergency" if found.emergencies else at_least,
        kinds=list(found.kinds),
        emergency_kinds=list(found.emergencies),
        cases={kind: case for kind in found.emergencies if (case := case_of(kind, words))},
        words=words,
        caller=AlertCaller(
            id=who.id, phone=who.phone, display_name=person.name if person else None
        ),
        call_id=call_id,
        about=subject(call_id, who),
        country=scene.country,
        emergency_contacts=person.caller.emergency_contacts if person else [],
        snapshot=snapshot,
        created_at=now(),
    )
