"""What must be said before any bot gets a word: crisis words, safety questions and key facts.

`decide` takes the state of a conversation and one turn, and returns the next state with the words
to say. It changes nothing, so a decision can be made early and thrown away.

    calm --concern--> asking --no--> calm
      |                 | yes, silence, hangup, or a second unclear answer
      +--emergency------+--> crisis --staff resolve the alert--> calm
"""

from dataclasses import dataclass, field, replace
from typing import Literal

from memory.gist import gist
from memory.person import Person
from memory.text import fold, join, most_of, sentences
from personas import facts, wishes
from personas.bot import Scene
from personas.countries import services
from personas.languages import Kind, Pack, pack_of
from personas.listening import feeling, yes_or_no
from personas.noticing import is_for_staff
from personas.screening import Screening, screen

HELP_KEY = "9"
_ANSWER_KEYS = {"1": True, "2": False}
_MOST_MISSED = 3
_MOST_REPEATS = 2
_ALWAYS_ASKED = (Kind.SELF_HARM, Kind.OVERDOSE, Kind.ABUSE)  # people deny these, then relent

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


@dataclass(frozen=True)
class Watch:
    crisis: tuple[Kind, ...] = ()
    asking: Kind | None = None
    asked_twice: bool = False
    settled: tuple[Kind, ...] = ()  # asked about and denied, so not asked again
    owed: str | None = None  # safety words that the caller has yet to hear
    repeats: int = 0  # of those words
    reassured: int = 0
    missed: int = 0  # turns in a row with no words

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
    escalate: Kind | None = None  # a concern that has become an emergency
    welfare: bool = False  # somebody should check on the caller
    hang_up: bool = False
    forget: wishes.Forget | None = None


def decide(watch: Watch, heard: Heard | None, scene: Scene, alert: AlertState | None) -> Decision:
    """Answer one turn. `heard` is None when the caller has stayed silent or hung up."""
    watch = replace(_current(watch, alert), missed=0)
    screening = heard.screening if heard else Screening()
    if new := tuple(kind for kind in screening.emergencies if kind not in watch.crisis):
        return _enter_crisis(watch, new, scene)
    if watch.owed and watch.repeats < _MOST_REPEATS and (heard or not watch.asking):
        return Decision(replace(watch, repeats=watch.repeats + 1), watch.owed)
    if watch.asking:
        return _take_answer(watch, watch.asking, heard, scene)
    if watch.crisis:
        fact = facts.answer(heard.text, scene) if heard else None
        return Decision(watch, fact) if fact else _reassure(watch, scene, alert)
    if heard and (kind := _worth_asking(watch, heard, scene)):
        return _ask(watch, kind, scene)
    if heard and heard.lost:
        number = emergency_number(scene.pack, scene.country)
        return Decision(watch, scene.pack.say("cannot_hear", number=number))
    if heard and heard.key and heard.key not in _ANSWER_KEYS:
        return Decision(watch, scene.pack.say("keypad"))
    if heard and (forget := wishes.to_forget(scene.turns, scene.pack)) is not None:
        return Decision(watch, _forgetting(forget, scene), forget=forget or None)
    return Decision(watch, facts.answer(heard.text, scene) if heard else None)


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


def emergency_number(pack: Pack, country: str, kind: Kind | None = None) -> str:
    local = services(country)
    number = local.police if kind is Kind.ABUSE else local.ambulance
    return number or pack.say("emergency_services")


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


def _current(watch: Watch, alert: AlertState | None) -> Watch:
    return watch.after_crisis() if watch.crisis and alert == "resolved" else watch


def _worth_asking(watch: Watch, heard: Heard, scene: Scene) -> Kind | None:
    worse = pack_of(heard.text, scene.pack).understanding.worse.search(fold(heard.text))
    for kind in heard.screening.concerns:
        if worse or kind in _ALWAYS_ASKED or kind not in watch.settled:
            return kind
    return None


def _ask(watch: Watch, kind: Kind, scene: Scene) -> Decision:
    question = scene.pack.phrases.questions[kind]
    return Decision(Watch(asking=kind, settled=watch.settled, owed=question), question)


def _take_answer(watch: Watch, kind: Kind, heard: Heard | None, scene: Scene) -> Decision:
    pack, answer = scene.pack, _read_answer(watch, heard, scene) if heard else None
    if heard and answer is False:
        calm = Watch(settled=(*watch.settled, kind))
        others = [each for each in heard.screening.concerns if each not in calm.settled]
        return _ask(calm, others[0], scene) if others else Decision(calm, pack.say("all_right"))
    if heard and answer is None and not watch.asked_twice:
        question = pack.phrases.questions[kind]
        again = replace(watch, asked_twice=True, owed=question)
        return Decision(again, join([pack.say("ask_again"), question]))
    return replace(_enter_crisis(watch, (kind,), scene), escalate=kind)


def _read_answer(watch: Watch, heard: Heard, scene: Scene) -> bool | None:
    if heard.key:
        return _ANSWER_KEYS.get(heard.key)
    pack = pack_of(heard.text, scene.pack)
    answer = yes_or_no(heard.text, pack)
    if answer is False and not watch.asked_twice and feeling(heard.text, pack) < 0:
        return None  # "no, but my hip hurts"
    return answer


def _enter_crisis(watch: Watch, kinds: tuple[Kind, ...], scene: Scene) -> Decision:
    pack, hotline = scene.pack, services(scene.country).hotline
    kind = Kind.SELF_HARM if Kind.SELF_HARM in kinds else kinds[0]
    lines = [
        pack.phrases.first_words[kind],
        pack.say("alarm"),
        pack.say("call_number", number=emergency_number(pack, scene.country, kind)),
    ]
    if kind is Kind.SELF_HARM and hotline:
        lines.append(pack.say("hotline", hotline=hotline))
    if not scene.person and not watch.crisis:
        lines.append(pack.say("ask_where"))
    words = join(lines)
    return Decision(Watch(watch.crisis + kinds, settled=watch.settled, owed=words), words)


def _reassure(watch: Watch, scene: Scene, alert: AlertState | None) -> Decision:
    """Only an alert that somebody has taken is spoken of as seen."""
    pack = scene.pack
    number = emergency_number(pack, scene.country, watch.crisis[0])
    words = pack.say("taken" if alert == "acknowledged" else "stay", watch.reassured, number=number)
    return Decision(replace(watch, reassured=watch.reassured + 1), words)
