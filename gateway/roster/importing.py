"""Imports a roster. Every row is checked first, and each is then one write that can be repeated."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass
from difflib import SequenceMatcher
from functools import partial
from typing import Any, TypeVar

from gateway.records.records import Records
from gateway.records.schedules import complete_schedule
from gateway.roster.entries import Entry, Table
from gateway.roster.sheets import read_rows
from gateway.validation import from_fields
from memory.basics import now
from memory.callers import GONE, Caller, Enrolment, Handle
from memory.errors import BadInput
from memory.people import People
from memory.person import Person
from memory.text import wording

Item = TypeVar("Item")

_AT_ONCE = 100  # so that the store can sync many writes together
_MOST_LISTED, _PREVIEWED = 50, 5
_A_CORRECTION = 0.75  # how alike two names must be for one to replace the other


@dataclass
class _Write:
    entry: Entry
    who: Handle | None  # None if they are new
    enrolment: Enrolment
    shares: bool  # their number with somebody else


async def import_roster(
    records: Records, raw: bytes, *, dry_run: bool, encoding: str | None = None
) -> dict[str, Any]:
    def read() -> tuple[Table, list[Entry]]:
        table = Table(read_rows(raw, encoding), records.settings.region)
        return table, _without_repeats(list(table.entries()), table)

    table, entries = await asyncio.to_thread(read)
    planner = _Planner(records, table, entries)
    with records.store.batching():
        await _each(entries, planner.plan)
    if problems := sorted(table.problems, key=lambda each: each.row):
        more = [f"And {len(problems) - _MOST_LISTED} more."] if problems[_MOST_LISTED:] else []
        lines = [*map(str, problems[:_MOST_LISTED]), *more, "Nothing has been imported."]
        raise BadInput(
            "\n".join(lines), code="bad_roster", problems=list(map(asdict, problems[:1000]))
        )
    if not entries:
        raise BadInput("The file has headings, and nobody under them.", code="bad_roster")
    if not dry_run:
        with records.store.batching():
            await _each(planner.writes, partial(_write, records.people))
    created = sum(write.who is None for write in planner.writes)
    return {
        "created": created,
        "updated": len(planner.writes) - created,
        "unchanged": len(entries) - len(planner.writes),
        "dry_run": dry_run,
        "status_changes": sorted(planner.status_changes, key=lambda each: each["row"]),
        "ignored_columns": table.ignored,
        "preview": [
            {"row": each.row, "name": each.name, "phone": each.numbers[0].phone}
            for each in entries[:_PREVIEWED]
            if each.numbers
        ],
    }


class _Planner:
    def __init__(self, records: Records, table: Table, entries: list[Entry]) -> None:
        self._records, self._table = records, table
        self._names_at: dict[str | None, set[str]] = defaultdict(set)
        self._rows_of: dict[str, int] = {}
        self.writes: list[_Write] = []
        self.status_changes: list[dict[str, Any]] = []
        for entry in entries:
            for number in entry.numbers:
                self._names_at[number.address].add(wording(entry.name))

    async def plan(self, entry: Entry) -> None:
        try:
            there = (
                await self._records.people.at(str(entry.numbers[0].address))
                if entry.numbers
                else []
            )
            person = await self._by_id(entry) or self._among(there, entry)
            enrolment = self._enrolment(entry, person)
            known = person.caller.addresses if person else []
            was = person and person.caller.status
            new = [str(each.address) for each in entry.numbers if each.address not in known]
            await self._check_free(new if person else new[1:], entry)
            changes = not person or _would_change(person, enrolment) or _renumbers(entry, person)
        except BadInput as error:
            field, _, reason = str(error).partition(": ")
            return self._table.refuse(entry.row, field.partition(".")[0], reason)
        if person and (row := self._rows_of.setdefault(person.caller.id, entry.row)) != entry.row:
            return self._table.refuse(
                max(row, entry.row), "name", f"row {min(row, entry.row)} is the same person"
            )
        shares = bool(there) or any(
            len(self._names_at[each.address]) > 1 for each in entry.numbers[:1]
        )
        status = entry.fields.get("status")
        if was and status and status != was:
            self.status_changes.append(
                {"row": entry.row, "name": entry.name, "from": was, "to": status}
            )
        if changes:
            who = person.caller.handle if person else None
            self.writes.append(_Write(entry, who, enrolment, shares))
        return None

    async def _by_id(self, entry: Entry) -> Person | None:
        """An id from another installation is passed over, if the row can do without."""
        person = await self._records.people.find(Handle(id=entry.id)) if entry.id else None
        if not (person or (entry.name and entry.numbers)):
            raise BadInput("kinline_id: nobody here has it, and the row has no name or no phone")
        return person

    def _among(self, there: list[Person], entry: Entry) -> Person | None:
        """A number that has passed to somebody else must not bring the old owner's memories."""
        name, listed = wording(entry.name), self._names_at[entry.numbers[0].address]
        named = {wording(each.caller.display_name or ""): each for each in there}
        unlisted = {its: person for its, person in named.items() if its not in listed}
        if name in named or not unlisted:
            return named.get(name)
        if len(there) == len(listed) == 1:
            ((other, person),) = unlisted.items()
            if not other or _is_correction(other, name):
                return person
        whose = " and ".join(each.name or each.caller.id for each in unlisted.values())
        raise BadInput(
            f"phone: it belongs to {whose}. If they share it, list them too. If it is the same "
            "person, start from an export. If it has changed hands, renumber or erase them first"
        )

    def _enrolment(self, entry: Entry, person: Person | None) -> Enrolment:
        fields = entry.details(person) | entry.health(person)
        caller = person.caller if person else None
        if (
            caller
            and caller.status in GONE
            and fields.get("status", caller.status) != caller.status
        ):
            raise BadInput(
                f"status: it is {caller.status} here, and this file may be older. "
                "Correct the file, or change their status by hand"
            )
        if caller and caller.consent and fields.get("consent"):
            del fields["consent"]
        barred = (
            {each.phone for each in caller.emergency_contacts if each.do_not_notify}
            if caller
            else ()
        )
        for contact in fields.get("emergency_contacts", []):
            contact["do_not_notify"] = contact["phone"] in barred
        enrolment = from_fields(Enrolment, fields)
        self._records.cast.check(enrolment.persona)
        phone = entry.numbers[0].phone if entry.numbers else caller.phone if caller else None
        complete_schedule(enrolment, caller, phone, self._records.settings.calling_hours)
        return enrolment

    async def _check_free(self, addresses: list[str], entry: Entry) -> None:
        for address in addresses:
            names = {
                wording(each.name or each.caller.id)
                for each in await self._records.people.at(address)
            }
            if others := names - self._names_at[address]:
                raise BadInput(
                    f"phone: {address} belongs to {' and '.join(others)}, who is not listed with it"
                )


