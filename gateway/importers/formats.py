"""Tells which system a file or folder came from, by what is in it."""

from pathlib import Path

from gateway.importers.haul import Haul
from gateway.importers.palace import Palace
from gateway.importers.pasm import Agent, Persona
from gateway.importers.reading import read_json
from gateway.validation import from_fields
from memory.errors import BadInput

_IN_A_FOLDER = ("agent_state.json", "memories.json", "persona.json")
_KNOWN = "Give a memories.json, or a pasm-agents persona file or state folder."


def read(path: Path, encoding: str | None = None) -> Haul:
    """This blocks."""
    file = _file_in(path) if path.is_dir() else path
    content = read_json(file, encoding)
    fields = content if isinstance(content, dict) else {}
    shape: type[Agent | Palace | Persona]
    if "kinline_export" in fields:
        raise BadInput(f"{file} is a Kinline export. Put it back with `kinline caller restore`.")
    if "state" in fields:
        shape, episodes = Agent, file.with_name("episodes.json")
        fields["episodes"] = read_json(episodes, encoding) if episodes.exists() else []
    elif "memories" in fields:
        shape = Palace
    elif "name" in fields or "key_facts" in fields:
        shape = Persona
    else:
        raise BadInput(f"{file} is not a file that Kinline knows. {_KNOWN}")
    try:
        return from_fields(shape, fields).haul()
    except BadInput as error:
        raise BadInput(f"{file}: {error}") from None


def _file_in(folder: Path) -> Path:
    for name in _IN_A_FOLDER:
        if (folder / name).exists():
            return folder / name
    raise BadInput(f"{folder} has none of {', '.join(_IN_A_FOLDER)}. {_KNOWN}")
