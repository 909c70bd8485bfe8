"""Which key facts a caller is asking for, and which they say are wrong."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from memory.gist import gist
from memory.person import Person
from memory.text import fold, sentences
from personas import wishes
from personas.facts import classifier
from personas.facts.record import (
    ALLERGY,
    BUILT_IN,
    MEDICATION,
    SELF,
    facts_under,
    meaning_of,
    own_labels,
)
from personas.listening import holds, is_question
from personas.pack import Pack

Aliases = Mapping[str, list[str]]

_SURE_OF_A_QUESTION, _SURE_OF_AN_ASIDE, _SURE_OF_A_REMARK = 0.33, 0.5, 0.8
_NEARLY_AS_LIKELY = 0.5  # as the best label
_COULD_BE_AN_ALLERGY, _LIKELY_AN_ALLERGY = 0.02, 0.15
_CUES_TO_A_LABEL = (
    "medicine", "drug", "allergen", "reaction", "forbidden", "kin", "age", "name", "home", "time",
)  # fmt: skip
_MOST_SENTENCES = 8
_LONGEST = 400  # characters; a question is looked for at the end of more


@dataclass(frozen=True)
class Lookup:
    person: Person | None
    pack: Pack  # of the language that they are asking in
    shared_aliases: Aliases = field(default_factory=dict)

    def labels(self, text: str, *, guess: bool = True, answering: bool = False) -> list[str]:
        """Their own labels come first, then added aliases, then the built-in ones.

        Whatever else is found, a question that may be about an allergy gets the allergies too.
        """
        text = text[-_LONGEST:]
        if self._has_a_better_answer(text):
            return []
        asked = [each for each in sentences(text)[-_MOST_SENTENCES:] if self._asks(each)]
        found = [label for each in asked for label in self._named(fold(each))]
        named = bool(found)
        if guess and not found:
            asks = bool(asked) and not wishes.to_recall(text, self.pack)  # which memory may answer
            found = self._guessed(text, _sure_enough(text, asks=asks, answering=answering))
        if found and self._may_be_about_allergies(text, found, named=named):
            found.insert(0, ALLERGY)
        return list(dict.fromkeys(found))

    def disputed(self, text: str, after: str = "") -> list[str]:
        """`after` is what we had just said, since "I've stopped that" may be about a medicine."""
        if self.pack.facts.stopped_it.search(fold(text[:2000])) and self._names_a_medicine(after):
            return [MEDICATION]
        told = (
            self._with_medicines_unnamed(each)
            for each in sentences(text[:2000])[: 3 * _MOST_SENTENCES]
            if self._tells(each)
        )
        changes = self.pack.facts.changes
        found = (label for each in told for label in changes if self._changes(label, each))
        return list(dict.fromkeys(found))

    def _names_a_medicine(self, text: str) -> bool:
        names = [each.name for each in self.person.caller.medications] if self.person else []
        return any(each in text for each in names + self._facts(MEDICATION))

    def _changes(self, label: str, folded: str) -> bool:
        found = self.pack.facts.changes[label].search(folded)
        before = f"{folded[: found.start()]} " if found else ""
        return bool(found) and not self.pack.facts.not_so.search(before)

    def _tells(self, sentence: str) -> bool:
        """It may go on to ask."""
        folded = fold(sentence)
        if not is_question(sentence, self.pack) or self.pack.facts.telling.search(folded):
            return True
        return "\n" in folded and not is_question(folded.partition("\n")[0], self.pack)

    def _has_a_better_answer(self, text: str) -> bool:
        pack, folded = self.pack, fold(text)
        signs = [*pack.understanding.requests.values(), pack.remembering.known]
        signs.append(pack.facts.not_on_record)
        return bool(wishes.to_keep(text, pack)) or any(sign.search(folded) for sign in signs)

    def _asks(self, sentence: str) -> bool:
        """A label or alias said alone is a question too."""
        folded = fold(sentence)
        if self.pack.facts.about_others.search(folded):
            return False
        if is_question(sentence, self.pack) or self.pack.facts.asking.search(folded):
            return True
        names = (name for _, name in self._names() if holds(folded, name))
        return bool(self.pack.facts.bare.search(folded)) or any(
            gist(name) >= gist(sentence) for name in names
        )

    def _names(self) -> Iterator[tuple[str, str]]:
        if self.person:
            yield from ((label, label) for label in own_labels(self.person))
        held = {meaning_of(fact.label) for fact in self.person.key_facts} if self.person else set()
        for aliases in (self.person.caller.aliases if self.person else {}, self.shared_aliases):
            meant = [(meaning_of(label), names) for label, names in aliases.items()]
            for label in (*BUILT_IN, *sorted(held - set(BUILT_IN))):
                yield from ((label, name) for its, names in meant if its == label for name in names)

    def _named(self, folded: str) -> list[str]:
        """One label to a question, medicines aside, and "what and what" is two questions."""
        found = []
        for question in self.pack.facts.another.split(folded):
            named = (each for each in self._names() if holds(question, each[1]))
            plain = (label for label, way in self.pack.facts.plain.items() if way.search(question))
            label, name = next(named, None) or (next(plain, ""), "")
            found += [label] if label else []
            if name and label not in BUILT_IN and self._is_of_medicine(question, name):
                found.append(MEDICATION)
        return found

    def _is_of_medicine(self, question: str, name: str) -> bool:
        """Apart from the label's own name, which may have the word in it."""
        facts, rest = self.pack.facts, question.replace(fold(name), " ")
        return bool(facts.of_medicine.search(rest)) and not facts.plain[ALLERGY].search(question)

    def _guessed(self, text: str, sure_enough: float) -> list[str]:
        if topic := wishes.topic_asked(text, self.pack):  # which memory answers
            work = self.pack.remembering.job.search(fold(" ".join(self._facts(SELF))))
            return [SELF] if work and topic.key == "personal_profession" else []
        if self._names_something_else(text):
            return []
        chances = self._chances(text)
        if 1 - chances["none"] < sure_enough:
            return []
        best = max(BUILT_IN, key=chances.__getitem__)
        likely = [each for each in BUILT_IN if chances[each] >= _NEARLY_AS_LIKELY * chances[best]]
        return [each for each in likely if self._is_held(each) or each == best == ALLERGY][:2]

    def _names_something_else(self, text: str) -> bool:
        """The classifier takes any "What are my...?" for a question about the record."""
        if not (found := self.pack.facts.whats_my.search(fold(text))):
            return False
        about, record = found["about"], [fact for each in BUILT_IN for fact in self._facts(each)]
        hinted = any(self.pack.facts.cues[cue].search(about) for cue in _CUES_TO_A_LABEL)
        return not (hinted or classifier.shared_terms(about, record, self.pack))

    def _is_held(self, label: str) -> bool:
        """Everybody has a name, and it is a poor answer to a question that was guessed at."""
        return bool(self.person) and self._facts(label) not in (
            [],
            [self.person and self.person.name],
        )

    def _may_be_about_allergies(self, text: str, found: list[str], *, named: bool) -> bool:
        facts, folded = self.pack.facts, fold(text)
        if facts.labels[ALLERGY].search(folded) and not facts.about_others.search(folded):
            return True
        if MEDICATION not in found or not self._facts(ALLERGY):
            return False
        return facts.hint_at_an_allergy(folded) or self._chances(text)[ALLERGY] > (
            _LIKELY_AN_ALLERGY if named else _COULD_BE_AN_ALLERGY
        )

    def _chances(self, text: str) -> dict[str, float]:
        return classifier.chances(text, {each: self._facts(each) for each in BUILT_IN}, self.pack)

    def _facts(self, label: str) -> list[str]:
        return facts_under(label, self.person, self.pack) if self.person else []

    def _with_medicines_unnamed(self, sentence: str) -> str:
        folded = fold(sentence)
        names = [each.name for each in self.person.caller.medications] if self.person else []
        written = " ".join(self._facts(MEDICATION))
        names += self.pack.facts.named_medicine.findall(written)
        for name in filter(None, map(fold, names)):
            folded = folded.replace(name, "medicine")
        return folded


def _sure_enough(text: str, *, asks: bool, answering: bool) -> float:
    """It takes more to guess at a label while they are answering a question of ours."""
    if not answering or "?" in text or "？" in text:
        return _SURE_OF_A_QUESTION if asks else _SURE_OF_A_REMARK
    if text.rstrip().endswith((".", "!", "。", "！")):
        return _SURE_OF_A_REMARK if asks else 1
    return _SURE_OF_AN_ASIDE if asks else 1
