"""What a finished conversation adds to memory. Facts come from the caller's turns only."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from statistics import mean

from memory.basics import FORGOTTEN, now, one_line
from memory.call_log import Notes, Turn
from memory.documents import Content, DocType, Exactly
from memory.memories import CALLER, NewMemory, Source
from memory.person import Person
from memory.text import count_words, fold, sentences
from personas import listening, noticing, wishes
from personas.crisis.kinds import Kind
from personas.language_model import LanguageModel
from personas.languages import pack_of, packs
from personas.model.insight import Insight, insight_into
from personas.mood import mood_of_call
from personas.pack import Pack
from personas.summary import Summary
from personas.talk.remark import Remark

_MOST_NEWS, _MOST_TROUBLES = 3, 6
_TALKATIVE_WORDS = 12  # in a turn
_IMPORTANCE_TO_A_MODEL = 6
# An answer to one of these tells of long ago or of every day, and is no news.
_NOT_ABOUT_NOW = ("reminisce", "small_talk", "recall", "ask_more")
_ROUTINE = ("sleep", "meal", "dose", "after_event", "after_plan", "after_news")

_UNSAID = Turn(role="assistant", text="")

Words = tuple[str, Pack]


class Reflection:
    def __init__(
        self,
        turns: Sequence[Turn],
        person: Person | None,
        language: str,
        at: datetime | None = None,
    ) -> None:
        """`language` is the one to write in. Each turn is read in the language it was said in."""
        turns = [_UNSAID if turn.overheard else turn for turn in turns]  # memories cite their place
        self._turns, self._person, self._pack = turns, person, packs()[language]
        self._day = (
            person.caller.local(at or now()) if person else (at or now()).astimezone()
        ).date()
        spoken = [turn for turn in turns if turn.role == "caller"]
        # Whoever is abusing them may hear the next call or read the summary, so neither shows it.
        self._confided = any(Kind.ABUSE in turn.kinds for turn in spoken)
        self._words, self._spoke = self._said(), bool(spoken)
        self._given_name = self._find_name()
        self._name = (person and person.name) or self._given_name or self._pack.say("someone")
        self._insight = Insight(summary="")
        self._summary = Summary(turns, self._words, person, self._name, self._day, self._pack)
        self.notes = Notes(
            mood=mood_of_call(turns, self._pack) if spoken else None,
            crises=[] if self._confided else self._summary.crises(),
            news=self._news(),
            troubles=self._troubles(),
            language=language if spoken else None,
        )
        self.summary = self._summary.write(self.notes)

    async def deepen(self, model: LanguageModel) -> None:
        """Raises ModelFailed, and then leaves it as the rules made it."""
        if said := [text for text, _ in self._words]:
            self._insight = await insight_into(model, said, self._name, self._day, self._pack)
            self.summary = self._summary.write(self.notes, self._insight.summary)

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
            "soul": self._new_in_soul(person.content("soul")),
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
                day = person.caller.local(at).date()
                noticed = list(noticing.memories_in(text, day, person, pack))
                for sentence in self._picked_out(text) - {each.content for each in noticed}:
                    noticed.append(noticing.chosen(sentence, day, _IMPORTANCE_TO_A_MODEL, pack))
                for memory in noticed:
                    if memory.do_not_mention or not turn.kinds:  # a crisis is not small talk
                        yield memory.model_copy(update={"source": source}), at

    def _picked_out(self, text: str) -> set[str]:
        quotes = self._insight.remember
        found = (noticing.sentence_behind(each, text, self._pack, share=0.8) for each in quotes)
        return set(filter(None, found))

    def _said(self, *, except_to: tuple[str, ...] = ()) -> list[Words]:
        """Their ordinary turns, but for the answers to some of the companion's moves."""
        return [
            words
            for before, turn in pairwise([None, *self._turns])
            if turn and turn.role == "caller" and not (turn.kinds or self._confided)
            if not (before and before.moves and before.moves[-1].partition(".")[0] in except_to)
            if (words := self._fit_to_keep(turn))
        ]

    def _fit_to_keep(self, turn: Turn) -> Words | None:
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

    def _find_name(self) -> str | None:
        """The last that they gave, since it may correct an earlier one."""
        for before, turn in reversed(list(pairwise([None, *self._turns]))):
            if turn and turn.role == "caller":
                pack = pack_of(turn.text, self._pack)
                asked = bool(before and listening.asks_name(before.text))
                if name := listening.own_name(turn.text, pack, asked=asked):
                    return name
        return None

    def _news(self) -> list[str]:
        remarks = (
            (wishes.to_keep(text, pack) or text, pack)
            for text, pack in self._said(except_to=_NOT_ABOUT_NOW + _ROUTINE)
            if not wishes.to_leave_be(text, pack)
        )
        told = (sentence for words in remarks for sentence in listening.news(*words))
        return list(dict.fromkeys(told))[:_MOST_NEWS]

    def _troubles(self) -> list[str]:
        """They are what staff should read, and what the next call asks after."""
        said = self._said(except_to=("reminisce", "small_talk"))
        told = (
            sentence
            for text, pack in said
            for sentence in sentences(text)
            if Remark(sentence, pack).feeling < 0 or listening.is_for_review(sentence, pack)
        )
        return list(dict.fromkeys(told))[:_MOST_TROUBLES]

    def _new_in_soul(self, known: Content) -> Content:
        """An impression is noted once. Only a pace that they ask for replaces what was there."""
        spoken = [turn.text for turn in self._turns if turn.role == "caller"]
        talkative = mean(map(count_words, spoken)) >= _TALKATIVE_WORDS
        soul = {"style": "talkative" if talkative else "to the point"}
        if any(pack.understanding.polite.search(fold(text)) for text, pack in self._words):
            soul["manner"] = "courteous"
        new = {key: value for key, value in (soul | self._insight.soul).items() if key not in known}
        for text, pack in self._words:
            if pack.understanding.slower.search(fold(text)):
                new["pace"] = "slow"
            elif pack.understanding.faster.search(fold(text)):
                new["pace"] = "usual" if (known | new).get("pace") == "slow" else "fast"
        return {key: value for key, value in new.items() if known.get(key) != value}

    def _identity(self, person: Person) -> Content:
        family: dict[str, list[str]] = {}
        topics: list[str] = []
        details: Content = {}
        for words in self._words:
            details |= listening.details(*words)
            for relation, name in listening.relatives(*words):
                family.setdefault(relation, []).append(name)
            topics += listening.topics(*words)
        found = {
            "name": person.caller.display_name,
            "family": family,
            "talks_about": topics,
        }
        return self._insight.identity | details | {key: v for key, v in found.items() if v}


def _additions(known: Content, found: Content) -> Content:
    """The part of what was found that can be merged in without replacing anything."""
    additions = {
        key: value
        for key, value in found.items()
        if key not in known or (isinstance(value, list | dict) and type(known[key]) is type(value))
    }
    if isinstance(additions.get("family"), dict):
        additions["family"] = {
            relation: _with_names(known.get("family", {}).get(relation, []), names)
            for relation, names in additions["family"].items()
        }
    return additions


def _with_names(known: object, names: list[str]) -> object:
    """One daughter is a name, and two are a list."""
    everyone = list(known) if isinstance(known, list) else [known]
    new = (name for name in dict.fromkeys(names) if name not in everyone)
    everyone += [name for name in new if not listening.holds(fold(str(known)), name)]
    return everyone[0] if len(everyone) == 1 else everyone
