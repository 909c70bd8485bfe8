"""What can be known of passages before there is a query."""

import re
from collections.abc import Iterator, Sequence
from math import log1p

import numpy as np

from memory.search.languages import Detail, details
from memory.search.passages import Passage
from memory.search.terms import plain, terms

_SENTENCE = re.compile(r"([^.!?。！？\n]+)([.!?。！？\n]*)")

# What a passage is worth whatever the query, in the points that ranking adds up.
_NEWS = 0.5  # times the log of how many terms a turn is the first in its call to use
_TAKEN_UP = 0.4  # the same, for those of them that the next turn repeats
_ASKING = -1.5  # times the share of it that is a question, which resembles a query but answers none
_SAVED = 4.0  # a memory, fact or note was thought worth keeping, so it goes before chatter
_IMPORTANCE = 0.05  # enough to break ties

TRAITS = np.dtype(
    [
        ("length", np.int32),  # in terms
        ("place", np.int32),  # how many turns of its call came before it
        ("day", np.int32),
        ("worth", np.float32),
        ("voice", np.int64),  # the hash of the speaker's name, or failing that of the role
        ("kind", np.int64),  # a hash too
        ("tells", np.uint8),  # the details that it gives; what was saved may give any
    ],
    align=True,
)


class Group:
    """Passages analysed once: one call's turns in order, or unrelated passages of other kinds.

    Terms are held as Python's hashes, so a group means nothing to another process. The arrays are
    held as bytes, which join much faster than thousands of small arrays do.
    """

    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = passages
        self.meanings = [_meaning(passage) for passage in passages]
        self.speakers = {passage.speaker for passage in passages if passage.speaker}
        readings = [_Reading(text) for text in self.meanings]
        self.terms = np.array([key for each in readings for key in each.terms], np.int64).tobytes()
        self.asked = bytes(asked for each in readings for asked in each.asked)
        self.traits = np.array(list(_traits(passages, readings)), TRAITS).tobytes()


class _Reading:
    def __init__(self, text: str) -> None:
        self.terms: list[int] = []
        self.asked: list[bool] = []  # for each term, whether it stands in a question
        self.folded = ""
        for sentence, end in _SENTENCE.findall(text):
            folded = plain(sentence)
            found = terms(folded)
            self.terms += map(hash, found)
            self.asked += ["?" in end or "？" in end] * len(found)
            self.folded += f"{folded}\n"


def _meaning(passage: Passage) -> str:
    return f"{passage.label.replace('_', ' ')}: {passage.text}" if passage.label else passage.text


def _traits(passages: Sequence[Passage], readings: list[_Reading]) -> Iterator[tuple[float, ...]]:
    used: set[int] = set()
    replies = [*readings, _Reading("")][1:]
    for place, (passage, reading) in enumerate(zip(passages, readings, strict=True)):
        news = set(reading.terms) - used
        used |= news
        is_turn = passage.kind == "turn"
        worth = _turn_worth(reading, news, replies[place]) if is_turn else _SAVED
        yield (
            len(reading.terms),
            place if is_turn else 0,
            passage.date.toordinal(),
            worth + _IMPORTANCE * passage.importance,
            hash(passage.speaker or passage.role),
            hash(passage.kind),
            details("tells", reading.folded + passage.text) if is_turn else sum(Detail),
        )


def _turn_worth(reading: _Reading, news: set[int], reply: _Reading) -> float:
    """People are later asked about their news, not about how they responded to another's."""
    return (
        _NEWS * log1p(len(news))
        + _TAKEN_UP * log1p(len(news.intersection(reply.terms)))
        + _ASKING * sum(reading.asked) / max(len(reading.asked), 1)
    )
