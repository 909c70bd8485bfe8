"""Opens conversations with what is known of the caller, and keeps track of the live ones."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

from gateway.background import Background
from gateway.conversation.conversation import Conversation
from gateway.records.forgetter import Notice
from gateway.records.records import Records
from gateway.settings import Settings
from memory.basics import now, shorten
from memory.callers import Handle
from memory.calls import LEASE_SECONDS, RINGING_SECONDS, Call
from memory.errors import SharedNumber, StoreDown, UnknownCaller
from memory.person import Person
from memory.phones import country_of
from memory.redaction import Redaction
from memory.search.passages import Passage
from memory.store import within
from personas.bot import Bot, Scene
from personas.languages import DEFAULT_LANGUAGE, usual_language
from personas.recollection import fit_for_a_bot

log = logging.getLogger(__name__)

_CONTEXT_SECONDS = 1
_MOST_RECALLED, _LONGEST_RECALLED = 8, 1000  # passages, and characters in each

End = Callable[[], Awaitable[object]]


class Conversations:
    def __init__(self, settings: Settings, bot: Bot, records: Records) -> None:
        self._settings, self._bot, self._records = settings, bot, records
        self._people, self._calls = records.people, records.calls
        self._expected: dict[str, tuple[Call, Person | None]] = {}
        self._live: dict[str, End] = {}
        self._briefed: dict[str, Conversation] = {}
        self._refreshing = Background()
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
            conversation = Conversation(call, scene, self._bot, self._records, speaks)
            if call.who.id and not (scene.person or scene.context_missing):
                conversation.disown()  # erased since their token was made
            self._briefed[call.id] = conversation
            await conversation.begin()
            with self._records.desk.watch(conversation.see_alert):
                yield conversation
        finally:
            self._briefed.pop(call.id, None)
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

    def take_notice(self, notice: Notice) -> None:
        for call_id, (call, _) in list(self._expected.items()):
            if call.who.subject in notice.subjects:
                self._expected[call_id] = call.model_copy(update={"prompt_context": ""}), None
        for conversation in self._briefed.values():
            if conversation.call.who.subject not in notice.subjects:
                continue
            if notice.redaction:
                self._refreshing.start(self._redact(conversation, notice.redaction))
            else:
                conversation.disown()

    async def close(self) -> None:
        await self._refreshing.stop()

    async def _redact(self, conversation: Conversation, redaction: Redaction) -> None:
        await conversation.redact(redaction)
        with suppress(StoreDown, SharedNumber, UnknownCaller):
            conversation.refresh(await self._people.get(conversation.call.who))

    async def _recall(self, who: Handle, words: str) -> list[Passage]:
        """A reply cannot wait long, and can do without."""
        with suppress(StoreDown, SharedNumber, UnknownCaller):
            async with within(_CONTEXT_SECONDS):
                dossier = await self._people.open(who)
                found = await self._records.finder.search(
                    dossier, words, _MOST_RECALLED, patient=False
                )
                brief = (
                    replace(each, text=shorten(each.text, _LONGEST_RECALLED)) for each in found
                )
                return await asyncio.to_thread(list, filter(fit_for_a_bot, brief))
        return []

    async def _brief(self, call: Call, speaks: Callable[[str], bool]) -> tuple[Call, Scene]:
        answered = call.model_dump(include={"carrier", "carrier_call_id"})
        call, person = self._expected.pop(call.id, (call, None))
        missing = shared = False
        known = None
        try:
            async with within(_CONTEXT_SECONDS):
                if call.direction == "outbound":
                    call = await self._calls.find(call.id) or call
                person = await self._people.find(call.who)
        except SharedNumber:
            shared = True  # we cannot tell who is speaking, so nobody's memory is opened
        except StoreDown:
            missing = person is None and not call.who.anonymous
            known = self._records.standby.find(call.who)
        known = person or known
        context = person.prompt_context if person else ""
        call = call.model_copy(
            update={
                "status": "in-progress",
                "answered_at": now(),
                "who": known.caller.reached_at(call.who) if known else call.who,
                **answered,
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
            shared_line=shared,
            purpose=call.purpose,
            persona=self._records.cast.persona_for(person),
            recall=partial(self._recall, call.who),
        )
