"""What the companion knows beside the key facts, and how much of it is fit to say to the caller."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memory.basics import FORGOTTEN
from memory.confidential import without_codes
from memory.gist import mentions
from memory.memories import CALLER, OBSERVED
from memory.text import fold
from personas import listening
from personas.bot import Scene
from personas.crisis.rules import screen
from personas.languages import pack_of, packs
from personas.noticing import told_in

SAYABLE_SOURCES = (CALLER, OBSERVED)  # of memories. Staff's and agents' may not be for their ears

_NAME = re.compile(r"[A-Z][a-z]+([ -][A-Z][a-z]+){0,2}|[\u4e00-\u9fff]{2,3}")
_LONGEST = 60  # characters. More is a remark, and not the name of a thing


class Note(NamedTuple):
    """A line of the identity document."""

    path: tuple[str, ...]  # the keys above it
    line: str

    @property
    def text(self) -> str:
        """As search has it."""
        return f"{' '.join(self.path)}: {self.line}" if self.path else self.line

    @property
    def relation(self) -> str | None:
        """If it is the name of a relative."""
        kin = self.path and any(
            pack.facts.cues["kin"].fullmatch(self.path[-1]) for pack in packs().values()
        )
        family = len(self.path) == 1 and self.path[0] in ("family", "家人")
        return self.path[-1] if kin and not family and _NAME.fullmatch(self.line) else None

    def may_be_said(self, scene: Scene) -> bool:
        """Others write here too, and no list of words could tell all that is not for their ears."""
        key = fold(self.path[-1]) if self.path else ""
        harmless = any(each.remembering.harmless.fullmatch(key) for each in packs().values())
        plain = len(self.line) <= _LONGEST and FORGOTTEN not in self.line
        fit = plain and without_codes(self.line) == self.line and may_say(self.text, scene)
        return bool(self.relation or harmless) and fit


def may_say(text: str, scene: Scene) -> bool:
    allowed = not scene.person or scene.person.may_bring_up(text)
    return allowed and not (listening.is_secret(text) or screen(text))


def notes_on(scene: Scene) -> list[Note]:
    """Those that may be said."""
    identity = _under((), scene.person.content("identity") if scene.person else {})
    return [note for note in identity if note.may_be_said(scene)]


def said_so_far(scene: Scene) -> list[str]:
    """Their earlier turns in this conversation, the latest first."""
    earlier = reversed(scene.turns[:-1])
    return [turn.text for turn in earlier if turn.role == "caller" and not turn.kinds]


def knows_of(subject: str, scene: Scene) -> bool:
    """Without a search, so from this conversation, the foremost memories and their identity."""
    person = scene.person
    held = (
        each for each in (person.foremost if person else []) if each.source.by in SAYABLE_SOURCES
    )
    theirs = said_so_far(scene) + [each.content for each in held]
    told = (each for text in theirs for each in told_in(text, pack_of(text, scene.pack)))
    return any(mentions(each, subject) and may_say(each, scene) for each in told) or any(
        mentions(note.text, subject) for note in notes_on(scene)
    )


def _under(path: tuple[str, ...], value: object) -> Iterator[Note]:
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _under((*path, key), part)
    elif isinstance(value, list):
        for part in value:
            yield from _under(path, part)
    elif value is not None:
        yield from (Note(path, line) for line in str(value).splitlines() if line.strip())
