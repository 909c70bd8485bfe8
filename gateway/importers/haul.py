"""What an importer has read, and how it is stored: whole or not at all, and only once."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from memory import history, logbook, shelf
from memory.basics import now, stable_id
from memory.call_log import LoggedCall
from memory.callers import Enrolment, Handle
from memory.documents import Content, DocType
from memory.dossier import Dossier
from memory.memories import NewMemory
from memory.people import People


class Found(NamedTuple):
    memory: NewMemory
    at: datetime | None
    name: str  # with its time, this tells it from the others without holding its words


@dataclass
class Haul:
    enrolment: Enrolment = field(default_factory=Enrolment)
    documents: dict[DocType, Content] = field(default_factory=dict)
    memories: list[Found] = field(default_factory=list)
    calls: list[LoggedCall] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # for the user to see

    async def store(self, people: People, who: Handle) -> dict[str, Any]:
        async def edit(dossier: Dossier) -> dict[str, Any]:
            person, facts = dossier.person, len(dossier.person.all_facts)
            left_out = self.left_out + self._enrol(dossier)
            gaps = {
                doc_type: {k: v for k, v in content.items() if k not in person.content(doc_type)}
                for doc_type, content in self.documents.items()
            }
            history.update(dossier, gaps, "import")
            async with shelf.changing(dossier) as memories:
                known = len(memories.by_id)
                for memory, at, name in self.memories:
                    # Or importing again would bring back one that has been forgotten.
                    if await dossier.is_first(stable_id("import", f"{at} {name}")):
                        memories.save(memory, _on_their_clock(at, dossier))
            calls = [call for call in self.calls if await _is_news(dossier, call)]
            for call in calls:
                await logbook.add(dossier, call)
            added = {
                "key_facts": len(person.all_facts) - facts,
                "memories": len(memories.by_id) - known,
                "calls": len(calls),
            }
            return {"caller": person.caller, "added": added, "left_out": left_out}

        return await people.edit(who, edit, create=True)

    def _enrol(self, dossier: Dossier) -> list[str]:
        """An old file must not undo what staff have done since, so it only fills gaps."""
        person, passed_over = dossier.person, []
        retired = {fact.wording for fact in person.all_facts if fact.retired_at}
        wanted: dict[str, Any] = {
            "key_facts": [f for f in self.enrolment.key_facts if f.wording not in retired]
        }
        for name in sorted(self.enrolment.model_fields_set - {"key_facts"}):
            ours, theirs = getattr(person.caller, name), getattr(self.enrolment, name)
            if not (ours or (name == "medications" and person.past_medications)):
                wanted[name] = theirs
            elif ours != theirs:
                passed_over.append(f"{name}, since the record has its own")
        person.enrol(Enrolment(**wanted), now())
        return passed_over


async def _is_news(dossier: Dossier, call: LoggedCall) -> bool:
    logged = await logbook.entry(dossier, call.id)
    return logged is None or 0 < len(logged.transcript or []) < len(call.transcript or [])


def _on_their_clock(moment: datetime | None, dossier: Dossier) -> datetime:
    if moment is None:
        return now()
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=dossier.person.caller.local(moment.astimezone()).tzinfo)
    return min(moment.astimezone(UTC), now())
