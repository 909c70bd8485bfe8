"""The kinds of crisis, and the cases of a kind that need words of their own."""

from enum import StrEnum
from typing import Literal


class Kind(StrEnum):
    CARDIAC = "cardiac"
    FALL = "fall"
    CONSCIOUSNESS = "consciousness"
    SELF_HARM = "self_harm"
    STROKE = "stroke"
    BREATHING = "breathing"
    OVERDOSE = "overdose"
    ABUSE = "abuse"
    HELP = "help"


Case = Literal["fire", "gas", "intruder", "bleeding", "violence", "scam"]
