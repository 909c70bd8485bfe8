"""Cuts text into the terms by which it is matched."""

import re
from functools import lru_cache
from itertools import pairwise

import Stemmer

from memory.search.languages import LANGUAGES
from memory.text import HAN, fold

_RUN = re.compile(rf"{HAN.pattern}+|(?:(?!{HAN.pattern})\S)+")
_STOP_WORDS = {word for language in LANGUAGES for word in language.stop_words.split()}
_HAN_STOP_WORD = re.compile("|".join(sorted(filter(HAN.match, _STOP_WORDS), key=len, reverse=True)))
_BOUND = {character for language in LANGUAGES for character in language.bound.split()}
_CLITIC = re.compile("|".join(each.clitics for each in LANGUAGES if each.clitics), re.IGNORECASE)
_PLAIN_FORMS = {
    form: forms.split()[0]
    for language in LANGUAGES
    for forms in language.irregular.split(",")
    for form in forms.split()
}


def plain(text: str) -> str:
    """Folded, and without endings such as the possessive."""
    return fold(_CLITIC.sub("", text))


def words(folded: str) -> list[str]:
    """Stems, and runs of Chinese characters, without the stop words."""
    runs = _RUN.findall(_HAN_STOP_WORD.sub(" ", folded))
    return [run if HAN.match(run) else _stem(run) for run in runs if run not in _STOP_WORDS]


def terms(folded: str) -> list[str]:
    """Chinese marks no words, so it gives its characters and their pairs."""
    found = []
    for word in words(folded):
        if HAN.match(word):
            found += [each for each in word if each not in _BOUND]
            found += ["".join(pair) for pair in pairwise(word)]
        else:
            found.append(word)
    return found


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    word = _PLAIN_FORMS.get(word, word)
    for language in LANGUAGES:
        if language.stemmer:  # a new one each time, as threads cannot share one
            word = Stemmer.Stemmer(language.stemmer, 0).stemWord(word)
    return word
