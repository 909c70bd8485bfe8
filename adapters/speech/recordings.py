"""Turns a sound file, such as a voice note in Ogg Opus, into clips that a recogniser can take."""

import io

import numpy as np
import soundfile

from adapters.speech import audio
from memory.errors import SpeechFailed

_CLIP = 25 * audio.RATE  # Whisper hears no more than 30 s
_PAUSE = audio.RATE // 5
_PAUSES_TRIED = 25


def read_clips(file: bytes, most_seconds: int) -> tuple[list[bytes], bool]:
    """The clips, and whether they are the whole of it. This blocks."""
    sound, most = bytearray(), most_seconds * audio.RATE
    try:
        with soundfile.SoundFile(io.BytesIO(file)) as source:
            downsampler = audio.Downsampler(source.samplerate)
            while len(sound) <= most and len(block := source.read(4096, "float32", always_2d=True)):
                sound += downsampler.convert(audio.to_pcm(block.mean(axis=1)))
            sound += downsampler.convert(b"", last=True)
    except soundfile.SoundFileError as error:
        raise SpeechFailed("The recording is not Ogg, MP3, WAV or FLAC, or is damaged.") from error
    return _cut(bytes(sound[:most])), len(sound) <= most


def _cut(sound: bytes) -> list[bytes]:
    """At the quietest moment near the end of each clip, so as not to cut a word in two."""
    clips, start = [], _CLIP - _PAUSES_TRIED * _PAUSE
    while len(sound) > _CLIP:
        loudness = np.abs(audio.decode(sound[start:_CLIP])).reshape(-1, _PAUSE).sum(axis=1)
        end = start + int(loudness.argmin()) * _PAUSE + _PAUSE // 2
        clips.append(sound[:end])
        sound = sound[end:]
    return [*clips, sound] if sound else clips
