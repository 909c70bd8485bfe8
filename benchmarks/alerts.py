"""From sending a plea in a chat to its alert reaching each screen, on two busy replicas.

    .venv/bin/python -m benchmarks.alerts --screens 100 --chats 200 --alerts 300

Each busy chat sends a line of small talk, waits for the reply, and pauses about --pause seconds.
The times include this program's own work of reading every screen.
"""

import argparse
import asyncio
import random
from contextlib import AsyncExitStack
from time import perf_counter

import aiohttp
import numpy as np
import uvloop

from benchmarks.serving import pair
from gateway.cli.client import Client, caller_path

SMALL_TALK = [
    "I slept quite well, thank you",
    "My daughter is coming on Sunday with the children",
    "I had porridge and then did the crossword",
    "The roses have done very well this year",
]
SECONDS_BETWEEN_ALERTS = 0.25


async def open_socket(
    http: aiohttp.ClientSession, client: Client, path: str, token: str
) -> aiohttp.ClientWebSocketResponse:
    socket = await http.ws_connect(client.url + path)
    await socket.send_json({"type": "hello", "token": token})
    await socket.receive_json()
    return socket


async def open_chat(
    http: aiohttp.ClientSession, client: Client, number: int
) -> aiohttp.ClientWebSocketResponse:
    phone, facts = f"+1202{5_000_000 + number}", [{"label": "allergy", "content": "Latex"}]
    await client.request("POST", caller_path(phone), {"display_name": "May", "key_facts": facts})
    token = (await client.request("POST", "/v1/chat/tokens", {"phone": phone}))["token"]
    socket = await open_socket(http, client, "/v1/chat", token)
    await reply(socket)
    return socket


async def reply(chat: aiohttp.ClientWebSocketResponse) -> None:
    while (await chat.receive_json(timeout=30))["type"] != "reply":
        pass


async def measure(screens: int, chats: int, alerts: int, pause: float, no_encoder: bool) -> None:
    sent: dict[str, float] = {}
    times: list[float] = []
    turns = 0

    async def watch(screen: aiohttp.ClientWebSocketResponse) -> None:
        seen = set()
        async for frame in screen:
            plea = frame.data.partition('"words":"')[2].partition('"')[0]
            if plea in sent and plea not in seen:
                times.append(1000 * (perf_counter() - sent[plea]))
                seen.add(plea)

    async def keep_busy(chat: aiohttp.ClientWebSocketResponse) -> None:
        nonlocal turns
        while True:
            await asyncio.sleep(random.uniform(0, 2 * pause))
            await chat.send_json({"type": "message", "text": random.choice(SMALL_TALK)})
            await reply(chat)
            turns += 1

    async with AsyncExitStack() as stack:
        both = await stack.enter_async_context(pair(ENCODER=str(not no_encoder)))
        http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        await stack.enter_async_context(http)
        clients = [Client(replica.url, both.key) for replica in both.replicas]
        busy = [await open_chat(http, clients[n % 2], n) for n in range(chats)]
        watching = [
            await open_socket(http, clients[n % 2], "/v1/oncall", both.key) for n in range(screens)
        ]
        tasks = [
            asyncio.create_task(each) for each in (*map(watch, watching), *map(keep_busy, busy))
        ]
        began = perf_counter()
        for number in range(alerts):
            client = clients[number % 2]
            async with await open_chat(http, client, chats + number) as chat:
                await asyncio.sleep(SECONDS_BETWEEN_ALERTS / 2)
                sent[plea := f"I have fallen in room {number}"] = perf_counter()
                await chat.send_json({"type": "message", "text": plea})
                await reply(chat)
                await asyncio.sleep(SECONDS_BETWEEN_ALERTS / 2)
                for alert in (await client.request("GET", "/v1/alerts"))["alerts"]:
                    await client.request(
                        "POST", f"/v1/alerts/{alert['id']}/resolve", {"outcome": "Up"}
                    )
        rate = turns / (perf_counter() - began)
        assert not any(task.done() for task in tasks), "a chat or a screen has failed"
        for task in tasks:
            task.cancel()
    median, p99, worst = np.percentile(times, [50, 99, 100])
    print(f"{len(times)} of {alerts * screens} showings, beside {rate:.0f} chat turns a second")
    print(f"p50 {median:.1f} ms, p99 {p99:.1f} ms, worst {worst:.1f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--screens", type=int, default=100)
    parser.add_argument("--chats", type=int, default=200)
    parser.add_argument("--alerts", type=int, default=300)
    parser.add_argument("--pause", type=float, default=5)
    parser.add_argument("--no-encoder", action="store_true")
    uvloop.run(measure(**vars(parser.parse_args())))
