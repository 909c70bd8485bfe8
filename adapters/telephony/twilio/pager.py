"""Texts and calls to responders through Twilio."""

from functools import partial
from urllib.parse import urlencode
from xml.etree.ElementTree import Element, SubElement, tostring

from aiohttp import web

from adapters.telephony.paging import Answers, Script, Texted
from adapters.telephony.twilio.account import Account, add_speech, respond

_ARRIVED = ("delivered", "completed")
_FAILED = ("undelivered", "failed", "busy", "no-answer", "canceled")
_TEXT_VALID_SECONDS = 900  # a later one will have overtaken it
_RING_SECONDS, _KEY_SECONDS = 45, 8


class TwilioPager:
    def __init__(self, account: Account) -> None:
        self._account = account

    def routes(self, answers: Answers, texted: Texted) -> list[web.RouteDef]:
        """Texts come in through Twilio's messenger, so `texted` is not called from here."""
        return [
            web.post("/twilio/page/key", partial(self._pressed, answers)),
            web.post("/twilio/page/status", partial(self._reported, answers)),
            web.post("/twilio/page/parted", partial(self._parted, answers)),
        ]

    async def text(self, page: str, number: str, words: str) -> None:
        form = [
            ("Body", words),
            ("ValidityPeriod", str(_TEXT_VALID_SECONDS)),
            ("StatusCallback", self._url("status", page)),
        ]
        await self._account.text(number, form)

    async def ring(self, page: str, number: str, extension: str | None, script: Script) -> None:
        """The words go with the request, so they are read out even if this gateway then dies."""
        form = [
            ("Twiml", tostring(self._twiml(page, script), "unicode")),
            ("Timeout", str(_RING_SECONDS)),
            ("StatusCallback", self._url("status", page)),
        ]
        await self._account.call(number, extension, form)

    async def hand_over(self, page: str, carrier_call_id: str, script: Script) -> bool:
        twiml = self._twiml(page, script, action=self._url("parted", page))
        return await self._account.update_call(
            carrier_call_id, [("Twiml", tostring(twiml, "unicode"))]
        )

    async def _pressed(self, answers: Answers, request: web.Request) -> web.Response:
        form, page = await self._account.signed_form(request), request.query.get("page", "")
        return respond(self._twiml(page, await answers.pressed(page, form.get("Digits", ""))))

    async def _reported(self, answers: Answers, request: web.Request) -> web.Response:
        form = await self._account.signed_form(request)
        status = form.get("MessageStatus") or form.get("CallStatus", "")
        if status in _ARRIVED + _FAILED:
            failure = (
                None if status in _ARRIVED else f"{status} {form.get('ErrorCode', '')}".strip()
            )
            await answers.reported(request.query.get("page", ""), failure)
        return web.Response()

    async def _parted(self, answers: Answers, request: web.Request) -> web.Response:
        await self._account.signed_form(request)
        await answers.parted(request.query.get("page", ""))
        return respond(Element("Response"))

    def _twiml(self, page: str, script: Script, **dial: str) -> Element:
        twiml = speaker = Element("Response")
        repeats = {}
        if script.takes_key:
            keys = {
                "numDigits": "1",
                "timeout": str(_KEY_SECONDS),
                "action": self._url("key", page),
            }
            speaker, repeats = SubElement(twiml, "Gather", keys), {"loop": "2"}
        add_speech(speaker, script.words, script.language, **repeats)
        if script.room:
            room = {"beep": "false", "endConferenceOnExit": "true"}
            SubElement(SubElement(twiml, "Dial", dial), "Conference", room).text = script.room
        return twiml

    def _url(self, what: str, page: str) -> str:
        return f"{self._account.public_url}/twilio/page/{what}?{urlencode({'page': page})}"