def _would_change(person: Person, enrolment: Enrolment) -> bool:
    """It alters the person that it is given."""
    before = person.caller.updated_at
    person.enrol(enrolment, now())
    return person.caller.updated_at != before


def _renumbers(entry: Entry, person: Person) -> bool:
    """With a new number, or another of theirs as the main one."""
    listed, known = [each.address for each in entry.numbers], person.caller.addresses
    return (entry.has_main_number and listed[0] != known[0]) or not set(listed) <= set(known)


async def _write(people: People, write: _Write) -> None:
    numbers = write.entry.numbers
    if write.who or not write.shares:
        person = await people.enrol(write.who or numbers[0], write.enrolment)
    else:
        person = await people.add(numbers[0], write.enrolment)
    if _renumbers(write.entry, person):
        kept = [] if write.entry.has_main_number else person.caller.numbers[:1]
        listed = [str(each.address) for each in (*kept, *numbers)]
        await people.readdress(person.caller.handle, partial(_addresses, listed), shared=True)


def _addresses(listed: list[str], caller: Caller) -> list[str]:
    """A main number that is no longer listed is let go, as a stranger will be given it."""
    return [*listed, *caller.addresses[1 if caller.phone else 0 :]]


def _without_repeats(entries: list[Entry], table: Table) -> list[Entry]:
    first: dict[object, Entry] = {}
    for entry in entries:
        earlier = first.setdefault((entry.id, wording(entry.name), *entry.numbers[:1]), entry)
        if _substance(earlier) != _substance(entry):
            table.refuse(entry.row, "name", f"row {earlier.row} is the same person, and differs")
    return list(first.values())


def _substance(entry: Entry) -> object:
    fields = entry.fields | {"consent": bool(entry.fields.get("consent"))}
    return entry.numbers, entry.allergies, entry.medicines, fields


def _is_correction(old: str, new: str) -> bool:
    """ "May" may become "May Carter", but "Bill Carter" is her husband."""
    shorter, longer = sorted((old.split(), new.split()), key=len)
    grown = len(shorter) < len(longer) and shorter[0] == longer[0] and set(shorter) <= set(longer)
    return grown or (old[:2] == new[:2] and _is_alike(old, new))


def _is_alike(old: str, new: str) -> bool:
    pairs = zip(old.split(), new.split(), strict=False)
    return all(SequenceMatcher(None, *pair).ratio() >= _A_CORRECTION for pair in pairs)


async def _each(items: Sequence[Item], work: Callable[[Item], Awaitable[None]]) -> None:
    for start in range(0, len(items), _AT_ONCE):
        done = await asyncio.gather(
            *map(work, items[start : start + _AT_ONCE]), return_exceptions=True
        )
        if failure := next(filter(None, done), None):
            raise failure
