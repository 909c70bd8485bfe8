"""The faults. Each returns once whatever it broke is working again."""

import asyncio
import random
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress

from benchmarks.faults.stage import Stage
from tests.support.topologies import Node
from tests.support.waiting import eventually

Fault = Callable[[Stage, random.Random], Awaitable[None]]

_SPELL_SECONDS = 6


async def kill_a_gateway(stage: Stage, chance: random.Random) -> None:
    replica = chance.choice(stage.replicas)
    await replica.stop(signal.SIGKILL)
    stage.counts["gateways killed mid-call"] += 1
    await replica.start()


async def kill_between_log_and_update(stage: Stage, chance: random.Random) -> None:
    replica = chance.choice(stage.replicas)
    replica.process.send_signal(signal.SIGUSR1)
    with suppress(TimeoutError):  # there may be no call left to log
        await asyncio.wait_for(replica.process.wait(), 30)
        stage.counts["gateways killed between log and update"] += 1
    await replica.stop(signal.SIGKILL)
    await replica.start()


async def restart_the_store(stage: Stage, _: random.Random) -> None:
    primary = await stage.store.primary()
    primary.kill()
    await asyncio.sleep(1)
    primary.start()
    await eventually(lambda: primary.ask("DBSIZE"), 60)
    stage.counts["stores killed and restarted"] += 1


async def fail_over(stage: Stage, _: random.Random) -> None:
    (await stage.store.fail_over(Node.kill)).start()
    stage.counts["failovers"] += 1


async def hang_the_model(stage: Stage, _: random.Random) -> None:
    stage.model.ready.clear()
    await asyncio.sleep(_SPELL_SECONDS)
    stage.model.ready.set()
    stage.counts["spells of a hanging model"] += 1


async def fail_the_carrier(stage: Stage, _: random.Random) -> None:
    stage.carrier.is_failing = True
    await asyncio.sleep(_SPELL_SECONDS)
    stage.carrier.is_failing = False


async def strike_until(over: asyncio.Event, stage: Stage, seed: int) -> None:
    """Gateways, the store and the services break independently, so their faults overlap."""

    async def series(name: str, *faults: Fault, pause: float) -> None:
        chance = random.Random(f"{seed} {name}")
        while True:
            for fault in faults:
                await asyncio.sleep(chance.uniform(0.2, 1) * pause)
                await fault(stage, chance)
            if over.is_set():
                return

    async with asyncio.TaskGroup() as group:
        group.create_task(series("gateways", kill_between_log_and_update, kill_a_gateway, pause=8))
        group.create_task(series("store", fail_over, restart_the_store, pause=15))
        group.create_task(series("services", fail_the_carrier, hang_the_model, pause=8))
