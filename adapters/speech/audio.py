"""Telephone audio. Inside Kinline it is always G.711 mu-law at 8 kHz: one byte a sample."""

import io
import wave

import numpy as np
import soxr
from numpy.typing import NDArray

RATE = 8000
SILENCE = b"\xff"

Samples = NDArray[np.float32]  # between -1 and 1

_FULL_SCALE = 32768
_BIAS = 132


def _decoding_table() -> Samples:
    code = 255 - np.arange(256)
    magnitude = (((code & 15) << 3) + _BIAS << (code >> 4 & 7)) - _BIAS
    return np.asarray(np.where(code & 128, -magnitude, magnitude) / _FULL_SCALE, np.float32)


def _encoding_table() -> NDArray[np.uint8]:
    """Indexed by a 16-bit sample, negative ones from the end."""
    sample = np.arange(65536).astype(np.int16).astype(np.int32)
    magnitude = np.minimum(np.abs(sample), 32635) + _BIAS
    segment = np.frexp(magnitude)[1] - 8
    code = np.where(sample < 0, 128, 0) | segment << 4 | magnitude >> segment + 3 & 15
    return np.asarray(255 - code, np.uint8)


def _alaw_samples() -> NDArray[np.int64]:
    code = np.arange(256) ^ 0x55
    segment, step = code >> 4 & 7, (code & 15) << 4
    magnitude = np.where(segment, step + 264 << np.maximum(segment - 1, 0), step + 8)
    return np.asarray(np.where(code & 128, magnitude, -magnitude), np.int64)


_DECODE, _ENCODE = _decoding_table(), _encoding_table()
_FROM_ALAW = _ENCODE[_alaw_samples()].tobytes()


def decode(audio: bytes) -> Samples:
    return _DECODE.take(np.frombuffer(audio, np.uint8))


def encode(samples: Samples) -> bytes:
    return _ENCODE.take(_to_16_bit(samples)).tobytes()


def levels(frames: Samples) -> Samples:
    """Of each row, in dB below full scale."""
    return np.asarray(10 * np.log10(np.mean(frames**2, axis=1) + 1e-10), np.float32)


def from_alaw(audio: bytes) -> bytes:
    return audio.translate(_FROM_ALAW)


def resample(samples: Samples, rate: int, new_rate: int) -> Samples:
    return np.asarray(soxr.resample(samples, rate, new_rate), np.float32)


def to_pcm(samples: Samples) -> bytes:
    return _to_16_bit(samples).tobytes()


def to_wav(samples: Samples) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as wav:
        wav.setparams((1, 2, RATE, 0, "NONE", ""))
        wav.writeframes(to_pcm(samples))
    return file.getvalue()


class Downsampler:
    """Turns a stream of 16-bit PCM into telephone audio, however the stream is cut up."""

    def __init__(self, rate: int) -> None:
        self._stream = soxr.ResampleStream(rate, RATE, 1, dtype="float32")
        self._odd_byte = b""

    def convert(self, pcm: bytes, *, last: bool = False) -> bytes:
        pcm = self._odd_byte + pcm
        whole = len(pcm) // 2
        self._odd_byte = pcm[whole * 2 :]
        samples = np.frombuffer(pcm, "<i2", whole).astype(np.float32) / _FULL_SCALE
        return encode(self._stream.resample_chunk(samples, last=last))


def _to_16_bit(samples: Samples) -> NDArray[np.int16]:
    return np.clip(np.rint(samples * _FULL_SCALE), -_FULL_SCALE, _FULL_SCALE - 1).astype("<i2")
