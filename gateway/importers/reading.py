"""Reads a JSON file as people's editors really save it."""

import codecs
import json
from pathlib import Path
from typing import Any

from memory.basics import shorten
from memory.errors import BadInput

LARGEST = 256 * 2**20


def read_json(file: Path, encoding: str | None = None) -> Any:
    """This blocks."""
    try:
        if file.stat().st_size > LARGEST:
            raise BadInput(f"{file} is over {LARGEST // 2**20} MiB.")
        raw = file.read_bytes()
        text = raw.decode(encoding or _marked_encoding(raw)).removeprefix("\ufeff")
        return json.loads(text, object_pairs_hook=_without_repeats)
    except OSError as error:
        raise BadInput(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeError:
        raise BadInput(
            f"{file} is not {encoding or 'UTF-8'}. Name its encoding, as in "
            "--encoding gb18030 or --encoding cp1252, or save it again as UTF-8."
        ) from None
    except LookupError:
        raise BadInput(f"There is no encoding {encoding!r}.") from None
    except json.JSONDecodeError as error:
        found = shorten(error.doc[error.pos :].partition("\n")[0], 30)
        where = f"has {found!r} on line {error.lineno}" if found else "is empty or cut short"
        raise BadInput(f"{file} is not JSON: it {where}. {error.msg}.") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{file} cannot be read as JSON: {error}") from None


def _marked_encoding(raw: bytes) -> str:
    """Code pages are never guessed: a wrong guess reads without error, and garbles every name."""
    return "utf-16" if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields and fields[name] != value:
            raise ValueError(f"{name!r} is given twice, with different values")
        fields[name] = value
    return fields
