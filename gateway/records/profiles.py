"""Who a caller is: their details, key facts, numbers and chat identities."""

import re
from typing import Any

from gateway.alerts.plans import Plans
from gateway.records.schedules import complete_schedule
from gateway.records.shapes import AsOf, CallerQuery, NewCaller, NewHandle, NewNumber, Page
from gateway.records.versions import current_document
from gateway.settings import Settings
from memory import logbook
from memory.basics import now
from memory.callers import Caller, Enrolment, Handle
from memory.documents import DOC_TYPES
from memory.dossier import Dossier
from memory.errors import BadInput, NotFound
from memory.people import People
from memory.person import RECENT_CALLS, Person
from memory.phones import read_field
from memory.text import fold
from personas.languages import language_code


class Profiles:
    def __init__(self, people: People, plans: Plans, settings: Settings) -> None:
        self._people, self._plans = people, plans
        self._region, self._hours = settings.region, settings.calling_hours

    async def get(self, who: Handle) -> dict[str, Any]:
        dossier = await self._people.open(who)
        person = dossier.person
        return {
            "found": True,
            **profile(person),
            "persona": {doc_type: current_document(person, doc_type) for doc_type in DOC_TYPES},
            "prompt_context": person.prompt_context,
            "recent_calls": await logbook.page(dossier, RECENT_CALLS),
            "mood": person.mood,
        }

    async def page(self, page: Page) -> dict[str, Any]:
        span = {"limit": page.limit, "offset": page.offset}
        if not (isinstance(page, CallerQuery) and page.q):
            people = await self._people.page(page.limit, page.offset)
            return {"callers": [person.caller for person in people], **span}
        found = [
            card.caller
            async for cards in self._people.cards()
            for card in cards
            if _is_meant(card.caller, page.q)
        ]
        return {"callers": found[page.offset : page.offset + page.limit], **span}

    async def enrol(self, who: Handle, enrolment: Enrolment) -> dict[str, Any]:
        await self._check(enrolment, who, await self._scheduled(who, enrolment))
        return profile(await self._people.enrol(who, enrolment))

    async def add(self, new: NewCaller) -> dict[str, Any]:
        who = _number(new.phone, self._region)
        await self._check(new, who, None)
        return profile(await self._people.add(who, new))

    async def facts(self, who: Handle, when: AsOf) -> dict[str, Any]:
        person = await self._people.get(who)
        if when.as_of is None:
            return {"key_facts": person.key_facts, "medications": person.caller.medications}
        return {
            "key_facts": person.facts_at(when.as_of),
            "medications": person.medications_at(when.as_of),
        }

    async def retire_fact(self, who: Handle, fact_id: str) -> dict[str, Any]:
        async def retire(dossier: Dossier) -> Person:
            dossier.person.retire_fact(fact_id, now())
            return dossier.person

        return profile(await self._people.edit(who, retire))

    async def link(self, who: Handle, new: NewHandle) -> dict[str, Any]:
        """Add a number or a chat identity."""
        handle = _number(new.phone, self._region) if new.phone else Handle(user_id=str(new.user_id))

        def addresses(caller: Caller) -> list[str]:
            return [*caller.addresses, str(handle.address)]

        return profile(await self._people.readdress(who, addresses, shared=new.shared))

    async def unlink(self, who: Handle, typed: str) -> dict[str, Any]:
        address = Handle.read(typed, self._region).address

        def addresses(caller: Caller) -> list[str]:
            if address not in caller.addresses:
                raise NotFound(f"This caller has only {', '.join(caller.addresses)}.")
            return [each for each in caller.addresses if each != address]

        return profile(await self._people.readdress(who, addresses))

    async def change_number(self, who: Handle, new: NewNumber) -> dict[str, Any]:
        """The old main number is let go, since the carrier will give it to a stranger."""
        address = str(_number(new.phone, self._region).address)

        def addresses(caller: Caller) -> list[str]:
            return [address, *caller.addresses[1 if caller.phone else 0 :]]

        return profile(await self._people.readdress(who, addresses, shared=new.shared))

    async def _scheduled(self, who: Handle, enrolment: Enrolment) -> Caller | None:
        """Their record as it stands, if the change bears on their schedule."""
        bears = enrolment.model_fields_set & {"call_time", "remind_by", "timezone", "away_until"}
        person = await self._people.find(who) if bears else None
        return person.caller if person else None

    async def _check(self, enrolment: Enrolment, who: Handle, caller: Caller | None) -> None:
        normalise(enrolment, self._region)
        complete_schedule(enrolment, caller, caller.phone if caller else who.phone, self._hours)
        if enrolment.ladder:
            await self._plans.refresh()
            self._plans.check_ladder(enrolment.ladder)


def profile(person: Person) -> dict[str, Any]:
    return {"caller": person.caller, "key_facts": person.key_facts}


def normalise(enrolment: Enrolment, region: str) -> None:
    if enrolment.language:
        try:
            enrolment.language = language_code(enrolment.language)
        except ValueError as error:
            raise BadInput(f"language: {error}") from None
    for index, contact in enumerate(enrolment.emergency_contacts):
        number = _number(contact.phone, region, f"emergency_contacts.{index}.phone")
        contact.phone, contact.extension = str(number.phone), number.extension or contact.extension


def _is_meant(caller: Caller, typed: str) -> bool:
    if not any(map(str.isalpha, typed)) and (digits := re.sub(r"\D", "", typed).lstrip("0")):
        return any(digits in address for address in caller.addresses)
    known = fold(f"{caller.display_name or ''} {caller.user_id or ''}")
    return all(word in known for word in fold(typed).split())


def _number(typed: str, region: str, field: str = "phone") -> Handle:
    phone = read_field(typed, region, field)
    return Handle(phone=phone.e164, extension=phone.extension)
