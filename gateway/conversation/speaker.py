"""Voices one reply, a sentence at a time. What it makes goes nowhere but into its own playback, so
nothing from a reply that was dropped can reach a later one."""

import asyncio
import logging
import secrets
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, suppress
from time import monotonic

from adapters.speech.engines import AT_ONCE, Voice
from adapters.telephony.line import (
    Audio,
    Clear,
    EndOfReply,
    Interrupted,
    Key,
    Mark,
    Sentence,
    TextLine,
    Words,
)
from gateway.conversation.drafts import Draft
from gateway.conversation.playback import Playback
from gateway.conversation.recital import Recital
from gateway.conversation.stopwatch import Stopwatch
from memory.errors import SpeechFailed
from memory.text import sentences, take_sentences
from personas.bot import HangUp, Transfer

log = logging.getLogger(__name__)

_SENTENCE_SECONDS = 15
_SECONDS_AHEAD = 8
_SECONDS_AHEAD_OF_A_DRAFT = 2  # it may never be played
_CHECK_SECONDS = 0.25


class Speaker(ABC):
    _playback: Playback | Recital

    def __init__(self, draft: Draft) -> None:
        """Starts on the reply at once, and sends none of it until `play`."""
        self.draft, self.stopwatch = draft, Stopwatch()
        self.ending: HangUp | Transfer | None = None
        self.insistent = False  # safety words that speech does not interrupt
        self._changed = asyncio.Event()
        self._sending = asyncio.Lock()
        self._maker = asyncio.create_task(self._make())
        self._player: asyncio.Task[None] | None = None

    def play(self, on_finished: Callable[["Speaker"], None]) -> None:
        self._player = asyncio.create_task(self._play(on_finished))

    def pause(self) -> None:
        self._playback.pause(monotonic())
        self._changed.set()

    def resume(self) -> None:
        self._playback.resume()
        self._changed.set()

    @abstractmethod
    def notice(self, event: Mark | Key | Words | Interrupted) -> None:
        """Something from the line that may tell how far the reply has played."""

    async def stop(self) -> tuple[str, bool]:
        """Returns the words that were heard, and whether the reply was cut short."""
        self._playback.pause(monotonic())
        heard = self._playback.heard()
        self._maker.cancel()
        await self._send()  # the clear, if that is still to go
        if self._player:
            self._player.cancel()
        return heard

    @abstractmethod
    async def _add(self, sentence: str) -> None: ...

    @abstractmethod
    async def _send_next(self) -> bool: ...

    async def _play(self, on_finished: Callable[["Speaker"], None]) -> None:
        while True:
            self._changed.clear()
            await self._send()
            if self._playback.finished(monotonic()):
                return on_finished(self)
            with suppress(TimeoutError):  # a mark may never come
                async with asyncio.timeout(_CHECK_SECONDS):
                    await self._changed.wait()

    async def _send(self) -> None:
        async with self._sending:
            while await self._send_next():
                self.stopwatch.answer()

    async def _make(self) -> None:
        try:
            async for sentence in self._sentences():
                self.stopwatch.lap("reply")
                await self._add(sentence)
                self._changed.set()
        except Exception:
            log.exception("A reply failed part way")
        self._playback.end_reply()
        self._changed.set()

    async def _sentences(self) -> AsyncIterator[str]:
        unfinished = ""
        async with aclosing(self.draft.pieces) as pieces:
            async for piece in pieces:
                if isinstance(piece, HangUp | Transfer):
                    self.ending = piece
                    continue
                finished, unfinished = take_sentences(unfinished + piece)
                for sentence in finished:
                    yield sentence
        for sentence in sentences(unfinished):
            yield sentence


class AudioSpeaker(Speaker):
    _playback: Playback

    def __init__(
        self, draft: Draft, voice: Voice, send: Callable[[Audio | Mark | Clear], Awaitable[None]]
    ) -> None:
        super().__init__(draft)
        self._playback, self._voice, self._order = Playback(secrets.token_hex(4)), voice, send

    def notice(self, event: Mark | Key | Words | Interrupted) -> None:
        if isinstance(event, Mark):
            self._playback.mark_returned(event.name, monotonic())
            self._changed.set()

    async def _add(self, sentence: str) -> None:
        while self._far_enough_ahead():  # noqa: ASYNC110 - it is the clock that moves on
            await asyncio.sleep(_CHECK_SECONDS)
        self._playback.end_sentence(sentence, whole=await self._synthesise(sentence))

    async def _send_next(self) -> bool:
        if order := self._playback.next_order(monotonic()):
            await self._order(order)
        return order is not None

    def _far_enough_ahead(self) -> bool:
        enough = _SECONDS_AHEAD if self._player else _SECONDS_AHEAD_OF_A_DRAFT
        return self._playback.seconds_ahead(monotonic()) > enough

    async def _synthesise(self, sentence: str) -> bool:
        language, persona, now = self.draft.language, self.draft.persona, monotonic()
        voice, speed = persona.voice.get(language), persona.speech_speed
        due = AT_ONCE if self.draft.is_about_safety else now + self._playback.seconds_ahead(now)
        for _ in range(2):
            begun = False
            try:
                async with asyncio.timeout(_SENTENCE_SECONDS):
                    async for audio in self._voice.speak(
                        sentence, language, voice=voice, speed=speed, due=due
                    ):
                        begun = True
                        self.stopwatch.lap("voice")
                        self._playback.add_audio(audio)
                        self._changed.set()
                return True
            except (SpeechFailed, TimeoutError) as error:
                log.error("The voice failed: %s", str(error) or "it timed out")
                if begun or isinstance(error, TimeoutError):
                    break
        return False


class TextSpeaker(Speaker):
    _playback: Recital

    def __init__(self, draft: Draft, line: TextLine) -> None:
        super().__init__(draft)
        self._playback, self._line = Recital(), line

    def notice(self, event: Mark | Key | Words | Interrupted) -> None:
        match event:
            case Interrupted(after):
                self._playback.interrupted(after)
            case Words(text=""):
                pass
            case Key() | Words(final=True) if not self.insistent:
                self._playback.answered()
        self._changed.set()

    async def stop(self) -> tuple[str, bool]:
        heard = await super().stop()
        if self._playback.is_open:
            await self._line.send(EndOfReply())
        return heard

    async def _add(self, sentence: str) -> None:
        self._playback.add(Sentence(sentence, self.draft.language, self.draft.persona.speech_speed))

    async def _send_next(self) -> bool:
        if order := self._playback.next_order(monotonic(), insistent=self.insistent):
            await self._line.send(order)
        return order is not None
