"""What a large roster costs in the store and in each gateway, and what a day's call adds.

    .venv/bin/python -m benchmarks.sizing --people 100000

Each person has an address, a contact, an allergy and two medicines. A call has 20 turns.
"""

import argparse
import asyncio
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import aiohttp
import uvloop

from benchmarks.callers import a_call
from benchmarks.serving import Replica, Served
from benchmarks.speed.processes import Process
from gateway.records.records import Records, open_records
from gateway.settings import Settings
from memory.basics import now
from memory.callers import Enrolment, Handle

KEY, CALLERS, DAYS = "benchmark", 20, 30
DETAILS = Enrolment.model_validate(
    {
        "display_name": "May Robinson",
        "address": "Flat 4, 12 Orchard Lane, Springfield",
        "timezone": "America/New_York",
        "call_time": "09:00",
        "consent": {},
        "key_facts": [{"label": "allergy", "content": "Penicillin"}],
        "emergency_contacts": [{"name": "Susan", "phone": "+12024440145"}],
        "medications": [{"name": "Amlodipine", "dose": "5 mg"}, {"name": "Warfarin"}],
    }
)


def number(n: int) -> str:
    return f"+1202{5_000_000 + n}"


async def stored(records: Records) -> int:
    (server,) = await records.store.about_servers()
    return int(str(server["used_memory"]))


async def enrol(records: Records, people: int) -> None:
    before = await stored(records)
    for start in range(0, people, 50):
        handles = (Handle(phone=number(n)) for n in range(start, min(start + 50, people)))
        await asyncio.gather(*(records.people.enrol(each, DETAILS) for each in handles))
    each = (await stored(records) - before) / people
    print(f"The store takes {each / 1024:.1f} KiB a person", flush=True)


async def start(gateway: Replica, label: str) -> None:
    """It reads everybody in the background, and is then idle."""
    began = perf_counter()
    await gateway.start()
    listening, process = perf_counter() - began, Process(gateway.process.pid, gateway.url)
    await process.come_to_rest(600)
    print(
        f"A gateway with {label} listens after {listening:.0f} s, is idle after "
        f"{perf_counter() - began - 1:.0f} s, and holds {process.memory_mib():.0f} MiB",
        flush=True,
    )


async def use(records: Records, gateway: Served) -> None:
    before = await stored(records)
    for day in range(DAYS):
        report = a_call(day, now() - timedelta(DAYS - day))
        for n in range(CALLERS):
            await gateway.ask("POST", f"/v1/caller/{number(n)}/call-end", report)
    each = (await stored(records) - before) / CALLERS / DAYS
    print(f"A logged call adds {each / 1024:.1f} KiB", flush=True)
    for path in (f"/v1/caller/{number(0)}", "/v1/roll-call"):
        print(f"GET {path} takes {(await gateway.timed('GET', path))[1]:.0f} ms", flush=True)


async def measure(people: int) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        async with open_records(Settings(data_dir=folder, encoder=False)) as records:
            gateway = Replica(folder, KEY, ENCODER="false")
            try:
                await start(gateway, "nobody")
                await gateway.stop()
                await enrol(records, people)
                await start(gateway, f"{people:,} people")
                async with aiohttp.ClientSession(
                    headers={"Authorization": f"Bearer {KEY}"}
                ) as http:
                    await use(records, Served(gateway.url, folder, http))
            finally:
                await gateway.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--people", type=int, default=100_000)
    uvloop.run(measure(parser.parse_args().people))
