"""The offline companion's answers to "remember that...", "do you remember..." and the like."""

from datetime import date

from memory.gist import gist, terms
from memory.search.passages import Passage
from memory.text import join, sentences
from personas import dates, listening, wishes
from personas.bot import Scene
from personas.crisis.rules import screen
from personas.languages import Kind, Pack, pack_of
from personas.noticing import is_for_staff

_ENOUGH_OF_THE_QUESTION = 0.5


async def answer(scene: Scene) -> str | None:
    text, pack = scene.turns[-1].text, scene.pack
    theirs = pack_of(text, pack)
    if subject := wishes.to_recall(text, theirs):
        return await _recall(subject, scene)
    kept = wishes.to_keep(text, theirs)
    if not (kept or wishes.to_leave_be(text, theirs)):
        return None
    if scene.anonymous or scene.shared_line:
        return pack.say("cannot_remember")
    if listening.is_secret(text):
        return pack.say("not_secrets")
    if kept and is_for_staff(kept, theirs):
        return pack.say("for_review")
    return pack.say("will_remember" if kept else "will_leave_be")


def fit_for_a_bot(passage: Passage) -> bool:
    """Codes never reach a bot, and nor does abuse: it may be the abuser who is asking."""
    return not listening.is_secret(passage.text) and Kind.ABUSE not in screen(passage.text).kinds


def said_back(sentence: str, expected: Pack) -> str:
    return listening.said_back(sentence, pack_of(sentence, expected))


async def _recall(subject: str, scene: Scene) -> str:
    """Only the caller's own words are said back, and only if they name what was asked about."""
    pack, wanted = scene.pack, gist(subject)
    told: list[tuple[str, date | None]] = [
        (turn.text, None)
        for turn in reversed(scene.turns[:-1])
        if turn.role == "caller" and not turn.kinds
    ]
    found = await scene.recall(subject)
    told += [
        (each.text, each.date) for each in found if each.role == "caller" or each.kind == "memory"
    ]
    remarks = [(remark, said_on) for text, said_on in told for remark in _remarks(text, pack)]
    best, said_on = max(remarks, key=lambda each: len(wanted & terms(each[0])), default=("", None))
    if len(wanted & terms(best)) < _ENOUGH_OF_THE_QUESTION * len(wanted):
        return pack.say("facts_unavailable" if scene.context_missing else "not_recalled")
    day = said_on and dates.day_named(best, said_on, pack_of(best, pack))  # "tomorrow" has moved on
    return join(
        [
            pack.say("recalled", news=said_back(best, pack)),
            pack.say("that_day", day=day) if day else "",
        ]
    )


def _remarks(text: str, expected: Pack) -> list[str]:
    pack = pack_of(text, expected)
    if (
        listening.is_secret(text)
        or wishes.to_recall(text, pack)
        or wishes.asks_to_forget(text, pack)
    ):
        return []
    return [
        each
        for each in sentences(wishes.to_keep(text, pack) or text)
        if not (listening.is_question(each, pack) or is_for_staff(each, pack))
    ]
