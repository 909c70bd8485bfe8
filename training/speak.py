"""Passes English rows through a real voice, the phone codec and the recogniser.

    .venv/bin/python -m training.speak

It writes what was misheard to corpus/en/recognised.txt, so that the classifier learns the slips.
"""

import argparse
import asyncio
from collections.abc import AsyncIterator, Sequence

from adapters.downloads import Models
from adapters.speech.local import Piper, Whisper
from gateway.settings import Settings
from memory.text import fold
from training.rows import CORPUS, corpus

VOICES = ("en_US-ljspeech-medium", "en_US-john-medium")
_LONGEST = 110  # characters
_OUTPUT = CORPUS / "en" / "recognised.txt"


async def over_the_phone(texts: Sequence[str]) -> AsyncIterator[str]:
    """What the recogniser hears of each, with the voices taking turns."""
    models = Models(Settings().models_dir, print)
    voices = {name: models.piper(name) for name in VOICES}
    async with Piper(voices) as voice, Whisper(models.whisper("base")) as recogniser:
        for number, text in enumerate(texts):
            parts = voice.speak(text, VOICES[number % len(VOICES)])
            mulaw = b"".join([part async for part in parts])
            yield await recogniser.recognise(mulaw, "en", sure=True)


async def main(every: int) -> None:
    spoken = (row for row in corpus() if row.source in ("body", "plain", "mind"))
    rows = [row for row in spoken if row.language == "en" and len(row.text) <= _LONGEST][::every]
    lines, heading = ["# Written by speak.py: rows of the other files, as they were misheard."], ""
    heard = [text async for text in over_the_phone([row.text for row in rows])]
    for row, text in zip(rows, heard, strict=True):
        if fold(text) and fold(text).split() != fold(row.text).split():
            its = f"[{row.kind or 'none'} {row.label}]"
            lines += [text] if its == heading else [its, text]
            heading = its
    _OUTPUT.write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--every", type=int, default=6, help="take one row in so many")
    asyncio.run(main(parser.parse_args().every))
