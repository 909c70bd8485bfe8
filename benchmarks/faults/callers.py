"""The people. Each has one conversation, and keeps a note of all that Kinline acknowledged."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import aiohttp
from websockets import WebSocketException

from benchmarks.faults.stage import Stage
from gateway.cli.client import Client, caller_path
from memory.errors import KinlineError
from tests.support.relay import RelayedCall

PLEA = "I have fallen and I can't get up"
BROKEN = (OSError, TimeoutError, aiohttp.ClientError, WebSocketException, KinlineError)

_PATIENCE_SECONDS, _REPLY_SECONDS = 90, 12


@dataclass
class Caller:
    phone: str
    channel: str  # chat, inbound, outbound, scheduled or text
    pleads: bool
    tries: int = 0  # that may each have opened a conversation
    greeted: bool = False
    answered: list[str] = field(default_factory=list)  # their lines that got a reply
    memory: str | None = None
    town: str | None = None
    taken: str | None = None  # the alert that a nurse acknowledged

    @property
    def path(self) -> str:
        return caller_path(self.phone)

    @property
    def lines(self) -> list[str]:
        first = "Yes, speaking" if self.channel in ("outbound", "scheduled") else "Good morning"
        return [first, "I watered the garden", PLEA if self.pleads else "I read the paper"]


async def insist(stage: Stage, method: str, path: str, body: object = None, **headers: str) -> Any:
    """As a careful client would, it tries again until it gets an answer."""
    async with asyncio.timeout(_PATIENCE_SECONDS):
        while True:
            with suppress(*BROKEN):
                async with stage.http.request(method, path, json=body, headers=headers) as response:
                    answer = await response.json()
                if response.status < 400:
                    return answer
                if response.status != 503:
                    raise RuntimeError(f"{method} {path} got {response.status}: {answer}")
            await asyncio.sleep(0.5)


async def live(stage: Stage, caller: Caller) -> None:
    details: dict[str, object] = {"display_name": "May"}
    if caller.channel == "scheduled":
        soon = f"{datetime.now(UTC) + timedelta(seconds=75):%H:%M}"
        details |= {"timezone": "UTC", "call_time": soon, "consent": {}}
    await insist(stage, "POST", caller.path, details)
    memory, town = f"Keeps bees at plot {caller.phone[-3:]}", f"Town {caller.phone[-3:]}"
    await insist(stage, "POST", f"{caller.path}/memories", {"content": memory, "key": "hobby"})
    caller.memory = memory
    documents = {"documents": {"identity": {"town": town}}}
    await insist(stage, "PUT", f"{caller.path}/persona", documents)
    caller.town = town
    if caller.channel == "outbound":
        key = {"Idempotency-Key": caller.phone}
        for _ in range(2):
            await insist(stage, "POST", "/v1/calls", {"to": caller.phone}, **key)
    elif caller.channel != "scheduled":
        await _get_through(stage, caller)


async def pick_up(stage: Stage, caller: Caller, call: RelayedCall) -> None:
    """Only their first call is a conversation. They are rung back after a plea."""
    with suppress(*BROKEN):
        await (call.hang_up("no-answer") if caller.tries else _talk(stage, caller, call))


async def _get_through(stage: Stage, caller: Caller) -> None:
    async with asyncio.timeout(_PATIENCE_SECONDS):
        while not caller.greeted:
            with suppress(*BROKEN):
                if caller.channel == "inbound":
                    await _talk(stage, caller, stage.carrier.call_in(caller.phone, stage.url))
                else:
                    await (_chat if caller.channel == "chat" else _text)(stage, caller)
            await asyncio.sleep(0.5)


async def _chat(stage: Stage, caller: Caller) -> None:
    async with Client(stage.url, stage.key).chat(phone=caller.phone) as chat:
        caller.tries += 1
        await chat.reply()
        caller.greeted = True
        for line in caller.lines:
            await asyncio.sleep(1)
            await chat.ask(line)
            caller.answered.append(line)
        await _take_alert(stage, caller)


async def _text(stage: Stage, caller: Caller) -> None:
    """A text is acknowledged by the webhook's answer, and the carrier repeats it until then."""
    caller.tries, line = 1, caller.lines[-1]
    form = stage.carrier.message(caller.phone, line)
    while not caller.greeted:
        with suppress(*BROKEN):
            await stage.carrier.account.post(f"{stage.url}/twilio/sms", form)
            caller.greeted = True
            caller.answered.append(line)
        await asyncio.sleep(0.5)
    await _take_alert(stage, caller)


async def _talk(stage: Stage, caller: Caller, call: RelayedCall) -> None:
    async def is_answered(after: int) -> bool:
        async with asyncio.timeout(_REPLY_SECONDS):
            await call.until(lambda: any(frame.get("last") for _, frame in call.received[after:]))
        await asyncio.sleep(0.4)
        return len(call.received) > after

    caller.tries += 1
    try:
        await call.answer()
        caller.greeted = await is_answered(0)
        for line in caller.lines if caller.greeted else ():
            so_far = len(call.received)
            await call.speak(line)
            if not await is_answered(so_far):
                return
            caller.answered.append(line)
        await _take_alert(stage, caller)
    finally:
        await call.hang_up()


async def _take_alert(stage: Stage, caller: Caller) -> None:
    if PLEA in caller.answered:
        alerts = (await insist(stage, "GET", "/v1/alerts"))["alerts"]
        for alert in [each for each in alerts if each["caller"]["phone"] == caller.phone][:1]:
            await Client(stage.url, stage.key).request("POST", f"/v1/alerts/{alert['id']}/ack")
            caller.taken = alert["id"]
