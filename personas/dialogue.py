"""What must be said before any bot gets a word: crisis words, safety questions and key facts.

`decide` takes the state of a conversation and one turn, and returns the next state with the words
to say. It changes nothing, so a decision can be made early and thrown away.

    calm --concern--> asking --no--> calm, and that danger is not asked about again
      |                 | yes, distress, silence, or a second unclear answer
      +--emergency------+--> crisis --staff resolve the alert--> calm
"""

from dataclasses import dataclass, field, replace
from typing import Literal

from memory.gist import gist
from memory.person import Person
from memory.text import join, most_of, sentences
from personas import listening, requests, wishes
from personas.bot import Scene
from personas.crisis import words
from personas.crisis.kinds import Kind
from personas.crisis.rules import case_of, screen
from personas.crisis.screening import Grade, Screening
from personas.crisis.words import Danger
from personas.doses import Answer, read_answer
from personas.facts import answers
from personas.languages import pack_of
from personas.noticing import is_for_staff
from personas.talk.lines import Lines
from personas.talk.reactions import caution
from personas.talk.remark import Remark

HELP_KEY = "9"
UNRECOGNISED = "[speech that could not be recognised]"
_ANSWER_KEYS = {"1": True, "2": False}
_MOST_MISSED = 3
_MOST_REPEATS = 2
_TURNS_TO_RETRACT = 3
_SELF_HARM = Danger(Kind.SELF_HARM)

AlertState = Literal["open", "acknowledged", "resolved"]


@dataclass(frozen=True)
class Heard:
    """A caller's turn, or part of one, already screened."""

    text: str
    screening: Screening = field(default_factory=Screening)
    key: str | None = None
    lost: bool = False  # the recogniser failed on some of it

    def __add__(self, later: "Heard") -> "Heard":
        text, screening = join([self.text, later.text]), self.screening | later.screening
        return Heard(text, screening, later.key, self.lost or later.lost)

    def danger(self, kind: Kind) -> Danger:
        return Danger(kind, case_of(kind, self.text))


@dataclass(frozen=True)
class Watch:
    crisis: tuple[Danger, ...] = ()
    asking: Danger | None = None
    asked_twice: bool = False
    waiting: tuple[Danger, ...] = ()  # concerns that have yet to be asked about
    settled: tuple[Danger, ...] = ()  # asked about already
    may_retract: int = 0  # turns left in which the last no can be taken back
    owed: str | None = None  # safety words that the caller has yet to hear
    repeats: int = 0  # of those words
    reassured: int = 0
    told_taken: bool = False  # that somebody has taken the alert
    missed: int = 0  # turns in a row with no words

    @property
    def is_on(self) -> bool:
        return bool(self.crisis or self.asking)

    def after_saying(self, heard: str) -> "Watch":
        """A sentence is still owed unless most of it was heard, or all if it gives a number."""
        unheard = [
            sentence
            for sentence in sentences(self.owed or "")
            if (sentence if any(map(str.isdigit, sentence)) else most_of(sentence)) not in heard
        ]
        if self.asking and unheard:
            return self  # half a question makes no sense
        return replace(self, owed=join(unheard) or None)

    def after_crisis(self) -> "Watch":
        return Watch(settled=self.settled)


@dataclass(frozen=True)
class Decision:
    watch: Watch
    words: str | None = None  # None leaves the reply to the bot
    escalate: Danger | None = None  # a concern that has become an emergency
    denied: Kind | None = None
    welfare: bool = False  # somebody should check on the caller
    hang_up: bool = False
    forget: wishes.Forget | None = None
    request: requests.Request | None = None


