"""What must be said before any bot gets a word: crisis words, safety questions and key facts.

`decide` takes the state of a conversation and one turn, and returns the next state with the words
to say. It changes nothing, so a decision can be made early and thrown away.

    calm --concern--> asking --no--> calm
      |                 | yes, silence, hangup, or a second unclear answer
      +--emergency------+--> crisis --staff resolve the alert--> calm
"""

from dataclasses import dataclass, field, replace
from typing import Literal

from personas import facts
from personas.bot import Scene
from personas.countries import services
from personas.languages import Kind, Pack, pack_of
from personas.listening import yes_or_no
from personas.screening import Screening
from personas.text import join

HELP_KEY = "9"
_ANSWER_KEYS = {"1": True, "2": False}
_MOST_MISSED = 3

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
    reassured: int = 0
    missed: int = 0  # turns in a row with no words


@dataclass(frozen=True)
class Decision:
    watch: Watch
    words: str | None = None  # None leaves the reply to the bot
    escalate: Kind | None = None  # a concern that has become an emergency
    welfare: bool = False  # somebody should check on the caller
    hang_up: bool = False


def decide(watch: Watch, heard: Heard | None, scene: Scene, alert: AlertState | None) -> Decision:
    """Answer one turn. `heard` is None when the caller has stayed silent or hung up."""
    watch = replace(_current(watch, alert), missed=0)
    screening = heard.screening if heard else Screening()
    if new := tuple(kind for kind in screening.emergencies if kind not in watch.crisis):
        return _enter_crisis(watch, new, scene)
    if watch.asking and not (heard and watch.owed):
        return _take_answer(watch, watch.asking, heard, scene)
    if watch.owed:
        return Decision(watch, watch.owed)
    if watch.crisis:
        fact = facts.answer(heard.text, scene) if heard else None
        return Decision(watch, fact) if fact else _reassure(watch, scene, alert)
    if kind := next((kind for kind in screening.concerns if kind not in watch.settled), None):
        question = scene.pack.phrases.questions[kind]
        return Decision(replace(watch, asking=kind, owed=question), question)
    if heard and heard.lost:
        number = emergency_number(scene.pack, scene.country)
        return Decision(watch, scene.pack.say("cannot_hear", number=number))
    if heard and heard.key and heard.key not in _ANSWER_KEYS:
        return Decision(watch, scene.pack.say("keypad"))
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


def _current(watch: Watch, alert: AlertState | None) -> Watch:
    return Watch(settled=watch.settled) if watch.crisis and alert == "resolved" else watch


def _take_answer(watch: Watch, kind: Kind, heard: Heard | None, scene: Scene) -> Decision:
    pack, answer = scene.pack, None
    if heard:
        spoken = yes_or_no(heard.text, pack_of(heard.text, pack))
        answer = _ANSWER_KEYS.get(heard.key) if heard.key else spoken
    if heard and answer is False:
        calm = Watch(settled=(*watch.settled, kind))
        decision = decide(calm, heard, scene, None)  # "no, but I am short of breath"
        return decision if decision.words else Decision(calm, pack.say("all_right"))
    if heard and answer is None and not watch.asked_twice:
        words = join([pack.say("ask_again"), pack.phrases.questions[kind]])
        return Decision(replace(watch, asked_twice=True, owed=words), words)
    return replace(_enter_crisis(watch, (kind,), scene), escalate=kind)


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
