"""Questions about key facts. The answer is always stored text, word for word."""

import re

from memory.person import Person
from memory.text import fold, join, sentences
from personas.bot import Scene
from personas.languages import Pack, pack_of, packs
from personas.listening import is_question
from personas.wishes import to_keep, to_recall


def label_asked(text: str, person: Person | None, pack: Pack) -> str | None:
    """The label that text asks about: one of the caller's own, or else a built-in one."""
    own = [fact.label for fact in person.key_facts if not _built_in(fact.label)] if person else []
    for sentence in sentences(text):
        folded = fold(sentence)
        if pack.understanding.requests["cannot_call"].search(folded):
            continue
        if not is_question(sentence, pack) or pack.understanding.about_others.search(folded):
            continue
        for label in own:
            if len(name := fold(label)) > 1 and re.search(
                rf"(?<![a-z]){re.escape(name)}(?![a-z])", folded
            ):
                return label
        for label, question in pack.understanding.fact_questions.items():
            if question.search(folded):
                return label
    return None


def answer(text: str, scene: Scene) -> str | None:
    """Every fact under the label asked about, or None if that is not the question."""
    pack, person = scene.pack, scene.person
    theirs = pack_of(text, pack)
    label = label_asked(text, person, theirs)
    if label is None or to_keep(text, theirs):
        return None
    if theirs.understanding.advice.search(fold(text)):
        return pack.say("no_advice")  # the schedule, read out now, would sound like an answer
    if scene.context_missing or scene.anonymous:
        return pack.say("facts_unavailable")
    found = _facts_under(label, person, pack) if person else []
    if not found and label not in ("allergy", "medication") and to_recall(text, theirs):
        return None  # staff have not entered it, but the caller may have told us
    if not found:
        return pack.say("no_facts", label=pack.phrases.fact_names[label])
    stop = pack.say("full_stop")
    return pack.say("facts", facts=join([f if f[-1] in ".!?。！？" else f + stop for f in found]))


def allergies(person: Person) -> list[str]:
    return [fact.content for fact in person.key_facts if _built_in(fact.label) == "allergy"]


def _facts_under(label: str, person: Person, pack: Pack) -> list[str]:
    found = [
        fact.content
        for fact in person.key_facts
        if (_built_in(fact.label) or fold(fact.label)) in (label, fold(label))
    ]
    if label == "medication":
        for medication in person.caller.medications:
            medicine = " ".join(filter(None, [medication.name, medication.dose]))
            times = pack.say("list_separator").join(medication.times)
            found.append(
                pack.say("medicine_times", medicine=medicine, times=times) if times else medicine
            )
    if label == "self" and person.name:
        found.insert(0, person.name)
    return list(dict.fromkeys(found))


def _built_in(label: str) -> str | None:
    folded = fold(label)
    for pack in packs().values():
        for built_in, names in pack.understanding.fact_labels.items():
            if names.search(folded):
                return built_in
    return None
