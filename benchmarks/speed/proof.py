"""A serial number that travels through a whole turn, so that a reply proves where it came from.

The recogniser's stand-in spells a new serial into each transcript, the language model's repeats it
in each sentence, and the voice's sounds it as a chord. A filler or a fallback has no serial, and a
cached or late reply has an old one.
"""

import re

import numpy as np

from adapters.speech import audio

VOICE_RATE = 24_000

# Digits would be taken for a door code, and withheld from the model.
_WORDS = (  # noqa: SIM905
    "tulips roses daisies poppies lilies violets orchids ferns willows maples "
    "robins swans ducks owls herons ponies lambs rabbits otters kittens "
    "apples pears plums lemons cherries melons pumpkins acorns berries peaches "
    "boats barns meadows clouds kites castles teapots baskets cottages windmills"
).split()
_SPELT = re.compile("({0}), ({0}) and ({0})".format("|".join(_WORDS)), re.IGNORECASE)
_SHAPE = (len(_WORDS),) * 3

# A pilot and 16 bits, all multiples of 100 Hz, so that any 10 ms of the chord holds all of it.
_HARMONICS = np.arange(4, 21)
_BITS = 1 << np.arange(len(_HARMONICS))
_PERIOD, _LEVEL = audio.RATE // 100, 0.05
_TONES = _LEVEL * np.sin(2 * np.pi * np.outer(_HARMONICS, np.arange(0, 1, 100 / VOICE_RATE)))


def spell(serial: int) -> str:
    return "{}, {} and {}".format(*(_WORDS[digit] for digit in np.unravel_index(serial, _SHAPE)))


def serial_in(text: str) -> int:
    """The last one spelt there, or 0."""
    if not (found := _SPELT.findall(text)):
        return 0
    return int(np.ravel_multi_index([_WORDS.index(word.lower()) for word in found[-1]], _SHAPE))


def chord(serial: int, seconds: float) -> bytes:
    """As 16-bit PCM at VOICE_RATE."""
    period = _TONES[(serial << 1 | 1) & _BITS > 0].sum(axis=0)
    return audio.to_pcm(period) * round(seconds * 100)


def serial_heard(mulaw: bytes) -> int:
    """0 unless the middle of this audio is a clean chord. Resamplers blur the edges."""
    if len(mulaw) < _PERIOD:
        return 0
    start = (len(mulaw) - _PERIOD) // 2
    spectrum = np.fft.rfft(audio.decode(mulaw[start : start + _PERIOD]))
    levels = np.abs(spectrum[_HARMONICS]) / (_LEVEL * _PERIOD / 2)
    sounding = levels > 0.5
    clean = sounding[0] and np.abs(levels - sounding).max() < 0.2
    return int(_BITS[sounding].sum()) >> 1 if clean else 0
