"""Puts together what a responder needs to know."""

from collections.abc import Sequence

from gateway.alerts.alert import AlertCaller, AlertLevel, Report
from memory.basics import now, shorten
from memory.callers import Handle
from personas.bot import Scene
from personas.countries import services
from personas.languages import Kind
from personas.screening import Screening

_LAST_TURNS = 6


def level_of(found: Screening) -> AlertLevel:
    return "emergency" if found.emergencies else "concern"


def make_report(
    call_id: str, who: Handle, scene: Scene, level: AlertLevel, kinds: Sequence[Kind], words: str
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
    if person:
        snapshot["key_facts"] = [{"label": f.label, "content": f.content} for f in person.key_facts]
        snapshot["medications"] = [each.model_dump() for each in person.caller.medications]
    return Report(
        level=level,
        kinds=[kind.value for kind in kinds],
        words=words,
        caller=AlertCaller(
            id=who.id, phone=who.phone, display_name=person.name if person else None
        ),
        call_id=call_id,
        about=who.id or who.address or call_id,
        suggested_action=_suggested_action(level, kinds, scene.country),
        emergency_contacts=person.caller.emergency_contacts if person else [],
        snapshot=snapshot,
        created_at=now(),
    )


def _suggested_action(level: AlertLevel, kinds: Sequence[Kind], country: str) -> str:
    local = services(country)
    if Kind.ABUSE in kinds:
        return (
            "Speak to them alone, and do not contact their family. "
            f"If they are in danger now, call {local.police or 'the police'}."
        )
    if level == "concern":
        return "Ring them today and ask how they are."
    if level == "welfare":
        return "Ring them, then their contacts. If nobody can reach them, arrange a visit."
    return (
        "Speak to them now. If they need urgent care or cannot be reached, "
        f"call {local.ambulance or 'the emergency services'}."
    )
