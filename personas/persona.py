"""A persona: the settings that give a bot its manner. Those that ship are in `cast/`."""

from pydantic import Field

from memory.basics import Input

DEFAULT_PERSONA = "companion"
USUAL_CAUTION = 0.5


class Persona(Input):
    caution_coefficient: float = Field(default=USUAL_CAUTION, ge=0, le=1, strict=True)
