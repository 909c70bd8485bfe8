"""Twilio's ConversationRelay on loopback. It does only what the TwiML asks of it."""

import asyncio
import json
import re
from time import monotonic
from xml.etree import ElementTree

from adapters.speech import audio
from adapters.telephony.twilio import signature
from adapters.telephony.twilio.simulated_call import SimulatedCall
from adapters.telephony.twilio.simulator import SimulatedTwilio

_FINAL_AFTER_SECONDS = 0.3


class RelayedCall(SimulatedCall):
    """Each token is played as a sound that lasts as long as the voice's sentences do."""

    def __init__(self, voice, *arguments):
        super().__init__(*arguments)
        self.voice, self.tokens, self.languages = voice, [], []
        self._queued = []  # each token of this reply, with where its sound ends
        self._reply_is_over, self._interruptible = False, True

    async def fetch_twiml(self):
        self.twiml = ElementTree.fromstring(await self._post(self.voice_url, "in-progress"))
        self.relay = self.twiml.find("Connect/ConversationRelay")
        if self.relay is None:
            raise ConnectionRefusedError(self.twiml.findtext("Say"))
        parameters = {each.get("name"): each.get("value") for each in self.relay.iter("Parameter")}
        return self.relay.get("url"), parameters

    async def open_stream(self, url, parameters):
        await self._connect(url, {signature.HEADER: signature.sign(self._account.auth_token, url)})
        await self.tell("setup", sessionId="VX1", callSid=self.sid, customParameters=parameters)
        self._start_clock()

    async def tell(self, kind, **fields):
        await self.send_raw(json.dumps({"type": kind, **fields}))

    async def speak(self, words, *, final=True):
        """It returns as they stop speaking, which is before the final transcript."""
        over_us = await self.make_a_sound()
        if over_us and self.relay.get("reportInputDuringAgentSpeech") not in ("any", "speech"):
            return
        if self.relay.get("partialPrompts") == "true":
            for part in (words[: len(words) // 2], words):
                await self.tell("prompt", voicePrompt=part, lang="en-US", last=False)
        if final:
            self._tasks.append(asyncio.create_task(self._finish_prompt(words)))

    def skip_a_sentence(self):
        end = next(end for _, end in self._queued if end > self._played_bytes)
        del self._to_play[: end - self._played_bytes]
        self._played_bytes = end

    async def make_a_sound(self):
        self._said_at = monotonic()
        if (playing := bool(self._to_play)) and self._interruptible:
            heard = "".join(token for token, end in self._queued if end <= self._played_bytes)
            self._clear()
            self._queued = []
            await self.tell("interrupt", utteranceUntilInterrupt=heard)
        return playing

    async def send(self, event, **body):
        """There are no audio frames, marks or stop message."""

    async def _finish_prompt(self, words):
        await asyncio.sleep(_FINAL_AFTER_SECONDS)
        await self.tell("prompt", voicePrompt=words, lang="en-US", last=True)

    async def _send_key(self, digit):
        await self.make_a_sound()
        if self.relay.get("dtmfDetection") == "true":
            await self.tell("dtmf", digit=digit)

    def _obey(self, message):
        frame = json.loads(message)
        self.received.append((monotonic(), frame))
        if frame["type"] == "language":
            self.languages.append(frame["transcriptionLanguage"])
            return
        if self._reply_is_over:
            self._queued = []
            if self.relay.get("preemptible") == "true":
                self._to_play.clear()
        self._reply_is_over = frame["last"]
        if token := frame["token"]:
            self._interruptible = frame.get("interruptible", True)
            self.tokens.append(token)
            self.voice.sentences.append(re.sub("<[^>]*>", "", token).strip())
            self._to_play += b"\x10" * round(self.voice.sentence_seconds * audio.RATE)
            self._queued.append((token, self._played_bytes + len(self._to_play)))


class SimulatedRelay(SimulatedTwilio):
    def __init__(self, voice):
        """`voice` has `sentence_seconds`, and gathers the `sentences` that are spoken."""
        super().__init__()
        self._voice = voice

    async def __aenter__(self):
        await super().__aenter__()
        self.settings.mode = "relay"
        return self

    def _add(self, fields, voice_url, status_url):
        call = RelayedCall(self._voice, self.account, fields, voice_url, status_url)
        self.calls[call.sid] = call
        return call
