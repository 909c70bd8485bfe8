"""What the companion brings up when the caller has left it the lead."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import time, timedelta
from functools import partial

from memory.call_log import LoggedCall
from memory.memories import ALERT, CALLER, Memory
from memory.person import Person
from memory.text import fold
from personas import dates, listening
from personas.bot import Move, Scene
from personas.crisis.kinds import Kind
from personas.doses import EARLY, doses_to_ask_about
from personas.facts.record import MEDICATION, is_in_question
from personas.languages import pack_of
from personas.recollection import said_back
from personas.talk.lines import Lines
from personas.talk.remark import Remark

HOW = ("how", "after_crisis", "after_alert", "after_topic", "later")  # each asks how they are
SOCIAL = ("recall", "reminisce", "small_talk")

_SAME_PART_OF_THE_DAY, _SAME_DAY = timedelta(hours=4), timedelta(hours=14)
_DAY_OR_TWO, _WEEK = timedelta(hours=36), timedelta(days=7)
_MOST_FOLLOW_UPS, _MOST_TIMES_ASKED = 2, 3
_FOR_ANYBODY = ("ask_name", "how", "sleep", "meal", "plans", "after_topic")
_NIGHT = (22, 23, 0, 1, 2, 3, 4)


def next_moves(say: Lines) -> list[Move]:
    """A question, perhaps with a kind word before it."""
    if question := next(_questions(say), None):
        return [question]
    lull = say.made(*SOCIAL, "encourage", "more") == 0 or say.asked == "go_on"
    social = _social(say) if lull else []
    return social if social and social[-1].waits else [*social, say("more")]


def has_something_personal(scene: Scene) -> bool:
    """Whether the greeting, or the turn after it, would tell a stranger something."""
    return any(each.name not in _FOR_ANYBODY for each in _questions(Lines(scene)))


def has_reminder_to_give(scene: Scene) -> bool:
    """It is why we have rung."""
    return scene.errand == "reminder" and bool(dose_to_mention(Lines(scene), "dose"))


def of_its_own_accord(say: Lines) -> list[Move]:
    """For when it is nudged."""
    return _social(say, always=True) or [say("more")]


def dose_to_mention(say: Lines, move: str) -> Move | None:
    """Never from a record that they have put in question."""
    person, pack = say.scene.person, say.scene.pack
    wanted = person and (say.scene.persona.care or person.caller.remind_by)
    if not (person and wanted) or is_in_question(MEDICATION, person):
        return None
    asked = [t.at or say.now for t in say.scene.turns if {"dose", "dose_reminder"} & set(t.moves)]
    doses = doses_to_ask_about(person, say.now)
    doses = [each for each in doses if not asked or each.due_at - EARLY > asked[-1]]
    if not doses or say.made("dose", "dose_reminder") > len(asked):  # it is in this very reply
        return None
    listed = (
        say.script.dose.format(
            medicine=f"{each.name} {each.dose or ''}".strip(), time=say.time(time.fromisoformat(at))
        )
        for each, at, _ in doses
    )
    return replace(say(move, doses=pack.say("list_separator").join(listed)), doses=tuple(doses))


def _questions(say: Lines) -> Iterator[Move]:
    scene, person = say.scene, say.scene.person
    nameless = not scene.caller_name and scene.can_remember and not scene.context_missing
    asked = say.made("ask_name", "met") or say.count("ask_name") >= _MOST_TIMES_ASKED
    if scene.persona.care and nameless and not asked:
        yield Move("ask_name", scene.pack.say("ask_name"), waits=True)
    if scene.errand == "reminder" and (dose := dose_to_mention(say, "dose")):
        yield dose if say.made(*HOW) else say("how")  # which a recording cannot answer
    if person and not say.made(*HOW):
        yield from _after_a_crisis(person, say)
    if person and scene.persona.care:
        yield from _from_earlier_calls(person, say)
    if not say.made(*HOW, "hear") and (scene.persona.care or not scene.turns):
        yield say("how")
    if scene.persona.care:
        yield from _check_in(say)


def _check_in(say: Lines) -> Iterator[Move]:
    if dose := dose_to_mention(say, "dose"):
        yield dose
    if say.made("hear.loss") or say.now.hour in _NIGHT:
        return
    turns, signs = say.scene.turns, say.script.signs
    told = fold("\n".join(turn.text for turn in turns[:20] if turn.role == "caller"))
    if not (say.lately("sleep", _SAME_DAY) or signs.of_sleep.search(told)):
        yield say("sleep")
    if not (say.lately("meal", _SAME_PART_OF_THE_DAY) or signs.of_meals.search(told)):
        yield say("meal")
    if not (say.lately("plans", _SAME_PART_OF_THE_DAY) or say.made("good_plan", "will_ask")):
        yield say("plans")
    if say.scene.person and not (say.is_low or say.made(*SOCIAL, "more")):
        yield from _projects(say.scene.person, say)


def _after_a_crisis(person: Person, say: Lines) -> Iterator[Move]:
    names = say.scene.pack.phrases.crisis_names
    for crisis in person.last_calls[0].metadata.crises if person.last_calls else []:
        yield say("after_crisis", crisis=names[Kind(crisis)])
    for memory in person.follow_ups(say.now):
        if memory.source.by == ALERT:
            yield from (say("after_alert", crisis=names[k]) for k in Kind if k in memory.tags)


def _from_earlier_calls(person: Person, say: Lines) -> Iterator[Move]:
    """Troubles come first, then plans whose day has passed, and failing those any news."""
    pack, last = say.scene.pack, person.last_calls[0] if person.last_calls else None
    told = (Remark(each, pack).trouble for each in (last.metadata.troubles if last else ()))
    troubles = [each for each in told if each and each.subject.later and not say.made(*HOW)]
    for trouble in sorted(troubles, key=lambda each: say.script.subjects.index(each.subject)):
        move = say.about(trouble, "later", trouble.subject.later)
        yield from [move] if person.may_bring_up(move.text) else []
    # Anybody else's words were not written to be spoken.
    due = [memory for memory in person.follow_ups(say.now) if memory.source.by == CALLER]
    due = list({memory.date: memory for memory in sorted(due, key=_newest_first)}.values())
    for memory in due[say.made("after_event", "after_plan", "after_funeral") : _MOST_FOLLOW_UPS]:
        yield _after_a_plan(memory, say)
    if not last or due or say.made("after_news", "before_plan", "how", "after_topic", "later"):
        return
    yield from _from_the_last_call(last, person, say)


def _from_the_last_call(last: LoggedCall, person: Person, say: Lines) -> Iterator[Move]:
    pack = say.scene.pack
    if not any(say.lately(move, 2 * _DAY_OR_TWO) for move in ("after_news", "before_plan")):
        for news in filter(
            person.may_bring_up, filter(partial(_may_have_more, say), last.metadata.news)
        ):
            yield say("after_news", news=said_back(news, pack))
        said_on = person.caller.local(last.started_at).date()
        for news in filter(person.may_bring_up, last.metadata.news):
            day = dates.day_ahead(news, said_on, its := pack_of(news, pack))
            if day and day == dates.day_ahead(news, say.now.date(), its):  # never "tomorrow"
                yield say("before_plan", news=said_back(news, pack))
    quiet = not (say.made(*HOW) or say.is_low or say.lately("after_topic", 3 * _DAY_OR_TWO))
    if quiet and person.may_bring_up(last.summary):
        topics = listening.topics(last.summary, pack)
        fresh = (each for each in topics if each not in say.script.routine_topics)
        yield from (say("after_topic", topic=each) for each in fresh)


def _newest_first(memory: Memory) -> float:
    """Of several remarks about one day the first is kept, as the likeliest to be the plan."""
    return -memory.created_at.timestamp()


def _may_have_more(say: Lines, news: str) -> bool:
    """What has a day is asked after when that comes, and a call from a son is over and done."""
    remark = Remark(news, pack_of(news, say.scene.pack))
    over = remark.pastime and remark.pastime.subject.name in ("in_touch", "shopping", "walk")
    happy = remark.feeling >= 0 and (remark.pastime or listening.relatives(news, remark.pack))
    return bool(happy) and not (over or dates.names_a_day(news, remark.pack))


def _after_a_plan(memory: Memory, say: Lines) -> Move:
    pack, script = say.scene.pack, say.script
    if (sad := Remark(memory.content, pack).trouble) and sad.subject.name == "loss":
        return say("after_funeral")
    days_ago = (say.now.date() - (memory.date or say.now.date())).days
    named = script.signs.events.search(folded := fold(memory.content))
    event = script.appointment if script.signs.appointment.search(folded) else None
    event = named["event"] if named else event
    if event and memory.date and 0 <= days_ago < 7:
        day = script.nearby_days.get(days_ago) or script.weekdays[memory.date.weekday()]
        return say("after_event", day=day, event=event)
    plan = dates.without_day(memory.content, pack_of(memory.content, pack))
    return say("after_plan", news=said_back(plan, pack, since=True))


def _projects(person: Person, say: Lines) -> Iterator[Move]:
    begun = [
        memory
        for memory in person.foremost
        if memory.source.by == CALLER
        and (memory.has_tag("project") or memory.has_tag("goal"))
        and _WEEK / 2 < say.now - memory.created_at < 8 * _WEEK
        and person.may_bring_up(memory.content)
    ]
    unasked = say.count("after_project") < _MOST_TIMES_ASKED * len(begun)
    if unasked and not say.lately("after_project", _WEEK - _SAME_DAY):
        memory = begun[say.count("after_project") % len(begun)]
        yield say("after_project", news=said_back(memory.content, say.scene.pack))


def _social(say: Lines, *, always: bool = False) -> list[Move]:
    if not say.scene.persona.care:
        return []
    if not always and (say.is_low or say.made("after_project") > say.made("more")):
        return []
    like = _a_liking(say)
    style = say.favoured(
        *(("recall",) if like else ()),
        "reminisce",
        "small_talk",
        "encourage",
        rather_than_none=1e9 if always else 2,
    )
    if style == "recall":
        return [say("recall", thing=like)]
    return [say.unprompted(style)] if style else []


def _a_liking(say: Lines) -> str | None:
    """Each is gone back to once or twice, and never on the day after it was."""
    person, pack = say.scene.person, say.scene.pack
    if person is None or say.lately("recall", 2 * _DAY_OR_TWO):
        return None
    told = (memory.content for memory in person.foremost if memory.source.by == CALLER)
    likes = [
        thing
        for words in filter(person.may_bring_up, told)
        for thing in listening.likes(words, pack)
    ]
    fresh = say.count("recall") < 2 * len(likes)
    return said_back(likes[say.count("recall") % len(likes)], pack) if fresh else None
