"""A stand-in for a hosted speech service. It hears what it is told to, and speaks in tones."""

import asyncio
import io
import wave
from collections import deque

import numpy as np
from aiohttp import web

from tests.support.loopback import Loopback

HANG, FAIL = object(), object()


def tone(hertz, seconds, rate=24_000):
    return 0.25 * np.sin(2 * np.pi * hertz * np.arange(int(seconds * rate)) / rate)


def pcm(samples):
    return (samples * 32767).astype("<i2").tobytes()


class SpeechServer(Loopback):
    def __init__(self):
        self.transcripts = deque()  # one for each request; with none left, it hears no words
        self.recognition_seconds = 0
        self.clips, self.forms = [], []
        self.sentences, self.manners = [], []
        self.sentence_seconds = 0.15
        self.recording = None  # at 24 kHz, to be spoken in place of tones
        self.chunk_bytes = 1 << 20
        self.chunk_pause_seconds = 0
        self.speech_failures = self.abandoned = 0

    def routes(self):
        return [
            web.post("/v1/audio/transcriptions", self._transcribe),
            web.post("/v1/audio/speech", self._speak),
        ]

    def pitch(self, words):
        """Each sentence has its own, so that a test can tell which one is playing."""
        return 300 + 100 * next(i for i, said in enumerate(self.sentences) if words in said)

    async def _transcribe(self, request):
        form = await request.post()
        with wave.open(io.BytesIO(form["file"].file.read())) as clip:
            self.clips.append(np.frombuffer(clip.readframes(clip.getnframes()), "<i2") / 32768)
        self.forms.append(dict(form) | {"key": request.headers.get("Authorization")})
        text = self.transcripts.popleft() if self.transcripts else ""
        await asyncio.sleep(600 if text is HANG else self.recognition_seconds)
        if text is FAIL:
            raise web.HTTPInternalServerError
        return web.json_response({"text": text})

    async def _speak(self, request):
        body = await request.json()
        assert body["response_format"] == "pcm"
        if self.speech_failures:
            self.speech_failures -= 1
            raise web.HTTPInternalServerError
        self.sentences.append(body["input"])
        self.manners.append((body["voice"], body["speed"]))
        sound = tone(self.pitch(body["input"]), self.sentence_seconds)
        audio = pcm(sound if self.recording is None else self.recording)
        size, pause = self.chunk_bytes, self.chunk_pause_seconds
        response = web.StreamResponse()
        try:
            await response.prepare(request)
            for start in range(0, len(audio), size):
                await asyncio.sleep(pause if start else 0)
                await response.write(audio[start : start + size])
        except asyncio.CancelledError:
            self.abandoned += 1
            raise
        except ConnectionError:
            self.abandoned += 1
        return response
