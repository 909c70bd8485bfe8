"""Turns a sheet's rows into entries, and finds all that is wrong with them. This blocks."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from typing import Any, TypeVar

from pydantic import ValidationError

from gateway.roster import cells
from gateway.roster.exporting import allergies_of, medicines_of, read_back
from gateway.roster.medicines import medication
from gateway.roster.sheets import UNCALCULATED, Rows, headings_at
from gateway.roster.vocabulary import column, meaning, words
from gateway.validation import bad_input
from memory.basics import now, one_line, shorten
from memory.callers import Consent, Contact, Handle
from memory.errors import BadInput, BadNumber
from memory.person import Person
from memory.phones import read_phone
from memory.text import HAN

Value = TypeVar("Value")

_READERS: dict[str, Callable[[str], object]] = {
    "timezone": cells.zone,
    "language": cells.language,
    "call_time": cells.time_of_day,
    "remind_by": cells.remind_by,
    "status": cells.status,
    "away_until": cells.day,
    "address": str,
    "notes": str,
    "persona": str,
}
_GARBLED = re.compile(r"[\x00-\x08\x0e-\x1f\ufffd]|\A\?\?")
_MAY_REPEAT = ("phone", "other_phones", "allergies", "medications")  # such as Mobile and Landline


@dataclass(frozen=True)
class Problem:
    row: int
    column: str
    error: str

    def __str__(self) -> str:
        return f"Row {self.row}, {self.column}: {self.error}"


@dataclass
class Entry:
    row: int
    name: str = ""
    numbers: list[Handle] = field(default_factory=list)  # the main one first
    has_main_number: bool = False  # a row with an id may leave it blank
    id: str | None = None
    allergies: str = ""  # as written
    medicines: str = ""
    fields: dict[str, Any] = field(default_factory=dict)  # of an enrolment

    def details(self, person: Person | None) -> dict[str, Any]:
        """The fields, less those that differ from theirs only by having been in a cell."""
        if not person:
            return dict(self.fields)
        caller = person.caller
        exported = {
            "display_name": one_line(read_back(caller.display_name)),
            "address": read_back(caller.address),
            "notes": read_back(caller.notes),
            "emergency_contacts": [
                _contact(one_line(read_back(each.name)), each) for each in caller.emergency_contacts
            ],
        }
        return {
            name: value
            for name, value in self.fields.items()
            if name not in exported or value != exported[name]
        }

    def health(self, person: Person | None) -> dict[str, Any]:
        """A cell cannot say everything, so one that repeats an export changes nothing."""
        fields: dict[str, Any] = {}
        if not (person and self.allergies == read_back(allergies_of(person))):
            fields["key_facts"] = [
                {"label": "allergy", "content": each} for each in _listed(self.allergies)
            ]
        if self.medicines and not (person and self.medicines == read_back(medicines_of(person))):
            try:
                fields["medications"] = list(map(medication, _listed(self.medicines)))
            except ValidationError as error:
                raise BadInput(f"medications: {bad_input(error)}") from None
            except ValueError as error:
                raise BadInput(f"medications: {shorten(self.medicines, 60)!r}: {error}") from None
        return fields


class Table:
    def __init__(self, rows: Rows, region: str) -> None:
        at = headings_at(rows) or 0
        self._rows, self._first, self._region = rows, at + 1, region
        self._headings = [one_line(each) for each in rows[at]]
        self._columns: dict[tuple[str, int], list[int]] = {}
        self.problems: list[Problem] = []
        self.ignored: list[str] = []  # headings
        for place, heading in enumerate(self._headings):
            if not (found := column(heading)):
                self.ignored += [heading] if heading else []
                continue
            places = self._columns.setdefault(found, [])
            if places and found[0] not in _MAY_REPEAT:
                self.refuse(at + 1, heading, f"it means the same as {self._headings[places[0]]}")
            places.append(place)

    def entries(self) -> Iterator[Entry]:
        headings = self._rows[self._first - 1]
        for number, row in enumerate(self._rows[self._first :], self._first + 1):
            row = list(map(cells.tidy, row))
            if all(map(cells.is_blank, row)) or row == list(map(cells.tidy, headings)):
                continue
            before = len(self.problems)
            entry = self._entry(number, row)
            if len(self.problems) == before:
                yield entry

    def refuse(self, row: int, field_or_heading: str, error: str) -> None:
        places = self._columns.get((field_or_heading, 1))
        self.problems.append(
            Problem(
                row,
                self._headings[places[0]] if places else _usual_heading(field_or_heading),
                error,
            )
        )

    def _entry(self, number: int, row: list[str]) -> Entry:
        def read(name: str, reader: Callable[[str], Value], which: int = 1) -> list[Value]:
            return list(self._read(number, row, (name, which), reader))

        self._check_width(number, row)
        before = len(self.problems)
        entry = Entry(
            number,
            numbers=read("phone", self._number),
            id=next(iter(read("kinline_id", str)), None),
        )
        if not (entry.numbers or entry.id or len(self.problems) > before):
            self.refuse(number, "phone", "it is empty")
        entry.has_main_number = bool(entry.numbers)
        entry.numbers += [each for found in read("other_phones", self._numbers) for each in found]
        entry.name = "".join(read("name", one_line)) or _joined(
            read("first_name", str), read("last_name", str)
        )
        if not (entry.name or entry.id):
            self.refuse(number, "name", "it is empty")

        fields = entry.fields = {
            name: value for name in _READERS for value in read(name, _READERS[name])
        }
        fields |= {"display_name": entry.name} if entry.name else {}
        for answer in read("consent", cells.consent):
            fields["consent"] = _consent(answer)
        entry.allergies, entry.medicines = (
            "; ".join(read(name, str)) for name in ("allergies", "medications")
        )
        if contacts := list(self._contacts(number, read)):
            fields["emergency_contacts"] = contacts
        return entry

    def _read(
        self, number: int, row: list[str], key: tuple[str, int], reader: Callable[[str], Value]
    ) -> Iterator[Value]:
        for place in self._columns.get(key, []):
            text = row[place] if place < len(row) else ""
            try:
                if text == UNCALCULATED:
                    raise ValueError(
                        "its formula has no saved result; open the file and save it again"
                    )
                if _GARBLED.search(text):
                    raise ValueError("some of its characters have been lost or garbled")
                if not cells.is_blank(text):
                    yield reader(text)
            except (ValueError, BadNumber) as error:
                named = isinstance(error, BadNumber) or text == UNCALCULATED
                reason = str(error) if named else f"{shorten(text, 40)!r}: {error}"
                self.problems.append(Problem(number, self._headings[place], reason))

    def _contacts(self, number: int, read: Callable[..., list[Any]]) -> Iterator[dict[str, Any]]:
        for which in sorted({which for name, which in self._columns if name.startswith("contact")}):
            before = len(self.problems)
            names, phones = (
                read("contact_name", one_line, which),
                read("contact_phone", self._number, which),
            )
            if names and not phones and len(self.problems) == before:
                self.refuse(number, "contact_phone", f"{names[0]} has no number")
            for phone in phones:
                yield _contact(names[0] if names else "", phone)

    def _check_width(self, number: int, row: list[str]) -> None:
        """A comma in an unquoted cell would put everything after it under the wrong heading."""
        for place, text in enumerate(row):
            if text and place >= len(self._headings):
                error = f"{shorten(text, 40)!r} is under no heading; is a comma out of place?"
                return self.refuse(number, f"column {place + 1}", error)
        return None

    def _number(self, text: str) -> Handle:
        phone = read_phone(text, self._region)
        return Handle(phone=phone.e164, extension=phone.extension)

    def _numbers(self, text: str) -> list[Handle]:
        return list(map(self._number, cells.items(text)))


def _contact(name: str, number: Handle | Contact) -> dict[str, Any]:
    return {"name": name or "Contact", "phone": number.phone, "extension": number.extension}


def _usual_heading(field: str) -> str:
    return words("headings").get(field, [field])[0]


def _joined(first: list[str], last: list[str]) -> str:
    return "".join(last + first) if HAN.search("".join(last)) else " ".join(first + last)


def _consent(answer: bool | date) -> Consent | None:
    at = now() if isinstance(answer, bool) else datetime.combine(answer, time(), UTC)
    return Consent(given_at=at, how="roster") if answer else None


def _listed(text: str) -> list[str]:
    return [each for each in cells.items(text) if not meaning("none", each)]
