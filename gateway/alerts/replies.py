"""Reads a responder's text. Whatever is in doubt takes nothing, so the ladder climbs on."""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

from memory.text import fold, normalised
from personas.crisis.rules import screen
from personas.languages import packs

_CODE = re.compile(r"(?<!\d)\d{4}(?!\d)")


class Reply(NamedTuple):
    wish: Literal["take", "resolve"] | None
    code: str | None
    outcome: str = ""

    @property
    def closes_an_alert(self) -> bool:
        """An outcome may tell of a danger that is over. Without a code it may be a plea."""
        return self.wish == "resolve" and bool(self.code or not screen(self.outcome))


def read_reply(words: str, codes: Collection[str]) -> Reply:
    """`codes` are those of the alerts that they have been sent."""
    text = normalised(words).strip()
    numbers = _CODE.findall(text)
    code = next((each for each in numbers if each in codes), None)
    rest = text.replace(code, " ", 1).strip() if code else text
    cues = [pack.paging.replies for pack in packs().values()]
    if "Kinline" in text or "?" in text:  # a phone quotes our text when they "like" it
        return Reply(None, code)
    for cue in cues:
        if done := cue.done.match(rest):
            return Reply("resolve", code, rest[done.end() :].lstrip(" ,.:;!-，。"))
    if any(cue.doubt.search(fold(rest)) or cue.doubt.search(rest) for cue in cues):
        return Reply(None, code)
    if code or any(cue.taking.fullmatch(fold(rest)) for cue in cues):
        return Reply("take", code)
    return Reply(None, None)
