"""The offline companion's answers to "remember that...", "do you remember..." and the like."""

from dataclasses import replace
from datetime import date

from memory.gist import gist, mentions, terms
from memory.memories import CALLER
from memory.search.passages import Passage
from memory.text import fold
from personas import dates, listening, notes, wishes
from personas.bot import Move
from personas.crisis.kinds import Kind
from personas.crisis.rules import screen
from personas.facts.answers import read_out
from personas.facts.record import FAMILY, SELF, meaning_of
from personas.languages import pack_of
from personas.noticing import gone_off, is_for_staff, kind_of, told_in
from personas.pack import Pack, Phrase
from personas.talk.lines import Lines
from personas.talk.remark import Remark

_ENOUGH_OF_THE_QUESTION = 0.5
_MOST_TOLD = 3
# The keys that a topic may have in the identity document.
_NOTED_AS = {
    "preference": "preferences likes",
    "personal_interests": "interests hobbies likes",
    "personal_profession": "profession job occupation",
}


async def answer(text: str, say: Lines) -> list[Move]:
    theirs = pack_of(text, say.scene.pack)
    if theirs.remembering.known.search(fold(text)):
        return _all_known(say)
    if topic := wishes.topic_asked(text, theirs):
        return await _on_topic(topic, theirs, say)
    if subject := wishes.to_recall(text, theirs):
        return await _recall(subject, say)
    kept = wishes.to_keep(text, theirs)
    if not (kept or wishes.to_leave_be(text, theirs)):
        return []
    if not say.scene.can_remember:
        return _fixed("cannot_remember", say)
    if listening.is_secret(text):
        return _fixed("not_secrets", say)
    if kept and is_for_staff(kept, theirs):
        return _fixed("for_review", say)
    return [say("will_remember" if kept else "will_leave_be")]


async def look_up(text: str, say: Lines) -> list[Move]:
    """For a question about themselves, such as when their appointment is. It may find nothing."""
    about_them = pack_of(text, say.scene.pack).facts.cues["me"].search(fold(text)) and gist(text)
    moves = await _recall(text, say, share=1) if about_them else []
    return moves if moves and moves[0].name.startswith("recalled") else []


def fit_for_a_bot(passage: Passage) -> bool:
    """Codes never reach a bot, and nor does abuse: it may be the abuser who is asking."""
    return not listening.is_secret(passage.text) and Kind.ABUSE not in screen(passage.text).kinds


def said_back(sentence: str, expected: Pack, *, since: bool = False) -> str:
    return listening.said_back(sentence, pack_of(sentence, expected), since=since)


def _fixed(phrase: Phrase, say: Lines) -> list[Move]:
    return [Move("fixed", say.scene.pack.say(phrase), waits=True)]


def _all_known(say: Lines) -> list[Move]:
    """A few things of each kind. Only their own words are said back."""
    scene, pack, person = say.scene, say.scene.pack, say.scene.person
    if scene.context_missing:
        return _fixed("facts_unavailable", say)
    if person is None:
        return [say("known_nothing")]
    labels = dict.fromkeys(meaning_of(fact.label) for fact in person.key_facts)
    moves = [say("known_name", name=person.name)] if person.name else []
    if SELF in labels:
        moves = [Move("fixed", read_out(SELF, person, pack))]
    told = [
        memory.content
        for memory in person.foremost
        if memory.source.by == CALLER and not memory.date and person.may_bring_up(memory.content)
    ]
    for words in [each for each in told if _remarks(each, pack)][:_MOST_TOLD]:
        moves.append(say("known_told", news=said_back(words, pack)))
        say.count_in(moves[-1:])
    if others := [pack.phrases.fact_names.get(each, each) for each in labels if each != SELF]:
        moves.append(say("known_facts", labels=pack.say("list_separator").join(others)))
    return [*moves, replace(say("can_forget"), waits=True)] if moves else [say("known_nothing")]


async def _recall(subject: str, say: Lines, share: float = _ENOUGH_OF_THE_QUESTION) -> list[Move]:
    """Their own words, or else a note, and only if it names what was asked about."""
    scene, pack, wanted = say.scene, say.scene.pack, gist(subject)
    told: list[tuple[str, date | None]] = [(text, None) for text in notes.said_so_far(scene)]
    found = await scene.recall(subject)
    told += [
        (each.text, each.date)
        for each in found
        if each.role == "caller" or each.by in notes.SAYABLE_SOURCES
    ]
    remarks = [(remark, said_on) for text, said_on in told for remark in _remarks(text, pack)]
    best, said_on = max(remarks, key=lambda each: len(wanted & terms(each[0])), default=("", None))
    if len(wanted & terms(best)) < share * len(wanted):
        return _waiting(_from_notes(subject, found, say, share), say)
    day = said_on and dates.day_named(best, said_on, pack_of(best, pack))  # "tomorrow" has moved on
    moves = [say("recalled", news=said_back(best, pack))]
    moves += [say("that_day", date=say.date(day))] if day else []
    return _waiting(moves, say)


