"""Writes the roster in a form that imports back unchanged. No cell can run as a formula."""

import asyncio
import csv
import io
import re
from typing import Literal

from gateway.roster.cells import is_blank, tidy
from gateway.roster.sheets import Rows
from gateway.roster.vocabulary import words
from memory.callers import Contact, Handle
from memory.people import People
from memory.person import Person
from personas.facts.record import allergies

Format = Literal["csv", "xlsx"]

_AS_THEY_ARE = (
    "timezone",
    "language",
    "call_time",
    "remind_by",
    "status",
    "away_until",
    "address",
    "notes",
    "persona",
)
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")


async def export_roster(people: People, kind: Format) -> bytes:
    listed: list[tuple[dict[str, str], list[Contact]]] = []
    async for page in people.everyone():
        listed += [(_cells(person), person.caller.emergency_contacts) for person in page]
    return await asyncio.to_thread(lambda: (_csv if kind == "csv" else _xlsx)(_rows(listed)))


def read_back(text: str | None) -> str:
    """What an import makes of this text once it has been exported."""
    cell = tidy(_CONTROLS.sub(" ", text or ""))
    return "" if is_blank(cell) else cell


def allergies_of(person: Person) -> str:
    return "; ".join(allergies(person))


def medicines_of(person: Person) -> str:
    return "; ".join(each.described for each in person.caller.medications)


def _cells(person: Person) -> dict[str, str]:
    caller = person.caller
    numbers = list(map(_dialled, caller.numbers))
    return {
        "name": caller.display_name or "",
        "phone": "".join(numbers[:1]),
        "other_phones": "; ".join(numbers[1:]),
        "consent": f"{caller.consent.given_at:%Y-%m-%d}" if caller.consent else "no",
        "allergies": allergies_of(person),
        "medications": medicines_of(person),
        **{name: str(getattr(caller, name) or "") for name in _AS_THEY_ARE},
        "kinline_id": caller.id,
    }


def _rows(listed: list[tuple[dict[str, str], list[Contact]]]) -> Rows:
    fields = [
        "name",
        "phone",
        "other_phones",
        "consent",
        "allergies",
        "medications",
        *_AS_THEY_ARE,
        "kinline_id",
    ]
    most = max((len(contacts) for _, contacts in listed), default=0) or 1
    rows = [[words("headings")[name][0] for name in fields]]
    rows[0] += [f"Contact {n} {what}" for n in range(1, most + 1) for what in ("name", "phone")]
    for cells, contacts in listed:
        theirs = [cell for each in contacts for cell in (each.name, _dialled(each))]
        rows.append([*(cells[name] for name in fields), *theirs, *[""] * (2 * most - len(theirs))])
    return [[_CONTROLS.sub(" ", cell) for cell in row] for row in rows]


def _dialled(number: Handle | Contact) -> str:
    return f"{number.phone} ext {number.extension}" if number.extension else str(number.phone)


def _csv(rows: Rows) -> bytes:
    """The mark at the start is what makes Excel read it as UTF-8."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([list(map(_inert, row)) for row in rows])
    return text.getvalue().encode("utf-8-sig")


def _inert(cell: str) -> str:
    return f"'{cell}" if re.match(r"\s*'*[=+\-@]", cell) else cell


def _xlsx(rows: Rows) -> bytes:
    from openpyxl import Workbook  # it is slow to import, and few commands need it
    from openpyxl.cell import WriteOnlyCell

    book, saved = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("Roster")
    for row in rows:
        cells = [WriteOnlyCell(sheet, text) for text in row]
        for cell in cells:
            cell.data_type, cell.number_format = "s", "@"  # text, even once it has been edited
        sheet.append(cells)
    book.save(saved)
    return saved.getvalue()
