"""Everything about one caller that a conversation needs, held as one record."""

from datetime import datetime

from pydantic import BaseModel

from memory.call_log import LoggedCall
from memory.callers import Caller, Details, Enrolment, KeyFact
from memory.documents import Content, DocType, Document
from memory.errors import NotFound

RECENT_CALLS = 3


class Person(BaseModel):
    caller: Caller
    all_facts: list[KeyFact] = []
    documents: dict[DocType, Document] = {}
    last_calls: list[LoggedCall] = []  # newest first, without transcripts
    prompt_context: str = ""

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

    def content(self, doc_type: DocType) -> Content:
        return self.documents[doc_type].content if doc_type in self.documents else {}

    def enrol(self, enrolment: Enrolment, now: datetime) -> None:
        for field in enrolment.model_fields_set & Details.model_fields.keys():
            if getattr(self.caller, field) != getattr(enrolment, field):
                setattr(self.caller, field, getattr(enrolment, field))
                self.caller.updated_at = now
        for fact in enrolment.key_facts:
            if not any(fact.repeats(known) for known in self.key_facts):
                self.all_facts.append(KeyFact(**dict(fact), created_at=now))
                self.caller.updated_at = now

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
