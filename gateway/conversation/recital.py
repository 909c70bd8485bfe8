"""One reply that the carrier voices: what to send it next, and how much the caller has heard.

The carrier stops when it is talked over, and says how far it got. So an answer that comes with no
such report means that all was heard. Otherwise the position is reckoned from the clock.
"""

from dataclasses import replace

from adapters.telephony.line import EndOfReply, Sentence
from gateway.conversation.playback import opening
from memory.text import join

# On the slow side, so that a farewell is not cut off.
_SECONDS_TO_START, _SECONDS_A_LETTER, _SECONDS_A_CHARACTER = 0.5, 0.075, 0.25
_FIRST_IDEOGRAPH = "\u2e80"


class Recital:
    def __init__(self) -> None:
        self._sentences: list[Sentence] = []
        self._first = 0  # of those sent since the last interruption
        self._spans: list[tuple[float, float]] = []  # when each of them starts and ends
        self._reached = 0.0  # in sentences
        self._complete = self._ended = False
        self.paused = False

    def add(self, sentence: Sentence) -> None:
        self._sentences.append(sentence)

    def end_reply(self) -> None:
        self._complete = True

    def next_order(self, now: float, *, insistent: bool) -> Sentence | EndOfReply | None:
        if self.paused or self._ended:
            return None
        for sentence in self._sentences[self._first + len(self._spans) :]:
            start = max([now + _SECONDS_TO_START, *(end for _, end in self._spans[-1:])])
            self._spans.append((start, start + _seconds(sentence)))
            return replace(sentence, insistent=insistent)
        self._ended = self._complete
        return EndOfReply() if self._ended else None

    @property
    def is_open(self) -> bool:
        """The carrier would queue whatever came next behind it, as more of the same reply."""
        return bool(self._spans) and not self._ended

    def interrupted(self, after: str) -> None:
        """The sentence that it stopped in will be sent again, if the reply goes on."""
        letters, self._reached = _letters(after), self._first
        for sentence in self._sentences[self._first :][: len(self._spans)]:
            length = _letters(sentence.text) or 1
            self._reached += min(max(letters, 0) / length, 1)
            letters -= length
        self._first, self._spans = int(self._reached), []
        self._ended, self.paused = False, True

    def answered(self) -> None:
        self._reached = max(self._reached, self._first + len(self._spans))

    def pause(self, now: float) -> None:
        """It holds back what has not been sent. Only the carrier can stop the rest."""
        self._settle(now)
        self.paused = True

    def resume(self) -> None:
        self.paused = False

    def finished(self, now: float) -> bool:
        self._settle(now)
        return self._complete and self._reached >= len(self._sentences)

    def heard(self) -> tuple[str, bool]:
        whole, share = int(self._reached), self._reached % 1
        texts = [sentence.text for sentence in self._sentences]
        parts = texts[:whole] + [opening(text, share) for text in texts[whole : whole + 1]]
        return join(parts), not self._complete or whole < len(texts)

    def _settle(self, now: float) -> None:
        played = (min(max(now - start, 0) / (end - start), 1) for start, end in self._spans)
        self._reached = max(self._reached, self._first + sum(played))


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _seconds(sentence: Sentence) -> float:
    whole_syllables = sum(char.isdigit() or char >= _FIRST_IDEOGRAPH for char in sentence.text)
    letters = len(sentence.text) - whole_syllables
    return (whole_syllables * _SECONDS_A_CHARACTER + letters * _SECONDS_A_LETTER) / sentence.speed
