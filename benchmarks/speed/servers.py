"""The systems under test, each started afresh with stand-ins of its own."""

import os
import secrets
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import aiohttp

from benchmarks.speed.processes import Process, running
from benchmarks.speed.supplies import pipecat_python

System = Literal["kinline", "pipecat"]
Engines = Literal["stand-ins", "local speech", "text"]

WAIT_MS = 800
SECRET = secrets.token_hex()  # both the API key and the carrier's token

_HERE = Path(__file__).resolve().parent
# These would send made-up calls to real services, or change what is being measured.
_WITHHELD = tuple(
    f"KINLINE_{name}"
    for name in (
        *("REDIS_URL", "PUBLIC_URL", "HEARTBEAT_URL", "PAUSE_MS", "DATA_DIR", "HOST", "PORT"),
        *("API_KEY", "SECRET_KEY", "TWILIO", "TELNYX", "ASTERISK", "SMTP", "PAGERDUTY", "WEBHOOK"),
        *("TELEGRAM", "ADAPTERS", "BOT", "LLM__URL", "STT__URL", "TTS__URL"),
    )
)


@dataclass(frozen=True)
class Rig:
    system: System
    engines: Engines
    server: Process
    stand_ins: Process
    http: aiohttp.ClientSession

    async def ask(self, path: str, body: object = None) -> Any:
        """Kinline's API: a POST if there is a body."""
        method, key = "POST" if body else "GET", {"Authorization": f"Bearer {SECRET}"}
        async with self.http.request(method, self.server.url + path, json=body, headers=key) as got:
            return await got.json()

    async def ledger(self) -> Any:
        async with self.http.get(f"{self.stand_ins.url}/ledger") as response:
            return await response.json()


def passed_through() -> dict[str, str]:
    """The user's own settings that reach Kinline."""
    return {name: value for name, value in _inherited().items() if name.startswith("KINLINE_")}


@asynccontextmanager
async def rigged(
    system: System, log: Path, engines: Engines = "stand-ins", delay_ms: int = 0
) -> AsyncIterator[Rig]:
    ours = _inherited() | {"PYTHONPATH": str(_HERE.parents[1])}  # measure this checkout
    async with AsyncExitStack() as stack:
        command: list[str | Path] = [sys.executable, "-m", "benchmarks.speed.stand_ins"]
        stand_ins = await stack.enter_async_context(
            running([*command, str(delay_ms / 1000)], ours, log.with_suffix(".stand-ins.log"))
        )
        models = f"{stand_ins.url}/v1"
        if system == "kinline":
            command = [Path(sys.executable).with_name("kinline"), "serve"]
            environment = ours | {f"KINLINE_{k}": v for k, v in _settings(engines, models).items()}
        else:  # it inherits nothing, so no proxy, key or tracing setting can lead it elsewhere
            command = [pipecat_python(), "-P", _HERE / "pipecat_bot.py", models, str(WAIT_MS)]
            environment = {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}
        server = await stack.enter_async_context(running(command, environment, log))
        print(f"  {system} is pid {server.pid}", flush=True)
        http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=2),  # uvicorn's is 5 s
            timeout=aiohttp.ClientTimeout(total=15),  # as long as Twilio waits for a webhook
        )
        yield Rig(system, engines, server, stand_ins, await stack.enter_async_context(http))


def _inherited() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if not k.upper().startswith(_WITHHELD)}


def _settings(engines: Engines, models: str) -> Mapping[str, str]:
    text = {"DATA_DIR": "data", "PORT": "0", "API_KEY": SECRET}
    calls = text | {"TWILIO__AUTH_TOKEN": SECRET, "LLM__URL": models}
    return {
        "text": text | {"ENCODER": "false"},
        "local speech": calls,
        "stand-ins": calls | {"STT__URL": models, "TTS__URL": models, "PAUSE_MS": str(WAIT_MS)},
    }[engines]
