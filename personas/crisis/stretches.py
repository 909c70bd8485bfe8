"""Cuts a long text into overlapping stretches."""

from collections.abc import Iterator

_ECHO = 16  # characters


def stretches(text: str, size: int, margin: int) -> Iterator[tuple[str, bool, bool]]:
    """Each different one once, with a margin either side, and whether it is the first and last.

    A stretch ends where its opening comes round again, if it does. So a text that repeats itself
    gives equal stretches, and costs no more than a short one.
    """
    seen, start = set(), 0
    while start < len(text):
        end = start + size
        if end + margin < len(text):
            echo = text.rfind(text[start : start + _ECHO], start + size // 2, end + _ECHO)
            end = echo if echo > 0 else end
        else:
            end = len(text)
        stretch = text[max(start - margin, 0) : end + margin], start == 0, end == len(text)
        if stretch not in seen:
            seen.add(stretch)
            yield stretch
        start = end
