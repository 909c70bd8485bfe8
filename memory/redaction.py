"""Takes something that is to be forgotten out of text, turns and documents.

It goes a sentence at a time. A sentence goes if it has the gist of what is being forgotten, so
"your son is moving" goes with "my son is moving". A short gist fits too much, so then the sentence
must say little else: "my son rang to say he is ill" does not go with "my son rang".

What was made from a call that told it (the bot's answer, the summary, the notes) is held to a
stricter test. It goes if it has a trace, which is any word that only the forgotten sentences gave.
"""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from memory import documents
from memory.basics import FORGOTTEN, one_line
from memory.call_log import LoggedCall, Turn
from memory.documents import DATE, Content, StoredVersion
from memory.gist import gist, terms, weight
from memory.memories import Memory, Source
from memory.text import blank_out, count_words, fold, pieces, without_title_stops

Traces = frozenset[str]

_ENOUGH_OF_A_GIST = 0.8
_SLIGHT, _DISTINCTIVE = 2, 4  # words in a gist
_FEWEST_WORDS = 2  # in all, for a slight sentence to be known again word for word


class Redaction(BaseModel):
    words: list[str] = []  # what is to be forgotten, as it was said or saved
    topic: str | None = None  # or everything on one subject
    sources: list[Source] = []  # turns that it is known to have come from
    memory_ids: list[str] | None = None  # if given, these memories go and no others

    def tells(self, text: str) -> bool:
        found = terms(text)
        if self._topic and self._topic <= found:
            return True
        return any(
            _shares(wanted, found) and _says_little_else(text, wanted, sentence)
            for sentence, wanted in self._gists.items()
        )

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
                answer, text = turns[index + 1], before[index + 1]
                # The rest of it is on the subject too. So is the companion's, in other words.
                if answer.moves or self.scrub(text, traces) != text:
                    answer.text, answer.moves = FORGOTTEN, ()
        return traces

    def scrub_call(self, call: LoggedCall) -> Traces:
        """Redact an entry in place, and mark it if that changed it."""
        before = call.model_dump_json()
        traces = self.scrub_turns(call.id, call.transcript or [])
        if not call.transcript and any(source.call_id == call.id for source in self.sources):
            traces = gist("\n".join(self.words))  # the transcript has expired
        call.summary = self.scrub(call.summary, traces)
        call.purpose = call.purpose and self.scrub(call.purpose)
        for quotes in (call.metadata.news, call.metadata.troubles):
            quotes[:] = [each for each in quotes if self.scrub(each, traces) == each]
        call.metadata.redacted |= call.model_dump_json() != before
        return traces

    def scrub_context(self, context: str, traces: Traces = frozenset()) -> str:
        quoted = [json.dumps(one_line(each), ensure_ascii=False) for each in self.words if each]

        def goes(line: str) -> bool:
            return self.scrub(line, traces) != line or any(each in line for each in quoted)

        return "\n".join(line for line in context.split("\n") if line[:1] == "#" or not goes(line))

    def covers(self, memory: Memory, traces: Mapping[str, Traces]) -> bool:
        if self.memory_ids is not None:
            return memory.id in self.memory_ids
        its_traces = traces.get(memory.source.call_id or "", frozenset())
        told = self.scrub(memory.content, its_traces) != memory.content
        return not memory.pinned and (told or self.tells(f"{memory.key or ''} {memory.content}"))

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
        return [piece for words in self.words for piece in pieces(words)]

    @cached_property
    def _topic(self) -> frozenset[str]:
        return gist(self.topic or "")

    @cached_property
    def _gists(self) -> dict[str, frozenset[str]]:
        long_enough = (each for each in self._sentences if count_words(each) >= _FEWEST_WORDS)
        return {fold(each): found for each in long_enough if (found := gist(each))}


def _shares(wanted: frozenset[str], found: frozenset[str]) -> bool:
    return len(wanted & found) >= math.ceil(_ENOUGH_OF_A_GIST * len(wanted))


def _says_little_else(text: str, wanted: frozenset[str], sentence: str) -> bool:
    if (size := weight(wanted)) >= _DISTINCTIVE:
        return True
    folded = fold(without_title_stops(text))
    return any(
        _shares(wanted, terms(part))
        and weight(gist(part)) - size <= max(size - _SLIGHT, 0)
        and (size >= _SLIGHT or sentence in part)
        for part in (folded, *folded.splitlines())
    )


def _without(text: str, goes: Callable[[str], bool]) -> str:
    return blank_out(text, goes, FORGOTTEN)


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
        yield from pieces(str(value))
