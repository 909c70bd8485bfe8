"""What search knows of each language, read from the data file beside this one."""

import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Language:
    stop_words: str
    months: list[str]  # January first
    numbers: list[str]  # one first
    units: list[str]  # day, week, month, year
    dates: list[str]
    ago: dict[str, tuple[int, str]]
    stemmer: str | None = None
    irregular: str = ""


_DATA = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
LANGUAGES = [Language(**each) for each in _DATA.values()]
