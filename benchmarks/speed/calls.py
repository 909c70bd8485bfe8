"""The two shapes of load on the phone: some calls held at once, and many short ones in a row."""

import asyncio
import random
from contextlib import suppress
from functools import partial
from itertools import count
from statistics import linear_regression
from time import monotonic

from benchmarks.speed.audit import Meter, account_for
from benchmarks.speed.exchange import Exchange, alongside
from benchmarks.speed.figures import Load, Soak
from benchmarks.speed.line import Line
from benchmarks.speed.servers import WAIT_MS, Rig
from benchmarks.speed.supplies import FRAME_SECONDS, Utterance
from personas.persona import Persona

_RAMP_SECONDS = 6  # about a turn, so that the callers do not all speak together
_LAST_TURN_SECONDS, _HANGING_UP_SECONDS = 30, 2
_SOAK_LINES, _SOAK_PEOPLE, _SOAK_SAMPLES = 64, 300, 40


async def warm_up(rig: Rig, speech: list[Utterance]) -> float:
    """One call loads whatever is loaded lazily. Returns the idle server's memory after it."""
    exchange = Exchange(rig)
    async with alongside(exchange.ticker.run):
        await exchange.call(partial(_one_turn, speech[0]))
    await rig.server.come_to_rest()
    return rig.server.memory_mib()


async def hold(
    rig: Rig, speech: list[Utterance], calls: int, seconds: float, idle_mib: float
) -> Load:
    exchange, ledger, whole = Exchange(rig), await rig.ledger(), Meter(rig)
    ticker, local = exchange.ticker, rig.engines == "local speech"
    ends_at = monotonic() + _RAMP_SECONDS + seconds
    talking, all_done = set[Line](), asyncio.Event()

    async def talk(number: int, line: Line) -> None:
        talking.add(line)
        await _converse(line, speech, number, ends_at, barges=not local)
        talking.remove(line)
        if not talking:
            all_done.set()
        with suppress(TimeoutError):  # the last turns meet the same load as the others
            await asyncio.wait_for(all_done.wait(), _LAST_TURN_SECONDS)
        await asyncio.sleep(_HANGING_UP_SECONDS * number / calls)

    async def call(number: int) -> None:
        await asyncio.sleep(_RAMP_SECONDS * number / calls)
        await exchange.call(partial(talk, number))

    async with alongside(ticker.run), asyncio.TaskGroup() as callers:
        for number in range(calls):
            callers.create_task(call(number))
        await asyncio.sleep(_RAMP_SECONDS)
        steady, frames_before = Meter(rig), ticker.frames
        await asyncio.sleep(ends_at - monotonic())
        steady_cpu_ms = _ms_a_call_second(steady, ticker.frames - frames_before)
        effort, loaded_mib = steady.effort(ticker.late_ms), rig.server.memory_mib()
    await rig.server.come_to_rest()
    cpu_ms = _ms_a_call_second(whole, ticker.frames)
    account = await account_for(rig, exchange, ledger)
    wait_ms = Persona().pause_ms if local else WAIT_MS
    return Load(
        calls, seconds, wait_ms, account, effort, cpu_ms, steady_cpu_ms, idle_mib, loaded_mib
    )


async def soak(rig: Rig, speech: list[Utterance], calls: int) -> Soak:
    """Memory is read while the same number of lines is busy, so that only growth shows.

    The same people ring again and again, since each new one is meant to take some room.
    """
    exchange, ledger, meter = Exchange(rig, _SOAK_PEOPLE), await rig.ledger(), Meter(rig)
    lines, waiting = min(_SOAK_LINES, calls // 4 + 1), iter(range(calls))
    shortest = min(speech, key=lambda each: len(each.frames))
    store_before, samples = _store_mib(rig), []

    async def keep_calling(delay: float) -> None:
        await asyncio.sleep(delay)
        for number in waiting:
            if number % (calls // _SOAK_SAMPLES or 1) == 0:
                samples.append((exchange.outcomes.total(), rig.server.memory_mib(store=False)))
            await exchange.call(partial(_one_turn, shortest))

    async with alongside(exchange.ticker.run), asyncio.TaskGroup() as callers:
        for number in range(lines):
            callers.create_task(keep_calling(_RAMP_SECONDS / 2 * number / lines))
    effort = meter.effort(exchange.ticker.late_ms)
    await rig.server.come_to_rest(30)
    finished, mib = zip(*samples[len(samples) // 2 :], strict=True)
    growth_kib = linear_regression(finished, mib).slope * 1024
    store_kib = (_store_mib(rig) - store_before) / calls * 1024
    account = await account_for(rig, exchange, ledger)
    return Soak(calls, account, effort, samples, growth_kib, store_kib)


async def _converse(
    line: Line, speech: list[Utterance], number: int, ends_at: float, *, barges: bool
) -> None:
    """Hears the greeting, then by turns talks over a reply and hears one out."""
    chance, barging = random.Random(number), False
    await line.hear_out()
    for place in count(number):
        await asyncio.sleep(chance.uniform(0.5, 1) if barging else chance.uniform(0, 0.5))
        if monotonic() > ends_at:
            return
        turn = await line.say(speech[place % len(speech)], barging=barging)
        if barges and monotonic() > ends_at:
            return
        if not (barging := barges and place % 2 == 0 and turn.serial > 0):
            await line.hear_out()


async def _one_turn(utterance: Utterance, line: Line) -> None:
    await asyncio.sleep(0.2)
    await line.say(utterance)


def _ms_a_call_second(meter: Meter, frames: int) -> float:
    return 1000 * meter.server_seconds() / (max(frames, 1) * FRAME_SECONDS)


def _store_mib(rig: Rig) -> float:
    return rig.server.memory_mib() - rig.server.memory_mib(store=False)
