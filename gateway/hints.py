"""Answers to texts that were not understood are rationed, since a phone may answer back."""

from time import monotonic

_SECONDS_BETWEEN_HINTS = 600


class Hints:
    def __init__(self) -> None:
        self._given: dict[str, float] = {}

    def allow(self, number: str) -> bool:
        lately = monotonic() - _SECONDS_BETWEEN_HINTS
        self._given = {each: at for each, at in self._given.items() if at > lately}
        first = number not in self._given
        self._given.setdefault(number, monotonic())
        return first
