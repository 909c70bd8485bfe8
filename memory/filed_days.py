"""Days leave a person's record once they are over, so that it does not grow with the years."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

from memory.diary import Day
from memory.dossier import Dossier, person_key
from memory.person import Card
from memory.store import Store

_OPEN = timedelta(days=2)


def file_old(dossier: Dossier, now: datetime) -> None:
    diary = dossier.person.diary
    first_open = (dossier.person.caller.local(diary.seen_until or now) - _OPEN).date()
    file(dossier, [day for day in diary.days if day.date < first_open])
    diary.days = [day for day in diary.days if day.date >= first_open]


def file(dossier: Dossier, days: list[Day]) -> None:
    for day in days:
        dossier.write("HSET", "days", str(day.date), day.model_dump_json(exclude_defaults=True))


async def every(dossier: Dossier) -> list[Day]:
    filed = await dossier.read("HGETALL", "days")
    return [Day.model_validate_json(filed[each]) for each in sorted(filed)]


async def between(store: Store, cards: Sequence[Card], first: date, last: date) -> list[list[Day]]:
    """For each person, filed or not, oldest first."""
    dates = [first + timedelta(n) for n in range((last - first).days + 1)]
    keys = (f"{person_key(card.caller.id)}:days" for card in cards)
    filed = await store.run_many(("HMGET", key, *map(str, dates)) for key in keys)

    def days_of(card: Card, texts: list[str | None]) -> list[Day]:
        found = (
            card.diary.find(each) or (text and Day.model_validate_json(text))
            for each, text in zip(dates, texts, strict=True)
        )
        return [day for day in found if day]

    return list(map(days_of, cards, filed))
