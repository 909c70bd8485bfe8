"""Opens conversations with what is known of the caller, and keeps track of the live ones."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

from gateway.background import Background
from gateway.conversation.chat import Chat, ChatLine
from gateway.conversation.conversation import Conversation
from gateway.conversation.reception import Reception
from gateway.conversation.replier import Replier
from gateway.records.forgetter import Notice
from gateway.records.records import Records
from gateway.settings import Settings
from memory.basics import new_id, now, shorten
from memory.call import Call
from memory.callers import Handle
from memory.calls import LEASE_SECONDS, RINGING_SECONDS
from memory.errors import SharedNumber, StoreDown, UnknownCaller
from memory.person import Person
from memory.phones import country_of
from memory.redaction import Redaction
from memory.search.passages import Passage
from memory.store import within
from personas.bot import Scene
from personas.languages import DEFAULT_LANGUAGE, packs, usual_language
from personas.recollection import fit_for_a_bot

log = logging.getLogger(__name__)

_TO_END = "kinline:to-end"  # a channel of call ids
_CONTEXT_SECONDS = 1
_MOST_RECALLED, _LONGEST_RECALLED = 8, 1000  # passages, and characters in each

End = Callable[[], Awaitable[object]]


class Conversations:
    def __init__(self, settings: Settings, replier: Replier, records: Records) -> None:
        self._settings, self._replier, self._records = settings, replier, records
        self._people, self._calls = records.people, records.calls
        self._expected: dict[str, tuple[Call, Person | None]] = {}
        self._live: dict[str, End] = {}
        self._briefed: dict[str, Conversation] = {}
        self._tasks = Background()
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
            call, scene, reception = await self._brief(call, speaks)
            conversation = Conversation(
                call, scene, reception, self._replier, self._records, speaks
            )
            if call.who.id and not (scene.person or scene.context_missing):
                conversation.disown()  # erased since their token was made
            self._briefed[call.id] = conversation
            await conversation.begin()
            with self._records.load.holding(call), self._records.desk.watch(conversation.see_alert):
                yield conversation
        finally:
            self._briefed.pop(call.id, None)
            self._live.pop(call.id, None)
            if not self._live:
                self._idle.set()

    async def chat(
        self, who: Handle, line: ChatLine, end: End, language: str | None = None
    ) -> None:
        """`language` is the client's. It is for greeting somebody whose own is not known."""
        call = Call(
            id=new_id("call"),
            channel="chat",
            direction="inbound",
            who=who,
            status="in-progress",
            created_at=now(),
        )
        async with self.open(call, end) as conversation:
            if language and language in packs():
                scene = conversation.scene
                conversation.scene = replace(scene, language=usual_language(scene.person, language))
            await Chat(conversation, line, self._settings.chat_idle_seconds).run()

    def chats(self) -> list[Conversation]:
        return [each for each in self._briefed.values() if each.call.channel == "chat"]

    def under_way_with(self, *subjects: str | None) -> list[Conversation]:
        """On this replica, the oldest first."""
        return [
            each
            for each in self._briefed.values()
            if each.call.who.subject in set(subjects) - {None}
        ]

    async def end(self, call_id: str) -> None:
        if end := self._live.get(call_id):
            await end()

    async def end_anywhere(self, call_id: str) -> None:
        if call_id in self._live:
            return await self.end(call_id)
        return await self._records.store.publish(_TO_END, call_id)

    async def listen(self) -> None:
        """For another replica's request to end a conversation that is held here."""
        await self._records.store.listen(_TO_END, lambda id_: self._tasks.start(self.end(id_)))

    async def end_all(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await asyncio.gather(*map(self.end, list(self._live)))
                await self._idle.wait()

    async def renew_leases(self) -> None:
        await self._calls.keep_open(list(self._live), LEASE_SECONDS)
        calls = (each.call for each in self._briefed.values())
        await self._records.lines.hold(call for call in calls if call.channel == "voice")

    def take_notice(self, notice: Notice) -> None:
        for call_id, (call, _) in list(self._expected.items()):
            if call.who.subject in notice.subjects:
                self._expected[call_id] = call.model_copy(update={"prompt_context": ""}), None
        for conversation in self._briefed.values():
            if conversation.call.who.subject not in notice.subjects:
                continue
            if notice.redaction:
                self._tasks.start(self._redact(conversation, notice.redaction))
            else:
                conversation.disown()

    async def close(self) -> None:
        await self._tasks.stop()

    async def _redact(self, conversation: Conversation, redaction: Redaction) -> None:
        await conversation.redact(redaction)
        with suppress(StoreDown, SharedNumber, UnknownCaller):
            conversation.refresh(await self._people.get(conversation.call.who))

    async def _recall(self, who: Handle, words: str) -> list[Passage]:
        """A reply cannot wait long, and can do without."""
        if self._records.load.is_strained:
            return []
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

    async def _brief(
        self, call: Call, speaks: Callable[[str], bool]
    ) -> tuple[Call, Scene, Reception]:
        answered = call.model_dump(include={"carrier", "carrier_call_id"})
        call, person = self._expected.pop(call.id, (call, None))
        missing, known, household = False, None, list[Person]()
        try:
            async with within(_CONTEXT_SECONDS):
                if call.direction == "outbound":
                    call = await self._calls.find(call.id) or call
                person, household = await self._find(call)
                await self._records.aliases.read()
        except StoreDown:
            missing = person is None and not call.who.anonymous
            known = self._records.standby.find(call.who)
        known = person or known
        call = call.model_copy(
            update={
                "status": "in-progress",
                "answered_at": now(),
                "who": known.caller.reached_at(call.who) if known else call.who,
                **answered,
                "prompt_context": call.prompt_context or (person.prompt_context if person else ""),
                "context_missing": missing,
            }
        )
        scene, shared = self._scene(call, person, speaks), len(household) > 1
        if person or not shared:
            expected = person or call.direction == "outbound"
            return call, scene, Reception(call, [scene] if expected else [], shared=shared)
        scenes = [self._scene(call, each, speaks) for each in household]
        if len({each.language for each in scenes}) == 1:
            scene = replace(scene, language=scenes[0].language)
        scene = replace(scene, context_missing=True, shared_line=True)
        can_ask = all(each.name for each in household)
        return call, scene, Reception(call, scenes if can_ask else [], shared=True)

    async def _find(self, call: Call) -> tuple[Person | None, list[Person]]:
        """Whose call it is, if that is plain, and everybody living at the number."""
        who = call.who
        there = await self._people.at(who.address) if who.phone and who.address else []
        living = [each for each in there if each.caller.status != "deceased"] or there
        living.sort(key=lambda each: each.caller.created_at)
        if who.id or not who.phone:
            return await self._people.find(who), living
        return (living[0] if len(living) == 1 else None), living

    def _scene(self, call: Call, person: Person | None, speaks: Callable[[str], bool]) -> Scene:
        persona = self._records.cast.persona_for(person)
        if fixed := self._settings.pause_ms:
            persona = persona.model_copy(update={"pause_ms": fixed, "response_delay": 0})
        language = self._records.cast.language_for(person)
        if not speaks(language):
            log.warning("No voice for %s. Set KINLINE_TTS__VOICES__%s.", language, language.upper())
        return Scene(
            channel=call.channel,
            language=language if speaks(language) else DEFAULT_LANGUAGE,
            country=country_of(call.who.phone) or self._settings.region,
            person=person,
            prompt_context=person.prompt_context if person else "",
            context_missing=call.context_missing,
            anonymous=call.who.anonymous,
            purpose=call.purpose,
            errand=call.errand,
            call_id=call.id,
            persona=persona,
            aliases=self._records.aliases.last_read,
            recall=partial(self._recall, person.caller.handle if person else call.who),
        )
