"""Two real gateways behind a balancer, Sentinel under them, and an unreliable carrier and model."""

import random
import secrets
import signal
import sys
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import aiohttp
from aiohttp import web

from adapters.telephony.twilio.simulated_page import SimulatedAccount
from benchmarks.faults import rigged
from benchmarks.serving import Replica
from tests.support.balancer import Balancer
from tests.support.model_server import ModelServer
from tests.support.relay import SimulatedRelay
from tests.support.topologies import Sentinels

_REPEATED = 0.2  # of webhooks
_DOWN_AFTER_MS = 4000  # long enough for a server that is started again to keep its place


class Carrier(SimulatedRelay):
    def __init__(self, chance: random.Random, counts: Counter[str]) -> None:
        super().__init__(SimpleNamespace(sentence_seconds=0.05, sentences=[]))
        self.is_failing, self._chance, self._counts = False, chance, counts

    async def __aenter__(self) -> "Carrier":
        await super().__aenter__()
        chance, counts = self._chance, self._counts

        class Repeating(SimulatedAccount):
            async def post(self, url: str, form: dict[str, str]) -> str:
                answer = await super().post(url, form)
                if chance.random() < _REPEATED:
                    counts["webhooks repeated"] += 1
                    with suppress(aiohttp.ClientError, TimeoutError):
                        await super().post(url, form)
                return answer

        self.account = Repeating(self.account.sid, self.account.auth_token, self.account.http)
        return self

    async def _create(self, request: web.Request) -> web.Response:
        """Half of the failures come after the phone has begun to ring."""
        if not self.is_failing:
            return await super()._create(request)
        self._counts["carrier 5xx"] += 1
        if self._chance.random() < 0.5:
            await super()._create(request)
        return web.json_response({"message": "A simulated failure"}, status=503)


class RiggedReplica(Replica):
    command = (sys.executable, "-P", rigged.__file__)

    def noted(self, name: str) -> list[str]:
        return file.read_text().split() if (file := self.folder / name).exists() else []


@dataclass(frozen=True)
class Stage:
    url: str
    key: str
    replicas: list[RiggedReplica]
    store: Sentinels
    carrier: Carrier
    model: ModelServer
    http: aiohttp.ClientSession
    counts: Counter[str]  # of each fault


@asynccontextmanager
async def set_the_stage(folder: Path, chance: random.Random) -> AsyncIterator[Stage]:
    key, counts = secrets.token_hex(), Counter[str]()
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(Sentinels(folder / "store", _DOWN_AFTER_MS))
        balancer = await stack.enter_async_context(Balancer())
        carrier = await stack.enter_async_context(Carrier(chance, counts))
        model = await stack.enter_async_context(ModelServer())
        model.answer = lambda _: "That sounds pleasant."
        settings = {
            "REDIS_URL": store.url,
            "PUBLIC_URL": balancer.url,
            "TWILIO__ACCOUNT_SID": carrier.account.sid,
            "TWILIO__AUTH_TOKEN": carrier.account.auth_token,
            "TWILIO__FROM_NUMBER": str(carrier.settings.from_number),
            "TWILIO__API_URL": carrier.settings.api_url,
            "TWILIO__MODE": "relay",
            "LLM__URL": model.url,
            "ENCODER": "false",
            "PAUSE_MS": "500",
            "CHAT_IDLE_SECONDS": "20",
            "CALLING_HOURS": "00:00-00:00",
            "CALLS_PER_SECOND": "10",
            "LINES": "100",
        }
        replicas = [RiggedReplica(folder / name, key, **settings) for name in "ab"]
        for replica in replicas:
            replica.log = stack.enter_context((replica.folder / "log").open("ab"))
            stack.push_async_callback(replica.stop, signal.SIGKILL)
            await replica.start()
            balancer.replicas.append(replica.url)
        http = aiohttp.ClientSession(
            balancer.url,
            headers={"Authorization": f"Bearer {key}"},
            timeout=aiohttp.ClientTimeout(total=15),
        )
        await stack.enter_async_context(http)
        yield Stage(balancer.url, key, replicas, store, carrier, model, http, counts)
