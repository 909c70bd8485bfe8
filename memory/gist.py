"""What a text is about, as the words that carry its meaning.

Two texts with the same gist say the same thing: "my son is moving" and "her son has moved".
"""

import re
from itertools import pairwise

from memory.search.languages import LANGUAGES
from memory.search.terms import plain, words
from memory.text import HAN, fold

_SMALL_TALK = [word for language in LANGUAGES for word in language.small_talk.split()]
_HAN_SMALL_TALK = re.compile("|".join(filter(HAN.match, _SMALL_TALK)))
_SMALL_STEMS = {stem for word in _SMALL_TALK if not HAN.match(word) for stem in words(word)}


def gist(text: str) -> frozenset[str]:
    """English stems, and Chinese characters. Two that stand alone are taken for one word."""
    found: set[str] = set()
    for word in _words(text):
        found |= {word} if len(word) <= 2 or not HAN.match(word) else set(word)
    return frozenset(found)


def terms(text: str) -> frozenset[str]:
    """All that another text's gist could have in common with this one."""
    found: set[str] = set()
    for word in _words(text):
        found |= {*word, *(a + b for a, b in pairwise(word))} if HAN.match(word) else {word}
    return frozenset(found)


def weight(found: frozenset[str]) -> float:
    """In words, of which a Chinese character is half of one."""
    return sum(0.5 if len(term) == 1 and HAN.match(term) else 1 for term in found)


def mentions(text: str, subject: str) -> bool:
    if wanted := gist(subject):
        return wanted <= terms(text)
    return fold(subject) in fold(text).split()  # a name such as Will


def _words(text: str) -> list[str]:
    found = words(_HAN_SMALL_TALK.sub(" ", plain(text)))
    return [word for word in found if word not in _SMALL_STEMS]
