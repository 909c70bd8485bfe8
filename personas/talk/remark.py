"""What the companion makes of a caller's words."""

import re
from dataclasses import dataclass
from functools import cached_property

from memory.text import fold
from personas import listening
from personas.pack import Pack
from personas.talk.script import Signs, Subject


@dataclass(frozen=True)
class Mention:
    subject: Subject
    slots: dict[str, str]  # such as who, or which part of the body


@dataclass(frozen=True)
class Remark:
    text: str
    pack: Pack

    @cached_property
    def folded(self) -> str:
        return fold(self.text)

    @property
    def signs(self) -> Signs:
        return self.pack.talk.signs

    def has(self, *signs: re.Pattern[str]) -> bool:
        return any(sign.search(self.folded) for sign in signs)

    @cached_property
    def feeling(self) -> int:
        if self.trouble:
            return -1
        feeling = listening.feeling(self.text, self.pack)
        return max(feeling, 0) if self.is_better else feeling

    @property
    def is_better(self) -> bool:
        return self.has(self.signs.better) and not self.has(self.signs.no_better)

    @cached_property
    def trouble(self) -> Mention | None:
        troubles = [each for each in self.pack.talk.subjects if each.trouble]
        found = self.first_of(troubles, unless=self.pack.understanding.negated)
        return None if found and self.is_better and found.subject.name != "loss" else found

    @cached_property
    def pastime(self) -> Mention | None:
        pleasant = [each for each in self.pack.talk.subjects if not each.trouble]
        return self.first_of(pleasant, unless=self.signs.denial)

    def first_of(
        self, subjects: list[Subject], *, unless: re.Pattern[str] | None = None
    ) -> Mention | None:
        """`unless` is looked for earlier in the same clause."""
        for subject in subjects:
            for found in subject.when.finditer(self.folded):
                before = self.folded[: found.start()].rpartition("\n")[2]
                if not (unless and unless.search(before)):
                    named = found.groupdict().items()
                    return Mention(subject, {k: self._as_said(v) for k, v in named if v})
        return None

    def _as_said(self, word: str) -> str:
        """Folding makes "knee's" look like two knees."""
        return word[:-1] if f"{word[:-1]}'s" in self.text.lower().replace("’", "'") else word
