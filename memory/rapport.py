"""What the companion has said to one caller, and what staff thought of it. It holds no words."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal, get_args

from pydantic import BaseModel

from memory.basics import Timestamp
from memory.call_log import Turn

# The moves that the companion is free to make or leave out.
Style = Literal["ask_more", "recall", "reminisce", "small_talk", "encourage"]
Feedback = Literal["praise", "poke", "scold"]

STYLES: tuple[Style, ...] = get_args(Style)
_SHIFT: dict[Feedback, float] = {"praise": 1.5, "poke": 0.85, "scold": 0.5}
_LEAST_WEIGHT, _MOST_WEIGHT = 0.05, 20
_LATELY = timedelta(days=7)


class Rapport(BaseModel):
    made: dict[str, int] = {}  # how often, by move, so that each wording gets its turn
    answered: dict[str, Timestamp] = {}  # the moves that they have lately replied to
    weights: dict[Style, float] = {}
    last_style: Style | None = None
    wait_learnt_ms: int = 0  # added to the persona's wait at the end of a turn

    def weight(self, style: Style) -> float:
        return self.weights.get(style, 1)

    def lately(self, move: str, now: datetime, within: timedelta = _LATELY) -> bool:
        return move in self.answered and now - self.answered[move] < within

    def note(self, turns: Sequence[Turn], at: datetime) -> None:
        self.answered = {move: t for move, t in self.answered.items() if self.lately(move, at)}
        for index, turn in enumerate(turns, 1):
            for move in turn.moves:
                self.made[move] = self.made.get(move, 0) + 1
            if turn.moves and index < len(turns):
                self.answered[turn.moves[-1]] = at
        self.last_style = last_style(turns) or self.last_style

    def forget_subjects(self) -> None:
        """After its dot, a move's name tells what was talked of."""
        self.made = {move: count for move, count in self.made.items() if "." not in move}
        self.answered = {move: at for move, at in self.answered.items() if "." not in move}

    def take(self, feedback: Feedback, style: Style) -> None:
        weight = self.weight(style) * _SHIFT[feedback]
        self.weights[style] = round(min(max(weight, _LEAST_WEIGHT), _MOST_WEIGHT), 3)


def last_style(turns: Sequence[Turn]) -> Style | None:
    """A move's name begins with its style, if it has one."""
    kinds = (move.partition(".")[0] for turn in reversed(turns) for move in reversed(turn.moves))
    return next((style for kind in kinds for style in STYLES if style == kind), None)
