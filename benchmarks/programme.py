"""A month of the programme on a simulated carrier and clock, and the cost of a scheduler tick.

    .venv/bin/python -m benchmarks.programme month [--people 3000] [--days 30]
    .venv/bin/python -m benchmarks.programme tick

The scheduler, the dialler, the alert desk and the store are real. A call's outcome is drawn at
random, and written to its record as a conversation would write it. The verdicts come from what the
carrier was asked to dial, and not from the scheduler's own records.
"""

import argparse
import asyncio
import heapq
import random
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from types import SimpleNamespace
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from gateway.journal import StatusReported
from gateway.outreach import roll
from gateway.outreach.dialler import Dialler
from gateway.outreach.lines import line_of
from gateway.outreach.scheduler import Scheduler
from gateway.pagers import Pagers
from gateway.records.records import Records, open_records
from gateway.settings import Settings
from memory.basics import now, pretend_it_is
from memory.callers import Enrolment, Handle

START = datetime(2027, 3, 1, 9, tzinfo=UTC)  # clocks go forward on the 14th, except in Phoenix
ZONES = ["America/New_York", "America/Chicago", "America/Los_Angeles", "America/Phoenix"]
OUTCOMES = {"person": 85, "no-answer": 9, "voicemail": 4, "silent": 1, "someone_else": 1}
CALL_LASTS, STEP = timedelta(seconds=90), timedelta(seconds=1)


class Dial(NamedTuple):
    at: datetime
    outcome: str


class Carrier:
    name, pager, needs_speech = "simulated", None, False

    def __init__(self, chance: random.Random) -> None:
        self.dials: dict[str, list[Dial]] = defaultdict(list)
        self.ending: list[tuple[datetime, str, str]] = []
        self.most_at_once, self._chance = 0, chance

    def check_can_dial(self) -> None:
        pass

    async def dial(self, call_id: str, number: str, _: str | None) -> str:
        (outcome,) = self._chance.choices(list(OUTCOMES), list(OUTCOMES.values()))
        self.dials[number].append(Dial(now(), outcome))
        heapq.heappush(self.ending, (now() + CALL_LASTS - 5 * STEP, call_id, outcome))
        self.most_at_once = max(self.most_at_once, len(self.ending))
        return call_id

    async def end_calls(self, records: Records) -> None:
        while self.ending and self.ending[0][0] <= now():
            _, call_id, outcome = heapq.heappop(self.ending)
            if outcome == "no-answer":
                await records.journal.write(call_id, StatusReported(status="no-answer"))
                continue
            call = await records.calls.get(call_id)
            ended = {"answered_at": call.created_at, "ended_at": now(), "answered_by": outcome}
            await records.calls.save(call.model_copy(update=ended | {"status": "completed"}), [])
            await records.lines.release(line_of(str(call.who.address)))
            await records.people.wakes.bring_forward({str(call.who.id): now()})


def new_scheduler(records: Records, carrier: Any) -> Scheduler:
    no_conversations: Any = SimpleNamespace(expect=lambda *_: None)
    dialler = Dialler({carrier.name: carrier}, records, no_conversations, can_speak=True)
    return Scheduler(records, dialler, Pagers({}))


@asynccontextmanager
async def replicas(count: int) -> AsyncIterator[list[Records]]:
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        settings = Settings(data_dir=folder, lines=60, encoder=False)
        yield [await stack.enter_async_context(open_records(settings)) for _ in range(count)]


async def enrol(records: Records, plans: dict[str, tuple[str, str]]) -> None:
    async def one(number: str) -> None:
        zone, call_time = plans[number]
        fields = {"timezone": zone, "call_time": call_time, "consent": {}, "display_name": number}
        await records.people.enrol(Handle(phone=number), Enrolment.model_validate(fields))

    numbers = list(plans)
    for start in range(0, len(numbers), 50):
        await asyncio.gather(*map(one, numbers[start : start + 50]))


