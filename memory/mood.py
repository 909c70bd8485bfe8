"""A caller's mood, from -1 to 1. It falls at once, and comes back by halves."""

from collections.abc import Iterable

CRISIS = -1.0


def mood_after(feelings: Iterable[float], mood: float | None = None) -> float | None:
    for feeling in feelings:
        falls = mood is None or feeling < min(mood, 0)
        mood = feeling if falls else round(((mood or 0) + feeling) / 2, 2)
    return mood
