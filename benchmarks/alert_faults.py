"""Raises alerts through chats while gateways and the store are killed, and then audits them.

    .venv/bin/python -m benchmarks.alert_faults --alerts 1000

A caller whose chat breaks before the answer tries again. The ladder is quickened, and each of
its steps texts somebody different. Exits 1 if an alert or a step is lost, or a step is too late.
"""

import argparse
import asyncio
import os
import random
import re
import signal
import sys
import time
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from typing import Any

import aiohttp
import uvloop
from websockets import WebSocketException

from adapters.telephony.twilio.simulator import SimulatedTwilio
from benchmarks.serving import Pair, Replica, pair
from gateway.cli.client import Client
from memory.errors import KinlineError

STEPS = {"+12025550111": 0, "+12025550112": 15, "+12025550113": 30}  # seconds, by who is texted
PLAN = {
    "responders": [{"name": phone, "phone": phone} for phone in STEPS],
    "ladders": {
        "default": {
            "emergency": {
                "steps": [
                    {"after_seconds": s, "to": [to], "by": ["sms"]} for to, s in STEPS.items()
                ],
                "repeat_seconds": 3600,
            }
        }
    },
}
ALERTS_A_SECOND, LATEST_SECONDS, PATIENCE_SECONDS = 8, 30, 90


class Faults:
    def __init__(self, both: Pair, chance: random.Random) -> None:
        self._both, self._chance = both, chance
        self.counts: dict[str, int] = defaultdict(int)
        self.outages: list[tuple[float, float]] = []  # of the store, or of both gateways

    async def run(self, over: asyncio.Event) -> None:
        while not over.is_set():
            for fault in self._chance.sample(["one", "one", "both", "store", "store and one"], 5):
                await asyncio.sleep(self._chance.uniform(2, 6))
                if not over.is_set():
                    await self._strike(fault)

    async def _strike(self, fault: str) -> None:
        count = 2 if fault == "both" else int("one" in fault)
        work = [self._kill(each) for each in self._chance.sample(self._both.replicas, count)]
        began = time.time()
        await asyncio.gather(*work, *([self._kill_store()] if "store" in fault else []))
        self.outages += [] if fault == "one" else [(began, time.time())]

    async def _kill(self, replica: Replica) -> None:
        self.counts["gateways"] += 1
        await replica.stop(signal.SIGKILL)
        await replica.start()

    async def _kill_store(self) -> None:
        self.counts["stores"] += 1
        os.kill(int(self._both.store_pid_file.read_text()), signal.SIGKILL)
        await asyncio.sleep(self._chance.uniform(2, 8))
        await asyncio.to_thread(self._both.store.revive)

    def down_between(self, start: float, end: float) -> float:
        return sum(max(min(end, back) - max(start, down), 0) for down, back in self.outages)


async def plead(both: Pair, phone: str, chance: random.Random) -> None:
    async with asyncio.timeout(PATIENCE_SECONDS):
        while True:
            client = Client(chance.choice(both.replicas).url, both.key)
            with suppress(OSError, aiohttp.ClientError, WebSocketException):
                async with client.chat(phone=phone) as chat:
                    await chat.reply()
                    await chat.ask("I have fallen and I can't get up")
                    return
            await asyncio.sleep(0.5)


async def stored_alerts(client: Client) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    while page := (await client.request("GET", f"/v1/alerts?state=all&offset={len(found)}"))[
        "alerts"
    ]:
        found += page
    return found


def texts(carrier: SimulatedTwilio) -> dict[tuple[str, str], list[float]]:
    """When each responder was texted about each caller."""
    times = defaultdict(list)
    for page in carrier.pages:
        times[re.findall(r"\+\d+", page.words)[0], str(page.to)].append(page.at)
    return times


async def settle(both: Pair, carrier: SimulatedTwilio, steps: int) -> None:
    clients = [Client(replica.url, both.key) for replica in both.replicas]
    for _ in range(PATIENCE_SECONDS):
        await asyncio.sleep(1)
        with suppress(KinlineError):
            spooled = [(await each.request("GET", "/health"))["spooled_writes"] for each in clients]
            if len(texts(carrier)) >= steps and not any(spooled):
                return


def audit(phones: list[str], alerts: list[Any], carrier: SimulatedTwilio, faults: Faults) -> bool:
    raised: dict[str, float] = {}
    for alert in alerts:  # newest first, so the oldest is kept
        raised[alert["caller"]["phone"]] = datetime.fromisoformat(alert["created_at"]).timestamp()
    sent, late, later, missed = texts(carrier), [0.0], [0.0], 0
    for phone in raised:
        for to, seconds in STEPS.items():
            missed += (phone, to) not in sent
            due = raised[phone] + seconds
            for first in sent.get((phone, to), [])[:1]:
                late.append(first - due - faults.down_between(due, first))
                later.append(first - due)
    lost = len(set(phones) - raised.keys())
    print(f"Killed {faults.counts['gateways']} gateways and {faults.counts['stores']} stores")
    print(f"{len(phones)} callers: {lost} alerts lost, {len(alerts) - len(raised)} doubled")
    repeated = sum(len(times) > 1 for times in sent.values())
    print(f"{len(STEPS) * len(raised)} steps: {missed} missed, {repeated} sent more than once")
    print(f"The latest was {max(late):.1f} s late, or {max(later):.1f} s counting outages")
    return not (lost or missed) and max(late) <= LATEST_SECONDS


async def run(alerts: int, seed: int) -> bool:
    phones, chance = [f"+1202{5_000_000 + n}" for n in range(alerts)], random.Random(seed)
    async with SimulatedTwilio() as carrier:
        twilio = carrier.settings.model_dump(exclude_defaults=True)
        twilio["auth_token"] = carrier.account.auth_token
        settings = {f"TWILIO__{name.upper()}": str(value) for name, value in twilio.items()}
        unused = carrier.settings.api_url  # so that no speech model is loaded
        async with pair(**settings, STT__URL=unused, TTS__URL=unused, ENCODER="false") as both:
            client = Client(both.replicas[0].url, both.key)
            await client.request("PUT", "/v1/escalation", PLAN)
            await asyncio.sleep(2)
            faults, over = Faults(both, random.Random(seed)), asyncio.Event()
            async with asyncio.TaskGroup() as group:
                group.create_task(faults.run(over))
                for phone in phones:
                    group.create_task(plead(both, phone, chance))
                    await asyncio.sleep(1 / ALERTS_A_SECOND)
                await asyncio.sleep(max(STEPS.values()))
                over.set()
            await settle(both, carrier, len(STEPS) * alerts)
            return audit(phones, await stored_alerts(client), carrier, faults)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--alerts", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="for the order of the faults")
    sys.exit(not uvloop.run(run(**vars(parser.parse_args()))))
