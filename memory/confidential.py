"""Codes, passwords and street addresses, which never reach a bot or a model."""

from memory.search.languages import cue
from memory.text import blank_out, fold, without_title_stops

WITHHELD = "[withheld]"


def is_confidential(text: str) -> bool:
    return bool(cue("confidential").search(fold(without_title_stops(text))))


def withheld(text: str) -> str:
    return blank_out(text, is_confidential, WITHHELD) if is_confidential(text) else text
