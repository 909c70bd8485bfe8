"""Holds conversations over two replicas while things break, and then audits what is stored.

    .venv/bin/python -m benchmarks.faults --conversations 1000

It stays on loopback, stops by itself, and exits 1 unless the audit is clean.
"""

import argparse
import asyncio
import random
import sys
import time
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop

from benchmarks.faults.audit import Audit, take_audit
from benchmarks.faults.callers import Caller, insist, live, pick_up
from benchmarks.faults.stage import Stage, set_the_stage
from benchmarks.faults.strikes import strike_until
from gateway.background import Background
from gateway.cli.client import Client
from memory.store import Store

_CHANNELS = {"chat": 3, "inbound": 3, "outbound": 2, "scheduled": 1, "text": 1}  # by weight
_PLEADING = 0.1
_A_SECOND = 4
_SETTLING_SECONDS = 240


async def run(folder: Path, conversations: int, seed: int) -> tuple[Audit, Counter[str]]:
    chance, callers = random.Random(seed), dict[str, Caller]()
    async with (
        asyncio.timeout(conversations + 2 * _SETTLING_SECONDS),
        set_the_stage(folder, random.Random(seed)) as stage,
    ):
        over, phones = asyncio.Event(), Background()
        phones.start(_answer_phones(stage, callers, phones))
        try:
            async with asyncio.TaskGroup() as group:
                strikes = group.create_task(strike_until(over, stage, seed))
                while not strikes.done():
                    if sum(each.greeted for each in callers.values()) >= conversations:
                        over.set()
                    caller = _newcomer(len(callers), chance, may_wait=not over.is_set())
                    group.create_task(live(stage, callers.setdefault(caller.phone, caller)))
                    await asyncio.sleep(1 / _A_SECOND)
            await _settle(stage)
        finally:
            await phones.stop()
        held = Counter(f"conversations, {c.channel}" for c in callers.values() if c.greeted)
        rung = {call.fields["To"] for call in stage.carrier.calls.values()}
        held["calls of ours that failed before ringing"] = sum(
            each.channel in ("outbound", "scheduled") and each.phone not in rung
            for each in callers.values()
        )
        audit = await take_audit(stage, list(callers.values()))
        return audit, held + stage.counts


def _newcomer(number: int, chance: random.Random, *, may_wait: bool) -> Caller:
    (channel,) = chance.choices(list(_CHANNELS), list(_CHANNELS.values()))
    channel = "outbound" if channel == "scheduled" and not may_wait else channel
    return Caller(f"+1202{5_000_000 + number}", channel, chance.random() < _PLEADING)


async def _answer_phones(stage: Stage, callers: dict[str, Caller], phones: Background) -> None:
    while True:
        call = await stage.carrier.ringing.get()
        phones.start(pick_up(stage, callers[call.fields["To"]], call))


async def _settle(stage: Stage) -> None:
    """Until nothing is spooled, live, in a mailbox or waiting to be wrapped up."""
    store, calm, deadline = Store(stage.store.url), 0, time.monotonic() + _SETTLING_SECONDS
    resolved = set[str]()
    while calm < 3 and time.monotonic() < deadline:
        await asyncio.sleep(1)
        busy = await store.run("ZCOUNT", "kinline:open-calls", 0, time.time() + 60)
        busy += await store.run("ZCARD", "kinline:{mail}:due")
        for replica in stage.replicas:
            health = await Client(replica.url, stage.key).request("GET", "/health")
            busy += health["spooled_writes"] + health["conversations"]
        for alert in (await insist(stage, "GET", "/v1/alerts"))["alerts"]:
            if not (alert["line"] == "dropped" or alert["id"] in resolved):  # or a chat stays open
                resolved.add(alert["id"])
                await insist(stage, "POST", f"/v1/alerts/{alert['id']}/resolve", {"outcome": "Up"})
        calm = 0 if busy else calm + 1
    await store.close()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--conversations", type=int, default=1000, help="at the least")
    parser.add_argument("--seed", type=int, default=0, help="for the callers and the faults")
    parser.add_argument("--keep", type=Path, help="a new folder for the logs and the store")
    given, began = parser.parse_args(), time.monotonic()
    with nullcontext(given.keep) if given.keep else TemporaryDirectory() as folder:
        audit, counts = uvloop.run(run(Path(folder).resolve(), given.conversations, given.seed))
    print(f"In {time.monotonic() - began:.0f} s:")
    for name, count in sorted(counts.items()):
        print(f"{count:6} {name}")
    for name, count in audit.checked.items():
        failed = audit.failed.get(name, [])
        print(f"{name}: {count - len(failed)} of {count}", *failed[:5])
    sys.exit(bool(audit.failed))


if __name__ == "__main__":
    main()
