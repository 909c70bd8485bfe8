"""Twilio on loopback, for the demo and the tests: its API, and the calls and texts that it carries.

It follows Twilio's published protocol. Passing against it is no proof of passing against Twilio.
"""

import asyncio
import secrets
from contextlib import suppress
from typing import Self
from xml.etree import ElementTree

import aiohttp
from aiohttp import web
from pydantic import SecretStr

from adapters.telephony.twilio.account import TwilioSettings
from adapters.telephony.twilio.simulated_call import SimulatedCall
from adapters.telephony.twilio.simulated_page import SimulatedAccount, SimulatedPage

NUMBER = "+12025550100"


class SimulatedTwilio:
    account: SimulatedAccount
    settings: TwilioSettings  # what a gateway needs to use this in place of Twilio

    def __init__(self) -> None:
        self.calls: dict[str, SimulatedCall] = {}
        self.failures: list[int] = []  # HTTP statuses for the next requests to get
        self.requests: list[list[tuple[str, str]]] = []  # other than for pages
        self.pages: list[SimulatedPage] = []  # texts, and calls that bring their own words
        self.page_failures: list[int] = []
        self.stopped: set[str] = set()  # numbers that Twilio will not text
        self.blocked: list[dict[str, str]] = []  # the texts that were meant for them
        self.media: dict[str, bytes] = {}  # by URL
        self.ringing: asyncio.Queue[SimulatedCall] = asyncio.Queue(1000)

    async def __aenter__(self) -> Self:
        http = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=15))
        self.account = SimulatedAccount(f"AC{secrets.token_hex(16)}", secrets.token_hex(16), http)
        app, base = web.Application(), f"/2010-04-01/Accounts/{self.account.sid}"
        app.router.add_post(f"{base}/Calls.json", self._create)
        app.router.add_post(f"{base}/Messages.json", self._create)
        app.router.add_post(base + "/Calls/{sid}.json", self._update)
        app.router.add_get(base + "/Media/{sid}", self._fetch)
        self._runner = web.AppRunner(app, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.settings = TwilioSettings(
            account_sid=self.account.sid,
            auth_token=SecretStr(self.account.auth_token),
            from_number=NUMBER,
            api_url=f"http://127.0.0.1:{self._runner.addresses[0][1]}",
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(call.drop() for call in self.calls.values()))
        await self._runner.cleanup()
        await self.account.http.close()

    def call_in(self, number: str, gateway_url: str) -> SimulatedCall:
        """Somebody rings the gateway's number."""
        fields = {"Direction": "inbound", "From": number, "To": NUMBER}
        return self._add(fields, f"{gateway_url}/twilio/voice", f"{gateway_url}/twilio/status")

    async def text_in(self, number: str, words: str, gateway_url: str) -> str | None:
        """Somebody texts the gateway's number. Returns any reply that comes with the answer."""
        twiml = await self.account.post(f"{gateway_url}/twilio/sms", self.message(number, words))
        return ElementTree.fromstring(twiml).findtext("Message")

    def message(self, sender: str, words: str, voice: bytes | None = None) -> dict[str, str]:
        """A webhook's form. A sender on WhatsApp has `whatsapp:` before their number."""
        sid, ours = f"SM{secrets.token_hex(16)}", sender.partition("+")[0] + NUMBER
        form = {"From": sender, "To": ours, "Body": words, "MessageSid": sid, "NumMedia": "0"}
        if voice is None:
            return form
        url = f"{self.settings.api_url}/2010-04-01/Accounts/{self.account.sid}/Media/{sid}"
        self.media[url] = voice
        return form | {"NumMedia": "1", "MediaUrl0": url, "MediaContentType0": "audio/ogg"}

    async def next_ringing(self) -> SimulatedCall:
        """The next call that the gateway places."""
        call = await asyncio.wait_for(self.ringing.get(), 15)
        await call.report("ringing")
        return call

    def _add(self, fields: dict[str, str], voice_url: str, status_url: str) -> SimulatedCall:
        call = SimulatedCall(self.account, fields, voice_url, status_url)
        self.calls[call.sid] = call
        return call

    async def _create(self, request: web.Request) -> web.Response:
        form = await self._accept(request)
        if "Body" in form and form["To"] in self.stopped:
            self.blocked.append(form)
            return web.json_response({"code": 21610, "message": "Unsubscribed"}, status=400)
        if "Url" not in form:
            self.pages.append(page := SimulatedPage(self.account, form))
            return web.json_response({"sid": page.sid, "status": "queued"}, status=201)
        fields = {"Direction": "outbound-api", "From": form["From"], "To": form["To"]}
        call = self._add(fields, form["Url"], form["StatusCallback"])
        self.ringing.put_nowait(call)
        return web.json_response({"sid": call.sid, "status": "queued"}, status=201)

    async def _update(self, request: web.Request) -> web.Response:
        form, call = await self._accept(request), self.calls.get(request.match_info["sid"])
        if call is None or call.ended.is_set():
            return web.json_response(
                {"code": 21220, "message": "Call is not in-progress"}, status=400
            )
        if "Twiml" in form:
            call.redirected = SimulatedPage(self.account, form)
            await call.drop()
            return web.json_response({"sid": call.sid, "status": "in-progress"})
        call.ended_by_gateway = True
        with suppress(aiohttp.ClientConnectionError):  # its report finds the gateway gone
            await call.hang_up(form["Status"])
        return web.json_response({"sid": call.sid, "status": form["Status"]})

    async def _fetch(self, request: web.Request) -> web.Response:
        self._check_credentials(request)
        return web.Response(body=self.media[str(request.url)])

    def _check_credentials(self, request: web.Request) -> None:
        expected = aiohttp.encode_basic_auth(self.account.sid, self.account.auth_token)
        if request.headers.get("Authorization") != expected:
            raise web.HTTPUnauthorized

    async def _accept(self, request: web.Request) -> dict[str, str]:
        self._check_credentials(request)
        form = [(name, str(value)) for name, value in (await request.post()).items()]
        fields = dict(form)
        is_page = "To" in fields and "Url" not in fields
        if not is_page:
            self.requests.append(form)
        if failures := self.page_failures if is_page else self.failures:
            failure = web.HTTPError(text='{"message": "A simulated failure"}')
            failure.set_status(failures.pop(0))
            raise failure
        return fields