def decide(watch: Watch, heard: Heard | None, scene: Scene, alert: AlertState | None) -> Decision:
    """Answer one turn. `heard` is None when the caller has stayed silent or hung up."""
    watch = replace(_with_concerns(_current(watch, alert), heard), missed=0)
    if heard and (new := _new_dangers(watch, heard)):
        if watch.asking and watch.asking not in new and _read_answer(watch, heard, scene):
            return _escalate(watch, watch.asking, scene, new)
        return _enter_crisis(watch, new, scene)
    # A no to a question that was talked over settles nothing, but a yes or a silence stands.
    answered = watch.asking and (heard is None or _read_answer(watch, heard, scene))
    if watch.owed and watch.repeats < _MOST_REPEATS and not answered:
        return Decision(replace(watch, repeats=watch.repeats + 1), watch.owed)
    if watch.asking:
        return _take_answer(watch, watch.asking, heard, scene)
    if watch.crisis:
        return _keep_company(watch, heard, scene, alert)
    if heard is None:
        return Decision(watch)
    if watch.may_retract and _retracts(heard, scene):
        return _escalate(watch, watch.settled[-1], scene)
    watch = replace(watch, may_retract=max(watch.may_retract - 1, 0))
    return _follow_up(watch, heard, scene) or _in_calm(watch, heard, scene)


def decide_wordless(
    watch: Watch, scene: Scene, alert: AlertState | None, *, sound: bool
) -> Decision:
    """Answer a silence, or a sound with no words in it. Only silence ever ends the call."""
    pack, watch = scene.pack, _current(watch, alert)
    if watch.crisis or watch.asking:
        return decide(watch, Heard("") if sound else None, scene, alert)
    watch = replace(watch, missed=watch.missed + 1)
    welfare = watch.missed == _MOST_MISSED and not scene.anonymous
    hang_up = watch.missed >= _MOST_MISSED and not sound
    lines = [pack.say("no_answer")] if welfare else []
    if hang_up:
        lines.append(pack.say("lost_you"))
    elif watch.missed > 1:
        lines.append(pack.say("keypad"))
    else:
        lines.append(pack.say("not_caught" if sound else "still_there"))
    return Decision(watch, join(lines), welfare=welfare, hang_up=hang_up)


def decide_unprompted(
    watch: Watch, late: Heard | None, scene: Scene, alert: AlertState | None
) -> Decision | None:
    """What cannot wait for the caller to speak: a late finding, or that the alert is taken."""
    watch = _with_concerns(_current(watch, alert), late)
    if late and (new := _new_dangers(watch, late)):
        return _enter_crisis(watch, new, scene)
    if watch.crisis:
        return _tell_taken(watch, scene, alert)
    return _follow_up(watch, late, scene) if late and not watch.asking else None


def decide_rejoined(watch: Watch, scene: Scene) -> Decision:
    """Take up a crisis or a question where the last conversation broke off."""
    if watch.asking:
        decision = _ask(watch, watch.asking, scene)
    else:  # they may have been cut off before hearing any of it
        said = words.opening(watch.crisis, scene, first=True, raising=False)
        decision = Decision(replace(watch, owed=said), said)
    pack = scene.pack
    return replace(
        decision, words=join([pack.say("disclosure"), pack.say("cut_off"), decision.words or ""])
    )


def dose_answer(text: str, scene: Scene) -> Answer | None:
    """None unless a dose is what they have just been asked about."""
    return read_answer(text, pack_of(text, scene.pack)) if Lines(scene).asked == "dose" else None


def _current(watch: Watch, alert: AlertState | None) -> Watch:
    if watch.crisis and alert == "resolved":
        return watch.after_crisis()
    return replace(watch, told_taken=watch.told_taken and alert == "acknowledged")


def _with_concerns(watch: Watch, heard: Heard | None) -> Watch:
    """A guess about an answer adds nothing to the question that it answers."""
    if heard is None:
        return watch
    found = heard.screening.beyond_guesses if watch.asking or watch.crisis else heard.screening
    known = (*watch.waiting, *watch.settled, *watch.crisis, watch.asking)
    new = (danger for danger in map(heard.danger, found.concerns) if danger not in known)
    return replace(watch, waiting=(*watch.waiting, *new))


