"""Who is on the line. Nothing of a person's record is shown or said until it is known to be them.

Like the dialogue, this takes a state and a turn and returns the next state, and changes nothing.

    ajar     taken to be them, unless the first words say otherwise
    asking   "Is that May?", which needs a yes or the 1 key
    pin      the keypad PIN, for those who have one
    which    "May or Bill?", on a shared line
    open     it is them
    shut     it is not, and the conversation goes on without their record
"""

from dataclasses import dataclass, replace
from typing import Literal

from memory.call import AnsweredBy
from memory.text import count_words, fold, join, most_of
from personas import listening
from personas.bot import Scene, our_last_words
from personas.dialogue import Decision, Heard
from personas.languages import pack_of, packs
from personas.pack import Pack, Pickup
from personas.pickups import name_in, pickup_in

PIN_LENGTH = 4
_MOST_TRIES = 3
_MOST_TURNS = 8  # since whoever answered may have gone to fetch them
_SILENCES, _SILENCES_ON_HOLD = 3, 7
_GREETING_TURNS = 2  # a recorded greeting may pause for longer than a turn does


@dataclass(frozen=True)
class Resident:
    name: str
    pin: str | None = None
    watched: bool = False  # by the programme, so that a wrong guess could end the search for them


@dataclass(frozen=True)
class Door:
    stage: Literal["ajar", "asking", "pin", "which", "open", "shut"]
    residents: tuple[Resident, ...]
    ours: bool  # we placed the call
    scheduled: bool = False
    which: int = 0  # of the residents
    answered_by: AnsweredBy = "silent"
    holding: bool = False
    turns: int = 0
    tries: int = 0
    silences: int = 0

    @property
    def resident(self) -> Resident:
        return self.residents[self.which]

    @property
    def shows_record(self) -> bool:
        return self.stage in ("ajar", "open")

    @property
    def is_beyond_doubt(self) -> bool:
        return self.stage == "open" and self.turns > _GREETING_TURNS

    def in_an_emergency(self) -> "Door":
        """Whoever is with them may need their allergies. Only a PIN still stands in the way."""
        return (
            replace(self, stage="ajar")
            if self.stage == "asking" and not self.resident.pin
            else self
        )


@dataclass(frozen=True)
class Step:
    door: Door
    words: str | None = None  # None lets the conversation answer
    hang_up: bool = False
    grave_news: bool = False

    def gives_way_to(self, decision: Decision) -> bool:
        """Safety comes before who is speaking. A recording is asked no safety question."""
        if self.door.answered_by in ("voicemail", "screening"):
            return bool(decision.watch.crisis)
        return bool(decision.watch.crisis or decision.watch.asking or decision.request)


def first_door(
    residents: tuple[Resident, ...], *, ours: bool, ask: bool, scheduled: bool = False
) -> Door:
    if len(residents) > 1:
        return Door("which", residents, ours)
    if ours if residents[0].pin else ask:
        return Door("asking", residents, ours, scheduled)
    return Door("pin" if residents[0].pin else "ajar", residents, ours)


def question(door: Door, pack: Pack) -> str:
    say = pack.programme.say
    if door.stage == "which":
        return say("who_is_it", names=say("or").join(each.name for each in door.residents))
    if door.stage == "pin":
        return say("ask_pin")
    return say("is_that", name=door.resident.name) if door.resident.name else say("is_that_you")


def answer(door: Door, heard: Heard, scene: Scene) -> Step:
    """`scene` does not have the turn yet."""
    pack, door = scene.pack, replace(door, turns=door.turns + 1, silences=0)
    pickup = None if heard.key else pickup_in(heard.text, door.resident.name, pack)
    early = door.turns <= _GREETING_TURNS
    doubted = door.stage != "open" or (early and _invites_a_message(heard.text, pack))
    if door.ours and pickup == "voicemail" and doubted:
        return _leave(door, "voicemail", pack)
    if door.stage in ("ajar", "asking") and _says("grave_news", door, heard.text, pack):
        gone = replace(door, stage="shut", answered_by="someone_else")
        return Step(gone, pack.programme.say("sorry_to_hear"), door.ours, grave_news=True)
    if door.stage in ("open", "shut"):
        return _at_any_time(door, heard, scene)
    if door.stage == "which":
        return _choose(door, heard, scene)
    if door.stage == "pin":
        return _check_pin(door, heard, scene)
    if door.stage == "ajar" and (step := _take_on_trust(door, heard, pickup, scene)):
        return step
    return _ask_for_them(replace(door, stage="asking"), heard, pickup, scene)


