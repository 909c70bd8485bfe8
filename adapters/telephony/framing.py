"""For carriers that play only whole frames of audio."""

from adapters.speech.audio import SILENCE
from adapters.telephony.line import Audio, Clear, Mark

FRAME_BYTES = 160  # 20 ms


class Framer:
    """A part frame waits for more audio, since padding it in mid-sentence would click."""

    def __init__(self, frame_bytes: int = FRAME_BYTES) -> None:
        self._size, self._rest = frame_bytes, b""

    def cut(self, order: Audio | Mark | Clear) -> list[Audio | Mark | Clear]:
        rest, self._rest = self._rest, b""
        match order:
            case Audio(mulaw):
                sound = rest + mulaw
                whole = len(sound) - len(sound) % self._size
                self._rest = sound[whole:]
                return [Audio(sound[:whole])] if whole else []
            case Mark() if rest:
                return [Audio(rest.ljust(self._size, SILENCE)), order]
        return [order]
