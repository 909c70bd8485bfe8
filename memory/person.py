"""Everything about one caller that a conversation needs, held as one record."""

from collections import defaultdict
from datetime import date, datetime, time, timedelta
from typing import Self

from pydantic import BaseModel
from pydantic_core import from_json, to_json

from memory.basics import Record, Timestamp
from memory.call_log import LoggedCall
from memory.callers import Caller, Details, Enrolment, KeyFact, Medication
from memory.documents import DATE, Content, DocType, Document
from memory.errors import BadInput, NotFound
from memory.gist import mentions
from memory.memories import Memory

RECENT_CALLS = 3
MOST_FACTS = 1000
FOLLOW_UPS_LAPSE = timedelta(days=30)
_PAGE = "memory:"


class OpenAlert(BaseModel):
    level: str
    kinds: list[str]
    created_at: Timestamp


class PastMedications(BaseModel):
    until: Timestamp
    medications: list[Medication]


class Person(Record):
    caller: Caller
    all_facts: list[KeyFact] = []
    past_medications: list[PastMedications] = []  # oldest first
    documents: dict[DocType, Document] = {}
    last_calls: list[LoggedCall] = []  # newest first, without transcripts
    foremost: list[Memory] = []
    open_alerts: list[OpenAlert] = []
    prompt_context: str = ""

    def pack(self) -> dict[str, str]:
        """The memory document goes in a field a month, so that a call does not rewrite years."""
        pages: dict[str, Content] = defaultdict(dict)
        for key, value in self.content("memory").items():
            pages[key[:7] if DATE.match(key) else "undated"][key] = value
        fields = {_PAGE + month: to_json(page).decode() for month, page in pages.items()}
        return fields | {
            "json": self.model_dump_json(exclude={"documents": {"memory": {"content"}}})
        }

    @classmethod
    def unpack(cls, fields: dict[str, str]) -> Self | None:
        if person := super().unpack(fields):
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
    def mood(self) -> float | None:
        moods = (call.metadata.mood for call in self.last_calls)
        return next((mood for mood in moods if mood is not None), None)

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
        medications = self.caller.medications
        for field in enrolment.model_fields_set & Details.model_fields.keys():
            if getattr(self.caller, field) != getattr(enrolment, field):
                setattr(self.caller, field, getattr(enrolment, field))
                self.caller.updated_at = now
        if medications != self.caller.medications:
            self.past_medications.append(PastMedications(until=now, medications=medications))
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

    def _is_due(self, day: date, saved_at: datetime, local_now: datetime) -> bool:
        if not local_now.date() - FOLLOW_UPS_LAPSE <= day <= local_now.date():
            return False
        since = max(saved_at, datetime.combine(day, time(), local_now.tzinfo))
        return not any(call.started_at > since for call in self.last_calls)
