"""Cuts a long reply into messages. Providers count in UTF-16 units, in which an emoji is two."""

import re

_BREAKS = (re.compile(r"\n|[.!?]\s|[。！？]"), re.compile(r"\s|[，；]"))  # the better first


def split(text: str, most_units: int) -> list[str]:
    parts = []
    while text := text.strip():
        fits = text[:most_units].encode("utf-16-le", "replace")[: 2 * most_units]
        end = len(fits.decode("utf-16-le", "ignore"))
        if end < len(text):
            end = _last_break(text, end)
        parts.append(text[:end].strip())
        text = text[end:]
    return parts


def _last_break(text: str, end: int) -> int:
    for pattern in _BREAKS:
        if found := list(pattern.finditer(text, end // 2, end)):
            return found[-1].end()
    return end
