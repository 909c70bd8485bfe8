"""Plain text handling that holds for every language."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

import opencc

HAN = re.compile(r"[\u3400-\u9fff]")

_CLAUSE_END = re.compile(r"[.,;:!?。、…—\n\r]+")
_SENTENCE_END = re.compile(r"[.!?]+[\"”’)]*\s+|[。！？]+[”」）]*\s*|\n\s*")
_TITLE = "Mr|Mrs|Ms|Dr|St|Prof|vs"
_PIECE = re.compile(
    rf'(?=[^\s“”"「」])(?:\b(?:{_TITLE})\.|[^\n“”"「」.!?。！？]|[.!?](?=[^\s”"]))+[.!?。！？]*'
)
_ABBREVIATION = re.compile(rf"(\b({_TITLE})|\b[A-Za-z]\.[A-Za-z])\.\s+$")
_LONGEST_SENTENCE = 300
_NORMALISED_AT_ONCE = re.compile(r".{1,200}[^\x00-\x7f]{0,56}", re.DOTALL)


def normalised(text: str) -> str:
    """NFKC, a part at a time, since a run of accents takes time by the square of its length."""
    return _NORMALISED_AT_ONCE.sub(lambda part: unicodedata.normalize("NFKC", part[0]), text)


def fold(text: str) -> str:
    """One spelling for matching: lower case, simplified script, and a clause to a line."""
    return _fold_a_turn(text) if len(text) <= _LONGEST_SENTENCE else _fold(text)


@lru_cache(256)  # dozens of rules read each turn
def _fold_a_turn(text: str) -> str:
    return _fold(text)


def _fold(text: str) -> str:
    text = normalised(text).casefold()
    text = re.sub(r"['’‘`\u00ad\u200b-\u200f\u2060\ufeff]", "", text)
    clauses = (" ".join(re.findall(r"[^\W_]+", clause)) for clause in _CLAUSE_END.split(text))
    text = "\n".join(filter(None, clauses))
    if HAN.search(text):
        text = _simplifier().convert(text)
        text = re.sub(rf"(?<={HAN.pattern}) (?={HAN.pattern})", "", text)
    return text


def wording(text: str) -> str:
    """Equal for two texts that say the same. Gentler than `fold`, which takes A+ for A-."""
    return " ".join(normalised(text).casefold().split()).rstrip(".!。")


def count_words(text: str) -> int:
    """Two Chinese characters count as a word."""
    return len(HAN.sub(" ", fold(text)).split()) + len(HAN.findall(text)) // 2


def join(parts: list[str]) -> str:
    """Chinese takes no space after its own punctuation."""
    return re.sub(r"(?<=[。！？，；]) ", "", " ".join(filter(None, map(str.strip, parts))))


def most_of(sentence: str) -> str:
    """Enough to count as heard: whoever talks over the end of a question is answering it."""
    return sentence[: len(sentence) * 2 // 3]


def take_sentences(text: str) -> tuple[list[str], str]:
    """Split off the finished sentences, and return them with what is left."""
    found, start = [], 0
    for end in _SENTENCE_END.finditer(text):
        if not _ABBREVIATION.search(text, max(start, end.start() - 8), end.end()):
            found.append(text[start : end.end()])
            start = end.end()
    *parts, rest = _cut(text[start:])
    parts = [part for sentence in found for part in _cut(sentence)] + parts
    return [part.strip() for part in parts if part.strip()], rest


def sentences(text: str) -> list[str]:
    return take_sentences(text + "\n")[0]


def pieces(text: str) -> list[str]:
    """Its sentences, each cut in two where a quotation begins or ends."""
    return _PIECE.findall(text)


def blank_out(text: str, goes: Callable[[str], object], mark: str) -> str:
    """Put a mark in place of each run of pieces that must go."""
    blanked = _PIECE.sub(lambda piece: mark if goes(piece[0]) else piece[0], text)
    return text if blanked == text else re.sub(rf"({re.escape(mark)})( ?\1)+", r"\1", blanked)


def without_title_stops(text: str) -> str:
    """So that "Dr. Patel" folds to one clause."""
    return re.sub(rf"\b({_TITLE})\.", r"\1", text, flags=re.IGNORECASE)


def _cut(text: str) -> list[str]:
    """Break up text that runs on without a full stop, at spaces where it has any."""
    parts, start = [], 0
    while len(text) - start > _LONGEST_SENTENCE:
        end = text.rfind(" ", start, start + _LONGEST_SENTENCE) + 1 or start + _LONGEST_SENTENCE
        parts.append(text[start:end])
        start = end
    return [*parts, text[start:]]


@cache
def _simplifier() -> opencc.OpenCC:
    return opencc.OpenCC("tw2s")  # t2s would leave 睡不著 unfolded


def ends_in_a_question(text: str) -> bool:
    return text.rstrip().endswith(("?", "？"))