def answer_silence(door: Door, scene: Scene, *, sound: bool) -> Step:
    """`sound` had no words in it. A call that no roll call follows up gets the usual prompts."""
    patient = door.scheduled or door.answered_by != "silent"
    if not (door.ours and patient) or door.stage not in ("asking", "pin"):
        return Step(door)
    pack = scene.pack
    door = replace(door, turns=door.turns + sound, silences=door.silences + (not sound))
    patience = _SILENCES_ON_HOLD if door.holding else _SILENCES
    if door.silences >= patience or door.turns >= _MOST_TURNS:
        return _leave(door, door.answered_by, pack)
    keys = pack.say("keypad") if door.stage == "asking" and not door.holding else ""
    return Step(door, join([_introduction(door, scene), question(door, pack), keys]))


def sounds_recorded(door: Door, heard: Heard, scene: Scene) -> bool:
    """For a crisis, in which nobody is hung up on. `scene` does not have the turn yet."""
    early = sum(turn.role == "caller" for turn in scene.turns) < _GREETING_TURNS
    pickup = door.ours and early and pickup_in(heard.text, door.resident.name, scene.pack)
    return pickup == "voicemail"


def _take_on_trust(door: Door, heard: Heard, pickup: Pickup | None, scene: Scene) -> Step | None:
    pack = pack_of(heard.text, scene.pack)
    others = ("another", "fetching", "elsewhere") if door.ours else ("another",)
    if (door.ours and pickup == "screening") or (door.resident.name and pickup in others):
        return None
    if door.resident.watched and pickup != "them" and _is_of_another(door, heard.text, pack):
        return None
    if heard.lost or pack.programme.phantom.search(fold(heard.text)):
        return Step(door)
    # Only a recording, or somebody who has not heard who is calling, talks over a greeting.
    unheard = door.ours and not any(
        t.role == "assistant" and not t.interrupted for t in scene.turns
    )
    meant = heard.key or heard.screening or listening.is_question(heard.text, pack)
    if unheard and door.resident.name and not meant:
        return None
    return Step(_opened(door))


def _ask_for_them(door: Door, heard: Heard, pickup: Pickup | None, scene: Scene) -> Step:
    pack, name = scene.pack, door.resident.name
    say, asked = pack.programme.say, _was_asked(door, scene)
    if asked and (pickup == "them" or heard.key == "1"):
        pinned = replace(door, stage="pin", answered_by="someone_else", tries=0)
        return Step(pinned, question(pinned, pack)) if door.resident.pin else Step(_opened(door))
    if door.turns >= _MOST_TURNS:
        return _turn_away(door, pack)
    if pickup == "screening":
        words = join([pack.say("disclosure"), say("calling_for", name=name or say("you"))])
        return Step(replace(door, answered_by="screening", holding=True), words)
    if pickup == "fetching":
        return Step(replace(door, answered_by="someone_else", holding=True), say("will_hold"))
    if pickup in ("another", "elsewhere", "not_them") or heard.key == "2":
        door = replace(door, answered_by="someone_else")
        if pickup == "elsewhere" or door.holding or not door.ours:
            return _turn_away(door, pack)
        words = join([_introduction(door, scene), say("ask_for", name=name or say("you"))])
        return Step(replace(door, holding=True), words)
    if our_last_words(scene).endswith(say("ask_for", name=name)) and _is_bare_yes(heard, pack):
        return Step(door, say("will_hold"))
    keys = pack.say("keypad") if asked and door.turns > 1 else ""
    return Step(door, join([_introduction(door, scene), question(door, pack), keys]))


def _check_pin(door: Door, heard: Heard, scene: Scene) -> Step:
    if heard.key == door.resident.pin:
        return Step(_opened(door))
    pack, door = scene.pack, replace(door, answered_by="someone_else", tries=door.tries + 1)
    if door.tries >= _MOST_TRIES:
        return _turn_away(door, pack)
    wrong = pack.programme.say("wrong_pin") if heard.key else ""
    return Step(door, join([wrong, question(door, pack)]))


def _choose(door: Door, heard: Heard, scene: Scene) -> Step:
    pack = scene.pack
    number = int(heard.key) - 1 if heard.key and heard.key.isdecimal() else -1
    which = number if 0 <= number < len(door.residents) else _named(door, heard.text, pack)
    if which is not None:
        return _admit(replace(door, which=which), scene)
    if door.tries or scene.channel != "voice" or listening.is_question(heard.text, pack):
        return Step(replace(door, stage="shut"))
    keys = (
        pack.programme.say("press_for", name=each.name, key=key)
        for key, each in enumerate(door.residents[:8], 1)
    )
    return Step(replace(door, tries=1), join([question(door, pack), *keys]))


