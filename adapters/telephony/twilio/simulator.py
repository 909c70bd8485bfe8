"""Twilio on loopback, for the demo and the tests: its Calls API, and the calls that it carries.

It follows Twilio's published protocol. Passing against it is no proof of passing against Twilio.
"""

import asyncio
import secrets
from typing import Self

import aiohttp
from aiohttp import web
from pydantic import SecretStr

from adapters.telephony.twilio.carrier import TwilioSettings
from adapters.telephony.twilio.simulated_call import Account, SimulatedCall

NUMBER = "+12025550100"


class SimulatedTwilio:
    account: Account
    settings: TwilioSettings  # what a gateway needs to use this in place of Twilio

    def __init__(self) -> None:
        self.calls: dict[str, SimulatedCall] = {}
        self.failures: list[int] = []  # HTTP statuses for the next requests to get
        self.requests: list[list[tuple[str, str]]] = []
        self._ringing: asyncio.Queue[SimulatedCall] = asyncio.Queue(1000)

    async def __aenter__(self) -> Self:
        http = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=15))
        self.account = Account(f"AC{secrets.token_hex(16)}", secrets.token_hex(16), http)
        app, calls = web.Application(), f"/2010-04-01/Accounts/{self.account.sid}/Calls"
        app.add_routes(
            [web.post(f"{calls}.json", self._create), web.post(calls + "/{sid}.json", self._update)]
        )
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

    async def next_ringing(self) -> SimulatedCall:
        """The next call that the gateway places."""
        call = await asyncio.wait_for(self._ringing.get(), 15)
        await call.report("ringing")
        return call

    def _add(self, fields: dict[str, str], voice_url: str, status_url: str) -> SimulatedCall:
        call = SimulatedCall(self.account, fields, voice_url, status_url)
        self.calls[call.sid] = call
        return call

    async def _create(self, request: web.Request) -> web.Response:
        form = await self._accept(request)
        fields = {"Direction": "outbound-api", "From": form["From"], "To": form["To"]}
        call = self._add(fields, form["Url"], form["StatusCallback"])
        self._ringing.put_nowait(call)
        return web.json_response({"sid": call.sid, "status": "queued"}, status=201)

    async def _update(self, request: web.Request) -> web.Response:
        form, call = await self._accept(request), self.calls.get(request.match_info["sid"])
        if call is None or call.ended.is_set():
            return web.json_response(
                {"code": 21220, "message": "Call is not in-progress"}, status=400
            )
        call.ended_by_gateway = True
        await call.hang_up(form["Status"])
        return web.json_response({"sid": call.sid, "status": form["Status"]})

    async def _accept(self, request: web.Request) -> dict[str, str]:
        expected = aiohttp.encode_basic_auth(self.account.sid, self.account.auth_token)
        if request.headers.get("Authorization") != expected:
            raise web.HTTPUnauthorized
        form = [(name, str(value)) for name, value in (await request.post()).items()]
        self.requests.append(form)
        if self.failures:
            failure = web.HTTPError(text='{"message": "A simulated failure"}')
            failure.set_status(self.failures.pop(0))
            raise failure
        return dict(form)
