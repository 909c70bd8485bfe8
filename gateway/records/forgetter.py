"""Forgets one thing about a caller: in the store, in its file, and in conversations under way."""

from collections.abc import Callable
from contextlib import suppress

from pydantic import BaseModel

from gateway.compaction import Compaction
from memory import forgetting
from memory.callers import Handle
from memory.calls import Calls
from memory.errors import SharedNumber, UnknownCaller
from memory.people import People
from memory.redaction import Redaction
from memory.search.finder import Finder

_CHANNEL = "kinline:forgotten"


class Notice(BaseModel):
    """Tells every replica to drop its copies. With no redaction, the person has been erased."""

    subjects: list[str]
    redaction: Redaction | None = None


class Forgetter:
    def __init__(
        self, people: People, calls: Calls, finder: Finder, compaction: Compaction
    ) -> None:
        self._people, self._calls, self._finder = people, calls, finder
        self._compaction = compaction

    async def forget(self, who: Handle, redaction: Redaction, call_id: str | None = None) -> None:
        """`call_id` is the call in which it was asked, which may be all that there is of them."""
        await self._compaction.request()
        if call_id:
            await forgetting.forget_in_call(self._calls, call_id, redaction)
        with suppress(UnknownCaller, SharedNumber):
            person = await self._people.get(who)
            await forgetting.forget(self._people, self._calls, person, redaction)
            await self.announce(
                Notice(subjects=await self._people.subjects(person), redaction=redaction)
            )
            await self._finder.prune(person.caller.handle)
        await self._compaction.request()  # again, in case one has run meanwhile

    async def announce(self, notice: Notice) -> None:
        await self._people.store.publish(_CHANNEL, notice.model_dump_json())

    async def listen(self, receive: Callable[[Notice], None]) -> None:
        def take(message: str) -> None:
            notice = Notice.model_validate_json(message)
            if notice.redaction is None:
                self._finder.drop(notice.subjects[0])
            receive(notice)

        await self._people.store.listen(_CHANNEL, take)
