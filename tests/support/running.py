"""A running gateway, as its users see it."""

import asyncio
import os
import signal
from datetime import timedelta
from urllib.parse import urlencode

import aiohttp

from gateway.cli.client import Client, caller_path
from gateway.store_program import store_program
from gateway.store_server import StoreServer
from tests.support.waiting import eventually

KEY = "test-key"
MAY, BILL = "+12025550123", "+12025550177"
HERS = caller_path(MAY)
SUSAN, ANA, BEN = "+12025550145", "+12025550111", "+12025550112"
ROTA = {
    "timezone": "America/New_York",
    "responders": [{"name": "Ana", "phone": ANA}, {"name": "Ben", "phone": BEN}],
    "rota": [{"on_call": "Ana", "backup": "Ben"}],
}


class RealRedis(StoreServer):
    def __init__(self, folder):
        super().__init__(folder, store_program(print))
        self._pid_file = folder / "store" / "server.pid"

    def signal(self, number):
        os.kill(int(self._pid_file.read_text()), number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self._child.wait()


class Running:
    def __init__(self, url, gateway=None):
        self.url, self.gateway, self.client = url, gateway, Client(url, KEY)

    async def http(self, method, path, body=None, *, key=KEY, headers=(), data=None):
        headers = ({"Authorization": f"Bearer {key}"} if key else {}) | dict(headers)
        async with aiohttp.request(
            method, self.url + path, json=body, data=data, headers=headers
        ) as response:
            json = response.content_type == "application/json"
            return response.status, await (response.json() if json else response.text())

    async def get(self, path):
        return await self.client.request("GET", path)

    async def post(self, path, **body):
        return await self.client.request("POST", path, body)

    async def enrol(self, phone=MAY, **fields):
        may = {
            "display_name": "May",
            "key_facts": [{"label": "allergy", "content": "Penicillin"}],
            "emergency_contacts": [{"name": "Susan", "phone": "202-555-0145"}],
        }
        return (await self.post(caller_path(phone), **may | fields))["caller"]

    async def schedule(self, phone=MAY, **fields):
        daily = {"timezone": "America/New_York", "call_time": "09:00", "consent": {}}
        return await self.enrol(phone, **daily | fields)

    async def roll(self, **query):
        return (await self.get(f"/v1/roll-call?{urlencode(query)}"))["people"]

    async def on_the_roll(self, **wanted):
        """`outcomes` stands for those of the attempts."""

        async def found():
            for row in await self.roll():
                row["outcomes"] = [each["outcome"] for each in row["attempts"]]
                if wanted.items() <= row.items():
                    return row
            return None

        return await eventually(found)

    async def dose_with(self, phone=MAY, **wanted):
        async def found():
            days = (await self.get(f"{caller_path(phone)}/days"))["days"]
            doses = (dose for day in days for dose in day["doses"])
            return next((dose for dose in doses if wanted.items() <= dose.items()), None)

        return await eventually(found)

    async def catch_up(self):
        """Afterwards the scheduler has done all that is due, so what has not happened will not."""
        for _ in range(3):
            await self.gateway.scheduler.tick()
            await self.gateway.dialler._dialling.finish(5)
            await self.gateway.scheduler._texting.finish(5)
            await asyncio.sleep(0.1)

    def chat(self, phone=MAY):
        return self.client.chat(phone=phone)

    def oncall(self):
        return self.client.socket("/v1/oncall", KEY)

    async def remember(self, content, phone=MAY, **fields):
        return await self.post(f"{caller_path(phone)}/memories", content=content, **fields)

    async def memories(self, query="", phone=MAY):
        found = await self.get(f"{caller_path(phone)}/memories?{query}")
        return [memory["content"] for memory in found["memories"]]

    async def search(self, words, phone=MAY, **query):
        found = await self.get(f"{caller_path(phone)}/search?{urlencode({'q': words} | query)}")
        return found["results"]

    async def context(self, phone=MAY):
        return (await self.client.caller(phone))["prompt_context"]

    async def update(self, phone=MAY, **documents):
        return await self.client.request(
            "PUT", f"{caller_path(phone)}/persona", {"documents": documents}
        )

    async def report(self, *said, phone=MAY, **fields):
        """Log a call held elsewhere, in which the caller said these things."""
        transcript = [{"role": "caller", "text": text} for text in said]
        path = f"{caller_path(phone)}/call-end"
        return (await self.post(path, transcript=transcript, **fields))["call"]

    async def talk(self, *lines, phone=MAY):
        """Hold a whole chat and wait for its wrap-up. Returns the greeting and each reply."""
        count = len(await self.calls(phone))
        async with self.chat(phone) as chat:
            replies = [await chat.reply()] + [await chat.ask(line) for line in lines]
        await self.wrapped_up(phone, count + 1)
        return replies

    async def alerts(self):
        return (await self.get("/v1/alerts"))["alerts"]

    async def alert_with(self, **wanted):
        async def found():
            return next((a for a in await self.alerts() if wanted.items() <= a.items()), None)

        return await eventually(found)

    async def plan(self, **plan):
        return await self.client.request("PUT", "/v1/escalation", plan)

    async def raise_alert(self, caller=MAY, **fields):
        fallen = {"kinds": ["fall"], "words": "Found on the floor"}
        return await self.post("/v1/alerts", caller=caller, **fallen | fields)

    def jump(self, **time):
        """Put the ladder's clock forward."""
        clock = self.gateway.escalation.clock
        self.gateway.escalation.clock = lambda: clock() + timedelta(**time)

    async def calls(self, phone=MAY):
        status, body = await self.http("GET", f"{caller_path(phone)}/calls")
        return body["calls"] if status == 200 else []

    async def wrapped_up(self, phone=MAY, count=1, seconds=20):
        """The newest entry in the log, once there are `count` and its wrap-up has finished."""

        async def done():
            calls = await self.calls(phone)
            if (
                len(calls) == count
                and (await self.get(f"/v1/calls/{calls[0]['id']}"))["wrapped_up"]
            ):
                return calls[0]
            return None

        return await eventually(done, seconds)


def turns(call, role=None):
    return [turn["text"] for turn in call["transcript"] if role in (None, turn["role"])]


async def everything_in(store):
    """Each key in the store with its whole value, as lower-case text."""
    readers = {
        "string": ["GET"],
        "hash": ["HGETALL"],
        "set": ["SMEMBERS"],
        "list": ["LRANGE", 0, -1],
        "zset": ["ZRANGE", 0, -1],
        "stream": ["XRANGE", "-", "+"],
    }
    held = {}
    for key in await store.run("KEYS", "*"):
        if reader := readers.get(await store.run("TYPE", key)):
            held[key] = repr(await store.run(reader[0], key, *reader[1:])).lower()
    return held


async def holding(store, *words):
    """The keys that hold any of these words."""
    held = await everything_in(store)
    return [key for key in held if any(word.lower() in key.lower() + held[key] for word in words)]
