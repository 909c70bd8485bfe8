"""Turns a voice note into a turn."""

import asyncio
import logging
from time import monotonic

from adapters.chat.messenger import Incoming, Messenger
from adapters.speech.recordings import read_clips
from gateway.conversation.chat import Message
from gateway.speech import SpeechOnDemand
from memory.errors import CarrierFailed, KinlineError, Unavailable
from memory.text import join

log = logging.getLogger(__name__)

_LONGEST_SECONDS = 180
_DEADLINE_SECONDS = 90
_AT_ONCE = 2  # they share the recogniser with live calls


class VoiceNotes:
    def __init__(self, speech: SpeechOnDemand) -> None:
        self._speech, self._places = speech, asyncio.Semaphore(_AT_ONCE)

    async def transcribe(
        self, messenger: Messenger | None, note: Incoming, language: str
    ) -> Message:
        """What was made out is kept, whatever becomes of the rest."""
        words: list[str] = []
        try:
            if not messenger:
                raise CarrierFailed(f"{note.messenger} is not set up on this replica.")
            async with asyncio.timeout(_DEADLINE_SECONDS), self._places:
                file = await messenger.fetch_voice(note.voice or "")
                clips, whole = await asyncio.to_thread(read_clips, file, _LONGEST_SECONDS)
                recogniser = (await self._speech.get()).recogniser
                for clip in clips:
                    due = monotonic()  # in its turn, and not ahead of live calls
                    words.append(await recogniser.recognise(clip, language, sure=False, due=due))
        except (KinlineError, TimeoutError) as error:
            reason = error.for_log if isinstance(error, Unavailable) else str(error)
            log.error("A voice note was not recognised. %s", reason or "It took too long.")
            whole = False
        except Exception:  # the file is anybody's, and so may the adapter be
            log.exception("A voice note could not be read")
            whole = False
        return Message(join([note.text, *words]), note.key, lost=not (whole and join(words)))
