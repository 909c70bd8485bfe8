"""A caller's key facts, by label. The built-in labels have other names, in every language."""

from datetime import datetime

from memory.callers import DAYS, KeyFact, Medication
from memory.person import Person
from memory.text import fold
from personas.languages import packs
from personas.pack import Pack, Phrase

ALLERGY, MEDICATION, FAMILY, SELF = "allergy", "medication", "family", "self"
BUILT_IN = (ALLERGY, MEDICATION, FAMILY, SELF)


def meaning_of(label: str) -> str:
    """The built-in label that it stands for, or else itself in one spelling."""
    folded = fold(label)
    signs = (each for pack in packs().values() for each in pack.facts.labels.items())
    return next((built_in for built_in, names in signs if names.search(folded)), folded)


def own_labels(person: Person) -> list[str]:
    labels = dict.fromkeys(fact.label for fact in person.key_facts)
    return [label for label in labels if meaning_of(label) not in BUILT_IN]


def allergies(person: Person) -> list[str]:
    return [fact.content for fact in _under(ALLERGY, person.key_facts)]


def facts_under(label: str, person: Person, pack: Pack) -> list[str]:
    found = [fact.content for fact in _under(label, person.key_facts)]
    if label == MEDICATION:
        found += [_as_spoken(each, pack) for each in person.caller.medications]
    if label == SELF and person.name and not any(person.name in each for each in found):
        found.insert(0, person.name)
    return list(dict.fromkeys(found))


def is_in_question(label: str, person: Person) -> bool:
    """Until staff change what is under it, or resolve the alert that asked them to look."""
    since = person.in_question.get(label)
    return since is not None and not any(at > since for at in _changes(label, person))


def _as_spoken(medication: Medication, pack: Pack) -> str:
    """A weekly tablet must not sound like a daily one."""
    listed = pack.say("list_separator").join
    said = " ".join(filter(None, [medication.name, medication.dose]))
    parts: dict[Phrase, object] = {
        "medicine_times": listed(medication.times),
        "medicine_days": listed(pack.talk.weekdays[DAYS.index(day)] for day in medication.days),
        "medicine_start": medication.start,
        "medicine_end": medication.end,
    }
    for phrase, when in parts.items():
        said = pack.say(phrase, medicine=said, when=when) if when else said
    return said


def _changes(label: str, person: Person) -> list[datetime]:
    times = [fact.retired_at or fact.created_at for fact in _under(label, person.all_facts)]
    return times + [past.until for past in person.past_medications if label == MEDICATION]


def _under(label: str, facts: list[KeyFact]) -> list[KeyFact]:
    meaning = meaning_of(label)
    meanings = {each: meaning_of(each) for each in {fact.label for fact in facts}}
    return [fact for fact in facts if meanings[fact.label] == meaning]
