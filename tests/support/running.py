"""A running gateway, as its users see it."""

import os
import signal

import aiohttp

from gateway.cli.client import Client, caller_path
from gateway.store_program import store_program
from gateway.store_server import StoreServer
from tests.support.waiting import eventually

KEY = "test-key"
MAY = "+12025550123"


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

    def chat(self, phone=MAY):
        return self.client.chat(phone=phone)

    def oncall(self):
        return self.client.socket("/v1/oncall", KEY)

    async def alerts(self):
        return (await self.get("/v1/alerts"))["alerts"]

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
