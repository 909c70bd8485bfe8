"""The summary of a conversation, for staff and for the next one. It quotes, and never rewords."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from memory.basics import one_line, shorten
from memory.call_log import Notes, Turn
from memory.person import Person
from memory.text import count_words, fold, join
from personas import dates, listening, noticing
from personas.crisis.kinds import Kind
from personas.facts.questions import Lookup
from personas.pack import Pack, Phrase

_MOST_QUOTES, _LONGEST_QUOTE = 3, 200
_MOST_LOOKED_UP = 100  # turns
_CLEARLY_PLEASED = 0.5
_DOSES: dict[str, Phrase] = {
    "took_dose": "summary_took_dose",
    "taking_dose": "summary_taking_dose",
    "missed_dose": "summary_missed_dose",
    "unsure_of_dose": "summary_unsure_of_dose",
}


@dataclass(frozen=True)
class Summary:
    turns: Sequence[Turn]
    words: list[tuple[str, Pack]]  # their ordinary turns, each with the pack to read it by
    person: Person | None
    name: str
    day: date
    pack: Pack

    def crises(self) -> list[str]:
        denied = self._denied()
        kinds = (
            kind
            for turn in self._gravest_first()
            for kind in turn.kinds
            if turn.level == "emergency" or kind not in denied
        )
        return list(dict.fromkeys(kinds))

    def write(self, notes: Notes, prose: str = "") -> str:
        """A model's prose stands in for the news and topics. What staff rely on is still ours."""
        pack, theirs = self.pack, [turn for turn in self.turns if turn.role == "caller"]
        if not theirs or any(Kind.ABUSE in turn.kinds for turn in theirs):
            return pack.say("summary_private" if theirs else "summary_silent", name=self.name)
        parts = [*self._dangers(), prose, *self._talk(notes, briefly=bool(prose))]
        parts += [pack.say(_DOSES[m]) for turn in self.turns for m in turn.moves if m in _DOSES]
        mood = notes.mood or 0
        if not self._gravest_first() and (mood < 0 or mood >= _CLEARLY_PLEASED):
            parts.append(pack.say("summary_pleased" if mood > 0 else "summary_troubled"))
        return join(parts) or pack.say("summary_brief", name=self.name)

    def _dangers(self) -> Iterator[str]:
        gravest = self._gravest_first()[:_MOST_QUOTES]
        for turn in (turn for turn in self.turns if turn in gravest):
            phrase: Phrase = "summary_crisis" if turn.level == "emergency" else "summary_concern"
            yield self.pack.say(phrase, crisis=self._named(turn.kinds), words=_quote(turn.text))
        if denied := self._denied():
            yield self.pack.say("summary_denied", crisis=self._named(denied))

    def _talk(self, notes: Notes, *, briefly: bool) -> Iterator[str]:
        pack, listed = self.pack, self.pack.say("list_separator").join
        asked = {
            text: Lookup(self.person, its).labels(text, guess=listening.is_question(text, its))
            for text, its in self.words[:_MOST_LOOKED_UP]
        }
        if labels := dict.fromkeys(label for labels in asked.values() for label in labels):
            names = (pack.phrases.fact_names.get(label, label) for label in labels)
            yield pack.say("summary_facts", name=self.name, labels=listed(names))
        remarks = [text for text, _ in self.words if not asked.get(text)]
        settled = self._decisions_and_plans()
        told = notes.troubles + ([] if briefly else notes.news)
        quotes = [each for each in dict.fromkeys(told) if each not in settled]
        if not (quotes or settled or briefly):
            telling = (
                each for each in remarks if not pack.understanding.goodbye.search(fold(each))
            )
            quotes = sorted(telling, key=count_words, reverse=True)[:1]
        if quotes:
            yield pack.say("summary_said", name=self.name, words=join(list(map(_quote, quotes))))
        yield from settled.values()
        if not briefly and (topics := listening.topics("\n".join(remarks), pack)):
            yield pack.say("summary_topics", topics=listed(topics))

    def _decisions_and_plans(self) -> dict[str, str]:
        """The line about each, by its sentence."""
        lines = {}
        told = ((each, words[1]) for words in self.words for each in noticing.statements(*words))
        for each, its in told:
            if listening.is_question(each, its):
                continue
            if day := dates.day_ahead(each, self.day, its):
                lines[each] = self.pack.say("summary_follow_up", day=day, words=_quote(each))
            elif noticing.kind_of(each, its) == "decision":
                lines[each] = self.pack.say("summary_decided", words=_quote(each))
        return dict(list(lines.items())[: 2 * _MOST_QUOTES])

    def _denied(self) -> list[str]:
        return list(dict.fromkeys(turn.denied for turn in self.turns if turn.denied))

    def _gravest_first(self) -> list[Turn]:
        flagged = (turn for turn in self.turns if turn.role == "caller" and turn.kinds)
        return sorted(flagged, key=lambda turn: turn.level != "emergency")

    def _named(self, kinds: Sequence[str]) -> str:
        names = (self.pack.phrases.crisis_names[Kind(kind)] for kind in kinds)
        return self.pack.say("list_separator").join(names)


def _quote(text: str) -> str:
    return shorten(one_line(text), _LONGEST_QUOTE)
