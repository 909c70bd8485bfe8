"""The offline companion: a short check-in, from fixed phrases and what is remembered.

It keeps no state. What it has asked is read from the transcript, so a question that the caller
talked over is asked again.
"""

from collections.abc import AsyncIterator, Iterator
from itertools import islice

from memory.basics import now
from memory.memories import ALERT, CALLER
from memory.person import Person
from memory.text import fold, join, most_of
from personas import dates, listening, recollection
from personas.bot import HangUp, Scene
from personas.languages import Kind, Pack, Phrase, pack_of


class Companion:
    name = "offline companion"

    async def reply(self, scene: Scene) -> AsyncIterator[str | HangUp]:
        if not scene.turns:
            yield join([*_greeting(scene), _next_question(scene)])
            return
        folded = fold(scene.turns[-1].text)
        words = pack_of(folded, scene.pack).understanding
        request = next((name for name, sign in words.requests.items() if sign.search(folded)), None)
        ours = [turn for turn in scene.turns if turn.role == "assistant"]
        if request:
            yield scene.pack.say(request)
        elif about_memory := await recollection.answer(scene):
            yield about_memory
        elif words.goodbye.search(folded):
            yield scene.pack.say("goodbye")
            yield HangUp()
        elif words.say_again.search(folded) and ours and not ours[-1].interrupted:
            yield ours[-1].text
        else:
            yield _response(scene)


def _greeting(scene: Scene) -> Iterator[str]:
    pack, name = scene.pack, scene.person.name if scene.person else None
    yield pack.say("hello_named", name=name) if name else pack.say("hello")
    yield pack.say("disclosure")
    if not scene.person:
        yield pack.say("introduction")
    if not (scene.person or scene.anonymous):
        yield pack.say("keeps_notes")


def _response(scene: Scene) -> str:
    pack, words = scene.pack, scene.turns[-1].text
    theirs = pack_of(words, pack)
    asked = len(scene.turns) > 1 and listening.asks_name(scene.turns[-2].text)
    if name := listening.own_name(words, theirs, asked=asked):
        return join([pack.say("nice_to_meet", name=name), _next_question(scene)])
    feeling, turn = listening.feeling(words, theirs), len(scene.turns) // 2
    if feeling < 0:
        return pack.say("sorry", turn)  # which invites more; the check-in can wait
    phrase: Phrase = "glad" if feeling else "noted"
    if listening.is_question(words, theirs):
        phrase = "cannot_answer"
    return join([pack.say(phrase, turn), _next_question(scene)])


def _next_question(scene: Scene) -> str:
    heard = " ".join(turn.text for turn in scene.turns if turn.role == "assistant")
    unasked = (each for each in _agenda(scene) if most_of(each) not in heard)
    return next(unasked, scene.pack.say("ask_open", len(scene.turns) // 2))


def _agenda(scene: Scene) -> Iterator[str]:
    pack, person = scene.pack, scene.person
    if not (person and person.name) and not (scene.anonymous or scene.context_missing):
        yield pack.say("ask_name")
    yield from list(_follow_ups(scene)) or [pack.say("ask_how")]
    yield from pack.phrases.check_in


def _follow_ups(scene: Scene) -> Iterator[str]:
    """How they are after a crisis, and then one thing from an earlier call."""
    pack, person = scene.pack, scene.person
    if person is None:
        return
    crises = person.last_calls[0].metadata.crises if person.last_calls else []
    due = (memory for memory in person.follow_ups(now()) if memory.source.by == ALERT)
    alerted = [kind for memory in due for kind in Kind if kind in memory.tags]
    if crises:
        yield pack.say("after_crisis", crisis=pack.phrases.crisis_names[Kind(crises[0])])
    elif alerted:
        yield pack.say("after_alert", crisis=pack.phrases.crisis_names[alerted[0]])
    yield from islice(_things_to_ask_after(person, pack, small_talk=not (crises or alerted)), 1)


def _things_to_ask_after(person: Person, pack: Pack, *, small_talk: bool) -> Iterator[str]:
    for memory in person.follow_ups(now()):
        if memory.source.by == CALLER:  # anyone else's words were not written to be spoken
            event = dates.without_day(memory.content, pack_of(memory.content, pack))
            yield pack.say("after_event", news=recollection.said_back(event, pack))
    for last in person.last_calls[:1]:
        for news in filter(person.may_bring_up, last.metadata.news):
            yield pack.say("after_news", news=recollection.said_back(news, pack))
        if small_talk and person.may_bring_up(last.summary):
            for topic in listening.topics(last.summary, pack):
                yield pack.say("after_topic", topic=topic)
