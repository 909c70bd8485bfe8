"""Voices one reply, a sentence at a time. Its audio goes nowhere but into its own playback, so
nothing from a reply that was dropped can reach a later one."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, suppress
from time import monotonic

from adapters.speech.engines import Voice
from adapters.telephony.line import Line
from gateway.conversation.conversation import Draft
from gateway.conversation.playback import Playback
from memory.errors import SpeechFailed
from memory.text import sentences, take_sentences
from personas.bot import HangUp

log = logging.getLogger(__name__)

_SENTENCE_SECONDS = 15
_SECONDS_AHEAD = 8
_SECONDS_AHEAD_OF_A_DRAFT = 2  # it may never be played
_CHECK_SECONDS = 0.25


class Speaker:
    def __init__(self, draft: Draft, voice: Voice, line: Line) -> None:
        """Starts making audio at once, and sends none until `play`."""
        self.draft, self._voice, self._line = draft, voice, line
        self.hangs_up = False
        self._playback = Playback(secrets.token_hex(4))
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

    def mark_returned(self, name: str) -> None:
        self._playback.mark_returned(name, monotonic())
        self._changed.set()

    async def stop(self) -> tuple[str, bool]:
        """Returns the words that were heard, and whether the reply was cut short."""
        self._playback.pause(monotonic())
        heard = self._playback.heard()
        self._maker.cancel()
        await self._send()  # the clear, if that is still to go
        if self._player:
            self._player.cancel()
        return heard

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
            while order := self._playback.next_order(monotonic()):
                await self._line.send(order)

    async def _make(self) -> None:
        try:
            async for sentence in self._sentences():
                while self._far_enough_ahead():  # noqa: ASYNC110 - it is the clock that moves on
                    await asyncio.sleep(_CHECK_SECONDS)
                self._playback.end_sentence(sentence, whole=await self._synthesise(sentence))
                self._changed.set()
        except Exception:
            log.exception("A reply failed part way")
        self._playback.end_reply()
        self._changed.set()

    def _far_enough_ahead(self) -> bool:
        enough = _SECONDS_AHEAD if self._player else _SECONDS_AHEAD_OF_A_DRAFT
        return self._playback.seconds_ahead(monotonic()) > enough

    async def _sentences(self) -> AsyncIterator[str]:
        unfinished = ""
        async with aclosing(self.draft.pieces) as pieces:
            async for piece in pieces:
                if isinstance(piece, HangUp):
                    self.hangs_up = True
                    continue
                finished, unfinished = take_sentences(unfinished + piece)
                for sentence in finished:
                    yield sentence
        for sentence in sentences(unfinished):
            yield sentence

    async def _synthesise(self, sentence: str) -> bool:
        for _ in range(2):
            begun = False
            try:
                async with asyncio.timeout(_SENTENCE_SECONDS):
                    async for audio in self._voice.speak(sentence, self.draft.language):
                        begun = True
                        self._playback.add_audio(audio)
                        self._changed.set()
                return True
            except (SpeechFailed, TimeoutError) as error:
                log.error("The voice failed: %s", str(error) or "it timed out")
                if begun or isinstance(error, TimeoutError):
                    break
        return False
