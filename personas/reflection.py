"""What a finished conversation adds to memory. Facts come from the caller's turns only."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from statistics import mean

from memory.basics import one_line, shorten
from memory.call_log import Notes, Turn
from memory.documents import Content, DocType
from memory.person import Person
from memory.text import count_words, fold, join
from personas import facts, listening
from personas.languages import Kind, Pack, Phrase, pack_of, packs

_MOST_QUOTES, _MOST_TROUBLES = 3, 6
_CLEARLY_PLEASED = 0.6
_LONGEST_QUOTE = 200
_TALKATIVE_WORDS = 12  # in a turn


class Reflection:
    def __init__(self, turns: Sequence[Turn], person: Person | None, language: str) -> None:
        """`language` is the one to write in. Each turn is read in the language it was said in."""
        self._turns, self._person, self._pack = turns, person, packs()[language]
        spoken = [turn for turn in turns if turn.role == "caller"]
        # Whoever is abusing them may hear the next call or read the summary, so neither shows it.
        self._confided = any(Kind.ABUSE in turn.kinds for turn in spoken)
        self._flagged = [] if self._confided else [turn for turn in spoken if turn.kinds]
        ordinary = [] if self._confided else [turn for turn in spoken if not turn.kinds]
        self._words = list(self._without_secrets(ordinary))
        self._spoke = bool(spoken)
        self._given_name = self._find_name()
        self.notes = Notes(
            mood=self._mood() if spoken else None,
            crises=list(dict.fromkeys(k for turn in self._gravest_first() for k in turn.kinds)),
            news=self._news(),
            language=language if spoken else None,
        )
        self.summary = join(list(self._summarise()))

    def changes(self, person: Person, started_at: datetime, summary: str) -> dict[DocType, Content]:
        """The update for a person's documents. It replaces nothing but a name that they gave."""
        if not self._spoke:
            return {}
        local = person.caller.local(started_at)
        identity = _additions(person.content("identity"), self._identity(person))
        if self._given_name and not person.caller.display_name:
            identity["name"] = self._given_name
        return {
            "soul": {k: v for k, v in self._soul().items() if k not in person.content("soul")},
            "identity": identity,
            "memory": {f"{local:%Y-%m-%d}": f"{local:%H:%M} {one_line(summary)}"},
        }

    def _without_secrets(self, turns: list[Turn]) -> Iterator[tuple[str, Pack]]:
        for turn in turns:
            pack = pack_of(turn.text, self._pack)
            if not pack.understanding.secret.search(fold(turn.text)):
                yield turn.text, pack

    def _gravest_first(self) -> list[Turn]:
        return sorted(self._flagged, key=lambda turn: turn.level != "emergency")

    def _find_name(self) -> str | None:
        """The last that they gave, since it may correct an earlier one."""
        for before, turn in reversed(list(pairwise([None, *self._turns]))):
            if turn and turn.role == "caller":
                pack = pack_of(turn.text, self._pack)
                asked = bool(before and listening.asks_name(before.text))
                if name := listening.own_name(turn.text, pack, asked=asked):
                    return name
        return None

    def _mood(self) -> float:
        if self._confided or any(turn.level == "emergency" for turn in self._flagged):
            return -1.0
        feelings = [listening.feeling(*words) for words in self._words]
        feelings += [-1] * len(self._flagged)
        if -1 in feelings:  # good news does not cancel a trouble
            feelings = [min(feeling, 0) for feeling in feelings]
        return round(mean(feelings or [0]), 2)

    def _news(self) -> list[str]:
        told = (sentence for words in self._words for sentence in listening.news(*words))
        return list(dict.fromkeys(told))[:_MOST_QUOTES]

    def _summarise(self) -> Iterator[str]:
        pack, known = self._pack, self._person.name if self._person else None
        name = known or self._given_name or pack.say("someone")
        listed = pack.say("list_separator").join
        if self._confided or not self._spoke:
            yield pack.say("summary_private" if self._spoke else "summary_silent", name=name)
            return
        gravest = self._gravest_first()[:_MOST_QUOTES]
        for turn in (turn for turn in self._flagged if turn in gravest):
            crisis = listed(pack.phrases.crisis_names[Kind(kind)] for kind in turn.kinds)
            grave = turn.level == "emergency"
            phrase: Phrase = "summary_crisis" if grave else "summary_concern"
            yield pack.say(phrase, crisis=crisis, words=_quote(turn.text))
        asked = {text: facts.label_asked(text, self._person, its) for text, its in self._words}
        if labels := dict.fromkeys(filter(None, asked.values())):
            names = (pack.phrases.fact_names.get(label, label) for label in labels)
            yield pack.say("summary_facts", name=name, labels=listed(names))
        remarks = sorted((text for text in asked if not asked[text]), key=count_words, reverse=True)
        troubles = [each for words in self._words for each in listening.for_staff(*words)]
        if (
            quotes := list(dict.fromkeys(troubles[:_MOST_TROUBLES] + self.notes.news))
            or remarks[:1]
        ):
            yield pack.say("summary_said", name=name, words=join([_quote(q) for q in quotes]))
        if topics := listening.topics("\n".join(remarks), pack):
            yield pack.say("summary_topics", topics=listed(topics))
        mood = self.notes.mood or 0
        if not self._flagged and (mood < 0 or mood >= _CLEARLY_PLEASED):
            yield pack.say("summary_pleased" if mood > 0 else "summary_troubled")

    def _soul(self) -> Content:
        spoken = [turn.text for turn in self._turns if turn.role == "caller"]
        talkative = mean(map(count_words, spoken)) >= _TALKATIVE_WORDS
        soul = {"style": "talkative" if talkative else "to the point"}
        if any(pack.understanding.polite.search(fold(text)) for text, pack in self._words):
            soul["manner"] = "courteous"
        return soul

    def _identity(self, person: Person) -> Content:
        family: dict[str, list[str]] = {}
        likes, topics = [], []
        for words in self._words:
            for relation, name in listening.relatives(*words):
                family.setdefault(relation, []).append(name)
            likes += listening.likes(*words)
            topics += listening.topics(*words)
        found = {
            "name": person.caller.display_name,
            "family": family,
            "likes": likes,
            "talks_about": topics,
        }
        return {key: value for key, value in found.items() if value}


def _additions(known: Content, found: Content) -> Content:
    """The part of what was found that can be merged in without replacing anything."""
    additions = {
        key: value
        for key, value in found.items()
        if key not in known or (isinstance(value, list | dict) and type(known[key]) is type(value))
    }
    if "family" in additions:
        additions["family"] = {
            relation: _with_names(known.get("family", {}).get(relation, []), names)
            for relation, names in additions["family"].items()
        }
    return additions


def _with_names(known: object, names: list[str]) -> object:
    """One daughter is a name, and two are a list."""
    everyone = list(known) if isinstance(known, list) else [known]
    everyone += [name for name in dict.fromkeys(names) if name not in str(known)]
    return everyone[0] if len(everyone) == 1 else everyone


def _quote(text: str) -> str:
    return shorten(one_line(text), _LONGEST_QUOTE)
