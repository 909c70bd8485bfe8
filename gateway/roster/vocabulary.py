"""Looks words up in vocabulary.toml."""

import re
import tomllib
from functools import cache
from pathlib import Path

from memory.text import fold

_IN_BRACKETS = re.compile(r"[(（\[][^)）\]]*[)）\]]")


@cache
def words(table: str) -> dict[str, list[str]]:
    text = (Path(__file__).parent / "vocabulary.toml").read_text("utf-8")
    return dict(tomllib.loads(text)[table])


def meaning(table: str, text: str) -> str | None:
    return _meanings(table).get(_spelling(text))


def column(heading: str) -> tuple[str, int] | None:
    """Its field, and which contact it is about. "Phone (home)" is a phone."""
    heading = _IN_BRACKETS.sub("", heading[:100])
    if field := meaning("headings", heading):
        return field, 1
    field, number = meaning("headings", re.sub(r"\d", "", heading)), re.findall(r"\d+", heading)
    return (field, int(number[0])) if field and field.startswith("contact") and number else None


@cache
def _meanings(table: str) -> dict[str, str]:
    return {_spelling(word): name for name, its in words(table).items() for word in (name, *its)}


def _spelling(text: str) -> str:
    return "".join(fold(text).split()) or text.strip()
