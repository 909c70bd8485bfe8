"""What search knows of each language, read from the data file beside this one."""

import re
import tomllib
from dataclasses import dataclass
from enum import IntFlag, auto
from functools import cache
from pathlib import Path
from typing import Literal


@dataclass(frozen=True, slots=True)
class Language:
    stop_words: str
    small_talk: str
    months: list[str]  # January first
    numbers: list[str]  # one first
    units: list[str]  # day, week, month, year
    dates: list[str]
    ago: dict[str, tuple[int, str]]
    cues: dict[str, str]
    stemmer: str | None = None
    clitics: str | None = None
    irregular: str = ""
    bound: str = ""


class Detail(IntFlag):
    """What a question can ask for, and an answer can be seen to give."""

    WHEN = auto()
    NUMBER = auto()
    NAME = auto()


_DATA = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
LANGUAGES = [Language(**each) for each in _DATA.values()]


@cache
def cue(name: str) -> re.Pattern[str]:
    """A turn of phrase, in any of the languages."""
    return re.compile("|".join(language.cues[name] for language in LANGUAGES))


def details(verb: Literal["asks", "tells"], text: str) -> Detail:
    shown = (each for each in Detail if cue(f"{verb}_{each.name}".lower()).search(text))
    return Detail(sum(shown))
