"""Admits each carrier's call with a token, and connects its media to a conversation."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from adapters.telephony.carrier import Carrier, Declined, Ring
from adapters.telephony.line import Line
from gateway.conversation.conversations import Conversations
from gateway.conversation.turn_taking import DEFAULT_PAUSE_MS
from gateway.conversation.voice import VoiceCall
from gateway.journal import WRITE_SECONDS, Journal, StatusReported
from gateway.keys import TOKEN_SECONDS, Keys
from gateway.settings import Settings
from gateway.speech import Speech
from memory.basics import new_id, now, stable_id
from memory.callers import Handle
from memory.calls import Call, Calls, Status
from memory.errors import BadNumber, CarrierFailed, Refused, StoreDown
from memory.phones import read_phone
from memory.store import within
from personas.crisis.words import emergency_number
from personas.languages import DEFAULT_LANGUAGE, packs

log = logging.getLogger(__name__)


class Switchboard:
    def __init__(
        self,
        settings: Settings,
        keys: Keys,
        carriers: Mapping[str, Carrier],
        speech: Speech | None,
        conversations: Conversations,
        calls: Calls,
        journal: Journal,
    ) -> None:
        self._settings, self._keys, self._carriers, self._speech = settings, keys, carriers, speech
        self._conversations, self._calls, self._journal = conversations, calls, journal
        self._connected_lately: set[str] = set()

    def admit(self, ring: Ring) -> str | Declined:
        """The token carries all that is needed to answer, so this never waits for the store."""
        if self._speech is None:
            pack = packs()[DEFAULT_LANGUAGE]
            return Declined(
                pack.say("no_speech", number=emergency_number(pack, self._settings.region))
            )
        try:
            phone = read_phone(ring.number, self._settings.region).e164
        except BadNumber:
            phone = None
        call = [_call_id(ring), ring.carrier, ring.carrier_call_id, ring.direction, phone]
        return self._keys.sign("stream", {"call": call})

    async def connect(self, token: str, carrier_call_id: str, line: Line) -> None:
        call_id, carrier, signed_id, direction, phone = self._keys.verify("stream", token)["call"]
        if signed_id != carrier_call_id or self._speech is None:
            raise Refused("The stream token is for another call.")
        await self._use_once(call_id)
        call = Call(
            id=call_id,
            channel="voice",
            direction=direction,
            who=Handle(phone=phone),
            status="in-progress",
            created_at=now(),
            carrier=carrier,
            carrier_call_id=carrier_call_id,
        )
        async with self._conversations.open(call, line.close, self._speech.voice.speaks) as talk:
            await VoiceCall(
                talk,
                line,
                self._speech,
                partial(self._hang_up, self._carriers[carrier], carrier_call_id, line),
                pause_ms=self._settings.pause_ms or DEFAULT_PAUSE_MS,
                silence_seconds=self._settings.silence_seconds,
                language=self._settings.language,
            ).run()
        await line.close()

    async def report(self, ring: Ring, status: Status) -> None:
        change = StatusReported(status=status, carrier_call_id=ring.carrier_call_id)
        await self._journal.write(_call_id(ring), change)

    async def _use_once(self, call_id: str) -> None:
        """A call has one stream. With the store down, only this replica's memory can tell."""
        if call_id not in self._connected_lately:
            self._connected_lately.add(call_id)
            loop = asyncio.get_running_loop()
            loop.call_later(TOKEN_SECONDS["stream"], self._connected_lately.discard, call_id)
            first = True
            with suppress(StoreDown):
                async with within(WRITE_SECONDS):
                    first = await self._calls.claim_stream(call_id, new_id("stream"))
            if first:
                return
        raise Refused("The stream token has been used already.")

    async def _hang_up(self, carrier: Carrier, carrier_call_id: str, line: Line) -> None:
        try:
            await carrier.hang_up(carrier_call_id, answered=True)
        except CarrierFailed as error:
            log.warning("Could not hang up at the carrier. %s", error)
        await line.close()


def _call_id(ring: Ring) -> str:
    return ring.call_id or stable_id("call", f"{ring.carrier}:{ring.carrier_call_id}")
