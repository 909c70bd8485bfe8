"""Reads the TOML files that operators write. Everything here blocks."""

import codecs
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gateway.validation import Shape, bad_input
from memory.errors import SetupNeeded


def read_toml(file: Path) -> dict[str, Any]:
    try:
        raw = file.read_bytes()
        wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = raw.decode("utf-16" if wide else "utf-8-sig")
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except UnicodeDecodeError:
        raise SetupNeeded(f"{file} cannot be read. Save it as UTF-8.") from None
    except OSError as error:
        raise SetupNeeded(f"{file} cannot be read: {error.strerror}") from None
    except tomllib.TOMLDecodeError as error:
        raise SetupNeeded(f"{file} cannot be read: {error}") from None


def read_as(shape: type[Shape], file: Path) -> Shape:
    try:
        return shape.model_validate(read_toml(file))
    except ValidationError as error:
        reason = str(bad_input(error)).removeprefix("body: ")
        raise SetupNeeded(f"{file}: {reason}") from None
