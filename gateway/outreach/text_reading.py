"""What a text that has come in says, by the packs' rules. texts.py acts on it."""

import re
from collections.abc import Callable
from datetime import datetime

from memory.basics import now
from memory.person import Person
from memory.text import count_words, fold
from personas.doses import Dose, doses_due, find_record, read_answer
from personas.languages import packs
from personas.pack import Pack, Programme
from personas.patterns import Pattern
from personas.pickups import name_in

_BRIEF = 8  # words, in an answer that does not mention medicine


def fits(sign_of: Callable[[Programme], Pattern], words: str, name: str | None = None) -> bool:
    """A question asserts nothing, and nor do words that a picture takes back."""
    folded = name_in(name or "").sub("@", fold(words))
    signs = (sign_of(pack.programme) for pack in packs().values())
    return not re.search("[?？👎😭😢🆘]", words) and any(sign.search(folded) for sign in signs)


def names_another(people: list[Person], words: str) -> bool:
    """All that it says is "This is Susan"."""
    signs = (pack.programme.named_speaker for pack in packs().values())
    found = (sign.fullmatch(words.strip(" .!。！")) for sign in signs)
    theirs = [name_in(each.name) for each in people if each.name]
    return bool(theirs) and any(found) and not any(name.search(fold(words)) for name in theirs)


def answers_a_reminder(
    person: Person, words: str, pack: Pack, chat_spoke_at: datetime | None
) -> bool:
    """A bare yes or no answers whichever wrote last, the reminder or the chat."""
    doses, answer = asked_about(person, words, pack), read_answer(words, pack)
    if not doses or answer == "unknown":
        return False
    plain = answer == "twice" or pack.facts.mentions.search(fold(words))
    return bool(plain) or not chat_spoke_at or chat_spoke_at < doses[0].due_at


def asked_about(person: Person, words: str, pack: Pack) -> list[Dose]:
    """The doses in the latest reminder, if these words can be an answer about them."""
    of_medicine = pack.facts.mentions.search(fold(words))
    records = [(dose, find_record(person, dose)) for dose in doses_due(person.caller, now())]
    sent = [(dose, its) for dose, its in records if its and its.reminder in ("sent", "heard")]
    latest = max((dose.due_at for dose, _ in sent), default=None)
    answer = read_answer(words, pack) if count_words(words) <= _BRIEF else "unknown"

    def is_news(report: str) -> bool:
        since_taken = report == "not_taken" and answer in ("taken", "taking_now")
        return answer == "twice" or since_taken or (report == "unknown" and answer != "unknown")

    return [d for d, its in sent if d.due_at == latest and (of_medicine or is_news(its.report))]
