"""What the companion says to a caller's turn, before it moves on."""

from dataclasses import replace

from memory.text import count_words, ends_in_a_question, fold, join, sentences
from personas import dates, listening, noticing
from personas.bot import Move
from personas.languages import language_of, pack_of
from personas.recollection import said_back
from personas.talk import answers
from personas.talk.lines import Lines
from personas.talk.remark import Mention, Remark

_MOST_LEADS_FOLLOWED = 2  # in one conversation, other than for troubles


def react(text: str, say: Lines) -> list[Move]:
    """At most one of the moves waits for the caller, and it comes last."""
    pack = pack_of(text, say.scene.pack)
    whole = Remark(text, pack)
    moves = _name(whole, say) or _own_lines(whole, say) or _in_parts(whole, say)
    if warning := caution(whole, say):
        moves = [move for move in moves if move.name != "noted"] + warning
    waiting = [move for move in moves if move.waits]
    return [move for move in moves if not move.waits] + waiting[:1]


def caution(remark: Remark, say: Lines) -> list[Move]:
    ours = " ".join(turn.text for turn in say.scene.turns if turn.role == "assistant")
    given = any(line in ours for risk in say.script.risks for line in risk.say)
    if given or not say.scene.persona.risk_reminder:
        return []
    risk = remark.first_of(say.script.risks, unless=remark.signs.denial)
    return (
        [say.about(risk, "risk", risk.subject.say)]
        if risk and remark.has(remark.signs.intends)
        else []
    )


def _name(remark: Remark, say: Lines) -> list[Move]:
    name = listening.own_name(remark.text, remark.pack, asked=say.asked == "ask_name")
    if not name or remark.trouble:
        return []
    return [say("named" if say.scene.caller_name or say.made("met") else "met", name=name)]


def _own_lines(remark: Remark, say: Lines) -> list[Move]:
    """A persona's cues, which give way to any trouble that is not about money or things."""
    trouble = remark.trouble
    if trouble and trouble.subject.name not in ("money", "repairs"):
        return []
    for number, cue in enumerate(say.scene.persona.cues):
        language = say.scene.language
        lines = [each for each in cue.say if language_of(each, language) == language]
        if lines and any(listening.holds(remark.folded, word) for word in cue.when):
            name = f"cue.{number}"
            line = lines[say.count(name) % len(lines)]
            sympathy = [say.about(trouble, "hear", trouble.subject.say)] if trouble else []
            return [*sympathy, Move(name, line, waits=ends_in_a_question(line))]
    return []


def _in_parts(whole: Remark, say: Lines) -> list[Move]:
    """ "I'm well, and you?" is an answer and a question."""
    pack, told, replies = whole.pack, [], []
    for sentence in sentences(whole.text)[-6:]:
        remark = Remark(sentence, pack)
        if reply := remark.first_of(say.script.replies):
            replies.append(_reply(reply, say))
            clauses = (Remark(each, pack) for each in fold(sentence).splitlines())
            told += [each.text for each in clauses if each.feeling and not _is_ours(each, say)]
        elif listening.is_put_to_us(sentence, pack) and not remark.has(remark.signs.tag):
            replies.append(say("cannot_answer"))
            told += [sentence] if remark.trouble else []
        else:
            told.append(sentence)
    if told and replies:
        replies = [each for each in replies if each.name not in ("reply.greeting", "reply.thanks")]
    heard = _hear(Remark(join(told), pack), say) if told or not replies else []
    if replies and heard and heard[0].name in ("noted", "not_understood"):
        heard = []
    return [*heard, *list({move.name: move for move in replies}.values())[:2]]


def _is_ours(clause: Remark, say: Lines) -> bool:
    return bool(clause.first_of(say.script.replies))


def _reply(reply: Mention, say: Lines) -> Move:
    move = say.about(reply, "reply", reply.subject.say)
    return replace(move, waits=move.waits or reply.subject.waits)


def _hear(remark: Remark, say: Lines) -> list[Move]:
    if not (say.scene.persona.care or say.asked == "dose"):
        return _in_general(remark, say)
    if moves := answers.take(remark, say):
        return moves
    if remark.trouble and remark.pack.code == say.scene.language:
        return _comfort(remark.trouble, say)
    if say.scene.can_remember and noticing.is_for_staff(remark.text, remark.pack):
        return [say("for_staff")]
    if remark.feeling < 0:
        probes = not (say.made("tell_me_more") or say.asked.startswith("ask."))
        return [say("sorry"), *([say("tell_me_more")] if probes else [])]
    return _worth_keeping(remark, say) or _pastime(remark, say) or _in_general(remark, say)


def _comfort(trouble: Mention, say: Lines) -> list[Move]:
    subject = trouble.subject
    if say.made(f"hear.{subject.name}", f"later.{subject.name}"):
        return [say("confided")]
    heard = say.about(trouble, "hear", subject.say)
    if heard.worn:  # it is an old trouble by now, and needs no more asking into
        return [say.about(trouble, "hear", subject.say + say.script.lines["sorry"])]
    return (
        [heard] if say.asked.startswith("ask.") else [heard, say.about(trouble, "ask", subject.ask)]
    )


def _worth_keeping(remark: Remark, say: Lines) -> list[Move]:
    """It promises only what reflection will do."""
    text, pack = remark.text, remark.pack
    if not say.scene.can_remember or listening.is_secret(text) or noticing.is_for_staff(text, pack):
        return []
    kind, today = noticing.kind_of(text, pack), say.now.date()
    if kind == "decision":
        return [say("decided")]
    if things := noticing.gone_off(text, pack):
        return [say("gone_off", thing=said_back(things[0], pack))]
    if things := listening.likes(text, pack):
        return [say("liked", thing=said_back(things[0], pack)), *_follow(remark.pastime, say)]
    if kind in ("project", "goal"):
        return [say("project"), *_follow(remark.pastime, say)]
    if any(dates.day_ahead(each, today, pack) for each in sentences(text)):
        visit = (
            remark.pastime if remark.pastime and remark.pastime.subject.name == "visit" else None
        )
        glad = [say.about(visit, "hear", visit.subject.say)] if visit else []
        return [*glad, say("will_ask")]
    return []


def _pastime(remark: Remark, say: Lines) -> list[Move]:
    found = remark.pastime
    if (
        not found
        or say.made(f"hear.{found.subject.name}")
        or remark.pack.code != say.scene.language
    ):
        return []
    return [say.about(found, "hear", found.subject.say), *_follow(found, say)]


def _follow(found: Mention | None, say: Lines) -> list[Move]:
    """Once it has asked all that it has to ask about something, it does not begin again."""
    if not found or say.made("ask_more") >= _MOST_LEADS_FOLLOWED or say.asked.startswith("ask"):
        return []
    name = f"ask_more.{found.subject.name}"
    unasked = not say.made(name) and say.count(name) < len(found.subject.ask)
    if unasked and say.favoured("ask_more", rather_than_none=4):
        return [say.about(found, "ask_more", found.subject.ask)]
    return []


def _in_general(remark: Remark, say: Lines) -> list[Move]:
    if remark.feeling:
        return [say("glad" if remark.feeling > 0 else "sorry")]
    if remark.has(remark.signs.okay) and not say.asked:
        return []
    if say.asked == "plans":
        return [say("good_plan")]
    short_answer = say.asked in answers.OPEN and count_words(remark.text) == 1
    if short_answer or remark.has(remark.signs.sense, remark.signs.okay) or remark.pastime:
        return [say("noted")]
    return [say("still_not_understood" if say.asked == "not_understood" else "not_understood")]
