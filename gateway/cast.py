"""The personas that ship and the operator's own, and which of them a caller gets."""

import logging
from importlib.resources import files
from pathlib import Path

from gateway.settings import Settings
from gateway.toml_files import read_as
from memory.errors import SetupNeeded
from memory.person import Person
from personas.persona import Persona

log = logging.getLogger(__name__)


class Cast:
    def __init__(self, settings: Settings) -> None:
        """Blocks. A file of the operator's replaces a shipped one of the same name."""
        own = settings.personas_dir
        if own and not own.is_dir():
            raise SetupNeeded(f"KINLINE_PERSONAS_DIR: {own} is not a folder.")
        folders = filter(None, [Path(str(files("personas"))) / "cast", own])
        found = (file for folder in folders for file in sorted(folder.glob("[!.]*.toml")))
        self._personas = {file.stem: read_as(Persona, file) for file in found}
        if settings.persona not in self._personas:
            raise SetupNeeded(f"KINLINE_PERSONA: use one of {', '.join(self._personas)}.")
        self.default = self._personas[settings.persona]

    def persona_for(self, person: Person | None) -> Persona:
        """A persona that has gone missing must not stop a call."""
        name = person.caller.persona if person else None
        if name and name not in self._personas:
            log.warning("There is no persona %r, so the default is used.", name)
        return self._personas.get(name or "", self.default)
