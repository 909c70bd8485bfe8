"""Many open chats, whose messages come on a schedule that takes no notice of the replies."""

import asyncio
import random
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, product
from math import inf
from time import monotonic

import aiohttp
import orjson
from websockets import ConnectionClosed, State, WebSocketException
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.speed.audit import Meter
from benchmarks.speed.figures import Chats, spread
from benchmarks.speed.servers import Rig

_RATES = (100, 150, 200, 250, 300, 400, 500)  # turns a second
_OPENING_AT_ONCE, _OPENING_SECONDS, _UNANSWERED_SECONDS = 16, 60, 6
_WHO = ["I", "We", "My daughter and I", "My neighbour and I", "The grandchildren and I"]
_DID = [
    *("had a cup of tea", "played cards", "did the crossword", "listened to the radio"),
    *("ate some soup", "looked at old photographs", "watered the plants", "read the paper"),
    *("fed the birds", "sang a few songs", "had a long chat", "shared an apple pie"),
]
_WHERE = ["in the garden", "in the kitchen", "by the window", "at the club", "on the porch", ""]
_WHEN = ["today", "yesterday", "this morning", "after lunch", "on Sunday", "last week", "earlier"]


class _Crowd:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.sockets: list[ClientConnection] = []
        self.readers: list[asyncio.Task[None]] = []
        self.due_at: list[float] = []  # by message id
        self.answered_at: dict[int, float] = {}
        self.late_ms: list[float] = []
        self._chance, self._next = random.Random(0), count()

    async def join(self, numbers: Iterator[int]) -> None:
        for number in numbers:
            with suppress(aiohttp.ClientError, WebSocketException, OSError):
                self.sockets.append(socket := await self._open(number))
                self.readers.append(asyncio.create_task(self._read(socket)))

    async def write(self, turns: int, seconds: float) -> None:
        """A fixed number of arrivals at uniform times is a Poisson stream of that exact rate."""
        chance, began = self._chance, monotonic()
        self.answered_at, self.late_ms = {}, []
        texts = [" ".join(filter(None, words)) for words in product(_WHO, _DID, _WHERE, _WHEN)]
        self.due_at = sorted(began + chance.uniform(0, seconds) for _ in range(turns))
        for number, due in enumerate(self.due_at):
            await asyncio.sleep(due - monotonic())
            message = {"type": "message", "text": chance.choice(texts), "id": number}
            with suppress(ConnectionClosed):
                socket = self.sockets[next(self._next) % len(self.sockets)]
                await socket.send(orjson.dumps(message), text=True)
            self.late_ms.append(max(monotonic() - due, 0) * 1000)

    async def wait_for_replies(self) -> None:
        gives_up = monotonic() + _UNANSWERED_SECONDS
        while len(self.answered_at) < len(self.due_at) and monotonic() < gives_up:  # noqa: ASYNC110
            await asyncio.sleep(0.1)

    def leave(self) -> None:
        for socket, reader in zip(self.sockets, self.readers, strict=True):
            reader.cancel()
            socket.transport.abort()

    async def _open(self, number: int) -> ClientConnection:
        """Returns once it has been greeted."""
        ticket = await self._rig.ask("/v1/chat/tokens", {"user_id": f"visitor-{number}"})
        url = self._rig.server.url.replace("http", "ws") + "/v1/chat"
        socket = await connect(url, compression=None, proxy=None, ping_interval=None)
        await socket.send(orjson.dumps({"type": "hello", "token": ticket["token"]}), text=True)
        while orjson.loads(await socket.recv())["type"] != "reply":
            pass
        return socket

    async def _read(self, socket: ClientConnection) -> None:
        with suppress(ConnectionClosed):
            while True:
                match orjson.loads(await socket.recv(decode=False)):
                    case {"type": "reply", "in_reply_to": int(number), "text": text} if text:
                        self.answered_at.setdefault(number, monotonic())


async def chat(rig: Rig, sockets: int, seconds: float) -> list[Chats]:
    """At ever higher rates, until one is clearly too much."""
    crowd, numbers, rungs = _Crowd(rig), iter(range(sockets)), []
    try:
        with suppress(TimeoutError):  # go on with those that did open
            async with asyncio.timeout(_OPENING_SECONDS):
                await asyncio.gather(*(crowd.join(numbers) for _ in range(_OPENING_AT_ONCE)))
        if not crowd.sockets:
            raise ConnectionError("No chat could be opened.")
        for rate in _RATES:
            rungs.append(rung := await _hold(rig, crowd, sockets, rate, seconds))
            if not rung.is_within(1000):
                break
        return rungs
    finally:
        crowd.leave()


async def _hold(rig: Rig, crowd: _Crowd, sockets: int, rate: int, seconds: float) -> Chats:
    await rig.server.come_to_rest(5)
    meter = Meter(rig)
    async with asyncio.timeout(seconds + _UNANSWERED_SECONDS):
        await crowd.write(round(rate * seconds), seconds)
    effort = meter.effort(crowd.late_ms)
    await crowd.wait_for_replies()
    ms = [(crowd.answered_at.get(n, inf) - due) * 1000 for n, due in enumerate(crowd.due_at)]
    still_open = sum(socket.state is State.OPEN for socket in crowd.sockets)
    loaded_mib, health = rig.server.memory_mib(), await rig.ask("/health")
    return Chats(sockets, still_open, rate, spread(ms), effort, loaded_mib, health)
