"""Keeps a person's record from a conversation, and from its bot, until it is known to be theirs."""

from collections.abc import Sequence
from dataclasses import replace

from memory.call import Call
from memory.confidential import without_codes, without_numbers
from memory.person import Person
from memory.text import join
from personas import doorstep
from personas.bot import Scene, nothing_recalled
from personas.dialogue import Heard
from personas.doorstep import PIN_LENGTH, Door, Resident, Step
from personas.talk.agenda import has_something_personal


class Reception:
    def __init__(self, call: Call, household: Sequence[Scene], *, shared: bool) -> None:
        """`household` has a scene for each person that the caller may be."""
        self._household = list(household)
        self._digits = ""
        self.door = _door_for(call, household, shared=shared) if household else None

    @property
    def person(self) -> Person | None:
        """Whoever the door stands open for, with nothing left out."""
        door = self.door
        return self._household[door.which].person if door and door.shows_record else None

    @property
    def wants_pin(self) -> bool:
        return bool(self.door and self.door.stage == "pin")

    @property
    def may_get_pin(self) -> bool:
        """Those who know the routine give it before they are asked."""
        door = self.door
        return bool(door and door.stage != "open" and any(each.pin for each in door.residents))

    def greeting(self, scene: Scene) -> str | None:
        if self.door is None or self.door.shows_record:
            return None
        pack = scene.pack
        opening = [pack.programme.say("hello"), pack.say("disclosure")]
        return join([*opening, doorstep.question(self.door, pack)])

    def take_digit(self, digit: str) -> Heard | None:
        """None until the PIN is whole. It never reaches a transcript."""
        self._digits += digit if digit.isdecimal() else ""
        if len(self._digits) < PIN_LENGTH:
            return None
        pin, self._digits = self._digits, ""
        return Heard("[entered a PIN]", key=pin)

    def without_digits(self, text: str) -> str:
        """They may read their PIN out instead. This leaves all that screening needs."""
        return without_numbers(text) if self.may_get_pin else text

    def without_pin(self, heard: Heard) -> Heard:
        """Whatever follows "my PIN is" goes too, unless there is a plea in it."""
        hide = self.may_get_pin and not heard.screening
        return replace(heard, text=without_codes(heard.text)) if hide else heard

    def answer(self, heard: Heard, scene: Scene) -> Step | None:
        return doorstep.answer(self.door, heard, scene) if self.door else None

    def answer_silence(self, scene: Scene, *, sound: bool) -> Step | None:
        return doorstep.answer_silence(self.door, scene, sound=sound) if self.door else None

    def sounds_recorded(self, heard: Heard, scene: Scene) -> bool:
        return bool(self.door and doorstep.sounds_recorded(self.door, heard, scene))

    def adopt(self, door: Door | None) -> None:
        self.door, self._digits = door if self._household else None, ""

    def view(self, scene: Scene, door: Door | None) -> Scene:
        """The scene as that door lets it be seen."""
        if door is None or not self._household:
            return scene
        if not door.shows_record:
            blank = replace(scene, person=None, prompt_context="", purpose=None)
            return replace(blank, recall=nothing_recalled, context_missing=True, unverified=True)
        if not scene.unverified:
            return scene
        theirs = self._household[door.which]
        same = len(self._household) == 1 or not theirs.person or not theirs.person.caller.language
        return replace(
            theirs,
            person=theirs.person and theirs.person.for_a_bot(),
            turns=scene.turns,
            language=scene.language if same else theirs.language,
            persona=scene.persona if len(self._household) == 1 else theirs.persona,
        )

    def refresh(self, person: Person) -> None:
        self._household = [
            replace(each, person=person, prompt_context=person.prompt_context)
            if each.caller_id == person.caller.id
            else each
            for each in self._household
        ]

    def dismiss(self) -> None:
        self._household, self.door = [], None


def _door_for(call: Call, household: Sequence[Scene], *, shared: bool) -> Door:
    """A chat's token was issued by somebody who knew them, so it is asked for no PIN."""
    by_phone, ours = call.channel == "voice", call.direction == "outbound"
    residents = tuple(_resident(each.person, by_phone=by_phone) for each in household)
    first = household[0]
    personal = ours and not call.greeting and has_something_personal(first)
    ask = ours and bool(call.errand or shared or residents[0].watched or personal)
    ask |= by_phone and bool(first.person and first.person.diary.chasing)
    return doorstep.first_door(residents, ours=ours, ask=ask, scheduled=bool(call.errand))


def _resident(person: Person | None, *, by_phone: bool) -> Resident:
    if person is None or not by_phone:
        return Resident((person and person.name) or "")
    return Resident(person.name or "", person.caller.pin, person.caller.is_scheduled)