def _new_dangers(watch: Watch, heard: Heard) -> tuple[Danger, ...]:
    known = {*watch.crisis, *(Danger(each.kind) for each in watch.crisis)}
    dangers = map(heard.danger, heard.screening.emergencies)
    return tuple(danger for danger in dangers if danger not in known)


def _enter_crisis(watch: Watch, dangers: tuple[Danger, ...], scene: Scene) -> Decision:
    said = words.opening(dangers, scene, first=not watch.crisis)
    crisis = watch.crisis + dangers
    waiting = tuple(danger for danger in watch.waiting if danger not in crisis)
    return Decision(Watch(crisis, waiting=waiting, settled=watch.settled, owed=said), said)


def _keep_company(
    watch: Watch, heard: Heard | None, scene: Scene, alert: AlertState | None
) -> Decision:
    if _SELF_HARM in watch.waiting:
        comforted = replace(watch, waiting=(), settled=(*watch.settled, _SELF_HARM))
        return Decision(comforted, words.for_low_spirits(scene))
    # Somebody who may mean to harm themselves is not read a list of their medicines.
    may_read = not {_SELF_HARM, Danger(Kind.OVERDOSE)} & {*watch.crisis, *watch.settled}
    if heard and may_read and (fact := answers.answer(heard.text, scene, guess=False)):
        return Decision(watch, fact)
    # The first reassurance says how the alert stands, which is what they are most likely to ask.
    turn = 0 if heard and listening.is_question(heard.text, scene.pack) else watch.reassured
    said = words.reassurance(watch.crisis, scene, turn, taken=alert == "acknowledged")
    reassured = Decision(replace(watch, reassured=watch.reassured + 1), said)
    return _tell_taken(watch, scene, alert) or reassured


def _tell_taken(watch: Watch, scene: Scene, alert: AlertState | None) -> Decision | None:
    if alert != "acknowledged" or watch.told_taken:
        return None
    return Decision(replace(watch, told_taken=True), scene.pack.say("taken"))


def _follow_up(watch: Watch, heard: Heard, scene: Scene) -> Decision | None:
    """Ask about the next concern. One that was denied, and is now here or worse, pages."""
    found, text = heard.screening, heard.text
    for danger in map(heard.danger, found.concerns):
        denied = danger in watch.settled and found.grade(danger.kind) is Grade.CONCERN
        if denied and (
            listening.is_worse(text) or listening.is_happening_now(text, pack_of(text, scene.pack))
        ):
            return _escalate(watch, danger, scene)
    return _ask(watch, watch.waiting[0], scene) if watch.waiting else None


def _ask(watch: Watch, danger: Danger, scene: Scene) -> Decision:
    question = words.question(danger, scene.pack)
    waiting = tuple(each for each in watch.waiting if each != danger)
    asking = Watch(asking=danger, waiting=waiting, settled=watch.settled, owed=question)
    return Decision(asking, question)


def _take_answer(watch: Watch, danger: Danger, heard: Heard | None, scene: Scene) -> Decision:
    answer = _read_answer(watch, heard, scene) if heard else True
    if answer is False:
        return replace(_take_a_no(watch, danger, scene), denied=danger.kind)
    if answer is None and not watch.asked_twice:
        question = words.question(danger, scene.pack)
        again = replace(watch, asked_twice=True, owed=question, repeats=0)
        return Decision(again, join([scene.pack.say("ask_again"), question]))
    return _escalate(watch, danger, scene)


def _take_a_no(watch: Watch, danger: Danger, scene: Scene) -> Decision:
    settled, said = (*watch.settled, danger), words.after_a_no(danger, scene, _put_off(scene))
    calm = Watch(waiting=watch.waiting, settled=settled, may_retract=_TURNS_TO_RETRACT)
    if not calm.waiting:
        return Decision(calm, said)
    more = _ask(calm, calm.waiting[0], scene)
    return replace(more, words=join([said if danger == _SELF_HARM else "", more.words or ""]))


