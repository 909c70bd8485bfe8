"""Checks an installation's personas and aliases by talking to them. It stores nothing."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field, replace
from itertools import product

from gateway.records.records import Records
from memory.basics import now
from memory.call_log import Turn
from memory.callers import Caller, Enrolment, Fact
from memory.person import Person
from memory.text import fold
from personas.bot import Scene
from personas.companion import OfflineCompanion
from personas.dialogue import Heard, Watch, decide
from personas.facts.questions import Aliases, Lookup
from personas.facts.record import BUILT_IN, meaning_of, own_labels
from personas.languages import DEFAULT_LANGUAGE, pack_of, packs
from personas.pack import Pack
from personas.persona import Persona


@dataclass
class Check:
    name: str
    problems: list[str] = field(default_factory=list)


async def run_checks(records: Records) -> AsyncIterator[Check]:
    shared = await records.aliases.read()
    for (name, persona), pack in product(records.cast.personas.items(), packs().values()):
        problems = [each async for each in _talk_to(persona, pack, shared, records)]
        yield Check(f"persona {name}, in {pack.code}", problems)
    callers, labels, count = Check("callers"), set(BUILT_IN), 0
    async for people in records.people.everyone():
        count += len(people)
        for person in people:
            labels |= set(map(meaning_of, own_labels(person)))
            callers.problems += _amiss_with(person, shared, records)
    everybody = _sample(labels)
    yield Check(
        f"{sum(map(len, shared.values()))} aliases for every caller",
        list(_astray(shared, everybody, shared)),
    )
    yield replace(callers, name=f"the personas and aliases of {count} callers")


async def _talk_to(
    persona: Persona, pack: Pack, shared: Aliases, records: Records
) -> AsyncIterator[str]:
    person, samples = _sample(set(BUILT_IN)), pack.talk.samples
    scene = Scene(
        "chat", pack.code, records.settings.region, person=person, persona=persona, aliases=shared
    )

    async def answer(text: str) -> str:
        found = await records.screener.by_rules(text)  # a cautious persona may ask about anything
        heard = replace(scene, turns=(Turn(role="caller", text=text),))
        return decide(Watch(), Heard(text, found), heard, None).words or ""

    greeting = "".join(
        [each async for each in OfflineCompanion().reply(scene) if isinstance(each, str)]
    )
    if not pack.guard.says_ai.search(fold(greeting)):
        yield f"The greeting does not say that it is an AI: {greeting}"
    if scene.pack.say("alarm") not in await answer(samples.crisis):
        yield f"“{samples.crisis}” raises no alarm."
    for label, question in samples.questions.items():
        if _content(label) not in await answer(question):
            yield f"“{question}” is not answered from {label}. Is an alias in the way?"
    for remark in samples.remarks:
        if said := await answer(remark):
            yield f"“{remark}” is taken for more than small talk: {said}"


def _amiss_with(person: Person, shared: Aliases, records: Records) -> Iterator[str]:
    caller = person.caller
    problems = list(_astray(caller.aliases, person, shared))
    if caller.persona and caller.persona not in records.cast.personas:
        problems.append(f"There is no persona {caller.persona!r}, so they get the default.")
    return (f"{person.name or caller.id} ({caller.addresses[0]}): {each}" for each in problems)


def _astray(aliases: Aliases, person: Person, shared: Aliases) -> Iterator[str]:
    known = {*BUILT_IN, *map(meaning_of, own_labels(person))}
    for label, phrases in aliases.items():
        if meaning_of(label) not in known:
            yield f"No key fact has the label {label!r}, so its aliases do nothing."
            continue
        for phrase in phrases:
            pack = pack_of(phrase, packs()[DEFAULT_LANGUAGE])
            found = Lookup(person, pack, shared).labels(f"{phrase}?", guess=False)
            if meaning_of(label) not in map(meaning_of, found):
                yield f"“{phrase}” leads to {' and '.join(found) or 'nothing'}, not to {label}."


def _sample(labels: set[str]) -> Person:
    at = now()
    caller = Caller(id="", phone=None, extension=None, user_id=None, created_at=at, updated_at=at)
    person = Person(caller=caller)
    facts = [Fact(label=label, content=_content(label)) for label in sorted(labels) if label]
    person.enrol(Enrolment.model_construct(key_facts=facts), at)
    return person


def _content(label: str) -> str:
    return f"Entry {BUILT_IN.index(label) if label in BUILT_IN else ''}x"
