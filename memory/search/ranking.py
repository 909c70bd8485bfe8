"""Ranks one caller's passages against a query.

Each kind of evidence earns a passage points, and the most points win. An answer seldom repeats the
words of its question, so a turn also earns from the turns round it and from its call. A memory,
fact or note counts as a call of its own.
"""

from collections.abc import Collection, Iterator, Sequence
from datetime import date

import numpy as np
from numpy.typing import NDArray

from memory.search.concordance import Concordance, Matches
from memory.search.dates import Period
from memory.search.groups import TRAITS, Group
from memory.search.languages import Detail
from memory.search.layout import Layout, Scores
from memory.search.passages import Kind, Passage
from memory.search.queries import Query, read_query

_Mask = NDArray[np.bool_]

# Points for words, given in full to the best match.
_WORDS = 6.0
_WORDS_OF_CALL = 1.5
_SATURATION, _LENGTH_PENALTY = 1.0, 0.5  # BM25's k1 and b
_ASIDE = 0.25  # how much a term counts when it names a speaker or a date
_RARE = 3  # a term is rare if no more passages than this hold it
# How much of a term's weight reaches the turn so many places on. Speakers alternate, so two places
# on is the same person going on. A term in a question reaches the reply whole.
_REACH = {-2: 0.5, -1: 0.5, 1: 0.5, 2: 0.7, 3: 0.4, 4: 0.4}

# Points for meaning, times the cosine.
_LIKENESS = 4.0
_LIKENESS_OF_NEIGHBOURS = {1: 1.5, 2: 1.5}
_LIKENESS_OF_CALL = 4.0
_ALIKE = 0.35  # the least cosine that is evidence by itself
_SAVED_ALIKE = 5.0  # for the cosine above that: what was saved may be in another language
_WORDS_BESIDE_MEANING = 0.75  # the two overlap, so words give up some of their points

# Points for being what the query asks for.
_NAMED_SPEAKER = 3.0
_LIKELY_SPEAKER = 1.5
_ON_THE_DATE = 3.0
_GIVES_DETAIL = 2.0
_TOLD_WITHIN_DAYS = 7  # what happened on a date is often told at the next call


