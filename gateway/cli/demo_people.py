"""Made-up people with a fortnight behind them, so that the demo's console has something to show."""

from datetime import date, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from gateway.alerts.by_hand import NewAlert, raise_by_hand
from gateway.alerts.plan import Plan
from gateway.records.records import Records
from gateway.records.shapes import CallEnd
from memory.basics import new_id, now
from memory.callers import Enrolment, Handle
from memory.diary import Attempt, CheckIn, Outcome
from memory.dossier import Dossier
from personas.doses import doses_between, note_answer, record_of

_DAYS = 14
_ZONES = ["America/New_York", "America/Anchorage", "Europe/London", "Asia/Dubai", "Asia/Tokyo"]
_TODAY: dict[str, list[Outcome]] = {
    "May Carter": ["confirmed"],
    "Walter Boyd": ["no_answer", "voicemail", "no_answer"],
    "王秀英": ["confirmed"],
    "Rosa Delgado": ["voicemail", "confirmed"],
    "Idris Okafor": ["confirmed"],
    "Edith Lindqvist": [],
    "陈建国": ["confirmed"],
    "Harold Nakamura": ["confirmed"],
}
_MAY_SAYS = [
    "I'm very well. I love my roses.",
    "I had a lovely walk. My daughter Susan rang.",
    "Not too bad, thank you.",
    "I slept badly, and my knee hurts.",
    "I feel rather lonely today.",
    "A bit better. I have decided to join the choir.",
    "I feel wonderful. The choir was lovely.",
]


async def add_people(records: Records) -> None:
    zone = next(each for each in _ZONES if 11 <= now().astimezone(ZoneInfo(each)).hour < 19)
    rota = {
        "timezone": zone,
        "responders": [{"name": "Ana", "phone": "+12025550111"}],
        "rota": [{"on_call": "Ana"}],
    }
    await records.plans.save(Plan.model_validate(rota))
    for number, (name, outcomes) in enumerate(_TODAY.items()):
        who = Handle(phone=f"+1202555015{number}")
        await records.people.enrol(who, _enrolment(name, number, zone))
        await records.people.edit(who, partial(_fill_diary, number, outcomes))
    for days_ago, words in zip(range(_DAYS - 2, -1, -2), _MAY_SAYS, strict=True):
        said = [{"role": "caller", "text": words}]
        call = CallEnd.model_validate(
            {"transcript": said, "started_at": now() - timedelta(days_ago)}
        )
        await records.reported_calls.log(Handle(phone="+12025550150"), call)
    for level, caller, words in (
        ("welfare", "+12025550151", "No answer to today's check-in, after three calls."),
        ("concern", "+12025550153", "I've been feeling a bit unsteady on the stairs."),
    ):
        alert = NewAlert.model_validate({"caller": caller, "level": level, "words": words})
        await raise_by_hand(records, alert, None)


def _enrolment(name: str, number: int, zone: str) -> Enrolment:
    return Enrolment.model_validate(
        {
            "display_name": name,
            "language": "en" if name.isascii() else "zh",
            "timezone": zone,
            "call_time": f"09:{5 * number:02}",
            "consent": {"given_at": now() - timedelta(_DAYS), "how": "in person"},
            "status": "active" if _TODAY[name] else "hospital",
            "address": f"{14 + 3 * number} Orchard Lane",
            "key_facts": [{"label": "allergy", "content": "Penicillin"}] * (number % 2 == 0),
            "medications": [{"name": "Amlodipine", "dose": "5 mg", "times": ["09:00"]}],
            "emergency_contacts": [{"name": "Susan", "phone": f"+1202555016{number}"}],
        }
    )


async def _fill_diary(number: int, today: list[Outcome], dossier: Dossier) -> None:
    person = dossier.person
    caller = person.caller
    for days_ago in range(_DAYS if today else 1):
        day: date = caller.local(now()).date() - timedelta(days_ago)
        due_at = caller.moment(day, str(caller.call_time))
        outcomes = list(_TODAY.values())[(number + days_ago) % 3 + 2] if days_ago else today
        attempts = [
            Attempt(
                call_id=new_id("call"),
                at=due_at + timedelta(minutes=10 * n),
                number=str(caller.phone),
                outcome=each,
            )
            for n, each in enumerate(outcomes)
        ]
        check_in = person.diary.day(day).check_in = CheckIn(due_at=due_at, attempts=attempts)
        if not attempts:
            check_in.settle("away", caller.status, due_at)
        elif outcomes[-1] != "confirmed":
            check_in.settle("unaccounted", outcomes[-1], attempts[-1].at)
        else:
            check_in.settle("confirmed", "answered", attempts[-1].at)
            for dose in doses_between(
                caller, caller.medications, due_at - timedelta(hours=1), due_at
            ):
                forgot = (number + days_ago) % 9 == 4
                note_answer(record_of(person, dose), "not_taken" if forgot else "taken", due_at)
    person.diary.wake_at = now()
