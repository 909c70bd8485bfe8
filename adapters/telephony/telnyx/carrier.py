"""Conversations over Telnyx: its webhooks, and placing and ending calls.

Events come late, twice and out of order, and to any replica. So each is dealt with alone, from
what it brings, and each command has an id by which Telnyx drops another replica's repeat of it.
"""

import logging
import re
from functools import partial
from typing import Any

import aiohttp
from aiohttp import web

from adapters.telephony.carrier import Ring, Switchboard, check_settings
from adapters.telephony.media_socket import accept_media
from adapters.telephony.paging import Pager
from adapters.telephony.telnyx.account import Account, TelnyxSettings
from adapters.telephony.telnyx.events import Event, Note, Payload, Recent
from adapters.telephony.telnyx.pager import TelnyxPager
from adapters.telephony.telnyx.stream import TelnyxStream
from memory.basics import new_id
from memory.call_log import Direction
from memory.errors import CarrierFailed

log = logging.getLogger(__name__)

TOKEN_HEADER = "x-telnyx-streaming-auth-token"
_STREAM = {
    "stream_track": "inbound_track",
    "stream_codec": "PCMU",
    "stream_bidirectional_mode": "rtp",
    "stream_bidirectional_codec": "PCMU",
    "stream_bidirectional_target_legs": "self",
}
_RINGING_SECONDS = 60  # Telnyx's own 30 is short for somebody who is slow to reach the phone
_LONGEST_HELLO_MS = 5000