class Index:
    """Never changes once it is built, so threads can share it."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self.passages = [passage for group in groups for passage in group.passages]
        self._traits = np.frombuffer(b"".join(group.traits for group in groups), TRAITS)
        self._concordance = Concordance(groups, self._traits["length"])
        self._calls = Layout(self._traits["place"], max(_REACH))
        self._speakers = {speaker for group in groups for speaker in group.speakers}
        self._saved = self._traits["kind"] != hash("turn")

    def search(
        self,
        query: str,
        limit: int,
        *,
        today: date,
        kinds: Collection[Kind] | None = None,
        likeness: NDArray[np.float32] | None = None,
    ) -> list[Passage]:
        """Best first. `likeness` is each passage's cosine to the query, or NaN if not yet known."""
        wanted = read_query(query, today, self._speakers)
        if not self.passages or wanted.is_blank:
            return []
        dated = self._within(wanted.periods)
        matches = self._concordance.find(wanted.terms)
        emphasis = _emphasis(matches, wanted, dated.any())
        points, found = self._for_content(matches, emphasis, likeness)
        points += _ON_THE_DATE * dated + self._for_speaker(wanted) + self._for_details(wanted)
        points += self._traits["worth"]
        found |= dated
        if kinds is not None:
            found &= np.isin(self._traits["kind"], [hash(kind) for kind in kinds])
        return self._best(self._holders_first(points, matches, emphasis), found, limit)

    def memories_holding(self, text: str) -> Iterator[Passage]:
        """Letter for letter, so that part of a word is enough."""
        memories, wanted = (e for e in self.passages if e.kind == "memory"), text.casefold()
        return (each for each in memories if wanted in each.text.casefold())

    def _for_content(
        self, matches: Matches, emphasis: Scores, likeness: Scores | None
    ) -> tuple[Scores, _Mask]:
        """Points for words and meaning, and which passages have any such evidence."""
        words, calls = self._word_shares(matches, emphasis), self._call_shares(matches, emphasis)
        points = _WORDS * words + _WORDS_OF_CALL * calls
        if likeness is None or np.isnan(likeness).all():
            return points, calls > 0
        points = _WORDS_BESIDE_MEANING * points + self._for_meaning(_filled(likeness, words))
        return points, (calls > 0) | (likeness >= _ALIKE)

    def _word_shares(self, matches: Matches, emphasis: Scores) -> Scores:
        """BM25, with each term counted once: in the passage, or in a neighbour if that is more."""
        lengths = self._traits["length"].astype(np.float32)
        own = _bm25(matches.counts, lengths / max(lengths.mean(), 1))
        near = np.maximum(own, self._calls.moved(own * matches.asked, 1))
        for places, reach in _REACH.items():
            np.maximum(near, reach * self._calls.moved(own, places), out=near)
        return _total(near, emphasis) / _best_total(own, emphasis)

    def _call_shares(self, matches: Matches, emphasis: Scores) -> Scores:
        weights = _bm25(self._calls.sums(matches.counts), np.ones(1, np.float32))
        return self._calls.spread(_total(weights, emphasis) / _best_total(weights, emphasis))

    def _for_meaning(self, likeness: Scores) -> Scores:
        points: Scores = _SAVED_ALIKE * self._saved * np.maximum(likeness - _ALIKE, 0)
        points += _LIKENESS * likeness
        points += _LIKENESS_OF_CALL * self._calls.spread(self._calls.greatest(likeness))
        for places, weight in _LIKENESS_OF_NEIGHBOURS.items():
            points += weight * self._calls.moved(likeness, places, otherwise=likeness)
        return points

    def _for_speaker(self, query: Query) -> Scores:
        """What was saved has no speaker, and is given the benefit of the doubt."""
        voice = next(iter(query.speakers), query.role)
        weight = _NAMED_SPEAKER if len(query.speakers) == 1 else _LIKELY_SPEAKER
        theirs = self._saved | (self._traits["voice"] == hash(voice))
        return np.where(theirs, weight if voice else 0.0, 0.0)

    def _for_details(self, query: Query) -> Scores:
        soon_after = self._within(query.periods, _TOLD_WITHIN_DAYS)
        asked = np.where(soon_after, query.asks | Detail.WHEN, query.asks)
        return np.where(self._traits["tells"] & asked, _GIVES_DETAIL, 0.0)

    def _holders_first(self, points: Scores, matches: Matches, emphasis: Scores) -> Scores:
        """A turn that holds a rare term goes before the neighbours that only borrowed it."""
        held = matches.counts[emphasis == 1] > 0
        holders = held[held.sum(axis=1) <= _RARE].any(axis=0)
        borrowed = np.where(held.any(axis=0), 0, points)
        rivals = np.max([self._calls.moved(borrowed, -places) for places in _REACH], axis=0)
        return np.where(holders, np.maximum(points, rivals + 0.01), points)

    def _within(self, periods: list[Period], days_after: int = 0) -> _Mask:
        days, inside = self._traits["day"], np.zeros(len(self.passages), np.bool_)
        for first, last in set(periods):
            inside |= (days >= first.toordinal()) & (days <= last.toordinal() + days_after)
        return inside

    def _best(self, points: Scores, found: _Mask, limit: int) -> list[Passage]:
        """Of equals, the later goes first."""
        rows = np.flatnonzero(found)
        if 0 < limit < len(rows):
            rows = rows[points[rows] >= np.partition(points[rows], -limit)[-limit]]
        order = np.lexsort((self._traits["day"][rows], points[rows]))[::-1]
        return [self.passages[row] for row in rows[order][:limit]]


def _emphasis(matches: Matches, query: Query, date_found: np.bool_) -> Scores:
    """A date on which nothing was said, such as a year of birth, can only be found as words."""
    asides = query.name_terms | query.date_terms if date_found else query.name_terms
    return np.array([_ASIDE if term in asides else 1 for term in matches.terms], np.float32)


def _bm25(counts: Scores, relative_lengths: Scores) -> Scores:
    """This form of rarity stays above zero even for a term that every passage holds."""
    holders = np.count_nonzero(counts, axis=1, keepdims=True)
    rarity = np.log((counts.shape[1] + 1) / (holders + 0.5), dtype=np.float32)
    damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * relative_lengths)
    weights: Scores = rarity * counts / (counts + damping)
    return weights


def _total(weights: Scores, emphasis: Scores) -> Scores:
    total: Scores = np.einsum("t,tp->p", emphasis, weights)
    return total


def _best_total(weights: Scores, emphasis: Scores) -> float:
    """At least one whole term, so that an aside stays small when nothing else matches."""
    return float(max(_total(weights, emphasis).max(), weights.max(initial=1e-9)))


def _filled(likeness: Scores, words: Scores) -> Scores:
    """A passage with no vector yet is taken to be as alike as its words suggest."""
    unknown = np.isnan(likeness)
    usual, best = likeness[~unknown].mean(), likeness[~unknown].max()
    return np.where(unknown, usual + (best - usual) * np.minimum(words, 1), likeness)
