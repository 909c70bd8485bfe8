"""How the companion stands with one caller, and staff's feedback on it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from gateway.conversation.conversation import Conversation
from gateway.service import Gateway
from memory.basics import Input, now
from memory.call_log import Turn
from memory.callers import Handle
from memory.dossier import Dossier
from memory.errors import BadInput, UnknownCaller
from memory.person import Person
from memory.rapport import STYLES, Feedback, Rapport, Style, last_style
from personas.doses import doses_due
from personas.facts.record import MEDICATION, is_in_question
from personas.mood import mood_now


class NewFeedback(Input):
    kind: Feedback
    move: Style | None = None  # the last one that was made, if left out


async def snapshot(gateway: Gateway, who: Handle) -> dict[str, Any]:
    """With the mood of a conversation that is under way on this replica, if one is."""
    records = gateway.records
    person = await records.people.find(who)
    live = _under_way(gateway, who, person)
    if not (person or live):
        raise UnknownCaller
    scene = live[-1].scene if live else None
    rapport = person.rapport if person else Rapport()
    persona = scene.persona if scene else records.cast.persona_for(person)
    return {
        "caller": person and person.caller.for_a_bot(),
        "key_facts": person.key_facts if person else [],
        "in_question": [each for each in person.in_question if is_in_question(each, person)]
        if person
        else [],
        "due_medication": due_medication(person, now()) if person else [],
        "mood": mood_now(scene) if scene else person and person.mood,
        "persona": persona.model_dump(exclude={"instructions", "cues"}),
        "moves": {style: rapport.weight(style) for style in STYLES},
        "last_move": last_style(_turns(live)) or rapport.last_style,
        "dialogue": gateway.replier.name,
    }


async def give_feedback(gateway: Gateway, who: Handle, feedback: NewFeedback) -> dict[str, Any]:
    live = _under_way(gateway, who, await gateway.records.people.find(who))

    async def edit(dossier: Dossier) -> tuple[Person, Style]:
        rapport = dossier.person.rapport
        if not (style := feedback.move or last_style(_turns(live)) or rapport.last_style):
            raise BadInput(f"move: none has been made yet, so name one of {', '.join(STYLES)}")
        rapport.take(feedback.kind, style)
        return dossier.person, style

    person, style = await gateway.records.people.edit(who, edit, create=bool(live))
    for conversation in live:
        conversation.refresh(person)
    return {"move": style, "moves": {each: person.rapport.weight(each) for each in STYLES}}


def due_medication(person: Person, moment: datetime) -> list[dict[str, Any]]:
    doubted = is_in_question(MEDICATION, person)
    return [
        {"name": each.name, "dose": each.dose, "time": time, "in_question": doubted}
        for each, time, _ in doses_due(person.caller, moment)
    ]


def _under_way(gateway: Gateway, who: Handle, person: Person | None) -> list[Conversation]:
    return gateway.conversations.under_way_with(who.subject, person.caller.id if person else None)


def _turns(live: list[Conversation]) -> Sequence[Turn]:
    return live[-1].scene.turns if live else ()
