"""A call as text, where the carrier does the speech. It gives the events that `TurnTaker` does."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Self

from adapters.telephony.line import Interrupted, Key, TextLine, Words
from gateway.conversation.drafts import Draft
from gateway.conversation.medium import LineEvent, Take
from gateway.conversation.speaker import Speaker, TextSpeaker
from gateway.conversation.turn_taking import SHORT_PAUSE_MS, Fragment, SpeechStarted, TurnEnded

_STALE_SECONDS = 2  # a sound, or a partial transcript, that nothing has followed
_PHRASE_SECONDS = 5  # the longest that one goes unscreened, or is expected to go on after a stall
_WORD = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+(?:['’][a-z]+)?")
_RUN_UP_WORDS = 6


class Relayed:
    is_dead = False  # silence sends nothing, so the socket's heartbeat watches the line
    _take: Take

    def __init__(self, line: TextLine) -> None:
        self._line = line
        self.pause_ms = 0
        self.speaking = self.in_turn = False
        self._partial = self._taken = ""  # of the phrase under way; each partial repeats the last
        self._uncut_since = 0.0
        self._quiet_since: float | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._closed = False

    @property
    def turns(self) -> Self:
        return self

    def speaks(self, language: str) -> bool:
        return self._line.speaks(language)

    @contextmanager
    def listening(self, take: Take) -> Iterator[None]:
        self._take = take
        try:
            yield
        finally:
            self._stop_timer()

    def events(self) -> AsyncIterator[LineEvent]:
        return self._line.events()

    async def feed(self, event: LineEvent) -> None:
        match event:
            case Words(text, final) if text or self._partial:
                self._start()
                self._partial = text or self._partial
                if final:
                    self._fall_quiet()
                    self._taken = ""
                elif monotonic() - self._uncut_since > _PHRASE_SECONDS:
                    self._cut()
            case Words(final=True):
                self._taken = ""
            case Interrupted() if not self.in_turn:
                self._start()
            case Key() if self.speaking and not self._partial:  # it was the key that interrupted
                self._stop_timer()
                self.speaking = self.in_turn = False

    async def finish(self) -> None:
        self._closed = True
        self._stop_timer()
        self.speaking = self.in_turn = False
        self._cut()

    async def words_in(
        self, fragment: Fragment, language: str, *, sure: bool, urgent: bool
    ) -> str | None:
        return fragment.text

    def speaker(self, draft: Draft) -> Speaker:
        return TextSpeaker(draft, self._line)

    async def close(self) -> None:
        await self._line.close()

    def reopen(self) -> None:
        if not (self.in_turn or self._closed):
            self.in_turn = True
            self._end_turn_when_due()

    @property
    def _quiet_ms(self) -> int:
        return round(1000 * (monotonic() - self._quiet_since)) if self._quiet_since else 0

    def _start(self) -> None:
        self._set_timer(_STALE_SECONDS, self._fall_quiet)
        if not self.speaking:
            self.speaking = self.in_turn = True
            self._uncut_since = monotonic()
            if self._quiet_ms > 1000 * _PHRASE_SECONDS:
                self._taken = ""
            self._take(SpeechStarted(self._quiet_ms))

    def _fall_quiet(self) -> None:
        self.speaking = False
        self._quiet_since = monotonic() - SHORT_PAUSE_MS / 1000  # the carrier has waited too
        self._cut()
        self._end_turn_when_due()

    def _cut(self) -> None:
        text, self._uncut_since = _new_in(self._partial, self._taken), monotonic()
        self._taken, self._partial = self._partial or self._taken, ""
        if any(map(str.isalnum, text)):
            self._take(Fragment(text=text))

    def _end_turn_when_due(self) -> None:
        """It looks again before long, since the words may shorten the wait."""
        if (left_ms := self.pause_ms - self._quiet_ms) > 0:
            self._set_timer(min(left_ms, SHORT_PAUSE_MS // 2) / 1000, self._end_turn_when_due)
        else:
            self._stop_timer()
            self.in_turn = False
            self._take(TurnEnded(self.pause_ms))

    def _set_timer(self, seconds: float, action: Callable[[], None]) -> None:
        self._stop_timer()
        self._timer = asyncio.get_running_loop().call_later(seconds, action)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()


def _new_in(text: str, taken: str) -> str:
    """Words that the carrier has revised come again, with enough before them to make sense."""
    words, old = list(_WORD.finditer(text)), _WORD.findall(taken)
    pairs = enumerate(zip(words, old, strict=False))
    revised = next((i for i, (word, was) in pairs if word[0].lower() != was.lower()), None)
    first = len(old) if revised is None else max(revised - _RUN_UP_WORDS, 0)
    if first == 0:
        return text
    return text[words[first].start() :] if first < len(words) else ""