class Telnyx:
    name = "telnyx"
    needs_speech = True

    def __init__(
        self, settings: TelnyxSettings, public_url: str, http: aiohttp.ClientSession
    ) -> None:
        self._settings, self._account = settings, Account(settings, public_url, http)
        self._webhook_url = f"{public_url}/telnyx/voice"
        self._stream_url = re.sub("^http", "ws", f"{public_url}/telnyx/stream")
        self._put_through = Recent()
        self.pager: Pager | None = None
        self.webhooks = {"Voice API application": self._webhook_url}
        if settings.connection_id and settings.from_number:
            self.pager = TelnyxPager(self._account, self._put_through)
            self.webhooks["Messaging profile"] = f"{public_url}/telnyx/sms"

    def routes(self, switchboard: Switchboard) -> list[web.RouteDef]:
        take = partial(self._take, switchboard)
        return [
            web.post("/telnyx/voice", self._account.webhook(Event[Payload], take)),
            web.get("/telnyx/stream", partial(self._stream, switchboard)),
        ]

    def check_can_dial(self) -> None:
        check_settings(self.name, self._settings, "connection_id", "from_number")

    async def dial(self, call_id: str, number: str, extension: str | None) -> str:
        body: dict[str, Any] = {
            "timeout_secs": _RINGING_SECONDS,
            "command_id": call_id,
            "client_state": Note(number=number, call_id=call_id).encode(),
            "webhook_url": f"{self._webhook_url}?call={call_id}",
        }
        if self._settings.machine_detection:
            body["answering_machine_detection"] = "detect"
            body["answering_machine_detection_config"] = {
                "greeting_duration_millis": _LONGEST_HELLO_MS,
                "total_analysis_time_millis": 2 * _LONGEST_HELLO_MS,
            }
        return await self._account.dial(number, extension, **body)

    async def hang_up(self, carrier_call_id: str, *, answered: bool) -> None:
        await self._account.hang_up(carrier_call_id)

    async def transfer(self, carrier_call_id: str, number: str) -> None:
        await self._transfer(carrier_call_id, number, new_id("transfer"))
        await self._account.stop_stream(carrier_call_id)

    async def _take(
        self, switchboard: Switchboard, event: Event[Payload], request: web.Request
    ) -> None:
        call_id = request.query.get("call")
        control_id = event.payload.call_control_id
        note = Note.decode(event.payload.client_state) or self._infer_note(event.payload, call_id)
        if not (control_id and note) or note.page:
            log.warning("Telnyx's %r event %r matches no call", event.event_type, event.id)
        elif note.onward_from:
            if event.event_type == "call.hangup":  # if unanswered, the caller is left in silence
                await self.hang_up(note.onward_from, answered=True)
        elif not note.put_through:
            direction: Direction = "outbound" if note.call_id else "inbound"
            ring = Ring(self.name, control_id, direction, note.number, note.call_id)
            await self._act(switchboard, event, ring)

    def _infer_note(self, payload: Payload, call_id: str | None) -> Note | None:
        """For an event with no `client_state`. A call that we placed has its id in the URL."""
        if payload.call_control_id in self._put_through:
            return Note(put_through=True)
        if call_id:
            return Note(number=payload.to or "", call_id=call_id)
        from_us = payload.from_ and payload.from_ == self._settings.from_number
        if payload.direction == "outgoing" or (from_us and payload.direction != "incoming"):
            return None
        return Note(number=payload.from_ or "")

    async def _act(self, switchboard: Switchboard, event: Event[Payload], ring: Ring) -> None:
        match event.event_type:
            case "call.initiated" if ring.direction == "inbound":
                state = Note(number=ring.number).encode()
                await self._account.command(
                    ring.carrier_call_id, "answer", event.id, client_state=state
                )
            case "call.initiated":
                await switchboard.report(ring, "ringing")
            case "call.answered":
                await self._start_stream(switchboard, ring, event.id)
            case "call.hangup":
                await switchboard.report(ring, event.payload.ending)
            case "call.machine.detection.ended" if event.payload.result == "machine":
                await switchboard.suspect_a_machine(ring)
            case "streaming.failed" | "streaming.stopped":  # Telnyx refuses if the call is over
                await self._speak_fallback(switchboard, ring)
            case "call.speak.ended":
                number = switchboard.fallback(ring).forward_to
                if not (number and await self._forward(ring.carrier_call_id, number, event.id)):
                    await self.hang_up(ring.carrier_call_id, answered=True)

    async def _start_stream(self, switchboard: Switchboard, ring: Ring, cause: str) -> None:
        if token := switchboard.admit(ring).token:
            stream = _STREAM | {"stream_url": self._stream_url, "stream_auth_token": token}
            try:
                await self._account.command(
                    ring.carrier_call_id, "streaming_start", cause, **stream
                )
                return
            except CarrierFailed as error:
                log.error("Could not start a media stream. %s", error.for_log)
        await self._speak_fallback(switchboard, ring)

    async def _speak_fallback(self, switchboard: Switchboard, ring: Ring) -> None:
        """Once for a call, though a stream may both fail and stop."""
        fallback = switchboard.fallback(ring)
        await self._account.speak(
            ring.carrier_call_id, "fallback", fallback.words, fallback.language
        )

    async def _forward(self, control_id: str, number: str, cause: str) -> bool:
        """Whether the number may be ringing. A failure is not raised, or Telnyx would try again."""
        try:
            await self._transfer(control_id, number, cause)
        except CarrierFailed as error:
            log.error("Could not forward a call. %s", error.for_log)
            return not error.unsent
        return True

    async def _transfer(self, control_id: str, number: str, cause: str) -> None:
        body = {
            "to": number,
            "client_state": Note(put_through=True).encode(),
            "target_leg_client_state": Note(onward_from=control_id).encode(),
        }
        if self._settings.from_number:  # the default, on a call that we placed, is the person's
            body["from"] = self._settings.from_number
        await self._account.command(control_id, "transfer", cause, **body)
        self._put_through.add(control_id)

    async def _stream(self, switchboard: Switchboard, request: web.Request) -> web.StreamResponse:
        """Telnyx does not sign this request. The token that we gave it is the proof."""
        async with accept_media(request) as socket:
            line = TelnyxStream(socket)
            token = request.headers.get(TOKEN_HEADER, "")
            await switchboard.connect(token, await line.start(), line)
        return socket.response
