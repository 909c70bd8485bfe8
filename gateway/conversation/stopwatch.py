"""Where one turn's time goes. docs/performance.md describes the stages."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Literal, get_args

Stage = Literal["wait", "recognise", "screen", "reply", "voice", "store", "delay"]
STAGES: tuple[Stage, ...] = get_args(Stage)


class Stopwatch:
    def __init__(self) -> None:
        self.ms: dict[str, int] = {}
        self.due_at: float | None = None  # when the caller began to wait for us
        self._lap_at = monotonic()

    @contextmanager
    def timing(self, stage: Stage) -> Iterator[None]:
        """Of several fragments, only the last can hold up the reply, so only it is kept."""
        started = monotonic()
        yield
        self.ms[stage] = _ms_since(started)

    def lap(self, stage: Stage) -> None:
        """The first time that a stage is reached, it gets the time since the one before."""
        if stage not in self.ms:
            self.ms[stage], self._lap_at = _ms_since(self._lap_at), monotonic()

    def answer(self) -> None:
        if self.due_at is not None:
            self.ms["delay"], self.due_at = _ms_since(self.due_at), None


def _ms_since(moment: float) -> int:
    return max(round(1000 * (monotonic() - moment)), 0)