def _at_any_time(door: Door, heard: Heard, scene: Scene) -> Step:
    """The phone may change hands, and on a shared line they may say who they are later."""
    pack, asking = scene.pack, replace(door, stage="asking", holding=False, tries=0)
    if door.stage == "open" and scene.channel == "voice" and door.resident.name:
        if _named(door, heard.text, pack) not in (None, door.which):
            return Step(replace(door, stage="shut"), pack.programme.say("without_record"))
        if _says("handover", door, heard.text, pack):
            return _turn_away(replace(asking, answered_by="someone_else"), pack)
        if door.resident.watched and _gives_another_name(door, heard.text, pack):
            return Step(
                replace(asking, answered_by="someone_else", turns=0), question(asking, pack)
            )
    unknown = door.stage == "shut" and len(door.residents) > 1 and door.answered_by == "silent"
    which = _named(door, heard.text, scene.pack) if unknown else None
    return Step(door) if which is None else _admit(replace(door, which=which), scene)


def _admit(door: Door, scene: Scene) -> Step:
    if door.resident.pin and scene.channel == "voice":
        door = replace(door, stage="pin", tries=0)
        return Step(door, question(door, scene.pack))
    return Step(_opened(door))


def _named(door: Door, text: str, pack: Pack) -> int | None:
    """A name counts only as their own: "Bill is asleep" is not Bill."""
    sign, folded = pack_of(text, pack).programme.own_name, fold(text[:2000])
    names = [name_in(each.name) for each in door.residents]
    found = [n for n, name in enumerate(names) if sign.search(name.sub("@", folded))]
    return found[0] if len(found) == 1 else None


def _says(sign: Literal["grave_news", "handover"], door: Door, text: str, pack: Pack) -> bool:
    folded = name_in(door.resident.name).sub("@", fold(text[:2000]))
    is_meant = sign == "handover" or door.stage == "asking" or "@" in folded
    return is_meant and bool(getattr(pack_of(text, pack).programme, sign).search(folded))


def _gives_another_name(door: Door, text: str, pack: Pack) -> bool:
    """It may be only a nickname, so it is a reason to ask and no more."""
    pack = pack_of(text, pack)
    found = pack.programme.named_speaker.search(text[:2000])
    name = found["name"] if found else listening.own_name(text, pack, asked=False)
    return bool(name and not name_in(door.resident.name).search(fold(name)))


def _is_of_another(door: Door, text: str, pack: Pack) -> bool:
    """Or speaks of them by name, as they would not themselves."""
    named = name_in(door.resident.name).search(fold(text[:2000]))
    return bool(named) or _gives_another_name(door, text, pack)


def _invites_a_message(text: str, pack: Pack) -> bool:
    return bool(pack_of(text, pack).programme.invitation.search(fold(text[:2000])))


def _was_asked(door: Door, scene: Scene) -> bool:
    """A yes counts only as the answer to a question that was played."""
    ours, asking = our_last_words(scene), replace(door, stage="asking")
    return any(most_of(question(asking, pack)) in ours for pack in packs().values())


def _introduction(door: Door, scene: Scene) -> str:
    """Unless whoever is listening has heard it. On hold, somebody new may have come."""
    disclosure = scene.pack.say("disclosure")
    heard = any(disclosure in turn.text for turn in scene.turns if turn.role == "assistant")
    return "" if heard and not door.holding else disclosure


def _is_bare_yes(heard: Heard, pack: Pack) -> bool:
    return count_words(heard.text) <= 3 and bool(listening.yes_or_no(heard.text, pack))


def _opened(door: Door) -> Door:
    return replace(door, stage="open", answered_by="person")


def _turn_away(door: Door, pack: Pack) -> Step:
    if door.ours:
        return _leave(door, door.answered_by, pack)
    return Step(replace(door, stage="shut"), pack.programme.say("without_record"))


def _leave(door: Door, answered_by: AnsweredBy, pack: Pack) -> Step:
    """With words that are fit for anybody to hear."""
    words = [pack.say("disclosure"), pack.programme.say("will_try_later")]
    return Step(replace(door, stage="asking", answered_by=answered_by), join(words), hang_up=True)
