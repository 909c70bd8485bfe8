"""What a finished conversation adds to memory. Facts come from the caller's turns only."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from statistics import mean

from memory.basics import FORGOTTEN, one_line, shorten
from memory.call_log import Notes, Turn
from memory.documents import Content, DocType, Exactly
from memory.memories import CALLER, NewMemory, Source
from memory.person import Person
from memory.text import count_words, fold, join
from personas import facts, listening, noticing, wishes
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
        self._words = [words for turn in ordinary if (words := self._fit_to_keep(turn))]
        self._spoke = bool(spoken)
        self._denied = list(dict.fromkeys(turn.denied for turn in spoken if turn.denied))
        self._given_name = self._find_name()
        self._name = (person and person.name) or self._given_name or self._pack.say("someone")
        self.notes = Notes(
            mood=self._mood() if spoken else None,
            crises=list(dict.fromkeys(self._crises())),
            news=self._news(),
            language=language if spoken else None,
        )
        self.summary = join(list(self._summarise())) or self._pack.say(
            "summary_brief", name=self._name
        )

    def changes(self, person: Person, started_at: datetime, summary: str) -> dict[DocType, Content]:
        """The update for a person's documents. It replaces nothing but a name that they gave."""
        if not self._spoke:
            return {}
        local = person.caller.local(started_at)
        identity = _additions(person.content("identity"), self._identity(person))
        if self._given_name and not person.caller.display_name:
            identity["name"] = self._given_name
        if isinstance(liked := person.content("identity").get("likes", []), list):
            identity |= self._likes(liked)
        return {
            "soul": {k: v for k, v in self._soul().items() if k not in person.content("soul")},
            "identity": identity,
            "memory": {f"{local:%Y-%m-%d}": f"{local:%H:%M} {one_line(summary)}"},
        }

    def memories(
        self, person: Person, call_id: str, started_at: datetime
    ) -> Iterator[tuple[NewMemory, datetime]]:
        """Each with when it was said, since "yesterday" counts from then."""
        for index, turn in enumerate([] if self._confided else self._turns):
            if turn.role == "caller" and (words := self._fit_to_keep(turn)):
                (text, pack), at = words, turn.at or started_at
                source = Source(by=CALLER, call_id=call_id, turn=index)
                for memory in noticing.memories_in(
                    text, person.caller.local(at).date(), person, pack
                ):
                    if memory.do_not_mention or not turn.kinds:  # a crisis is not small talk
                        yield memory.model_copy(update={"source": source}), at

    def _fit_to_keep(self, turn: Turn) -> tuple[str, Pack] | None:
        text = turn.text.replace(FORGOTTEN, "").strip()
        pack = pack_of(text, self._pack)
        if listening.is_secret(text) or wishes.asks_to_forget(text, pack):
            return None
        return (text, pack) if text else None

    def _likes(self, known: list[object]) -> Content:
        """In the order said, since they may go off a thing and come back to it."""
        likes = {str(each).casefold(): each for each in known}
        for words in self._words:
            for thing in listening.likes(*words):
                likes.setdefault(thing.casefold(), thing)
            for thing in noticing.gone_off(*words):
                likes.pop(thing.casefold(), None)
        changed = list(likes) != list(dict.fromkeys(str(each).casefold() for each in known))
        return {"likes": Exactly(likes.values())} if changed else {}

    def _crises(self) -> Iterator[str]:
        for turn in self._gravest_first():
            yield from (k for k in turn.kinds if turn.level == "emergency" or k not in self._denied)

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
        remarks = (
            (wishes.to_keep(text, pack) or text, pack)
            for text, pack in self._words
            if not wishes.to_leave_be(text, pack)
        )
        told = (sentence for words in remarks for sentence in listening.news(*words))
        return list(dict.fromkeys(told))[:_MOST_QUOTES]

    def _summarise(self) -> Iterator[str]:
        pack, name = self._pack, self._name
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
        if denied := [pack.phrases.crisis_names[Kind(kind)] for kind in self._denied]:
            yield pack.say("summary_denied", crisis=listed(denied))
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
        topics = []
        for words in self._words:
            for relation, name in listening.relatives(*words):
                family.setdefault(relation, []).append(name)
            topics += listening.topics(*words)
        found = {
            "name": person.caller.display_name,
            "family": family,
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