async def month(people: int, days: int) -> None:
    chance, end = random.Random(0), START + timedelta(days=days)
    times = ["08:00", "09:00", "09:00", "09:30", "10:00", "11:15", "14:00"]
    plans = {f"+1202555{n:04}": (chance.choice(ZONES), chance.choice(times)) for n in range(people)}
    # On every third day all replicas are down: through the morning's calls, or until 03:00.
    stops = [
        (START + timedelta(days=day, hours=4.5), timedelta(hours=1))
        if day % 2
        else (START + timedelta(days=day, hours=19), timedelta(hours=4))
        for day in range(0, days, 3)
    ]
    carrier, kills, began = Carrier(chance), 0, perf_counter()
    async with replicas(2) as both:
        records, moment = both[0], START
        with pretend_it_is(moment):
            await enrol(records, plans)
        schedulers = [new_scheduler(each, carrier) for each in both]
        while moment < end:
            if restarting := bool(stops) and moment >= stops[0][0]:
                went_down, lasted = stops.pop(0)
                moment = went_down + lasted
            with pretend_it_is(moment):
                if restarting:
                    schedulers = [new_scheduler(each, carrier) for each in both]
                await carrier.end_calls(records)
                ticks = [asyncio.create_task(each.tick()) for each in schedulers]
                if chance.random() < 0.005:  # a replica dies in the middle of whatever it is doing
                    await asyncio.sleep(chance.uniform(0, 0.004))
                    kills += ticks[which := chance.randrange(2)].cancel()
                    schedulers[which] = new_scheduler(both[which], carrier)
                await asyncio.wait(ticks)
                await asyncio.sleep(0)
                moment = await next_moment(records, carrier, now())
        with pretend_it_is(end):
            await judge(records, carrier, plans, days)
    print(f"Restarts: {len(range(0, days, 3))} of every replica, and {kills} in mid-tick")
    print(f"It took {perf_counter() - began:.0f} s")


async def next_moment(records: Records, carrier: Carrier, moment: datetime) -> datetime:
    """Passes over the time in which there is nothing to do."""
    if await records.store.run("EXISTS", "kinline:{lines}:queue"):
        return moment + STEP
    (_, wake) = await records.store.run("ZRANGE", "kinline:wakes", 0, 0, "WITHSCORES")
    soonest = [datetime.fromtimestamp(float(wake), UTC), *(each[0] for each in carrier.ending[:1])]
    return max(min(soonest), moment + 5 * STEP)


async def judge(
    records: Records, carrier: Carrier, plans: dict[str, tuple[str, str]], days: int
) -> None:
    faults, delays = Counter[str](), []
    alerts = await records.alerts.page(10**6, 0)
    alerted = {each.phone for alert in alerts for each in [alert.caller, *alert.to_ring]}
    for day in (START.date() + timedelta(n) for n in range(days)):
        rows = (await roll.roll_call(records, roll.RollQuery(day=day)))["people"]
        states = {row["phone"]: row["state"] for row in rows}
        for number, (zone, call_time) in plans.items():
            dials = dials_on(day, ZoneInfo(zone), carrier.dials[number])
            due = datetime.combine(day, time.fromisoformat(call_time), ZoneInfo(zone))
            reached = any(each.outcome == "person" for each in dials)
            delays += [(dials[0].at - due).total_seconds() / 60] if dials else []
            faults["missed"] += not dials
            faults["early"] += bool(dials) and dials[0].at < due
            faults["doubled"] += sum(is_doubled(*pair) for pair in pairwise(dials)) + len(dials[4:])
            faults["outside hours"] += sum(not 8 <= each.at.hour < 20 for each in dials)
            faults["wrong state"] += states.get(number) != (
                "confirmed" if reached else "unaccounted"
            )
            faults["unreached with no alert"] += not reached and number not in alerted
    print(
        f"{sum(map(len, carrier.dials.values())):,} calls, at most {carrier.most_at_once} at once"
    )
    print(", ".join(f"{name}: {count}" for name, count in faults.items()))
    print(f"First call after its time: median {median(delays):.1f} min, most {max(delays):.1f}")


def dials_on(day: date, zone: ZoneInfo, dials: list[Dial]) -> list[Dial]:
    local = (Dial(each.at.astimezone(zone), each.outcome) for each in dials)
    return [each for each in local if each.at.date() == day]


def is_doubled(first: Dial, second: Dial) -> bool:
    too_soon = second.at - first.at < timedelta(minutes=9.9) and first.outcome != "silent"
    return first.outcome == "person" or too_soon


async def tick() -> None:
    for size in (300, 3000, 10_000):
        numbers = [f"+1202555{n:04}" for n in range(size)]
        plans = {each: ("UTC", "10:00" if n < 50 else "15:00") for n, each in enumerate(numbers)}
        async with replicas(1) as (records,):
            scheduler = new_scheduler(records, Carrier(random.Random(0)))
            with pretend_it_is(START):
                await enrol(records, plans)
                await scheduler.tick()
                idle = median([await timed(scheduler.tick) for _ in range(200)])
            with pretend_it_is(START + timedelta(hours=1)):
                busy = await timed(scheduler.tick)
                listing = await timed(lambda its=records: roll.roll_call(its, roll.RollQuery()))
        print(
            f"{size:6,} people: a tick takes {idle:.2f} ms with nobody due, and {busy:.0f} ms "
            f"with 50. The roll call takes {listing:.0f} ms"
        )


async def timed(work: Any) -> float:
    began = perf_counter()
    await work()
    return 1000 * (perf_counter() - began)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["month", "tick"])
    parser.add_argument("--people", type=int, default=3000)
    parser.add_argument("--days", type=int, default=30)
    given = parser.parse_args()
    asyncio.run(tick() if given.what == "tick" else month(given.people, given.days))
