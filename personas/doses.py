"""Which medicines are due, and what was said of them. It knows nothing of what they do."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Literal, NamedTuple

from memory.callers import Caller, Medication
from memory.diary import DoseRecord, DoseReport
from memory.person import Card
from memory.text import fold, wording
from personas.pack import Pack

EARLY, LATE = timedelta(minutes=15), timedelta(hours=2)

Answer = DoseReport | Literal["twice"]


class Dose(NamedTuple):
    medication: Medication
    time: str
    due_at: datetime


def doses_between(
    caller: Caller, medications: Iterable[Medication], first: datetime, last: datetime
) -> Iterator[Dose]:
    start, end = (caller.local(each).date() for each in (first, last))
    days = [start + timedelta(number) for number in range((end - start).days + 1)]
    for medication in medications:
        for day in filter(medication.is_taken_on, days):
            doses = (Dose(medication, at, caller.moment(day, at)) for at in medication.times)
            yield from (dose for dose in doses if first <= dose.due_at <= last)


def doses_due(caller: Caller, moment: datetime) -> list[Dose]:
    return list(doses_between(caller, caller.medications, moment - LATE, moment + EARLY))


def doses_to_ask_about(card: Card, moment: datetime) -> list[Dose]:
    """Asking again after "taken" or "I can't remember" could lead to a second dose."""
    records = ((dose, find_record(card, dose)) for dose in doses_due(card.caller, moment))
    return [dose for dose, its in records if not its or its.report in ("unknown", "not_taken")]


def find_record(card: Card, dose: Dose) -> DoseRecord | None:
    """If staff move or alter a dose that has been reported, the report goes with it."""
    day, name = card.diary.find(card.caller.local(dose.due_at).date()), dose.medication.name
    theirs = [each for each in day.doses if wording(each.name) == wording(name)] if day else []
    exact = (e for e in theirs if (e.dose, e.time) == (dose.medication.dose, dose.time))
    listed = [
        (each.dose, at)
        for each in card.caller.medications
        if wording(each.name) == wording(name)
        for at in each.times
    ]
    altered = (e for e in theirs if e.reported_at and listed and (e.dose, e.time) not in listed)
    moved = (e for e in altered if min(listed, key=partial(_apart, e))[1] == dose.time)
    return next(exact, None) or next(moved, None)


def _apart(record: DoseRecord, listed: tuple[str | None, str]) -> int:
    one, other = (int(each[:2]) * 60 + int(each[3:]) for each in (record.time, listed[1]))
    return abs(one - other)


def record_of(card: Card, dose: Dose) -> DoseRecord:
    """Adds it to their diary if it is not there."""
    if not (record := find_record(card, dose)):
        record = DoseRecord(
            **dose.medication.model_dump(include={"name", "dose"}),
            time=dose.time,
            due_at=dose.due_at,
            reminder="due" if card.caller.remind_by else "none",
        )
        card.diary.day(card.caller.local(dose.due_at).date()).doses.append(record)
    return record


def note_answer(record: DoseRecord, answer: Answer, at: datetime, by: str | None = None) -> None:
    """`unknown` is a question that was heard and not answered."""
    if answer != "unknown" and at >= (record.reported_at or at):
        record.report = "taken" if answer == "twice" else answer
        record.reported_at, record.reported_by = at, by
    record.twice |= answer == "twice"
    too_soon = at < record.due_at and record.report in ("unknown", "not_taken")
    if by is None and not too_soon:
        record.reminder = "heard"
    elif record.reminder == "due" and not too_soon:
        record.reminder = "none"


def read_answer(text: str, pack: Pack) -> Answer:
    """To "have you taken that?". The first sign that fits counts, so doubt outweighs a yes."""
    folded = fold(text[:2000])
    return next(
        (answer for answer, sign in pack.programme.doses.items() if sign.search(folded)), "unknown"
    )


def read_answers(text: str, doses: Sequence[Dose], pack: Pack) -> list[Answer]:
    """One for each. Words that single out some medicines say nothing of the rest."""
    folded, spelt = fold(text[:2000]), [_words_of(each.medication) for each in doses]
    names = [_mention_of(each, spelt, folded) for each in spelt]
    singled_out = pack.programme.in_part.search(folded) or any(n.search(folded) for n in names)
    whole = read_answer(text, pack)
    if len(doses) == 1 or not singled_out:
        return [
            read_answer(names[0].sub("it", folded), pack) if whole == "unknown" else whole
        ] * len(doses)
    parts = pack.programme.in_part.sub("\n", folded).splitlines()

    def about(name: re.Pattern[str]) -> Answer:
        return read_answer(
            "\n".join(name.sub("it", each) for each in parts if name.search(each)), pack
        )

    return [whole if whole in ("twice", "does_not_remember") else about(name) for name in names]


def _words_of(medication: Medication) -> list[str]:
    return fold(medication.name).split() or [medication.name]


def _mention_of(name: list[str], due: list[list[str]], said: str) -> re.Pattern[str]:
    """Its first word will do, unless they seem to be telling two insulins apart."""
    kin = [other for other in due if other[0] == name[0]]
    hints = (other[1][:4] if other[1].isalpha() else other[1][0] for other in kin if other[1:])
    exact = len(kin) > 1 and any(re.search(rf"\b{re.escape(each)}", said) for each in hints)
    words = re.escape(" ".join(name) if exact else name[0])
    longer = (other[len(name)] for other in kin if exact and other[: len(name)] == name != other)
    words += "".join(f"(?! {re.escape(each)})" for each in longer)
    return re.compile(rf"(?<![a-z])((the|my) )?{words}s?( (tablet|pill)s?)?(?![a-z])")
