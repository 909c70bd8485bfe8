"""What the companion says to the answer to its own question. With no move, it is heard afresh."""

from collections.abc import Callable
from dataclasses import replace

from memory.text import count_words
from personas.bot import Move
from personas.doses import read_answer
from personas.talk.lines import Lines
from personas.talk.remark import Mention, Remark

# A word that it does not know may well be an answer to these.
OPEN = ("how", "sleep", "meal", "plans", "ask_name")

_BRIEF = 5  # words; an answer with more has something of its own to be heard


def take(remark: Remark, say: Lines) -> list[Move]:
    reader = _READERS.get(say.asked.partition(".")[0])
    return reader(remark, say) if reader else []


def _how(remark: Remark, say: Lines) -> list[Move]:
    signs = remark.signs
    if remark.trouble or remark.feeling < 0:
        return []
    if remark.is_better:
        return [say("better")]
    if remark.has(signs.so_so):
        return [say("so_so")]
    if _is_bare(remark) and remark.has(signs.refuse) and remark.feeling <= 0:
        return [say("sorry"), say("tell_me_more")] if say.scene.persona.care else []
    return [say("glad")] if _is_bare(remark) and remark.has(signs.agree) else []


def _since(remark: Remark, say: Lines) -> list[Move]:
    """How a trouble of the last call is now."""
    if remark.is_better or (
        remark.has(remark.signs.eased) and not remark.has(remark.signs.no_better)
    ):
        return [say("better")]
    same = remark.trouble and say.asked == f"later.{remark.trouble.subject.name}"
    if same or (remark.has(remark.signs.no_better) and remark.feeling <= 0):
        bodily = say.asked.removeprefix("later.") in ("pain", "aches", "unwell", "no_appetite")
        return [say("no_better" if bodily else "confided")]
    if remark.feeling < 0 and not remark.trouble:
        return [say("confided")]
    return _how(remark, say)


def _sleep(remark: Remark, say: Lines) -> list[Move]:
    signs = remark.signs
    if remark.trouble:
        return []
    if remark.has(signs.slept_ill) and remark.feeling <= 0:
        return [say("slept_ill")]
    if remark.feeling < 0 or (remark.has(signs.refuse) and not remark.has(signs.slept)):
        subject = next(each for each in say.script.subjects if each.name == "bad_night")
        return [say.about(Mention(subject, {}), "hear", subject.say)]
    if remark.feeling > 0 or remark.is_better or remark.has(signs.slept, signs.agree):
        return [say("slept_well")]
    return [say("noted")] if remark.has(signs.sense, signs.so_so, signs.of_sleep) else []


def _meal(remark: Remark, say: Lines) -> list[Move]:
    signs = remark.signs
    if remark.trouble or remark.has(remark.pack.facts.mentions):
        return []
    if remark.has(signs.refuse, signs.not_taken):
        return [say("will_eat")]
    if (found := signs.food.search(remark.folded)) and not remark.has(signs.denial):
        return [say("ate_this", food=found["food"], Food=found["food"].capitalize())]
    eaten = remark.feeling > 0 or remark.has(signs.eaten, signs.agree)
    eaten |= count_words(remark.text) <= 1 and not remark.has(signs.sense)
    return [say("ate" if eaten and not remark.has(signs.denial) else "noted")]


def _dose(remark: Remark, say: Lines) -> list[Move]:
    answer = read_answer(remark.text, remark.pack)
    afresh = answer == "unknown" or (answer == "taken" and remark.trouble)
    return [] if afresh else [say.about_a_dose(answer)]


def _plans(remark: Remark, say: Lines) -> list[Move]:
    signs = remark.signs
    none = remark.has(signs.refuse, signs.unsure, signs.idle) and not remark.pastime
    if none and not remark.trouble:
        return [say("no_plans")]
    return _go_on(remark, say)


def _go_on(remark: Remark, say: Lines) -> list[Move]:
    bare_yes = remark.has(remark.signs.agree) and count_words(remark.text) <= 2
    return [replace(say("go_on"), waits=True)] if bare_yes else []


def _of_a_trouble(remark: Remark, say: Lines) -> list[Move]:
    if remark.has(remark.signs.private):
        return [say("left_there")]
    if _is_bare(remark) and remark.has(remark.signs.refuse, remark.signs.unsure):
        return [
            say("left_there" if remark.has(remark.signs.unsure) or "tell" in say.asked else "noted")
        ]
    if say.asked in ("tell_me_more", "ask.loss") and (go_on := _go_on(remark, say)):
        return go_on
    new = remark.trouble and not say.made("hear")
    return [] if new else [say("confided")]


def _of_their_life(remark: Remark, say: Lines) -> list[Move]:
    """What they once did or like is not taken for today's news."""
    if _is_bare(remark) and remark.has(remark.signs.refuse, remark.signs.unsure):
        return [say("left_there")]
    if remark.trouble and remark.trouble.subject.name in ("loss", "missing", "lonely"):
        return []
    if remark.feeling < 0 or _is_bare(remark) or count_words(remark.text) <= 2:
        return [say("noted")]
    if say.asked.startswith("ask_more") and remark.feeling:
        return [say("glad")]
    return [say("shared" if say.asked == "reminisce" else "heard")]


def _how_it_went(remark: Remark, say: Lines) -> list[Move]:
    if remark.feeling < 0:
        return []
    if _is_bare(remark) and remark.has(remark.signs.unsure):
        return [say("left_there")]
    return [say("glad" if remark.feeling > 0 or remark.is_better else "updated")]


def _still_on(remark: Remark, say: Lines) -> list[Move]:
    return [say("still_on")] if remark.has(remark.signs.agree) and remark.feeling >= 0 else []


def _is_bare(remark: Remark) -> bool:
    signs = remark.signs
    plain = remark.has(signs.agree, signs.refuse, signs.unsure, signs.okay)
    return plain and count_words(remark.text) <= _BRIEF


_READERS: dict[str, Callable[[Remark, Lines], list[Move]]] = {
    "sleep": _sleep,
    "meal": _meal,
    "dose": _dose,
    "plans": _plans,
    "more": _go_on,
    "before_plan": _still_on,
    **dict.fromkeys(("how", "after_topic"), _how),
    **dict.fromkeys(("later", "after_crisis", "after_alert", "after_funeral"), _since),
    **dict.fromkeys(("ask", "tell_me_more"), _of_a_trouble),
    **dict.fromkeys(("ask_more", "recall", "reminisce", "small_talk"), _of_their_life),
    **dict.fromkeys(("after_event", "after_plan", "after_news", "after_project"), _how_it_went),
}
