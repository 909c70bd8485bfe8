"""The personas that ship and the operator's own, and which of them a caller gets."""

import logging
from importlib.resources import files
from pathlib import Path

from gateway.settings import Settings
from gateway.toml_files import read_as
from memory.errors import BadInput, SetupNeeded
from memory.person import Person
from personas.languages import usual_language
from personas.persona import Persona, suited_to

log = logging.getLogger(__name__)


class Cast:
    def __init__(self, settings: Settings) -> None:
        """Blocks. A file of the operator's replaces a shipped one of the same name."""
        own = settings.personas_dir
        if own and not own.is_dir():
            raise SetupNeeded(f"KINLINE_PERSONAS_DIR: {own} is not a folder.")
        folders = filter(None, [Path(str(files("personas"))) / "cast", own])
        found = (file for each in folders for file in sorted(each.glob("[!.]*.[tT][oO][mM][lL]")))
        self.personas = {file.stem: read_as(Persona, file) for file in found}
        for name in (name for name, each in self.personas.items() if not each.model_fields_set):
            log.warning("The persona file %s.toml sets nothing.", name)
        if settings.persona not in self.personas:
            raise SetupNeeded(f"KINLINE_PERSONA: use one of {', '.join(self.personas)}.")
        self.default, self._language = self.personas[settings.persona], settings.language

    def persona_for(self, person: Person | None) -> Persona:
        """As it is adjusted for them. A persona that has gone missing must not stop a call."""
        name = person.caller.persona if person else None
        if name and name not in self.personas:
            log.warning("There is no persona %r, so the default is used.", name)
        persona = self.personas.get(name or "", self.default)
        return suited_to(person, persona) if person else persona

    def language_for(self, person: Person | None, hint: str | None = None) -> str:
        """Their own, or else the hint from their app, their persona's, or the gateway's."""
        return usual_language(person, hint or self.persona_for(person).language or self._language)

    def check(self, name: str | None) -> None:
        if name and name not in self.personas:
            raise BadInput(f"persona: use one of {', '.join(self.personas)}")
