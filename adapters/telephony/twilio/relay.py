"""ConversationRelay, in which Twilio does the speech: its TwiML, and its socket."""

import logging
import re
from collections.abc import AsyncIterator
from xml.etree.ElementTree import Element, SubElement

from pydantic import BaseModel

from adapters.telephony.line import EndOfReply, Interrupted, Key, Sentence, Words
from adapters.telephony.media_socket import KEYS, Frame, MediaSocket
from memory.errors import Refused

log = logging.getLogger(__name__)

_LISTENING = {
    "interruptible": "any",
    "preemptible": "true",  # the only way to stop a reply is to send the next
    "dtmfDetection": "true",
    # Without these three, words said over us or at hangup would never be screened.
    "reportInputDuringAgentSpeech": "any",
    "partialPrompts": "true",
    "partialPromptOnHangup": "true",
    "profanityFilter": "false",
}
_MARKUP = re.compile("[<>&]")
_TAG = re.compile("<[^<>]*>")
_TAKE_SSML = ("google", "amazon")


class Engines(BaseModel):
    """For one language, under Twilio's names."""

    tts_language: str = "en-US"
    tts_provider: str = "Google"
    voice: str = "en-US-Neural2-F"
    transcription_language: str = "en-US"
    transcription_provider: str = "Deepgram"
    speech_model: str = "nova-3-general"


class _MandarinEngines(Engines):
    tts_language: str = "cmn-CN"
    voice: str = "cmn-CN-Wavenet-A"
    transcription_language: str = "zh-CN"
    speech_model: str = "nova-2-general"


class RelaySettings(BaseModel):
    en: Engines = Engines()
    zh: _MandarinEngines = _MandarinEngines()

    def engines(self, language: str) -> Engines:
        found: Engines = dict(self).get(language, self.en)
        return found


def add_relay(connect: Element, url: str, settings: RelaySettings, language: str) -> Element:
    relay = SubElement(connect, "ConversationRelay", _LISTENING, url=url)
    relay.attrib |= _choosing(settings.engines(language))
    by_code: dict[str, dict[str, str]] = {}
    for _, each in settings:
        speaking = {"ttsProvider": each.tts_provider, "voice": each.voice}
        hearing = {
            "transcriptionProvider": each.transcription_provider,
            "speechModel": each.speech_model,
        }
        by_code.setdefault(each.tts_language, {}).update(speaking)
        by_code.setdefault(each.transcription_language, {}).update(hearing)
    for code, attributes in by_code.items():
        SubElement(relay, "Language", attributes, code=code)
    return relay


class Relay:
    def __init__(self, socket: MediaSocket, settings: RelaySettings) -> None:
        self._socket, self._settings = socket, settings
        self._language = ""

    async def start(self) -> tuple[str, str]:
        """Wait for the setup message, and return its token and call SID."""
        frame = await self._socket.wait_for("setup")
        with self._socket.reading():
            self._language = str(frame["customParameters"].get("language"))
            return str(frame["customParameters"]["token"]), str(frame["callSid"])
        raise Refused("The relay did not start with a token.")

    def speaks(self, language: str) -> bool:
        return language in dict(self._settings)

    async def events(self) -> AsyncIterator[Words | Interrupted | Key]:
        async for frame in self._socket.frames():
            event = None
            with self._socket.reading():
                event = _read(frame)
            if event:
                yield event

    async def send(self, order: Sentence | EndOfReply) -> None:
        if isinstance(order, EndOfReply):
            return await self._socket.send({"type": "text", "token": "", "last": True})
        engines = self._settings.engines(order.language)
        if order.language != self._language:
            self._language = order.language
            await self._socket.send({"type": "language"} | _choosing(engines))
        token = _MARKUP.sub(" ", order.text) + " "  # or it would be read as SSML
        if order.speed != 1 and engines.tts_provider.lower() in _TAKE_SSML:
            token = f'<prosody rate="{order.speed:.0%}">{token}</prosody>'
        return await self._socket.send(
            {"type": "text", "token": token, "last": False, "interruptible": not order.insistent}
        )

    async def close(self) -> None:
        await self._socket.close()


def _choosing(engines: Engines) -> dict[str, str]:
    return {
        "ttsLanguage": engines.tts_language,
        "transcriptionLanguage": engines.transcription_language,
    }


def _read(frame: Frame) -> Words | Interrupted | Key | None:
    match frame["type"]:
        case "prompt":
            return Words(frame["voicePrompt"].strip(), final=frame.get("last") is not False)
        case "interrupt":
            return Interrupted(_TAG.sub("", frame.get("utteranceUntilInterrupt") or ""))
        case "dtmf" if frame["digit"] in KEYS:
            return Key(frame["digit"])
        case "error":  # its description may quote what was said
            log.error("Twilio reports an error in a relayed call. Its debugger says which.")
    return None
