"""The answer to a question about key facts. It is always stored text, word for word."""

from memory.gist import mentions
from memory.person import Person
from memory.text import ends_in_a_question, fold, join
from personas.bot import Scene, our_last_turn, our_last_words
from personas.facts.questions import Lookup
from personas.facts.record import (
    ALLERGY,
    FAMILY,
    MEDICATION,
    facts_under,
    is_in_question,
    meaning_of,
)
from personas.languages import pack_of
from personas.listening import is_question
from personas.notes import knows_of
from personas.pack import Pack, Phrase
from personas.wishes import to_recall, topic_asked

_OPEN_TO_ANYTHING = ("how", "more", "go_on")  # moves


def lookup(text: str, scene: Scene) -> Lookup:
    return Lookup(scene.person, pack_of(text, scene.pack), scene.aliases)


def answer(text: str, scene: Scene, *, guess: bool = True) -> str | None:
    """Every fact under the labels asked about, or None if that is not the question."""
    pack, person, reader = scene.pack, scene.person, lookup(text, scene)
    doubted = disputed(text, scene)
    if doubted and not is_question(text, reader.pack):
        return None
    labels, signs = (
        reader.labels(text, guess=guess, answering=_is_answering(scene)),
        reader.pack.facts,
    )
    wants_advice = bool(signs.advice.search(fold(text)))
    if wants_advice and not labels and is_question(text, reader.pack):
        labels = [MEDICATION] if signs.mentions.search(fold(text)) else []
    if not labels:
        return None
    if wants_advice and labels == [MEDICATION]:
        return pack.say("no_advice")  # the schedule, read out now, would sound like an answer
    if scene.context_missing or scene.anonymous:
        return pack.say("facts_unavailable")
    labels = [label for label in labels if not (wants_advice and label == MEDICATION)]
    if not {ALLERGY, MEDICATION} & set(labels) and _is_for_memory(text, labels, scene):
        return None
    said = [
        read_out(label, person, pack, doubted=label in doubted, alone=len(labels) == 1)
        for label in labels
    ]
    return join([*said, pack.say("not_an_all_clear") if wants_advice else ""])


def read_out(
    label: str, person: Person | None, pack: Pack, *, doubted: bool = False, alone: bool = True
) -> str:
    stop = pack.say("full_stop")
    found = facts_under(label, person, pack) if person else []
    facts = join([each if each[-1] in ".!?。！？" else each + stop for each in found])
    name = pack.phrases.fact_names.get(label, label)
    # "Penicillin", said bare, could be taken for something that they should have.
    bare = label == ALLERGY and not all(meaning_of(each) == ALLERGY for each in found)
    phrase: Phrase = "facts" if alone and not bare else "facts_under"
    said = pack.say(phrase if found else "no_facts", label=name, facts=facts)
    doubted = doubted or bool(person and is_in_question(label, person))
    return join([pack.say("in_question") if doubted else "", said])


def disputed(text: str, scene: Scene) -> list[str]:
    return lookup(text, scene).disputed(text, our_last_words(scene))


def to_review(text: str, scene: Scene) -> list[str]:
    """The labels that they say are wrong, if there is a record for staff to look at."""
    person, labels = scene.person, disputed(text, scene)
    if person is None:
        return labels if scene.context_missing else []
    return [each for each in labels if scene.persona.care or facts_under(each, person, scene.pack)]


def _is_for_memory(text: str, labels: list[str], scene: Scene) -> bool:
    """Staff have not entered it, but the caller may have told us."""
    person, pack = scene.person, pack_of(text, scene.pack)
    held = [fact for label in labels if person for fact in facts_under(label, person, pack)]
    topic, subject = topic_asked(text, pack), to_recall(text, pack)
    relative = topic.about if topic and topic.key == FAMILY else subject
    if not held:
        return bool(subject) or knows_of(relative or text, scene)
    if labels != [FAMILY] or not relative:
        return False
    # A record of their son is no answer about their daughter.
    return not any(mentions(fact, relative) for fact in held) and knows_of(relative, scene)


def _is_answering(scene: Scene) -> bool:
    ours = our_last_turn(scene)
    asked = ours and ours.moves and ends_in_a_question(ours.text)
    return bool(ours and asked and ours.moves[-1] not in _OPEN_TO_ANYTHING)
