"""The programme's texts: a reminder to the person, and a daily note to their family."""

from collections.abc import Sequence
from datetime import time

from gateway.alerts.alert import Alert
from memory.callers import Contact
from memory.diary import Day, DoseRecord
from memory.person import Person
from memory.text import join
from personas.bot import Scene
from personas.pack import ProgrammePhrase
from personas.talk.lines import Lines

_CLEARLY = 0.5  # of a mood


def reminder(scene: Scene, dose: DoseRecord) -> str:
    due = Lines(scene).time(time.fromisoformat(dose.time))
    pack = scene.pack
    name = scene.caller_name or pack.programme.say("you")
    return pack.programme.say("reminder", bot=pack.bot, name=name, time=due)


def family_of(person: Person) -> list[Contact]:
    note, contacts = person.caller.family_note, person.caller.emergency_contacts
    return [each for each in contacts if note and each.name in note.to and not each.do_not_notify]


def family_note(scene: Scene, day: Day, alerts: Sequence[Alert]) -> str:
    """Never their words, and no mood on a day with an alert, which it might give away."""
    person, say = scene.person, scene.pack.programme.say
    assert person and person.caller.family_note and day.check_in
    caller, shared = person.caller, person.caller.family_note.share
    phrase: ProgrammePhrase = "note_unreached"
    if day.check_in.state == "confirmed":
        phrase = "note_vouched" if day.check_in.vouched_by else "note_reached"
    lines = [say(phrase, bot=scene.pack.bot, name=person.name or caller.phone)]
    if "doses" in shared and day.doses:
        taken = sum(each.report in ("taken", "taking_now") for each in day.doses)
        lines.append(say("note_doses", taken=taken, due=len(day.doses)))
    alerted = any(
        each.state != "resolved" or caller.local(each.updated_at).date() == day.date
        for each in alerts
    )
    today = (c for c in person.last_calls if caller.local(c.started_at).date() == day.date)
    mood = next((call.metadata.mood for call in today), None)
    if "mood" in shared and mood and not alerted and (mood < 0 or mood >= _CLEARLY):
        lines.append(say("note_bright" if mood > 0 else "note_low"))
    return join(lines)
