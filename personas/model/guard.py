"""Turns a model's stream into plain sentences, and finds those that must not be spoken."""

import re
from collections.abc import Iterator

from memory.basics import one_line
from memory.text import fold, sentences, take_sentences, without_title_stops
from personas.languages import DEFAULT_LANGUAGE, language_of, packs
from personas.model.classifier import likely_fault
from personas.pack import Fault

_ASIDE = (
    r"think|thinking|thought|reasoning|analysis|scratchpad|tool_call|function_call|script|style"
)
_OPENS_ASIDE = re.compile(rf"[<\[]({_ASIDE})\b[^<>\[\]]*[>\]]|```|<\|channel\|>", re.IGNORECASE)
_CLOSES_ASIDE = re.compile(rf"[<\[]/({_ASIDE})[>\]]|```|final<\|message\|>", re.IGNORECASE)
_UNOPENED = re.compile(rf".*[<\[]/({_ASIDE})[>\]]", re.IGNORECASE | re.DOTALL)
_MARKUP = [
    (re.compile(r"!?\[([^\]]*)\]\([^)]*\)"), r"\1"),  # a link
    (re.compile(r"<[^<>]*>|\[[^\]]*\]|【[^】]*】|https?://\S+"), ""),
    (
        re.compile(r"^\s*(\*[^*]+\*(?!\*)|[(（][^)）]*[)）])(?=\s*([A-Z\u3400-\u9fff]|$))"),
        "",
    ),  # *sighs*
    (re.compile(r"^\s*([#>•+-]+\s|(assistant|ai|kinline|助手)\s*[:：])\s*", re.IGNORECASE), ""),
    (
        re.compile(r"[*_`~#\u2190-\u2bff\ufe0f\u200d\U0001f000-\U0001ffff\x00-\x1f\ud800-\udfff]"),
        "",
    ),
]
_NOT_SPEECH = re.compile(r"[<>{}|\\\[\]]")


class Sentences:
    """Thinking, tool calls written out and code are left out, even if a tag comes in pieces."""

    def __init__(self) -> None:
        self._pending = ""
        self._aside = False

    def feed(self, piece: str) -> Iterator[str]:
        self._pending += piece
        while mark := (_CLOSES_ASIDE if self._aside else _OPENS_ASIDE).search(self._pending):
            before, self._pending = self._pending[: mark.start()], self._pending[mark.end() :]
            if not self._aside:
                yield from _plain(sentences(_UNOPENED.sub("", before)))
            self._aside = not self._aside
        if not self._aside:
            unopened = "/" in self._pending and _UNOPENED.match(self._pending)
            finished, self._pending = take_sentences(
                self._pending[unopened.end() if unopened else 0 :]
            )
            yield from _plain(finished)

    def finish(self) -> Iterator[str]:
        rest, self._pending = "" if self._aside else self._pending, ""
        return _plain(sentences(rest))


def fault_in(sentence: str) -> Fault | None:
    """The classifier reads all of it, so a fault cannot hide behind words that a rule excuses."""
    if _NOT_SPEECH.search(sentence):
        return "thinking"
    folded = as_read(sentence)
    return _broken_rule(folded) or likely_fault(folded, language_of(folded, DEFAULT_LANGUAGE))


def as_read(sentence: str) -> str:
    return fold(without_title_stops(sentence))


def _broken_rule(folded: str) -> Fault | None:
    """By the rules of every language, since a model may stray from the one that it was given."""
    for pack in packs().values():
        rest = pack.guard.harmless.sub("\n", folded)
        if fault := next(
            (name for name, sign in pack.guard.faults.items() if sign.search(rest)), None
        ):
            return fault
    return None


def _plain(found: list[str]) -> Iterator[str]:
    for sentence in found:
        for markup, replacement in _MARKUP:
            sentence = markup.sub(replacement, sentence)
        if any(map(str.isalpha, sentence)):
            yield one_line(sentence)
