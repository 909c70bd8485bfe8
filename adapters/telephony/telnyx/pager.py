"""Texts and calls to responders through Telnyx.

Telnyx takes no script ahead of a call, so ours is pinned to the call as its note, and each event
is answered with the next command.
"""

import logging
from functools import partial
from urllib.parse import urlencode

from aiohttp import web

from adapters.telephony.paging import Answers, Script, Texted
from adapters.telephony.telnyx.account import Account
from adapters.telephony.telnyx.events import Event, Note, Payload, Recent, TextPayload
from memory.errors import CarrierFailed

log = logging.getLogger(__name__)

_UNDELIVERED = ("sending_failed", "delivery_failed", "expired")
_RING_SECONDS = 45
_ONE_KEY = {
    "minimum_digits": 1,
    "maximum_digits": 1,
    "terminating_digit": "",
    "maximum_tries": 2,
    "timeout_millis": 8000,
}


class TelnyxPager:
    def __init__(self, account: Account, put_through: Recent) -> None:
        self._account, self._put_through = account, put_through

    def routes(self, answers: Answers, texted: Texted) -> list[web.RouteDef]:
        webhook = self._account.webhook
        return [
            web.post("/telnyx/page", webhook(Event[Payload], partial(self._call_event, answers))),
            web.post(
                "/telnyx/sms",
                webhook(Event[TextPayload], partial(self._text_event, answers, texted)),
            ),
        ]

    async def text(self, page: str, number: str, words: str) -> None:
        await self._account.text(number, words, webhook_url=self._url("sms", page))

    async def ring(self, page: str, number: str, extension: str | None, script: Script) -> None:
        await self._account.dial(
            number,
            extension,
            timeout_secs=_RING_SECONDS,
            client_state=Note(page=page, script=script).encode(),
            webhook_url=self._url("page", page),
        )

    async def hand_over(self, page: str, carrier_call_id: str, script: Script) -> bool:
        """The caller waits where they are, and the responder's call is bridged to theirs."""
        note = Note(put_through=True)
        if not await self._account.speak(
            carrier_call_id, page, script.words, script.language, client_state=note.encode()
        ):
            return False
        self._put_through.add(carrier_call_id)
        await self._account.stop_stream(carrier_call_id)
        return True

    async def _call_event(
        self, answers: Answers, event: Event[Payload], request: web.Request
    ) -> None:
        note = Note.decode(event.payload.client_state) or Note(page=request.query.get("page"))
        call, page, script = event.payload.call_control_id, note.page, note.script
        if not (call and page):
            log.warning("Telnyx's %r event %r matches no page", event.event_type, event.id)
            return
        match event.event_type:
            case "call.answered":
                await self._play(answers, event, page, script or await answers.pressed(page, ""))
                await answers.reported(page, None)
            case "call.gather.ended" if event.payload.digits:
                await self._play(
                    answers, event, page, await answers.pressed(page, event.payload.digits)
                )
            case "call.gather.ended":
                await self._account.hang_up(call)
            case "call.speak.ended" if script and not script.takes_key:
                if not (script.room and await self._bridge(call, script.room, event.id)):
                    await self._account.hang_up(call)
            case "call.hangup" if script and script.room:
                await self._part(answers, page, script.room)
            case "call.hangup" if event.payload.ending != "completed":
                await answers.reported(page, event.payload.ending)

    async def _play(
        self, answers: Answers, event: Event[Payload], page: str, script: Script
    ) -> None:
        call, state = event.payload.call_control_id, Note(page=page, script=script).encode()
        assert call
        say = partial(self._account.speak, call, event.id, script.words, script.language)
        if script.takes_key:
            await say("gather_using_speak", client_state=state, **_ONE_KEY)
            return
        heard = False
        try:
            heard = await say(client_state=state)
        finally:
            if script.room and not heard:  # no later event will name the caller who is waiting
                await self._part(answers, page, script.room)

    async def _bridge(self, call: str, caller: str, cause: str) -> bool:
        try:
            return await self._account.command(call, "bridge", cause, call_control_id=caller)
        except CarrierFailed as error:
            log.error("Could not join a responder to a caller. %s", error.for_log)
            return False

    async def _part(self, answers: Answers, page: str, caller: str) -> None:
        """The caller's line is cleared too, or they could not be rung back."""
        await answers.parted(page)
        await self._account.hang_up(caller)

    async def _text_event(
        self, answers: Answers, texted: Texted, event: Event[TextPayload], request: web.Request
    ) -> None:
        text, page = event.payload, request.query.get("page", "")
        match event.event_type:
            case "message.received":
                if reply := await texted(sender := text.from_.phone_number or "", text.text or ""):
                    await self._reply(sender, reply, event.id)
            case "message.finalized" if text.status == "delivered":
                await answers.reported(page, None)
            case "message.finalized" if text.status in _UNDELIVERED:
                codes = (error.code for error in text.errors or ())
                await answers.reported(page, " ".join([text.status, *codes]))

    async def _reply(self, number: str, words: str, cause: str) -> None:
        """A failure is not raised, or Telnyx would bring the text again, to be acted on twice."""
        try:
            await self._account.text(number, words, cause=cause)
        except CarrierFailed as error:
            log.error("A reply could not be texted. %s", error.for_log)

    def _url(self, what: str, page: str) -> str:
        return f"{self._account.public_url}/telnyx/{what}?{urlencode({'page': page})}"
