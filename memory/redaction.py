"""Takes something that is to be forgotten out of text, turns and documents.

It goes a sentence at a time. A sentence goes if it has the gist of what is being forgotten, so
"your son is moving" goes with "my son is moving". What was made from a call that told it (the
bot's answer, the summary, the notes) is held to a stricter test: it goes if it has a trace, which
is any word that only the forgotten sentences supplied.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from memory import documents
from memory.call_log import LoggedCall, Turn
from memory.documents import DATE, Content, StoredVersion
from memory.gist import gist, terms
from memory.memories import Memory, Source
from memory.text import count_words, fold

FORGOTTEN = "[forgotten]"

Traces = frozenset[str]
Test = Callable[[str], bool]

# A sentence, or the part of one that is inside or outside quotation marks.
_PIECE = re.compile(r'[^\s“”"「」](?:[^\n“”"「」.!?。！？]|[.!?](?=[^\s”"]))*[.!?。！？]*')
_REPEATED = re.compile(rf"({re.escape(FORGOTTEN)})( ?\1)+")
_ENOUGH_OF_A_GIST = 0.8
_FEWEST_WORDS = 3  # for a sentence with a gist of one word to be known again


class Redaction(BaseModel):
    words: list[str] = []  # what is to be forgotten, as it was said or saved
    topic: str | None = None  # or everything on one subject
    sources: list[Source] = []  # turns that it is known to have come from
    memory_ids: list[str] | None = None  # if given, these memories go and no others

    def tells(self, text: str) -> bool:
        found = terms(text)
        if any(
            len(each & found) >= math.ceil(_ENOUGH_OF_A_GIST * len(each)) for each in self._gists
        ):
            return True
        return any(each & found and phrase in fold(text) for each, phrase in self._phrases)

    def scrub(self, text: str, traces: Traces = frozenset()) -> str:
        return _without(text, lambda piece: self.tells(piece) or bool(traces & terms(piece)))

    def scrub_turns(self, call_id: str, turns: list[Turn]) -> Traces:
        """Redact the turns in place."""
        cited = {source.turn for source in self.sources if source.call_id == call_id}
        before = [turn.text for turn in turns]
        for index, turn in enumerate(turns):
            turn.text = self._scrub_cited(turn.text) if index in cited else self.scrub(turn.text)
            if self.topic and turn.role == "caller" and turn.text != before[index]:
                turn.text = FORGOTTEN  # "He is in prison. It was a car." is all on the subject
        theirs = [
            index for index, turn in enumerate(turns) if turn.role == "caller" or index in cited
        ]
        if not (told := [index for index in theirs if turns[index].text != before[index]]):
            return frozenset()
        left = terms("\n".join(turns[index].text for index in theirs))
        traces = gist("\n".join(before[index] for index in told)) - left
        for index in told:
            if index + 1 < len(turns) and turns[index + 1].role == "assistant":
                answer = before[index + 1]
                if self.scrub(answer, traces) != answer:  # the rest of it is on the subject too
                    turns[index + 1].text = FORGOTTEN
        return traces

    def scrub_call(self, call: LoggedCall) -> Traces:
        """Redact an entry in place, and mark it if that changed it."""
        before = call.model_dump_json()
        traces = self.scrub_turns(call.id, call.transcript or [])
        if not call.transcript and any(source.call_id == call.id for source in self.sources):
            traces = gist("\n".join(self.words))  # the transcript has expired
        call.summary = self.scrub(call.summary, traces)
        call.purpose = call.purpose and self.scrub(call.purpose)
        call.metadata.news = [
            each for each in call.metadata.news if self.scrub(each, traces) == each
        ]
        call.metadata.redacted |= call.model_dump_json() != before
        return traces

    def scrub_context(self, context: str, traces: Traces = frozenset()) -> str:
        return "\n".join(
            line
            for line in context.split("\n")
            if line.startswith("#") or not (self.tells(line) or traces & terms(line))
        )

    def covers(self, memory: Memory, traces: Mapping[str, Traces]) -> bool:
        if self.memory_ids is not None:
            return memory.id in self.memory_ids
        its_traces = traces.get(memory.source.call_id or "", frozenset())
        return self.tells(f"{memory.key or ''} {memory.content}") or bool(
            its_traces & terms(memory.content)
        )

    def scrub_history(
        self, history: list[StoredVersion], traces: Mapping[str, Traces]
    ) -> list[StoredVersion]:
        """A value is redacted the same way wherever it stands, so the patches still replay."""
        derived = set(_derived(history, traces))

        def goes(path: tuple[str, ...], piece: str) -> bool:
            if (path[0], piece) in derived or self.tells(piece):
                return True
            named = _named(path)  # {"likes": ["tea"]} tells "likes tea"
            return bool(named) and self.tells(f"{named} {piece}")

        def scrubbed(value: Any, path: tuple[str, ...]) -> Any:
            if isinstance(value, dict):
                inner = ((key, (*path, key)) for key in value)
                return {k: scrubbed(value[k], at) for k, at in inner if not self.tells(_named(at))}
            if isinstance(value, list):
                items = ((each, scrubbed(each, path)) for each in value)
                return [new for old, new in items if new is not None or old is None]
            if not isinstance(value, str):
                return None if value is None or goes(path, str(value)) else value
            text = _without(value, lambda piece: goes(path, piece))
            return None if text == FORGOTTEN != value else text

        return [each.model_copy(update={"patch": scrubbed(each.patch, ())}) for each in history]

    def _scrub_cited(self, text: str) -> str:
        said = {fold(piece) for piece in self._sentences}
        scrubbed = _without(text, lambda piece: self.tells(piece) or fold(piece) in said)
        return FORGOTTEN if scrubbed == text and FORGOTTEN not in text else scrubbed

    @cached_property
    def _sentences(self) -> list[str]:
        return [piece for words in self.words for piece in _PIECE.findall(words)]

    @cached_property
    def _gists(self) -> set[frozenset[str]]:
        """One word is too little to go by, unless it was named as the subject."""
        gists = {each for each in map(gist, self._sentences) if len(each) > 1}
        return gists | ({gist(self.topic or "")} - {frozenset()})

    @cached_property
    def _phrases(self) -> list[tuple[frozenset[str], str]]:
        long_enough = (each for each in self._sentences if count_words(each) >= _FEWEST_WORDS)
        return [(gist(each), fold(each)) for each in long_enough if len(gist(each)) == 1]


def _without(text: str, goes: Test) -> str:
    scrubbed = _PIECE.sub(lambda piece: FORGOTTEN if goes(piece[0]) else piece[0], text)
    return text if scrubbed == text else _REPEATED.sub(r"\1", scrubbed)


def _named(path: tuple[str, ...]) -> str:
    return " ".join(key for key in path if not DATE.match(key))


def _derived(
    history: list[StoredVersion], traces: Mapping[str, Traces]
) -> Iterator[tuple[str, str]]:
    """What the calls that told it added to a document and has a trace, with its top-level key."""
    by_source = {f"call:{call_id}": each for call_id, each in traces.items()}
    if not any(entry.source in by_source for entry in history):
        return
    before: Content = {}
    for version in documents.replay(history):
        if its_traces := by_source.get(version.source):
            for change in documents.compare(before, version.content):
                for piece in set(_pieces(change.after)) - set(_pieces(change.before)):
                    if its_traces & terms(piece):
                        yield change.path[0], piece
        before = version.content


def _pieces(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _pieces(part)
    elif value is not None:
        yield from _PIECE.findall(str(value))
