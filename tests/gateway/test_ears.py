"""What reaches turn-taking when the detector fails, or the line echoes."""

import asyncio

import numpy as np

from adapters.speech import audio
from adapters.speech.echo import Echo
from adapters.speech.engines import FRAME_SAMPLES
from gateway.background import Background
from gateway.conversation.ears import Ears


class Broken:
    name, state_size = "broken", 1

    def score(self, frames, states):
        raise RuntimeError("on purpose")


async def test_sound_that_the_detector_fails_on_is_taken_for_speech(spoken):
    ears, background, speech = Ears(Broken()), Background(), []
    background.repeat(ears.run, 0)
    with ears.open(lambda frame, score: speech.append(frame if score > 0.5 else b"")) as ear:
        await ear.feed(spoken["word"])
        await asyncio.wait_for(ear.finish(), 10)
    await background.stop()
    assert spoken["word"] in b"".join(speech)


def test_a_voice_far_fainter_than_the_echo_is_not_erased_with_it():
    random = np.random.default_rng(0)
    ours, theirs = random.normal(size=(2, 50 * FRAME_SAMPLES)).astype(np.float32) / 8
    theirs[: 40 * FRAME_SAMPLES] = 0
    line = audio.encode(np.pad(ours, (800, 0))[: len(ours)] * 0.3 + theirs * 0.05)
    echo, silenced = Echo(), []
    echo.play(audio.encode(ours), 10)
    for end in range(FRAME_SAMPLES, len(line) + 1, FRAME_SAMPLES):
        frame, at = line[end - FRAME_SAMPLES : end], 10 + end / audio.RATE
        left = echo.remove_from(frame, at, loud=end > 800, at_rest=end <= 800)
        silenced.append(left == audio.SILENCE * FRAME_SAMPLES)
    assert all(silenced[10:40]) and not any(silenced[40:])
