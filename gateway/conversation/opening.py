"""What a greeting must get across, even to somebody who says "Hello?" over the start of it."""

from dataclasses import dataclass

from memory.text import most_of, sentences


@dataclass(frozen=True)
class Opening:
    notice: str | None = None  # that this is an AI
    greeting: str | None = None  # as given by whoever asked for the call

    def after_saying(self, heard: str, *, interrupted: bool) -> "Opening":
        """What is still owed. A greeting is not, once they have heard it begin."""
        if not interrupted:
            return Opening()
        return Opening(_unless_begun(self.notice, heard), _unless_begun(self.greeting, heard))


def _unless_begun(words: str | None, heard: str) -> str | None:
    begun = not words or any(most_of(first) in heard for first in sentences(words)[:1])
    return None if begun else words
