"""Opens conversations with what is known of the caller, and keeps track of the live ones."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from gateway.alerts.desk import AlertDesk
from gateway.conversation.conversation import Conversation
from gateway.journal import CallSaved, Journal
from gateway.settings import Settings
from memory.basics import now
from memory.calls import LEASE_SECONDS, RINGING_SECONDS, Call, Calls
from memory.errors import SharedNumber, StoreDown
from memory.people import People
from memory.person import Person
from memory.phones import country_of
from memory.store import within
from personas.bot import Bot, Scene
from personas.languages import DEFAULT_LANGUAGE, usual_language

log = logging.getLogger(__name__)

_CONTEXT_SECONDS = 1

End = Callable[[], Awaitable[object]]


class Conversations:
    def __init__(
        self,
        settings: Settings,
        bot: Bot,
        people: People,
        calls: Calls,
        journal: Journal,
        desk: AlertDesk,
    ) -> None:
        self._settings, self._bot, self._people, self._calls = settings, bot, people, calls
        self._journal, self._desk = journal, desk
        self._expected: dict[str, tuple[Call, Person | None]] = {}
        self._live: dict[str, End] = {}
        self._idle = asyncio.Event()
        self._idle.set()

    def __len__(self) -> int:
        return len(self._live)

    def expect(self, call: Call, person: Person | None) -> None:
        """Keep what was loaded before dialling, in case the store is down when they answer."""
        self._expected[call.id] = call, person
        asyncio.get_running_loop().call_later(RINGING_SECONDS, self._expected.pop, call.id, None)

    @asynccontextmanager
    async def open(
        self, call: Call, end: End, speaks: Callable[[str], bool] = lambda _: True
    ) -> AsyncIterator[Conversation]:
        """`end` closes the channel. Whoever holds the conversation then closes that."""
        self._live[call.id] = end
        self._idle.clear()
        try:
            call, scene = await self._brief(call, speaks)
            await self._journal.write(call.id, CallSaved(call=call))
            yield Conversation(call, scene, self._bot, self._journal, self._desk, speaks)
        finally:
            self._live.pop(call.id, None)
            if not self._live:
                self._idle.set()

    async def end(self, call_id: str) -> None:
        if end := self._live.get(call_id):
            await end()

    async def end_all(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await asyncio.gather(*map(self.end, list(self._live)))
                await self._idle.wait()

    async def renew_leases(self) -> None:
        await self._calls.keep_open(list(self._live), LEASE_SECONDS)

    async def _brief(self, call: Call, speaks: Callable[[str], bool]) -> tuple[Call, Scene]:
        call, person = self._expected.pop(call.id, (call, None))
        missing = shared = False
        try:
            async with within(_CONTEXT_SECONDS):
                if call.direction == "outbound":
                    call = await self._calls.find(call.id) or call
                person = await self._people.find(call.who)
        except SharedNumber:
            shared = True  # we cannot tell who is speaking, so nobody's memory is opened
        except StoreDown:
            missing = person is None and not call.who.anonymous
        context = person.prompt_context if person else ""
        call = call.model_copy(
            update={
                "status": "in-progress",
                "answered_at": now(),
                "who": person.caller.handle if person else call.who,
                "prompt_context": call.prompt_context or context,
                "context_missing": missing,
            }
        )
        language = usual_language(person, self._settings.language)
        if not speaks(language):
            log.warning("No voice for %s. Set KINLINE_TTS__VOICES__%s.", language, language.upper())
        return call, Scene(
            channel=call.channel,
            language=language if speaks(language) else DEFAULT_LANGUAGE,
            country=country_of(call.who.phone) or self._settings.region,
            person=person,
            prompt_context=context,
            context_missing=missing or shared,
            anonymous=call.who.anonymous,
            purpose=call.purpose,
        )
