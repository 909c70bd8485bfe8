"""A persona: the settings that give a bot its manner. Those that ship are in `cast/`."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, StrictBool, field_validator, model_validator

from memory.basics import Input, Name, Text, one_line
from memory.manner import LONGEST_WAIT_MS, SHORTEST_WAIT_MS, Caution, Delay, Pause, Speed, Tone
from memory.person import Person
from memory.text import fold
from personas.languages import DEFAULT_LANGUAGE, Language, packs

DEFAULT_PERSONA = "companion"
USUAL_CAUTION = 0.5
SLOWEST, FASTEST, A_STEP_SLOWER = 0.6, 1.3, 0.85

_OLD = 80  # years
_SPEED_WHEN_OLD, _MORE_PAUSE_MS = 0.95, 300


class Cue(Input):
    """Lines of the persona's own, taken in turn when a caller uses one of some words."""

    when: list[Name] = Field(min_length=1)
    say: list[Annotated[Text, Field(max_length=500)]] = Field(min_length=1)


class Persona(Input):
    """Each setting is described in docs/personas.md."""

    name: Annotated[Name, AfterValidator(one_line)] = "Kinline"
    care: StrictBool = True
    tone: Tone = "warm"
    formality: Literal["formal", "usual", "casual"] = "usual"
    language: Language | None = None
    voice: dict[Language, Name] = {}
    response_delay: Delay = 0
    speech_speed: Speed = 1
    pause_ms: Pause = 1500  # older callers pause for longer than stock voice stacks allow
    caution_coefficient: Caution = USUAL_CAUTION
    risk_reminder: StrictBool = True
    instructions: Annotated[str, Field(max_length=8000)] = ""
    cues: list[Cue] = []

    @model_validator(mode="before")
    @classmethod
    def _one_voice(cls, fields: Any) -> Any:
        """A voice named alone is for the persona's language."""
        if isinstance(voice := fields.get("voice"), str):
            return fields | {"voice": {str(fields.get("language", DEFAULT_LANGUAGE)): voice}}
        return fields

    @field_validator("cues")
    @classmethod
    def _check_cues(cls, cues: list[Cue]) -> list[Cue]:
        if not all(fold(word) for cue in cues for word in cue.when):
            raise ValueError("each of `when` must have a word in it")
        return cues


def suited_to(person: Person, persona: Persona) -> Persona:
    """Their soul, age and pauses adjust it, and their own settings have the last word."""
    soul = person.content("soul")
    pace = _reading(f"{soul.get('pace') or soul.get('tone') or ''}", "slow", "fast")
    speed = persona.speech_speed * {"slow": A_STEP_SLOWER, "fast": 1.1}.get(pace or "", 1)
    old = (age_of(person) or 0) >= _OLD
    formality = _reading(f"{soul.get('formality') or ''}", "casual", "formal")
    wait = persona.pause_ms + _MORE_PAUSE_MS * (old + (pace == "slow"))
    learnt = max(wait + person.rapport.wait_learnt_ms, min(wait, SHORTEST_WAIT_MS))
    adjusted = {
        "speech_speed": round(max(speed * (_SPEED_WHEN_OLD if old else 1), 0.5), 2),
        "pause_ms": min(learnt, max(wait, LONGEST_WAIT_MS)),
        "formality": formality or persona.formality,
    }
    own = person.caller.persona_settings
    return persona.model_copy(update=adjusted | (own.model_dump(exclude_none=True) if own else {}))


def age_of(person: Person) -> int | None:
    """From their identity, or else from a key fact about themselves."""
    if (known := str(person.content("identity").get("age"))).isdecimal() and len(known) < 4:
        return int(known)
    found = (
        pack.understanding.age_on_record.search(fold(fact.content))
        for fact in person.key_facts
        for pack in packs().values()
        if pack.facts.labels["self"].search(fold(fact.label))
    )
    return next((int(each["age"]) for each in found if each), None)


def _reading(text: str, *traits: str) -> str | None:
    """A soul is free text, in any language."""
    folded = fold(text[:200])
    signs = [pack.understanding.traits for pack in packs().values()]
    return next((t for t in traits if any(sign[t].search(folded) for sign in signs)), None)
