"""How a bot speaks: the settings that a persona has, and that one caller may have of their own."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool

from memory.basics import Input

SHORTEST_WAIT_MS, LONGEST_WAIT_MS = 800, 4000  # that can be learnt, at the end of a turn

Tone = Literal["warm", "cheerful", "plain"]
Delay = Annotated[float, Field(ge=0, le=5, strict=True)]  # seconds
Speed = Annotated[float, Field(ge=0.5, le=2, strict=True)]
Pause = Annotated[int, Field(ge=100, le=10_000, strict=True)]  # milliseconds
Caution = Annotated[float, Field(ge=0, le=1, strict=True)]


class Manner(Input):
    """What is left unset follows the persona."""

    response_delay: Delay | None = None
    speech_speed: Speed | None = None
    pause_ms: Pause | None = None
    caution_coefficient: Caution | None = None
    risk_reminder: StrictBool | None = None
    tone: Tone | None = None
