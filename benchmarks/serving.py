"""A `kinline serve` of the benchmark's own, with its private store in a throwaway folder."""

import asyncio
import os
import re
import secrets
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import aiohttp
import orjson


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


@asynccontextmanager
async def served(**settings: str) -> AsyncIterator[Served]:
    key = secrets.token_hex()
    with TemporaryDirectory() as folder:
        settings |= {"DATA_DIR": folder, "PORT": "0", "API_KEY": key}
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("KINLINE_")}
        gateway = await asyncio.create_subprocess_exec(
            Path(sys.executable).with_name("kinline"),
            "serve",
            cwd=folder,
            env=inherited | {f"KINLINE_{name}": value for name, value in settings.items()},
            stdout=asyncio.subprocess.PIPE,
        )
        try:
            assert gateway.stdout
            url = re.findall(r"http\S+", (await gateway.stdout.readline()).decode())[0]
            async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {key}"}) as http:
                yield Served(url, Path(folder), http)
        finally:
            gateway.terminate()
            await gateway.wait()
