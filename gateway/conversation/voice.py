"""A phone call: joins the line, turn-taking, the recogniser and the voice to a conversation.

One task reads the line, and one takes events from the inbox in order. Barge-in and screening do
not go through the inbox, since neither can wait behind a slow recogniser.
"""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from time import monotonic
from typing import Any

from adapters.telephony.line import Audio, Key, Line, Mark
from gateway.background import Background
from gateway.conversation.conversation import Conversation, Draft
from gateway.conversation.ears import Ear
from gateway.conversation.speaker import Speaker
from gateway.conversation.turn_taking import Event, Fragment, SpeechStarted, TurnEnded, TurnTaker
from gateway.speech import Speech
from memory.errors import SpeechFailed
from personas.dialogue import Heard
from personas.listening import is_filler

log = logging.getLogger(__name__)

RECOGNITION_SECONDS = 10  # so this also bounds how long a call outlives its line
_ORDER_SECONDS = 1
_DANGER_WAITS_SECONDS = 10  # for the end of the turn
_DEAD_LINE_SECONDS = 60
_MOST_WAITING = 32  # events; past this the line is not read until some are dealt with


@dataclass(frozen=True)
class _Recognition:
    heard: asyncio.Task[Heard | None]


@dataclass(frozen=True)
class _Finished:
    speaker: Speaker


class _Silence:
    pass


class _News:
    pass


class _LineClosed:
    pass


_Event = (
    SpeechStarted | _Recognition | TurnEnded | Heard | _Finished | _Silence | _News | _LineClosed
)