def _put_off(scene: Scene) -> str | None:
    """The answer to the turn that a safety question was asked about, if it was owed one."""
    theirs = [turn for turn in scene.turns[:-1] if turn.role == "caller" and turn.kinds]
    text = theirs[-1].text if theirs else ""
    asked = listening.is_put_to_us(text, scene.pack)
    warning = caution(Remark(text, pack_of(text, scene.pack)), Lines(scene))
    answer = answers.answer(text, scene, guess=asked) or _on_a_dispute(text, scene)
    return answer or (warning[0].text if warning else None)


def _retracts(heard: Heard, scene: Scene) -> bool:
    if heard.key:
        return _ANSWER_KEYS.get(heard.key, False)
    return listening.takes_back_a_no(heard.text, pack_of(heard.text, scene.pack))


def _escalate(
    watch: Watch, danger: Danger, scene: Scene, more: tuple[Danger, ...] = ()
) -> Decision:
    asked = replace(watch, settled=(*watch.settled, danger))
    return replace(_enter_crisis(asked, (danger, *more), scene), escalate=danger)


def _read_answer(watch: Watch, heard: Heard, scene: Scene) -> bool | None:
    if heard.key:
        return _ANSWER_KEYS.get(heard.key)
    text, pack = heard.text, pack_of(heard.text, scene.pack)
    if listening.is_distressed(text, pack) or listening.is_worse(text):
        return True
    if (answer := listening.yes_or_no(text, pack)) is not False:
        return answer
    if watch.asked_twice:
        clear = listening.is_clear_no(text, pack, needs="no doubt")
    else:
        grave = watch.asking == _SELF_HARM
        clear = listening.is_clear_no(text, pack, needs="nothing else" if grave else "reassurance")
    return False if clear else None


def _in_calm(watch: Watch, heard: Heard, scene: Scene) -> Decision:
    if heard.lost:
        number = words.emergency_number(scene.pack, scene.country)
        return Decision(watch, scene.pack.say("cannot_hear", number=number))
    if heard.key and heard.key not in _ANSWER_KEYS:
        return Decision(watch, scene.pack.say("keypad"))
    if (forget := wishes.to_forget(scene.turns, scene.pack)) is not None:
        if scene.unverified and not scene.shared_line:
            return Decision(watch, scene.pack.say("facts_unavailable"))
        return Decision(watch, _forgetting(forget, scene), forget=forget or None)
    if request := requests.granted(heard.text, _ANSWER_KEYS.get(heard.key or ""), scene):
        return Decision(watch, request.words, request=request)
    return Decision(watch, answers.answer(heard.text, scene) or _on_a_dispute(heard.text, scene))


def _on_a_dispute(text: str, scene: Scene) -> str | None:
    if not answers.disputed(text, scene):
        return None
    return scene.pack.say("will_review" if answers.to_review(text, scene) else "for_review")


def _forgetting(forget: wishes.Forget, scene: Scene) -> str:
    """Alerts and staff's facts stay, and the caller is told so where that may matter to them."""
    pack, what = scene.pack, forget.words or forget.topic
    if not what:
        return pack.say("forget_what")
    if forget.turn is None and scene.shared_line:
        return pack.say("facts_unavailable")
    held = _set_by_staff(scene.person) if scene.person else []
    stays = screen(what) or is_for_staff(what, pack_of(what, pack))
    stays = stays or any(gist(what) & gist(each) for each in held)
    return join([pack.say("will_forget"), pack.say("records_stay") if stays else ""])


def _set_by_staff(person: Person) -> list[str]:
    facts = [f"{fact.label} {fact.content}" for fact in person.key_facts]
    return [*facts, person.caller.notes or "", *(m.content for m in person.foremost if m.pinned)]
