"""What an agent can do. Each docstring is that tool's description."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field
from pydantic_core import to_json

from gateway.outreach.dialler import CallRequest
from gateway.records.records import Records
from gateway.records.shapes import CallEnd, MemoryFilter, Page, PersonaUpdate, Query
from gateway.validation import from_fields, given
from memory.call_log import Direction
from memory.callers import Handle
from memory.errors import BadInput, NotFound, UnknownCaller
from memory.memories import Memory, NewMemory
from memory.search.passages import Kind

Result = dict[str, Any]
Dial = Callable[[CallRequest], Awaitable[Result]]
Phone = Annotated[
    str | None,
    Field(description="The caller: a number such as +12025550123, their id, or user:NAME."),
]
Document = dict[str, Any] | None

_AGENT = "agent"


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else to_json(value).decode()


# Typed as plain text, or the SDK would parse text that happens to be JSON.
Value = Annotated[str, BeforeValidator(_as_text)]


class Tools:
    def __init__(self, records: Records, dial: Dial, only: Handle | None = None) -> None:
        """With `only`, the agent need name nobody, and can reach nobody else."""
        self._records, self._dial, self._only = records, dial, only

    async def persona_get_caller(self, phone: Phone = None) -> Result:
        """First, before every call: load what is known of a caller, and their prompt_context."""
        with suppress(UnknownCaller):
            known = await self._records.profiles.get(await self._who(phone))
            message = "Pass prompt_context as the purpose of the call."
            return known | {"caller": known["caller"].for_a_bot(), "message": message}
        return {
            "found": False,
            "caller": None,
            "persona": None,
            "prompt_context": "",
            "recent_calls": [],
            "message": "This is a new caller. Introduce yourself, and get to know them.",
        }

    async def place_call(
        self, to: Phone = None, purpose: str | None = None, greeting: str | None = None
    ) -> Result:
        """Ring a caller. Give their prompt_context as purpose, and keep the call_id for the log."""
        await self._who(to, "to")
        fields = given(to=to or await self._own_id(), purpose=purpose, greeting=greeting)
        placed = await self._dial(from_fields(CallRequest, fields))
        return placed | {"message": "The call is being placed. Log it when it has ended."}

    async def persona_log_call(
        self,
        summary: str,
        phone: Phone = None,
        purpose: str | None = None,
        duration_seconds: int | float | None = None,
        direction: Direction | None = None,
        call_id: str | None = None,
    ) -> Result:
        """After every call: log its topics, decisions, feelings and follow-ups.

        The call_id from place_call attaches the transcript. An unknown caller is created.
        """
        fields = given(
            summary=summary,
            purpose=purpose,
            duration_seconds=duration_seconds,
            direction=direction,
            call_id=call_id,
        )
        who, end = await self._who(phone), from_fields(CallEnd, fields)
        logged = await self._records.reported_calls.log(who, end)
        return {"call": logged["call"], "message": "Logged. Now call persona_update_docs."}

    async def persona_update_docs(
        self,
        phone: Phone = None,
        soul: Document = None,
        identity: Document = None,
        memory: Document = None,
    ) -> Result:
        """Straight after persona_log_call: save what you learnt. Each change is a new version.

        soul is how they talk, as {"pace": "slow"}. identity is facts, as {"likes": ["tea"]}.
        memory is this call's notes, as {"2026-03-21": "..."}. All merge with what is there.
        """
        who, documents = await self._who(phone), given(soul=soul, identity=identity, memory=memory)
        if not any(documents.values()):
            return {"document_versions": {}, "updated": [], "message": "Nothing was given to save."}
        update = from_fields(PersonaUpdate, {"documents": documents})
        return await self._records.versions.update(who, update, _AGENT) | {"message": "Saved."}

    async def user_memory(
        self,
        action: Literal["save", "recall", "list", "forget"],
        key: str | None = None,
        value: Value = "",
        phone: Phone = None,
    ) -> Result:
        """Save, recall, list or forget a fact about a caller by key, such as preference_style.

        forget also takes a memory's id, and cannot be undone.
        """
        who, remembered = await self._who(phone), self._records.remembered
        if action == "list":
            return {"memories": [_keyed(each) for each in await self._listed(who)]}
        if not (key := (key or "").strip()):
            raise BadInput(f"key: it is needed to {action} a memory")
        if action == "save":
            if not value.strip():
                raise BadInput("value: it is needed to save a memory")
            return {"success": True, **_keyed(await self._save(who, content=value, key=key))}
        if action == "recall":
            with suppress(NotFound):
                return {"found": True, **_keyed(await remembered.get(who, key))}
            return {"found": False, "key": key, "value": None}
        with suppress(NotFound):
            return {"success": True, "key": key, **await remembered.forget(who, key)}
        return {"success": True, "key": key, "forgotten": []}

    async def store_memory(
        self, content: str, importance: int = 5, tags: list[str] | None = None, phone: Phone = None
    ) -> Result:
        """Remember something about a caller, at an importance from 1 to 10."""
        fields = given(content=content, importance=importance, tags=tags)
        memory = await self._save(await self._who(phone), **fields)
        return {"memory": memory, "message": f"Stored, at importance {memory.importance}."}

    async def search_memories(
        self, query: str, limit: int = 5, kind: Kind | None = None, phone: Phone = None
    ) -> Result:
        """Find what bears on a question among a caller's memories, facts, notes and past words."""
        if not query.strip():
            raise BadInput("query: it is empty")
        wanted = from_fields(Query, given(q=query, limit=limit, kind=kind))
        with suppress(UnknownCaller):
            return await self._records.remembered.search(await self._who(phone), wanted)
        return {"results": []}

    async def get_context(self, limit: int = 10, phone: Phone = None) -> Result:
        """At the start of a conversation: a caller's most important memories, in brief."""
        page = from_fields(Page, {"limit": limit})
        with suppress(UnknownCaller):
            return await self._records.remembered.digest(await self._who(phone), page)
        return {"context": "", "memories": []}

    async def _save(self, who: Handle, **fields: Any) -> Memory:
        new = from_fields(NewMemory, fields | {"source": {"by": _AGENT}})
        return await self._records.remembered.save(who, new)

    async def _listed(self, who: Handle) -> list[Memory]:
        with suppress(UnknownCaller):
            return list((await self._records.remembered.page(who, MemoryFilter()))["memories"])
        return []

    async def _who(self, typed: str | None, field: str = "phone") -> Handle:
        if not typed:
            if self._only is None:
                raise BadInput(f"{field}: it is needed, to say which caller is meant")
            return self._only
        who = self._records.who(typed)
        if self._only not in (None, who):
            person = await self._records.people.find(self._only)
            if not (person and who.subject in (person.caller.id, *person.caller.addresses)):
                raise BadInput(f"{field}: this server is kept to one caller, so leave it out")
        return self._only or who

    async def _own_id(self) -> str:
        return (await self._records.people.get(await self._who(None))).caller.id


def _keyed(memory: Memory) -> Result:
    return {"key": memory.key or memory.id, "value": memory.content}
