"""Entries in a person's diary. They go through the journal, so each is safe to make twice."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Literal, Self

from pydantic import BaseModel

from gateway.outreach import roll_call
from memory import filed_days
from memory.basics import Timestamp, now
from memory.callers import Enrolment
from memory.diary import Proof
from memory.dossier import Dossier
from personas.doses import Answer, Dose, note_answer, read_answers, record_of
from personas.languages import pack_of
from personas.pack import Pack


class InTouch(BaseModel):
    type: Literal["in_touch"] = "in_touch"
    proof: Proof
    at: Timestamp
    by: str | None = None  # who vouches for them

    async def __call__(self, dossier: Dossier) -> None:
        roll_call.confirm(dossier.person, self.proof, self.at, self.by)
        _wake(dossier)


class DoseAnswered(BaseModel):
    type: Literal["dose_answered"] = "dose_answered"
    answers: list[tuple[Dose, Answer]]
    at: Timestamp
    by: str | None = None  # if not by the caller

    @classmethod
    def saying(cls, words: str, doses: Sequence[Dose], pack: Pack) -> Self:
        answers = read_answers(words, doses, pack_of(words, pack))
        return cls(answers=list(zip(doses, answers, strict=True)), at=now())

    async def __call__(self, dossier: Dossier) -> None:
        for dose, answer in self.answers:
            note_answer(record_of(dossier.person, dose), answer, self.at, self.by)
        _wake(dossier)


class SaidToBeGone(BaseModel):
    """Somebody says that they have died or are in hospital. Staff must find out, not a retry."""

    type: Literal["said_to_be_gone"] = "said_to_be_gone"
    at: Timestamp

    async def __call__(self, dossier: Dossier) -> None:
        diary = dossier.person.diary
        for check_in in (each for each in diary.check_ins if each.state == "waiting"):
            check_in.settle("unaccounted", "said_to_be_gone", self.at)
        for dose in (each for each in diary.doses if each.reminder == "due"):
            dose.reminder = "withheld"
        _wake(dossier)


class OptedOut(BaseModel):
    type: Literal["opted_out"] = "opted_out"

    async def __call__(self, dossier: Dossier) -> None:
        dossier.person.enrol(Enrolment(do_not_call=True), now())


class OptedIn(BaseModel):
    type: Literal["opted_in"] = "opted_in"

    async def __call__(self, dossier: Dossier) -> None:
        dossier.person.enrol(Enrolment(do_not_call=False), now())


class GoingAway(BaseModel):
    """From tomorrow, so that tonight's reminders are still given."""

    type: Literal["going_away"] = "going_away"
    start: date
    until: date

    async def __call__(self, dossier: Dossier) -> None:
        if (caller := dossier.person.caller).status in ("active", "away"):
            start = None if caller.is_absent_on(self.start - timedelta(days=1)) else self.start
            away = Enrolment(status="away", away_from=start, away_until=self.until)
            dossier.person.enrol(away, now())


def _wake(dossier: Dossier) -> None:
    if dossier.person.caller.is_scheduled:
        dossier.person.diary.wake_at = now()
    else:
        filed_days.file_old(dossier, now())
