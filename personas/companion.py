"""The offline companion: a short check-in, from fixed phrases and what is remembered.

It keeps no state. What it has asked is read from the transcript, so a question that the caller
talked over is asked again.
"""

from collections.abc import AsyncIterator, Iterator

from personas import listening
from personas.bot import HangUp, Scene
from personas.languages import Kind, Phrase, pack_of
from personas.text import fold, join

_RESPONSES: dict[int, Phrase] = {1: "glad", 0: "noted", -1: "sorry"}


class Companion:
    name = "offline companion"

    async def reply(self, scene: Scene) -> AsyncIterator[str | HangUp]:
        if not scene.turns:
            yield join([*_greeting(scene), _next_question(scene)])
            return
        words = scene.turns[-1].text
        if pack_of(words, scene.pack).understanding.goodbye.search(fold(words)):
            yield scene.pack.say("goodbye")
            yield HangUp()
        else:
            yield join([_response(scene), _next_question(scene)])


def _greeting(scene: Scene) -> Iterator[str]:
    pack, name = scene.pack, scene.person.name if scene.person else None
    yield pack.say("hello_named", name=name) if name else pack.say("hello")
    yield pack.say("disclosure")
    if not scene.person:
        yield pack.say("introduction")


def _response(scene: Scene) -> str:
    pack, words = scene.pack, scene.turns[-1].text
    theirs = pack_of(words, pack)
    asked = len(scene.turns) > 1 and listening.asks_name(scene.turns[-2].text)
    if name := listening.own_name(words, theirs, asked=asked):
        return pack.say("nice_to_meet", name=name)
    feeling = listening.feeling(words, theirs)
    phrase = _RESPONSES[feeling]
    if not feeling and listening.is_question(words, theirs):
        phrase = "cannot_answer"
    return pack.say(phrase, len(scene.turns) // 2)


def _next_question(scene: Scene) -> str:
    heard = " ".join(turn.text for turn in scene.turns if turn.role == "assistant")
    # Somebody who talks over the end of a question is usually answering it.
    unasked = (each for each in _agenda(scene) if each[: len(each) * 2 // 3] not in heard)
    return next(unasked, scene.pack.say("ask_open", len(scene.turns) // 2))


def _agenda(scene: Scene) -> Iterator[str]:
    pack, person = scene.pack, scene.person
    if not (person and person.name) and not (scene.anonymous or scene.context_missing):
        yield pack.say("ask_name")
    yield from list(_follow_ups(scene)) or [pack.say("ask_how")]
    yield from pack.phrases.check_in


def _follow_ups(scene: Scene) -> Iterator[str]:
    if not (scene.person and scene.person.last_calls):
        return
    pack, last = scene.pack, scene.person.last_calls[0]
    crises, news = last.metadata.crises, last.metadata.news
    if crises:
        yield pack.say("after_crisis", crisis=pack.phrases.crisis_names[Kind(crises[0])])
    if news:
        yield pack.say("after_news", news=listening.said_back(news[0], pack_of(news[0], pack)))
    if not crises and not news and (topics := listening.topics(last.summary, pack)):
        yield pack.say("after_topic", topic=topics[0])
