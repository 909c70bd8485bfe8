"""The operator's own phrases. They are plain words, never patterns."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator

from memory.basics import Input, Name
from memory.text import fold
from personas.crisis.kinds import Kind
from personas.crisis.rules import Rules, Sign
from personas.crisis.screening import Grade
from personas.languages import DEFAULT_LANGUAGE, language_of


def _has_words(phrase: str) -> str:
    if len(fold(phrase)) < 2:
        raise ValueError(f"{phrase!r} needs at least two letters, digits or characters")
    return phrase


Phrases = dict[Kind, list[Annotated[Name, AfterValidator(_has_words)]]]


class OwnPhrases(Input):
    emergency: Phrases = {}
    concern: Phrases = {}

    def rules(self) -> Rules:
        own: dict[str, list[Sign]] = {}
        for language, sign in self._signs():
            own.setdefault(language, []).append(sign)
        return Rules(own)

    def _signs(self) -> Iterator[tuple[str, Sign]]:
        for grade, table in ((Grade.EMERGENCY, self.emergency), (Grade.CONCERN, self.concern)):
            for kind, phrases in table.items():
                for phrase in phrases:
                    yield language_of(phrase, DEFAULT_LANGUAGE), Sign(kind, grade, _whole(phrase))


def _whole(phrase: str) -> re.Pattern[str]:
    """Whole words, however they are punctuated."""
    words = fold(phrase)
    spaced = r"\s?".join(map(re.escape, "".join(words.split())))
    before = "(?<![a-z0-9])" if words[0].isascii() else ""
    after = "(?![a-z0-9])" if words[-1].isascii() else ""
    return re.compile(before + spaced + after)
