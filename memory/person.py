"""Everything about one caller that a conversation needs, held as one record."""

from collections import defaultdict
from datetime import date, datetime, time, timedelta
from typing import Self

from pydantic import BaseModel, Field
from pydantic_core import from_json, to_json

from memory.basics import Record, Timestamp
from memory.call_log import LoggedCall
from memory.callers import Caller, Contact, Enrolment, KeyFact, Medication
from memory.diary import Diary
from memory.documents import DATE, Content, DocType, Document
from memory.errors import BadInput, NotFound
from memory.gist import mentions
from memory.memories import Memory
from memory.mood import CRISIS, mood_after
from memory.rapport import Rapport

RECENT_CALLS = 3
MOST_FACTS = 1000
FOLLOW_UPS_LAPSE = timedelta(days=30)
CARD = ("caller", "diary")  # each has a field to itself, so as to be read without the rest
_PAGE = "memory:"


class OpenAlert(BaseModel):
    level: str
    kinds: list[str]
    created_at: Timestamp


class PastMedications(BaseModel):
    until: Timestamp
    medications: list[Medication]


class Card(Record):
    """As much of a person as a list needs."""

    caller: Caller
    diary: Diary = Field(default_factory=Diary)


class Person(Card):
    all_facts: list[KeyFact] = []
    past_medications: list[PastMedications] = []  # oldest first
    documents: dict[DocType, Document] = {}
    last_calls: list[LoggedCall] = []  # newest first, without transcripts
    foremost: list[Memory] = []
    open_alerts: list[OpenAlert] = []
    in_question: dict[str, Timestamp] = {}  # what their open alerts ask staff to review
    rapport: Rapport = Rapport()
    prompt_context: str = ""

    def pack(self) -> dict[str, str]:
        """The memory document goes in a field a month, so that a call does not rewrite years."""
        pages: dict[str, Content] = defaultdict(dict)
        for key, value in self.content("memory").items():
            pages[key[:7] if DATE.match(key) else "undated"][key] = value
        fields = {_PAGE + month: to_json(page).decode() for month, page in pages.items()}
        fields |= {name: getattr(self, name).model_dump_json() for name in CARD}
        apart = {"documents": {"memory": {"content"}}} | dict.fromkeys(CARD, True)
        return fields | {"json": self.model_dump_json(exclude=apart)}

    @classmethod
    def unpack(cls, fields: dict[str, str]) -> Self | None:
        card = "".join(f'"{name}":{fields[name]},' for name in CARD if name in fields)
        if person := super().unpack(fields and fields | {"json": "{" + card + fields["json"][1:]}):
            for name in sorted(name for name in fields if name.startswith(_PAGE)):
                person.documents["memory"].content.update(from_json(fields[name]))
        return person

    @property
    def key_facts(self) -> list[KeyFact]:
        return [fact for fact in self.all_facts if not fact.retired_at]

    @property
    def name(self) -> str | None:
        learnt = self.content("identity").get("name")
        return self.caller.display_name or (learnt if isinstance(learnt, str) else None)

    @property
    def familiar_name(self) -> str | None:
        """What they like to be called. Staff and contacts are always told `name`."""
        nickname = self.content("identity").get("nickname")
        return (nickname.strip() if isinstance(nickname, str) else None) or self.name

    @property
    def mood(self) -> float | None:
        felt = [(call.started_at, call.metadata.mood) for call in self.last_calls]
        felt += [
            (each.created_at, CRISIS) for each in self.open_alerts if each.level == "emergency"
        ]
        felt.sort(key=lambda each: each[0])
        return mood_after(mood for _, mood in felt if mood is not None)

    @property
    def versions(self) -> dict[DocType, int]:
        return {doc_type: document.version for doc_type, document in self.documents.items()}

    @property
    def do_not_mention(self) -> list[str]:
        """From staff, from the caller, and whoever has died."""
        remembered = [subject for memory in self.foremost for subject in memory.do_not_mention]
        return list(dict.fromkeys(self.caller.do_not_mention + remembered))

    def for_a_bot(self) -> Self:
        return self.model_copy(update={"caller": self.caller.for_a_bot()})

    def may_bring_up(self, text: str) -> bool:
        return not any(mentions(text, subject) for subject in self.do_not_mention)

    def follow_ups(self, now: datetime) -> list[Memory]:
        """Those whose day has come since the last conversation, the most important first."""
        return [
            memory
            for memory in self.foremost
            if memory.follow_up
            and self._is_due(memory.follow_up, memory.created_at, self.caller.local(now))
            and self.may_bring_up(memory.content)
        ]

    def content(self, doc_type: DocType) -> Content:
        return self.documents[doc_type].content if doc_type in self.documents else {}

    def facts_at(self, moment: datetime) -> list[KeyFact]:
        known = (fact for fact in self.all_facts if fact.created_at <= moment)
        return [fact for fact in known if not (fact.retired_at and fact.retired_at <= moment)]

    def medications_at(self, moment: datetime) -> list[Medication]:
        earlier = (past.medications for past in self.past_medications if moment < past.until)
        return next(earlier, self.caller.medications)

    def enrol(self, enrolment: Enrolment, now: datetime) -> None:
        before = self.caller.model_copy()
        if changes := enrolment.changes_to(before):
            for field, value in changes.items():
                setattr(self.caller, field, value)
            self.caller.updated_at = now
            self._reschedule(before, now)
        if "medications" in changes:
            self.past_medications.append(PastMedications(until=now, medications=before.medications))
        if "family_note" in changes and (note := self.caller.family_note):
            contacts = {contact.name for contact in self.caller.emergency_contacts}
            if stranger := next((name for name in note.to if name not in contacts), None):
                raise BadInput(f"family_note.to: {stranger!r} is not one of their contacts")
        elif "emergency_contacts" in changes:
            self._follow_new_names(before.emergency_contacts)
        known = {fact.wording for fact in self.key_facts}
        for fact in enrolment.key_facts:
            if fact.wording not in known:
                known.add(fact.wording)
                self.all_facts.append(KeyFact(**dict(fact), created_at=now))
                self.caller.updated_at = now
        if len(known) > MOST_FACTS:
            raise BadInput(f"key_facts: a caller can have {MOST_FACTS:,}. Retire some first.")

    def retire_fact(self, fact_id: str, now: datetime) -> None:
        fact = next((fact for fact in self.all_facts if fact.id == fact_id), None)
        if fact is None:
            raise NotFound("This caller has no key fact with that id. Their ids are in key_facts.")
        if not fact.retired_at:
            fact.retired_at = self.caller.updated_at = now

    def note_call(self, call: LoggedCall) -> None:
        """A call in which nothing was said must not push a real one out of the context."""
        if call.silent:
            return
        calls = [other for other in self.last_calls if other.id != call.id]
        calls.insert(0, call.model_copy(update={"transcript": None}))
        calls.sort(key=lambda each: each.started_at, reverse=True)
        self.last_calls = calls[:RECENT_CALLS]

    def _follow_new_names(self, before: list[Contact]) -> None:
        """The family note goes to contacts by name, and must not stop when one is corrected."""
        if note := self.caller.family_note:
            names = {each.phone: each.name for each in self.caller.emergency_contacts}
            gone = (each for each in before if each.name not in names.values())
            renamed = {each.name: names.get(each.phone, each.name) for each in gone}
            to = [renamed.get(name, name) for name in note.to]
            self.caller.family_note = note.model_copy(update={"to": to})

    def _reschedule(self, before: Caller, now: datetime) -> None:
        caller, diary = self.caller, self.diary
        if caller.is_on_roll and not before.is_on_roll:
            diary.on_roll_since = now
        if caller.status != before.status:
            diary.status_since = now
        if caller.is_scheduled and not before.is_scheduled:
            diary.seen_until = now
        if caller.is_scheduled or before.is_scheduled or caller.away_until:
            diary.wake_at = now

    def _is_due(self, day: date, saved_at: datetime, local_now: datetime) -> bool:
        if not local_now.date() - FOLLOW_UPS_LAPSE <= day <= local_now.date():
            return False
        since = max(saved_at, datetime.combine(day, time(), local_now.tzinfo))
        return not any(call.started_at > since for call in self.last_calls)