async def _on_topic(topic: wishes.Topic, theirs: Pack, say: Lines) -> list[Move]:
    scene = say.scene
    if topic.key == FAMILY:
        return await _relative(topic.about, say)
    # Keys are searched, and a memory may have none.
    keys = _NOTED_AS.get(topic.key, topic.key)
    found = await scene.recall(f"{keys} {topic.about}".strip())
    held: list[tuple[str, str, str | None]] = [(e, "", CALLER) for e in notes.said_so_far(scene)]
    for memory in scene.person.foremost if scene.person else []:
        label = " ".join([memory.key or "", *memory.tags])
        held.append((memory.content, label, memory.source.by))
    held += [(e.text, e.label or "", e.by) for e in found if e.kind == "memory"]
    moves: list[Move] = []
    settled: set[frozenset[str]] = set()
    for text, label, by in (each for each in held if each[2] in notes.SAYABLE_SOURCES):
        pack = pack_of(text, theirs)
        for remark in _remarks(text, pack):
            # "I've gone off tea" comes before "I love tea", and stands in for it.
            things = gone_off(remark, pack) + listening.likes(remark, pack)
            subjects = set(map(gist, things or [remark]))
            fits = _is_on(topic, remark, label, pack) and not subjects <= settled
            if fits and len(moves) < _MOST_TOLD and notes.may_say(remark, scene):
                settled |= subjects
                words = said_back(remark, pack)
                moves.append(say("recalled" if by == CALLER else "recalled_note", news=words))
                say.count_in(moves[-1:])
    return _waiting(moves or _from_notes(topic.about or keys, found, say, share=0), say)


def _is_on(topic: wishes.Topic, remark: str, label: str, pack: Pack) -> bool:
    keys, liked = [*label.split(), kind_of(remark, pack) or ""], listening.likes(remark, pack)
    keys += ["preference"] if liked or gone_off(remark, pack) else []
    keys += ["personal_interests"] if liked and Remark(remark, pack).pastime else []
    if not any(key.startswith(topic.key) for key in keys):
        return False
    examples = (e for sort, e in pack.remembering.examples.items() if sort.search(topic.about))
    return (
        not topic.about
        or mentions(f"{label.replace('_', ' ')} {remark}", topic.about)
        or any(each.search(fold(remark)) for each in examples)
    )


async def _relative(relation: str, say: Lines) -> list[Move]:
    """Their name, from whatever gives it."""
    scene = say.scene
    if scene.person and not scene.person.may_bring_up(relation):
        return _waiting([], say)
    found = await scene.recall(relation)
    told = notes.said_so_far(scene) + [each.text for each in found if each.role == "caller"]
    for remark in (each for text in told for each in _remarks(text, scene.pack)):
        named = dict(listening.relatives(remark, pack_of(remark, scene.pack)))
        if relation in named and notes.may_say(remark, scene):
            return _waiting([say("recalled", news=said_back(remark, scene.pack))], say)
    noted = _from_notes(relation, found, say)
    return _waiting(noted, say) if noted else await _recall(relation, say)


def _from_notes(subject: str, found: list[Passage], say: Lines, share: float = 1) -> list[Move]:
    """Search also finds staff's notes and call summaries, so only their identity is read.

    The document alone would not do: it may still hold what has just been forgotten.
    """
    scene, wanted = say.scene, gist(subject)
    texts = {each.text for each in found if each.kind == "note"}
    fit = [
        (len(wanted & terms(note.text.replace("_", " "))), note)
        for note in (notes.notes_on(scene) if texts else ())
        if note.text in texts
    ]
    most = max((shared for shared, _ in fit), default=0)
    if most < max(share * len(wanted), 1):
        return []
    first, *_ = best = [note for shared, note in fit if shared == most]
    if first.relation:
        names = [each.line for each in best if each.relation == first.relation][:_MOST_TOLD]
        return [say("recalled_relative", relation=first.relation, name=name) for name in names]
    words = [each.line.rstrip(".。") for each in best if each.path == first.path][:_MOST_TOLD]
    if pack_of(key := first.path[-1], scene.pack).code == scene.language:
        words.insert(0, key)
    return [say("recalled_note", news=scene.pack.say("list_separator").join(words))]


def _waiting(moves: list[Move], say: Lines) -> list[Move]:
    """With none, it admits that it does not know."""
    if moves:
        return [*moves[:-1], replace(moves[-1], waits=True)]
    return _fixed("facts_unavailable", say) if say.scene.context_missing else [say("not_recalled")]


def _remarks(text: str, expected: Pack) -> list[str]:
    pack = pack_of(text, expected)
    if (
        listening.is_secret(text)
        or wishes.to_recall(text, pack)
        or wishes.topic_asked(text, pack)
        or wishes.asks_to_forget(text, pack)
    ):
        return []
    return told_in(text, pack)
