"""Conversations over Asterisk. The other half of this is the dialplan in docs/asterisk.md."""

import re
from functools import partial
from urllib.parse import parse_qsl

import aiohttp
from aiohttp import web

from adapters.telephony.asterisk.pbx import AsteriskSettings, Pbx
from adapters.telephony.asterisk.stream import AsteriskStream
from adapters.telephony.carrier import Ring, Switchboard, check_settings
from adapters.telephony.media_socket import accept_media
from adapters.telephony.paging import Pager
from memory.call import Status
from memory.call_log import Direction
from memory.errors import BadInput, CarrierFailed, Refused

_ENDINGS: dict[str | None, Status] = {  # by DIALSTATUS
    "ANSWER": "completed",
    "BUSY": "busy",
    "NOANSWER": "no-answer",
    "CANCEL": "canceled",
}
_RINGING_SECONDS = 90  # longer than the dialplan rings for, so that it can say why it gave up


class Asterisk:
    name = "asterisk"
    needs_speech = True
    pager: Pager | None = None

    def __init__(
        self, settings: AsteriskSettings, public_url: str, http: aiohttp.ClientSession
    ) -> None:
        self._settings, self._pbx = settings, Pbx(settings, public_url, http)
        self._lines: dict[str, AsteriskStream] = {}  # by the caller's channel
        self.webhooks = {
            "uri in websocket_client.conf": re.sub("^http", "ws", f"{public_url}/asterisk/voice"),
            "CURL in extensions.conf": f"{public_url}/asterisk/status",
        }

    def routes(self, switchboard: Switchboard) -> list[web.RouteDef]:
        return [
            web.get("/asterisk/voice", partial(self._voice, switchboard)),
            web.post("/asterisk/status", partial(self._status, switchboard)),
        ]

    def check_can_dial(self) -> None:
        check_settings(self.name, self._settings, "from_number")

    async def dial(self, call_id: str, number: str, extension: str | None) -> str:
        """Through the dialplan, which knows the trunk and reports a call that is not answered."""
        query = {
            "endpoint": f"Local/{number}@kinline-dial/n",
            "context": "kinline",
            "extension": "s",
            "priority": "1",
            "channelId": call_id,
            "callerId": self._settings.from_number or "",
            "timeout": str(_RINGING_SECONDS),
        }
        variables = {
            "__KINLINE_CALL": call_id,
            "__KINLINE_NUMBER": number,
            "__KINLINE_DIGITS": f"wwww{extension}" if extension else "",
        }
        await self._pbx.originate(query, variables)
        return call_id

    async def hang_up(self, carrier_call_id: str, *, answered: bool) -> None:
        await self._pbx.hang_up(carrier_call_id)

    async def transfer(self, carrier_call_id: str, number: str) -> None:
        """The number is left in a global, since ARI sets a channel's own only under Stasis."""
        if not (line := self._lines.get(carrier_call_id)):
            raise CarrierFailed("The call has ended.")
        await self._pbx.set_global(f"KINLINE_TRANSFER_{carrier_call_id}", number)
        await line.close()

    async def _voice(self, switchboard: Switchboard, request: web.Request) -> web.StreamResponse:
        self._pbx.check(request)
        async with accept_media(request, "media") as socket:
            line = AsteriskStream(socket)
            ring = self._ring(await line.start())
            if not (token := switchboard.admit(ring).token):
                raise Refused("Calls cannot be taken, so the dialplan falls back.")
            if self._lines.setdefault(ring.carrier_call_id, line) is not line:
                raise Refused("That channel has a stream already.")
            try:
                await switchboard.connect(token, ring.carrier_call_id, line)
            finally:
                del self._lines[ring.carrier_call_id]
        return socket.response

    async def _status(self, switchboard: Switchboard, request: web.Request) -> web.Response:
        self._pbx.check(request)
        form = dict(parse_qsl((await request.read()).decode(errors="replace")))
        if not (call_id := form.get("call")):
            raise BadInput("The report names no call.")
        ring = Ring(self.name, call_id, "outbound", "", call_id)
        await switchboard.report(ring, _ENDINGS.get(form.get("status"), "failed"))
        return web.Response()

    def _ring(self, variables: dict[str, str]) -> Ring:
        if not (channel_id := variables.get("KINLINE_CHANNEL")):
            raise Refused("The dialplan must set __KINLINE_CHANNEL.")
        call_id = variables.get("KINLINE_CALL") or None
        direction: Direction = "outbound" if call_id else "inbound"
        return Ring(self.name, channel_id, direction, variables.get("KINLINE_NUMBER", ""), call_id)
