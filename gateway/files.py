"""Files that are private to their owner and survive a power cut. Everything here blocks."""

import os
import secrets
import tempfile
from pathlib import Path

from memory.errors import SetupNeeded


def private_folder(path: Path) -> Path:
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SetupNeeded(
            f"Cannot use {path}: {error.strerror}. Check KINLINE_DATA_DIR."
        ) from error
    return path


def replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    write_new(draft, content)
    draft.replace(path)
    sync_folder(path.parent)


def write_new(path: Path, content: bytes) -> None:
    """The file appears whole or not at all. Raises FileExistsError if it is there already."""
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".") as draft:
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, path)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
