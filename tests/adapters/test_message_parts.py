import io

import numpy as np
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from adapters.chat.splitting import split
from adapters.speech.recordings import read_clips
from tests.support.speech_server import tone


@given(st.text("ab .。好🌹\n", max_size=200), st.integers(2, 30))
def test_splitting_loses_nothing_and_each_part_fits(text, most):
    parts = split(text, most)
    assert "".join("".join(parts).split()) == "".join(text.split())
    assert all(0 < len(part.encode("utf-16-le")) <= 2 * most for part in parts)


def test_a_long_recording_is_cut_at_a_pause_and_says_if_some_is_left_out():
    sound = np.concatenate([tone(440, 22, 8000), np.zeros(4000), tone(440, 10, 8000)])
    soundfile.write(file := io.BytesIO(), np.stack([sound, sound], 1), 8000, format="WAV")
    (first, second), whole = read_clips(file.getvalue(), 60)
    assert whole and 22 < len(first) / 8000 < 22.5 and len(first + second) == len(sound)
    clips, whole = read_clips(file.getvalue(), 10)
    assert not whole and [len(clip) for clip in clips] == [80_000]
