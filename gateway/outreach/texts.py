"""Texts that come in, from a person, from one of their contacts, or from a responder.

Orders, and answers to what the programme has texted, are dealt with here. Where the channel can
hold a chat, whatever else a person writes is left to that.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from enum import Enum
from typing import Final

from gateway.alerts.alert import CALLS, Report
from gateway.alerts.messages import reply_code
from gateway.alerts.replies import read_reply
from gateway.alerts.reports import make_report
from gateway.hints import Hints
from gateway.journal import Change
from gateway.messaging.mailboxes import Thread
from gateway.outreach.entries import DoseAnswered, InTouch, OptedIn, OptedOut
from gateway.outreach.text_reading import answers_a_reminder, asked_about, fits, names_another
from gateway.records.records import Records
from memory.basics import new_id, now, shorten
from memory.callers import Handle
from memory.errors import BadNumber, StoreDown
from memory.person import Person
from memory.phones import country_of, read_phone
from memory.store import within
from memory.text import fold, join
from personas.bot import Scene
from personas.crisis.kinds import Kind
from personas.crisis.screening import Screening, emergency
from personas.crisis.words import emergency_number
from personas.dialogue import UNRECOGNISED
from personas.doses import Answer, read_answer
from personas.languages import language_to_answer, pack_of
from personas.pack import Pack, ProgrammePhrase
from personas.pickups import name_in
from personas.talk.lines import Lines

_LOOK_UP_SECONDS = 1
_LONGEST = 2000  # characters

FromResponder = Callable[[str, str], Awaitable[str | None]]


class _Left(Enum):
    FOR_THE_CHAT = "for the chat"


FOR_THE_CHAT: Final = _Left.FOR_THE_CHAT


class Texts:
    def __init__(self, records: Records, from_responder: FromResponder) -> None:
        self._records, self._from_responder = records, from_responder
        self._hints = Hints()

    async def received(self, sender: str, words: str) -> str | None:
        """Returns the reply, for a channel that holds no chat."""
        reply = await self.sort(sender, words, None)
        return None if reply is FOR_THE_CHAT else reply

    async def sort(self, sender: str, words: str, thread: Thread | None) -> str | _Left | None:
        """One number may be a person's, a contact's and a responder's."""
        try:
            number = read_phone(sender, self._records.settings.region).e164
        except BadNumber:
            return None
        people, words = await self._people_at(number), shorten(words, _LONGEST)
        relatives = self._records.standby.with_contact(number)
        if fits(lambda its: its.stop, words):
            return await self._stop(number, people, words)
        if fits(lambda its: its.start, words) and any(p.caller.do_not_call for p in people):
            return await self._start(number, people, words)
        if reply := await self._vouch(number, relatives, words):
            return reply
        reply, is_order = await self._as_a_responder(number, people, words, thread)
        is_stranger = not (people or relatives)
        if is_order or (is_stranger and (reply or self._is_a_responder(number))):
            return reply
        if is_stranger:
            return FOR_THE_CHAT if thread else await self._screen_only(number, [], words)
        if thread and people and not reply and await self._is_talk(people, words, thread):
            return FOR_THE_CHAT
        found = await self._screen(people, words)
        if not people:
            return await self._from_a_contact(number, relatives, found, words) or reply
        if reply and not found.beyond_guesses:
            return reply
        return await self._from_a_person(number, people, found, words)

    async def sort_mail(
        self, number: str | None, person: Person | None, words: str, *, lost: bool
    ) -> str | _Left | None:
        """For a voice note, or a message to a shut record. It gives no order and settles nothing,
        since it may have been misheard or be somebody else's."""
        people = await self._people_at(number) if number else []
        if number and not people:
            if relatives := self._records.standby.with_contact(number):
                found = await self._screen([], words)
                return await self._from_a_contact(number, relatives, found, words, lost=lost)
            if not person and self._is_a_responder(number):
                return await self._from_responder(number, "")
        people = people or ([person] if person else [])
        if not any(map(is_shut, people)):
            return FOR_THE_CHAT
        reply = await self._screen_only(number or people[0].caller.phone, people, words, lost=lost)
        if reply or not self._hints.allow(number or people[0].caller.id):
            return reply
        return _brief_answer(self._scene(number, people, words), "text_noted")

    async def _screen(self, people: list[Person], words: str) -> Screening:
        caution = self._records.cast.persona_for(next(iter(people), None)).caution_coefficient
        return await self._records.screener.screen(words, caution)

    async def _screen_only(
        self, number: str | None, people: list[Person], words: str, *, lost: bool = False
    ) -> str | None:
        found = await self._screen(people, words)
        if found or lost:
            told = _as_told(words, lost)
            await self._records.desk.report(self._report(number, people, found, told))
        return _warning(self._scene(number, people, words), found, lost=lost)

    async def _as_a_responder(
        self, number: str, people: list[Person], words: str, thread: Thread | None
    ) -> tuple[str | None, bool]:
        """The answer to a reply about an alert, and whether that reply gave its outcome."""
        alerts = list(self._records.desk.recent())
        order = read_reply(words, list(map(reply_code, alerts)))
        if people and not order.code:  # a caller may be a contact too. Their own trouble is first
            pages = (to for each in alerts if each.state != "resolved" for to in each.deliveries)
            paged = any(to.address == number for to in pages)
            if not paged or (thread and thread.watching) or await self._screen(people, words):
                return None, False
        reply = await self._from_responder(number, words)
        return reply, bool(reply) and order.closes_an_alert

    def _is_a_responder(self, number: str) -> bool:
        """Their stray replies must not make a caller of them."""
        staff = (each.phone for each in self._records.plans.current.responders)
        paged = (to.address for alert in self._records.desk.recent() for to in alert.deliveries)
        return number in staff or number in paged

    async def _is_talk(self, people: list[Person], words: str, thread: Thread) -> bool:
        if any(map(is_shut, people)) or fits(lambda its: its.automatic, words):
            return False
        if thread.watching:
            return True
        if not words.strip() or (not thread.spoke_at and names_another(people, words)):
            return False
        pack = self._pack_of(people, words)
        if any(answers_a_reminder(each, words, pack, thread.spoke_at) for each in people):
            return False
        if len(people) == 1 and fits(lambda its: its.all_well, words):
            await self._write(people[0], InTouch(proof="text", at=now()))
        return True

    async def _stop(self, number: str, people: list[Person], words: str) -> str | None:
        """The carrier blocks our texts to that number from now on, whoever at it has asked."""
        for person in people:
            await self._write(person, OptedOut())
            await self._ask_for_review(number, person, words)
        pack = self._scene(number, people, "").pack
        return pack.programme.say("stopped", bot=pack.bot) if people else None

    async def _start(self, number: str, people: list[Person], words: str) -> str:
        """On a shared line nobody may take back another's wish, so that is left to staff."""
        if alone := len(people) == 1:
            await self._write(people[0], OptedIn())
        for person in (each for each in people if each.caller.do_not_call):
            await self._ask_for_review(number, person, words)
        pack = self._scene(number, people, "").pack
        return pack.programme.say("started" if alone else "start_noted", bot=pack.bot)

    async def _ask_for_review(self, number: str, person: Person, words: str) -> None:
        report = self._report(number, [person], Screening(), words)
        await self._records.desk.report(report.model_copy(update={"reviews": {CALLS: now()}}))

    async def _vouch(self, number: str, relatives: list[Person], words: str) -> str | None:
        def is_meant(person: Person) -> bool:
            return person.caller.is_on_roll and fits(lambda its: its.vouching, words, person.name)

        if not (meant := list(filter(is_meant, relatives))):
            return None
        person, say = meant[0], self._scene(number, meant[:1], words).pack.programme.say
        if len(meant) > 1:
            return say("vouch_for_whom", name=person.name)
        await self._write(person, InTouch(proof="vouched", at=now(), by=_contact(person, number)))
        return say("vouched", name=person.name or person.caller.phone)

    async def _from_a_contact(
        self, number: str, relatives: list[Person], found: Screening, words: str, lost: bool = False
    ) -> str | None:
        """Screening makes less of somebody else's trouble, which here is the very point."""
        desk = self._records.desk
        alerted = [each for each in relatives if desk.unresolved_about(each.caller.id)]
        found = emergency(*found.beyond_guesses.kinds) if found.beyond_guesses else found
        for person in self._meant_by(words, relatives) if found or lost else alerted:
            told = f"[{_contact(person, number)} has texted] {_as_told(words, lost)}"
            report = self._report(person.caller.phone, [person], found, told)
            await desk.report(report.model_copy(update={"only_words": not (found or lost)}))
        return _warning(self._scene(number, relatives[:1], words), found, lost=lost)

    def _meant_by(self, words: str, relatives: list[Person]) -> list[Person]:
        """Any of them, unless it gives the code of one's alert. A name may be an ordinary word."""
        alerts = ((each, self._records.desk.unresolved_about(each.caller.id)) for each in relatives)
        coded = [each for each, alert in alerts if alert and reply_code(alert) in words]
        named = [each for each in relatives if name_in(each.name or "").search(fold(words))]
        return [each for each in relatives if not coded or each in coded + named]

    async def _from_a_person(
        self, number: str, people: list[Person], found: Screening, words: str
    ) -> str | None:
        """Outside a chat no safety question can be asked, so a mere guess goes to staff too."""
        pack = self._pack_of(people, words)
        asked = [(each, doses) for each in people if (doses := asked_about(each, words, pack))]
        people = [person for person, _ in asked] or people
        scene = self._scene(number, people, words)
        answer: Answer = read_answer(words, pack) if asked else "unknown"
        found |= emergency(Kind.OVERDOSE) if answer == "twice" else Screening()
        if found:
            await self._records.desk.report(self._report(number, people, found, words))
        if scene.person and answer != "unknown":
            await self._write(scene.person, DoseAnswered.saying(words, asked[0][1], scene.pack))
        # A phone can answer by itself, and so can a relative. Only an answer of theirs counts.
        alive = answer != "unknown" or fits(lambda its: its.all_well, words)
        if alive and scene.person and not found:
            await self._write(scene.person, InTouch(proof="text", at=now()))
        if found or answer != "unknown":
            return _alarm(scene) if found else Lines(scene).about_a_dose(answer).text
        if not (alive or self._hints.allow(number)):
            return None
        return _brief_answer(scene, "text_noted" if alive else "text_unclear")

    async def _people_at(self, number: str) -> list[Person]:
        try:
            async with within(_LOOK_UP_SECONDS):
                people = await self._records.people.at(number)
        except StoreDown:
            people = self._records.standby.at(number)
        return [each for each in people if each.caller.status != "deceased"]

    async def _write(self, person: Person, change: Change) -> None:
        await self._records.journal.write_for(person.caller.handle, change)

    def _scene(self, number: str | None, people: list[Person], words: str) -> Scene:
        settings, person = self._records.settings, people[0] if len(people) == 1 else None
        language = language_to_answer(words, self._records.cast.language_for(person))
        country = country_of(number) or settings.region
        persona = self._records.cast.persona_for(person)
        return Scene("chat", language, country, person=person, persona=persona)

    def _pack_of(self, people: list[Person], words: str) -> Pack:
        return pack_of(words, self._scene(None, people[:1], words).pack)

    def _report(
        self, number: str | None, people: list[Person], found: Screening, words: str
    ) -> Report:
        scene = self._scene(number, people, words)
        who = Handle(id=scene.caller_id, phone=number)
        if scene.person and scene.person.caller.phone == number:
            who = scene.person.caller.handle  # which has any extension
        scene = replace(scene, person=scene.person or self._records.standby.household(who))
        report = make_report(new_id("report"), who, scene, found, words)
        return report.model_copy(update={"call_id": None, "insistent": bool(found.emergencies)})


def is_shut(person: Person) -> bool:
    """A message cannot ask for a PIN, and the phone of somebody who has died is in other hands."""
    return bool(person.caller.pin) or person.caller.status == "deceased"


def _contact(person: Person, number: str) -> str:
    return next(each.name for each in person.caller.emergency_contacts if each.phone == number)


def _as_told(words: str, lost: bool) -> str:
    return join([words, UNRECOGNISED]) if lost else words


def _alarm(scene: Scene) -> str:
    pack = scene.pack
    number = emergency_number(pack, scene.country)
    return join([pack.say("alarm"), pack.say("call_number", number=number)])


def _warning(scene: Scene, found: Screening, *, lost: bool) -> str | None:
    if found:
        return _alarm(scene)
    number = emergency_number(scene.pack, scene.country)
    return scene.pack.programme.say("voice_note_lost", number=number) if lost else None


def _brief_answer(scene: Scene, phrase: ProgrammePhrase) -> str:
    pack, say = scene.pack, scene.pack.programme.say
    number = emergency_number(pack, scene.country)
    return join([say(phrase), say("text_ending", bot=pack.bot, number=number)])
