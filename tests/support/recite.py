"""Writes a line as telephone audio, the same in every run. Piper stays in a process of its own."""

import sys

from adapters.speech import piper_worker

if __name__ == "__main__":
    model, line = sys.argv[1:]
    piper_worker._STYLE.noise_scale = piper_worker._STYLE.noise_w_scale = 0
    _, sound = piper_worker._Voices({"en": model})({"text": line, "voice": "en", "speed": 1}, b"")
    sys.stdout.buffer.write(sound)
