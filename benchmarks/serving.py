"""Gateways of the benchmark's own, as real processes, with their store in a throwaway folder."""

import asyncio
import os
import re
import secrets
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import IO, Any

import aiohttp
import orjson

from gateway.store_program import store_program
from gateway.store_server import StoreServer


@dataclass
class Served:
    url: str
    folder: Path
    http: aiohttp.ClientSession

    async def timed(
        self, method: str, path: str, body: object = None, **query: Any
    ) -> tuple[Any, float]:
        """The answer, and the milliseconds until its last byte."""
        began = perf_counter()
        async with self.http.request(method, self.url + path, json=body, params=query) as response:
            answer = await response.read()
        took = (perf_counter() - began) * 1000
        if response.status >= 400:
            raise RuntimeError(f"{method} {path}: {answer.decode()}")
        return orjson.loads(answer), took

    async def ask(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        return (await self.timed(method, path, body, **query))[0]


class Replica:
    command: tuple[str | Path, ...] = (Path(sys.executable).with_name("kinline"),)

    def __init__(self, folder: Path, key: str, **settings: str) -> None:
        folder.mkdir(exist_ok=True)
        self.folder, self.url = folder, ""
        self.log: IO[bytes] | None = None  # for its standard error
        self._settings = settings | {"DATA_DIR": str(folder), "PORT": "0", "API_KEY": key}
        self._settings.setdefault("DRAIN_SECONDS", "0")
        self._settings.setdefault("REQUESTS_PER_MINUTE", "1000000")

    async def start(self) -> None:
        """It keeps its port if it is started again."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("KINLINE_")}
        self.process = await asyncio.create_subprocess_exec(
            *self.command,
            "serve",
            cwd=self.folder,
            env=inherited | {f"KINLINE_{name}": value for name, value in self._settings.items()},
            stdout=asyncio.subprocess.PIPE,
            stderr=self.log,
        )
        assert self.process.stdout
        self.url = re.findall(r"http\S+", (await self.process.stdout.readline()).decode())[0]
        self._settings["PORT"] = self.url.rpartition(":")[2]

    async def stop(self, how: int = signal.SIGTERM) -> None:
        if self.process.returncode is None:
            self.process.send_signal(how)
        await self.process.wait()


@asynccontextmanager
async def served(**settings: str) -> AsyncIterator[Served]:
    key = secrets.token_hex()
    with TemporaryDirectory() as folder:
        gateway = Replica(Path(folder), key, **settings)
        try:
            await gateway.start()
            async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {key}"}) as http:
                yield Served(gateway.url, Path(folder), http)
        finally:
            await gateway.stop()


@dataclass
class Pair:
    """Two replicas, each with a data folder of its own, and the store that they share."""

    replicas: list[Replica]
    store: StoreServer
    store_pid_file: Path
    key: str


@asynccontextmanager
async def pair(**settings: str) -> AsyncIterator[Pair]:
    key = secrets.token_hex()
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        store = StoreServer(folder, store_program(print))
        await asyncio.to_thread(store.join)
        stack.callback(store.leave)
        replicas = [Replica(folder / name, key, REDIS_URL=store.url, **settings) for name in "ab"]
        for replica in replicas:
            stack.push_async_callback(replica.stop)
            await replica.start()
        yield Pair(replicas, store, folder / "store" / "server.pid", key)
