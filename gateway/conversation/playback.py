"""One spoken reply: what to send the carrier next, and how much the caller has really heard.

A sentence is heard when its mark comes back. A clear may return marks that never played, or none
at all, so it starts a new take and marks from earlier takes mean nothing. Between marks, and if one
never comes, the position is reckoned from the clock.
"""

from dataclasses import dataclass

from adapters.speech.audio import RATE
from adapters.telephony.line import Audio, Clear, Mark
from memory.text import join

_MOST_IN_A_MESSAGE = RATE  # one second
_MARK_OVERDUE_SECONDS = 3
_AS_GOOD_AS_HEARD = RATE * 4 // 10  # a sentence ends in a breath, and its mark takes time to return
_REPEATED_ON_RESUMING = RATE * 3 // 10


@dataclass(frozen=True)
class _Sentence:
    text: str
    start: int
    end: int


class Playback:
    def __init__(self, name: str) -> None:
        self._name, self._take = name, 0
        self._audio = bytearray()
        self._sentences: list[_Sentence] = []
        self._sent = self._reached = 0  # offsets in the audio
        self._marked = self._heard = 0  # numbers of sentences
        self._marks: dict[str, int] = {}
        self._runs_dry_at = 0.0
        self._clear_owed = self._gaps = self._complete = False
        self.paused = False

    def add_audio(self, audio: bytes) -> None:
        self._audio += audio

    def end_sentence(self, text: str, *, whole: bool = True) -> None:
        """The audio since the last sentence says `text`, unless the voice failed part way."""
        start = self._sentences[-1].end if self._sentences else 0
        self._gaps |= not whole
        if len(self._audio) > start:
            self._sentences.append(_Sentence(text if whole else "", start, len(self._audio)))

    def end_reply(self) -> None:
        self._complete = True

    def next_order(self, now: float) -> Audio | Mark | Clear | None:
        if self._clear_owed:
            self._clear_owed = False
            return Clear()
        if self.paused:
            return None
        unmarked = self._sentences[self._marked : self._marked + 1]
        end = min(
            unmarked[0].end if unmarked else len(self._audio), self._sent + _MOST_IN_A_MESSAGE
        )
        if self._sent < end:
            audio, self._sent = bytes(self._audio[self._sent : end]), end
            self._runs_dry_at = max(self._runs_dry_at, now) + len(audio) / RATE
            return Audio(audio)
        if unmarked:
            self._marked += 1
            name = f"{self._name}.{self._take}.{self._marked}"
            self._marks[name] = self._marked
            return Mark(name)
        return None

    def mark_returned(self, name: str, now: float) -> None:
        if self._marks.get(name, 0) > self._heard:
            self._heard = self._marks[name]
            self._runs_dry_at = now + (self._sent - self._heard_to) / RATE

    def pause(self, now: float) -> None:
        """Stop the sound at once, and keep the rest."""
        if self.paused:
            return
        self._settle(now)
        self._clear_owed |= self._sent > self._heard_to
        position = self._position(now)
        for playing in self._sentences[self._heard : self._heard + 1]:
            position = min(position, playing.end)  # with no mark, the next cannot have begun
            if playing.end - position <= min(_AS_GOOD_AS_HEARD, (playing.end - playing.start) / 4):
                self._heard += 1
        self._reached = max(self._reached, position)
        self._sent = max(self._heard_to, position - _REPEATED_ON_RESUMING)
        self._marked, self._marks, self._runs_dry_at = self._heard, {}, 0.0
        self._take += 1
        self.paused = True

    def resume(self) -> None:
        self.paused = False

    def seconds_ahead(self, now: float) -> float:
        return (len(self._audio) - self._position(now)) / RATE

    def finished(self, now: float) -> bool:
        self._settle(now)
        return self._complete and self._heard == len(self._sentences)

    def heard(self) -> tuple[str, bool]:
        """Once paused or finished: the words that were played, and whether any were not."""
        parts = [sentence.text for sentence in self._sentences[: self._heard]]
        for cut in self._sentences[self._heard : self._heard + 1]:
            share = max(self._reached - cut.start, 0) / (cut.end - cut.start)
            parts.append(opening(cut.text, share))
        cut_short = self._gaps or not self._complete or self._heard < len(self._sentences)
        return join(parts), cut_short

    @property
    def _heard_to(self) -> int:
        return self._sentences[self._heard - 1].end if self._heard else 0

    def _position(self, now: float) -> int:
        queued = int(max(self._runs_dry_at - now, 0) * RATE)
        return max(self._sent - queued, self._heard_to)

    def _settle(self, now: float) -> None:
        long_played = self._position(now - _MARK_OVERDUE_SECONDS)
        while self._heard < self._marked and self._sentences[self._heard].end <= long_played:
            self._heard += 1


def opening(text: str, share: float) -> str:
    part = text[: int(len(text) * share)]
    if " " in text:
        part = part.rpartition(" ")[0]
    return f"{part}…" if part else ""
