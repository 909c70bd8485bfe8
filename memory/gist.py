"""What a text is about, as the words that carry its meaning.

Two texts with the same gist say the same thing: "my son is moving" and "her son has moved".
"""

import re
import threading
from functools import lru_cache
from itertools import pairwise

import Stemmer

from memory.text import HAN, fold

# Grammar, and the small talk that every call has.
_EMPTY_WORDS = frozenset(
    """a about actually after again all also am an and any are as at be been being but by can cant
    could dear did didnt do does doesnt doing dont evening fine for forgotten from going good got
    had has have havent he hello her here hes hi him his how i id if im in into is isnt it its ive
    just me mine morning much my no not now of oh ok okay on or our please quite really right said
    she shes so some thank thanks that thats the their them then there they this to today too um
    us very was wasnt we well were what whats when where which who why with would yeah yes you
    youd youll your youre yours youve""".split()  # noqa: SIM905
)
_EMPTY_CHARACTERS = re.compile(
    "你好|您好|谢谢|今天|什么|[我你您他她它们的了吗呢啊吧呀嗯是在很也都就这那]"
)
_WORD = re.compile(rf"{HAN.pattern}+|(?:(?!{HAN.pattern})\w)+")

_stemmer, _stemming = Stemmer.Stemmer("english"), threading.Lock()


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


def mentions(text: str, subject: str) -> bool:
    wanted = gist(subject)
    return wanted <= terms(text) if wanted else False


def _words(text: str) -> list[str]:
    words = _WORD.findall(_EMPTY_CHARACTERS.sub(" ", fold(text)))
    return [word if HAN.match(word) else _stem(word) for word in words if word not in _EMPTY_WORDS]


@lru_cache(20_000)
def _stem(word: str) -> str:
    with _stemming:
        return str(_stemmer.stemWord(word))
