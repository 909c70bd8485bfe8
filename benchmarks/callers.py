"""Reading a caller over HTTP, among many and after years of calls, and what those years take up.

    .venv/bin/python -m benchmarks.callers --callers 10000 --years 10

Each daily call has a 20-turn transcript, and goes through screening and reflection.
"""

import argparse
import asyncio
import random
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import uvloop
from redis.asyncio import Redis

from benchmarks.serving import Served, served

READS, AT_ONCE = 2000, 8
PLACES = ["market", "library", "park", "clinic", "church", "seaside", "garden centre"]
PEOPLE = ["son", "daughter", "neighbour", "sister", "friend"]
VETERAN = "/v1/caller/user:veteran"


def a_call(day: int, started_at: datetime) -> dict[str, Any]:
    said = [
        f"Yesterday I went to the {PLACES[day % 7]} with my {PEOPLE[day % 5]}.",
        f"I read {day % 90 + 2} pages of my book after lunch.",
        *["Not too bad at all, thank you for asking."] * 8,
    ]
    asked = {"role": "assistant", "text": "Thank you for telling me. What else is on your mind?"}
    transcript = [turn for text in said for turn in (asked, {"role": "caller", "text": text})]
    return {"transcript": transcript, "started_at": started_at.isoformat()}


async def time_reads(gateway: Served, name: str, paths: list[str]) -> None:
    times = [(await gateway.timed("GET", random.choice(paths)))[1] for _ in range(READS)]
    median, p99 = np.percentile(times, [50, 99])
    print(f"GET /v1/caller, {name}: p50 {median:.1f} ms, p99 {p99:.1f} ms", flush=True)


async def many(gateway: Served, callers: int) -> None:
    paths = [f"/v1/caller/+1202{5_000_000 + number}" for number in range(callers)]
    enrolment = {"display_name": "May", "key_facts": [{"label": "allergy", "content": "Latex"}]}

    async def enrol(share: list[str]) -> None:
        for day, path in enumerate(share):
            await gateway.ask("POST", path, enrolment)
            await gateway.ask("POST", f"{path}/call-end", a_call(day, datetime.now(UTC)))

    await asyncio.gather(*(enrol(paths[start::AT_ONCE]) for start in range(AT_ONCE)))
    await time_reads(gateway, f"among {callers:,}", paths)


async def one_for_years(gateway: Served, years: int) -> None:
    first = datetime.now(UTC) - timedelta(365 * years)
    async with Redis(unix_socket_path=str(gateway.folder / "store/server.sock")) as redis:
        for year in range(years):
            days = range(365 * year, 365 * (year + 1))
            reports = (a_call(day, first + timedelta(day)) for day in days)
            times = [
                (await gateway.timed("POST", f"{VETERAN}/call-end", each))[1] for each in reports
            ]
            sizes = {
                key: await redis.memory_usage(key, 0)
                for key in await redis.keys("kinline:person:*")
            }
            history = sum(size for key, size in sizes.items() if b":versions:" in key)
            print(
                f"year {year + 1}: {sum(sizes.values()) / 1e6:.2f} MB, of which versions "
                f"{history / 1e6:.2f}; logging a call p50 {np.median(times):.0f} ms",
                flush=True,
            )
    await time_reads(gateway, f"after {years} years", [VETERAN])
    oldest = (await gateway.ask("GET", f"{VETERAN}/memories", limit=50_000))["memories"][-1]
    for name, method, path in [
        ("forgetting one memory", "DELETE", f"{VETERAN}/memories/{oldest['id']}"),
        ("export", "GET", f"{VETERAN}/export"),
        ("erasure", "DELETE", VETERAN),
    ]:
        print(f"{name}: {(await gateway.timed(method, path))[1] / 1000:.1f} s", flush=True)


async def measure(callers: int, years: int) -> None:
    for size, run in ((callers, many), (years, one_for_years)):
        if size:
            async with served() as gateway:
                await run(gateway, size)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--callers", type=int, default=10_000)
    parser.add_argument("--years", type=int, default=10)
    uvloop.run(measure(**vars(parser.parse_args())))