class VoiceCall:
    def __init__(
        self,
        conversation: Conversation,
        line: Line,
        speech: Speech,
        hang_up: Callable[[], Coroutine[Any, Any, None]],
        *,
        pause_ms: int,
        silence_seconds: float,
        language: str,
    ) -> None:
        self._conversation, self._line, self._speech = conversation, line, speech
        self._hang_up, self._silence_seconds, self._language = hang_up, silence_seconds, language
        self._taker = TurnTaker(pause_ms)
        self._inbox: asyncio.Queue[_Event] = asyncio.Queue()  # bounded by _MOST_WAITING
        self._room = asyncio.Event()
        self._tasks = Background()
        self._recognising = 0
        self._latest: asyncio.Task[Heard | None] | None = None  # the last fragment's screening
        self._danger_since: float | None = None  # when this turn first needed safety words
        self._heard: Heard | None = None  # the caller's turn so far
        self._playing: Speaker | None = None
        self._prepared: Speaker | None = None
        self._insistent: Speaker | None = None  # safety words that speech does not interrupt
        self._live, self._leaving = True, False

    async def run(self) -> None:
        with self._speech.ears.open(self._on_frame) as ear:
            self._conversation.on_news = lambda: self._inbox.put_nowait(_News())
            self._tasks.start(self._read(ear))
            try:
                self._play(self._voice(self._conversation.greeting()))
                while not isinstance(event := await self._next_event(), _LineClosed):
                    await self._handle(event, ear)
            finally:
                await self._drop_prepared()
                await self._stop_playing()
                await self._conversation.close([self._heard] if self._heard else [])
                await self._tasks.stop()

    async def _read(self, ear: Ear) -> None:
        try:
            async for event in self._line.events():
                match event:
                    case Audio(mulaw):
                        await ear.feed(mulaw)
                    case Mark(name) if self._playing:
                        self._playing.mark_returned(name)
                    case Key(digit):
                        self._pause()
                        self._inbox.put_nowait(await self._conversation.hear_key(digit))
                if self._inbox.qsize() > _MOST_WAITING:
                    self._room.clear()
                    await self._room.wait()
        except Exception:
            log.exception("The line failed in call %s", self._conversation.call.id)
        self._live = False
        self._pause()
        await ear.finish()
        self._take(self._taker.flush())
        self._inbox.put_nowait(_LineClosed())

    def _on_frame(self, frame: bytes, probability: float) -> None:
        self._take(self._taker.push(frame, probability))

    def _take(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, Fragment):
                self._recognising += 1
                self._latest = self._tasks.start(self._screen(event.audio, self._latest))
                self._inbox.put_nowait(_Recognition(self._latest))
                continue
            if isinstance(event, SpeechStarted) and not self._holding_the_floor():
                self._pause()
            self._inbox.put_nowait(event)

    async def _screen(
        self, audio: bytes, before: asyncio.Task[Heard | None] | None
    ) -> Heard | None:
        words = await self._recognise(audio)
        if before:  # fragments are joined in order, but a plea does not wait long for a slow one
            await asyncio.wait([before], timeout=_ORDER_SECONDS)
        if words is None:
            return await self._conversation.fail_to_hear()
        return await self._conversation.hear(words) if any(map(str.isalnum, words)) else None

    async def _recognise(self, audio: bytes) -> str | None:
        """None if the recogniser failed, which is not the same as hearing no words."""
        person = self._conversation.scene.person
        stored = person.caller.language if person else None
        deadline = asyncio.get_running_loop().time() + RECOGNITION_SECONDS
        for _ in range(2):
            try:
                async with asyncio.timeout_at(deadline):
                    return await self._speech.recogniser.recognise(
                        audio, stored or self._language, sure=bool(stored)
                    )
            except SpeechFailed as error:
                log.error("The recogniser failed: %s", error)
            except TimeoutError:
                log.error("The recogniser gave no answer in %s s", RECOGNITION_SECONDS)
                break
        return None

    async def _next_event(self) -> _Event:
        self._room.set()
        busy = self._playing or self._taker.in_turn or not self._live
        try:
            async with asyncio.timeout(None if busy else self._silence_seconds):
                return await self._inbox.get()
        except TimeoutError:
            return _Silence()

    async def _handle(self, event: _Event, ear: Ear) -> None:
        match event:
            case SpeechStarted():
                await self._drop_prepared()
            case _Recognition(heard):
                await self._hear(await heard)
            case Heard():
                await self._drop_prepared()
                await self._answer(self._add_heard(event))
            case TurnEnded():
                await self._end_turn()
            case _Finished(speaker) if speaker is self._playing:
                await self._finish(speaker)
            case _Silence() if monotonic() - ear.fed_at > _DEAD_LINE_SECONDS:
                self._live = False
                self._tasks.start(self._line.close())
            case _Silence():
                await self._say(self._voice(self._conversation.draft_wordless(sound=False)))
        await self._tell_news()
        self._carry_on()

    async def _tell_news(self) -> None:
        """Never over the caller, and over our own voice only for an emergency."""
        their_turn = self._heard or self._taker.in_turn or self._recognising
        ours = self._playing and not self._conversation.has_urgent_news
        if not self._live or their_turn or ours:
            return
        if self._playing:
            await self._stop_playing()
        if draft := self._conversation.draft_news():
            await self._say(self._voice(draft))

    async def _hear(self, heard: Heard | None) -> None:
        self._recognising -= 1
        if heard:
            self._add_heard(heard)
        if not self._heard or self._only_nodding() or self._holding_the_floor():
            return
        await self._stop_playing()
        await self._drop_prepared()
        if self._danger_since and monotonic() - self._danger_since > _DANGER_WAITS_SECONDS:
            await self._answer(self._heard)  # the voice that never stops may be the television
            self._insistent = self._playing
        elif self._live and self._caller_is_quiet():
            self._prepared = self._voice(self._conversation.draft(self._heard))

    async def _end_turn(self) -> None:
        if self._holding_the_floor():
            return
        if self._heard and self._only_nodding():
            await self._conversation.note(self._heard)
            self._heard = self._danger_since = None
        elif self._heard:
            await self._answer(self._heard)
        elif self._live and not (self._playing or self._leaving):
            await self._say(self._voice(self._conversation.draft_wordless(sound=True)))

    async def _finish(self, speaker: Speaker) -> None:
        self._leaving = speaker.hangs_up
        await self._stop_playing()
        if speaker is self._insistent and self._heard and not self._taker.in_turn:
            await self._answer(self._heard)

    async def _answer(self, heard: Heard) -> None:
        await self._stop_playing()
        prepared = self._prepared
        self._prepared = self._heard = self._danger_since = None
        if prepared or self._live:
            await self._say(prepared or self._voice(self._conversation.draft(heard)))
        else:
            await self._conversation.commit(self._conversation.draft(heard))

    async def _say(self, speaker: Speaker) -> None:
        self._leaving = False
        await self._conversation.commit(speaker.draft)
        self._play(speaker)

    def _play(self, speaker: Speaker) -> None:
        self._playing = speaker
        speaker.pause()
        speaker.play(lambda finished: self._inbox.put_nowait(_Finished(finished)))
        self._carry_on()

    def _carry_on(self) -> None:
        """Once the caller's sound has come to nothing, go on speaking, or finish leaving."""
        if not (self._live and (self._caller_is_quiet() or self._holding_the_floor())):
            return
        if self._playing:
            self._playing.resume()
        elif self._leaving and not self._heard and not self._conversation.in_crisis:
            self._live = False
            self._tasks.start(self._hang_up())

    def _caller_is_quiet(self) -> bool:
        return not (self._taker.speaking or self._recognising)

    def _holding_the_floor(self) -> bool:
        return self._playing is not None and self._playing is self._insistent

    def _only_nodding(self) -> bool:
        return bool(self._playing and self._heard and is_filler(self._heard.text))

    def _add_heard(self, heard: Heard) -> Heard:
        if heard.screening or self._conversation.awaiting_answer:
            self._danger_since = self._danger_since or monotonic()
        self._heard = self._heard + heard if self._heard else heard
        return self._heard

    def _voice(self, draft: Draft) -> Speaker:
        return Speaker(draft, self._speech.voice, self._line)

    def _pause(self) -> None:
        if self._playing:
            self._playing.pause()

    async def _stop_playing(self) -> None:
        if speaker := self._playing:
            self._playing = None
            words, interrupted = await speaker.stop()
            await self._conversation.said(words, interrupted=interrupted)

    async def _drop_prepared(self) -> None:
        if speaker := self._prepared:
            self._prepared = None
            await speaker.stop()
