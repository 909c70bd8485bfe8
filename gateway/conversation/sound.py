"""A call as audio, with our own voice detector, recogniser and voice."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from time import monotonic

from adapters.speech.engines import AT_ONCE
from adapters.telephony.line import Audio, Clear, Line, Mark
from gateway.conversation.drafts import Draft
from gateway.conversation.ears import Ear
from gateway.conversation.medium import LineEvent, Take
from gateway.conversation.speaker import AudioSpeaker, Speaker
from gateway.conversation.turn_taking import Fragment, TurnTaker
from gateway.speech import Speech
from memory.errors import SpeechFailed

log = logging.getLogger(__name__)

RECOGNITION_SECONDS = 10  # so this also bounds how long a call outlives its line
_DEAD_LINE_SECONDS = 60


class Sound:
    _ear: Ear
    _take: Take

    def __init__(self, line: Line, speech: Speech) -> None:
        self._line, self._speech = line, speech
        self.turns = TurnTaker()

    @property
    def is_dead(self) -> bool:
        return monotonic() - self._ear.fed_at > _DEAD_LINE_SECONDS

    def speaks(self, language: str) -> bool:
        return self._speech.voice.speaks(language)

    @contextmanager
    def listening(self, take: Take) -> Iterator[None]:
        self._take = take
        with self._speech.ears.open(self._on_frame) as self._ear:
            yield

    def events(self) -> AsyncIterator[LineEvent]:
        return self._line.events()

    async def feed(self, event: LineEvent) -> None:
        if isinstance(event, Audio):
            await self._ear.feed(event.mulaw)

    async def finish(self) -> None:
        await self._ear.finish()
        for event in self.turns.flush():
            self._take(event)

    async def words_in(
        self, fragment: Fragment, language: str, *, sure: bool, urgent: bool
    ) -> str | None:
        deadline = asyncio.get_running_loop().time() + RECOGNITION_SECONDS
        due = AT_ONCE if urgent else monotonic()
        for _ in range(2):
            try:
                async with asyncio.timeout_at(deadline):
                    return await self._speech.recogniser.recognise(
                        fragment.audio, language, sure=sure, due=due
                    )
            except SpeechFailed as error:
                log.error("The recogniser failed: %s", error)
            except TimeoutError:
                log.error("The recogniser gave no answer in %s s", RECOGNITION_SECONDS)
                break
        return None

    def speaker(self, draft: Draft) -> Speaker:
        return AudioSpeaker(draft, self._speech.voice, self._send)

    async def close(self) -> None:
        await self._line.close()

    def _on_frame(self, frame: bytes, probability: float) -> None:
        for event in self.turns.push(frame, probability):
            self._take(event)

    async def _send(self, order: Audio | Mark | Clear) -> None:
        if isinstance(order, Audio):
            self._ear.echo.play(order.mulaw, monotonic())
        elif isinstance(order, Clear):
            self._ear.echo.clear(monotonic())
        await self._line.send(order)
