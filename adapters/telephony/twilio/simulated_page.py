"""A text, or a call that follows TwiML and has no stream, on the simulated carrier."""

import secrets
import time
from dataclasses import dataclass
from xml.etree import ElementTree

import aiohttp

from adapters.telephony.twilio import signature


@dataclass(frozen=True)
class SimulatedAccount:
    sid: str
    auth_token: str
    http: aiohttp.ClientSession

    async def post(self, url: str, form: dict[str, str]) -> str:
        """A signed webhook."""
        headers = {signature.HEADER: signature.sign(self.auth_token, url, form.items())}
        async with self.http.post(url, data=form, headers=headers) as response:
            response.raise_for_status()
            return await response.text()


class SimulatedPage:
    def __init__(self, account: SimulatedAccount, form: dict[str, str]) -> None:
        self._account, self.form, self.at = account, form, time.time()
        self.is_text, self.to = "Body" in form, form.get("To")
        self.sid = f"{'SM' if self.is_text else 'CA'}{secrets.token_hex(16)}"
        self.twiml = ElementTree.fromstring(form.get("Twiml", "<Response/>"))

    @property
    def words(self) -> str:
        return self.form["Body"] if self.is_text else self.twiml.findtext(".//Say", "")

    @property
    def room(self) -> str | None:
        return self.twiml.findtext("Dial/Conference")

    async def press(self, digit: str) -> str:
        """Returns what is said next."""
        await self._follow("Gather", {"Digits": digit})
        return self.words

    async def leave_room(self) -> None:
        await self._follow("Dial", {"DialCallStatus": "answered"})

    async def report(self, status: str) -> None:
        name = "MessageStatus" if self.is_text else "CallStatus"
        await self._account.post(self.form["StatusCallback"], {name: status})

    async def _follow(self, verb: str, form: dict[str, str]) -> None:
        (element,) = self.twiml.findall(verb)
        answer = await self._account.post(element.attrib["action"], form | {"CallSid": self.sid})
        self.twiml = ElementTree.fromstring(answer)
