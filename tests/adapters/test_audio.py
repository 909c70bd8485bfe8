import random

import numpy as np

from adapters.speech import audio
from adapters.speech.detectors import Loudness
from tests.support.speech_server import pcm, tone


def test_mulaw_has_the_values_of_g711():
    codes, samples = bytes([0xFF, 0xFE, 0xEF, 0x80, 0x00]), [0, 8, 132, 32124, -32124]
    assert list(audio.decode(codes) * 32768) == samples
    every_code = bytes(code for code in range(256) if code != 0x7F)  # that one is minus zero
    assert audio.encode(audio.decode(every_code)) == every_code
    assert audio.encode(np.array([2, -2], np.float32)) == bytes([0x80, 0x00])


def test_audio_converted_in_odd_pieces_equals_audio_converted_whole():
    source, sizes = pcm(tone(440, 1)), random.Random(1)
    whole = audio.Downsampler(24_000).convert(source, last=True)
    downsampler, pieces = audio.Downsampler(24_000), b""
    while source:
        size = sizes.randrange(0, 700)
        pieces += downsampler.convert(source[:size])
        source = source[size:]
    assert pieces + downsampler.convert(b"", last=True) == whole
    assert len(whole) == audio.RATE


def test_a_tone_too_high_for_the_line_is_filtered_out_and_not_folded_down():
    def loudness(hertz):
        converted = audio.Downsampler(24_000).convert(pcm(tone(hertz, 1)), last=True)
        return np.abs(audio.decode(converted)[400:-400]).max()

    assert loudness(1000) > 0.2
    assert loudness(6000) < 0.001


def test_the_loudness_detector_hears_speech_and_gets_used_to_hiss(spoken):
    hiss = np.random.default_rng(1).normal(0, 0.01, 256 * 400).astype(np.float32)
    samples = np.concatenate([hiss, audio.decode(spoken["sentence"][: 256 * 30])])
    state, scores = np.zeros((1, 1), np.float32), []
    for frame in samples.reshape(-1, 1, 256):
        score, state = Loudness().score(frame, state)
        scores.append(score[0])
    assert sum(scores[300:400]) == 0
    assert sum(scores[400:]) > 15
