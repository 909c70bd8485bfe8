"""Loads the language packs under `packs/`, and tells which language to read and answer in."""

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files
from typing import Annotated, Any

from pydantic import AfterValidator

from memory.basics import Input
from memory.person import Person
from personas.pack import (
    Crisis,
    Facts,
    Guard,
    Pack,
    Paging,
    Phrases,
    Programme,
    Remembering,
    Understanding,
)
from personas.talk.script import Script

DEFAULT_LANGUAGE = "en"


@cache
def packs() -> dict[str, Pack]:
    codes = sorted(
        folder.name for folder in (files("personas") / "packs").iterdir() if folder.is_dir()
    )
    return {
        code: Pack(
            code=code,
            crisis=_load(code, "crisis", Crisis),
            understanding=_load(code, "understanding", Understanding),
            remembering=_load(code, "remembering", Remembering),
            phrases=_load(code, "phrases", Phrases),
            paging=_load(code, "paging", Paging),
            facts=_load(code, "facts", Facts),
            guard=_load(code, "guard", Guard),
            talk=_load(code, "talk", Script),
            programme=_load(code, "programme", Programme),
        )
        for code in codes
    }


@lru_cache(maxsize=256)
def pack_for(code: str, bot: str, *, care: bool) -> Pack:
    """As one persona speaks it."""
    pack = packs()[code]
    lines = pack.phrases.lines | ({} if care else pack.phrases.without_care)
    phrases = pack.phrases.model_copy(update={"lines": lines})
    return pack.model_copy(update={"bot": bot, "phrases": phrases})


def language_code(tag: str) -> str:
    """`zh-CN` and `ZH` both mean the pack `zh`."""
    code = re.split("[-_]", tag.strip().lower())[0]
    if code not in packs():
        raise ValueError(f"there is no language {tag!r}; use one of {', '.join(packs())}")
    return code


Language = Annotated[str, AfterValidator(language_code)]


def language_of(text: str, expected: str) -> str:
    weight = {code: len(pack.understanding.script.findall(text)) for code, pack in packs().items()}
    return max(weight, key=lambda code: (weight[code], code == expected))


def language_to_answer(text: str, current: str) -> str:
    """A stray "OK" is no reason to change language."""
    language = language_of(text, current)
    words = packs()[language].understanding
    return language if len(words.script.findall(text)) >= words.enough_to_switch else current


def usual_language(person: Person | None, default: str) -> str:
    """The one on their record, or else the one that they used last time."""
    if person is None:
        return default
    last_used = (call.metadata.language for call in person.last_calls)
    return person.caller.language or next(filter(None, last_used), default)


def pack_of(text: str, expected: Pack) -> Pack:
    """Words are read in their own language, whichever one we are answering in."""
    return packs()[language_of(text, expected.code)]


def _load(code: str, name: str, shape: type[Input]) -> Any:
    data = tomllib.loads((files("personas") / "packs" / code / f"{name}.toml").read_text("utf-8"))
    terms = data.pop("terms", {})
    return shape.model_validate(data, context=terms)
