"""What an alert needs to know of each caller, kept in memory for when the store is down."""

import asyncio
from collections import defaultdict
from datetime import datetime

from memory.callers import Caller, Handle
from memory.errors import StoreDown
from memory.people import DETAILS_CHANGED, People
from memory.person import Person

_PAGE = 20  # people are read whole, so few at a time
_RETRY_SECONDS = 1


class Standby:
    def __init__(self, people: People) -> None:
        self._people = people
        self._cards: dict[str, str] = {}  # as JSON, which takes a fraction of the room
        self._ids_at: dict[str, set[str]] = defaultdict(set)
        self._ids_by_contact: dict[str, set[str]] = defaultdict(set)
        self._updated_at: dict[str, datetime] = {}
        self._stale: set[str] = set()
        self._all_stale = False
        self._work = asyncio.Event()

    def find(self, who: Handle) -> Person | None:
        """Their details and key facts only. Nobody, if they share the number."""
        ids = {who.id} if who.id else self._ids_at.get(who.address or "", set())
        cards = [self._cards[each] for each in ids if each in self._cards]
        return Person.model_validate_json(cards[0]) if len(cards) == 1 else None

    def at(self, address: str) -> list[Person]:
        return self._read_cards(self._ids_at.get(address, set()))

    def with_contact(self, number: str) -> list[Person]:
        """Those who have this number as a contact that may be told things."""
        return self._read_cards(self._ids_by_contact.get(number, set()))

    def household(self, who: Handle) -> Person | None:
        """Everybody at a shared number as one person, with no health details."""
        callers = [each.caller for each in self.at(who.address or "")]
        if not callers:
            return None
        contacts = [contact for each in callers for contact in each.emergency_contacts]
        barred = {contact.phone for contact in contacts if contact.do_not_notify}
        home = next((each for each in callers if each.address), callers[0])
        shared = {
            "display_name": " / ".join(filter(None, (each.display_name for each in callers)))
            or None,
            "emergency_contacts": list(
                {c.phone: c for c in contacts if c.phone not in barred}.values()
            ),
            **{"medications": [], "chronic_complaints": [], "ladder": None},
        }
        return Person(caller=home.model_copy(update=shared))

    def changed_since(self, caller_id: str, moment: datetime | None) -> Person | None:
        at = self._updated_at.get(caller_id)
        return self.find(Handle(id=caller_id)) if at and (moment is None or at > moment) else None

    async def listen(self) -> None:
        def changed(caller_id: str) -> None:
            self._stale.add(caller_id)
            self._work.set()

        def subscribed() -> None:
            self._all_stale = True
            self._work.set()

        await self._people.store.listen(DETAILS_CHANGED, changed, subscribed)

    async def catch_up(self) -> None:
        await self._work.wait()
        self._work.clear()
        everybody, stale = self._all_stale, self._stale
        self._all_stale, self._stale = False, set()
        try:
            if everybody:
                stale |= await self._read_all()
            for caller_id in stale:
                self._keep(caller_id, await self._people.find(Handle(id=caller_id)))
        except StoreDown:
            self._all_stale, self._stale = self._all_stale or everybody, self._stale | stale
            await asyncio.sleep(_RETRY_SECONDS)
            self._work.set()

    async def _read_all(self) -> set[str]:
        """Returns the ids of those who were not met, and so may have been erased."""
        unmet, batch = set(self._cards), []
        async for caller_id in self._people.ids():
            batch.append(caller_id)
            if len(batch) == _PAGE:
                unmet -= await self._read(batch)
                batch = []
        return unmet - await self._read(batch)

    async def _read(self, ids: list[str]) -> set[str]:
        people = await self._people.read(ids)
        for person in people:
            self._keep(person.caller.id, person)
        return {person.caller.id for person in people}

    def _read_cards(self, ids: set[str]) -> list[Person]:
        return [Person.model_validate_json(self._cards[each]) for each in sorted(ids)]

    def _keep(self, caller_id: str, person: Person | None) -> None:
        self._updated_at.pop(caller_id, None)
        if card := self._cards.pop(caller_id, None):
            for index, key in self._listings(Person.model_validate_json(card).caller):
                index[key].discard(caller_id)
                if not index[key]:
                    del index[key]
        if person:
            card = Person(caller=person.caller, all_facts=person.key_facts).model_dump_json()
            self._cards[caller_id], self._updated_at[caller_id] = card, person.caller.updated_at
            for index, key in self._listings(person.caller):
                index[key].add(caller_id)

    def _listings(self, caller: Caller) -> list[tuple[dict[str, set[str]], str]]:
        contacts = (each.phone for each in caller.emergency_contacts if not each.do_not_notify)
        return [
            *((self._ids_at, address) for address in caller.addresses),
            *((self._ids_by_contact, number) for number in contacts),
        ]
