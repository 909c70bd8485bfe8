"""Hold many simulated calls against one `kinline serve`, and report how promptly it answers.

    .venv/bin/python benchmarks/calls.py --calls 50           speech servers that answer at once
    .venv/bin/python benchmarks/calls.py --calls 3 --local    Whisper and Piper

Each caller speaks, then alternately hears the reply out and talks over it. All is on loopback.
"""

import argparse
import asyncio
from time import monotonic

import numpy as np
import uvloop
from aiohttp import web
from serving import served

from adapters.speech import audio
from adapters.speech.local import Piper
from adapters.telephony.twilio.simulated_call import SimulatedCall
from adapters.telephony.twilio.simulator import SimulatedTwilio
from gateway.conversation.turn_taking import DEFAULT_PAUSE_MS
from gateway.settings import Settings
from gateway.speech import fetch_models

LINE = "I had a cup of tea in the garden"
RAMP_SECONDS, UNANSWERED_SECONDS = 6, 6


async def instant_speech_server() -> web.AppRunner:
    two_seconds = (6000 * np.sin(np.arange(48_000) / 9)).astype("<i2").tobytes()

    async def answer(request: web.Request) -> web.Response:
        await request.read()
        if request.match_info["route"] == "speech":
            return web.Response(body=two_seconds)
        return web.json_response({"text": LINE})

    app = web.Application()
    app.router.add_post("/audio/{route}", answer)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return runner


async def record_line() -> bytes:
    async with Piper(fetch_models(Settings()).piper or {}) as voice:
        clip = await anext(voice.speak(LINE, "en"))
    loud = np.flatnonzero(np.abs(audio.decode(clip)) > 0.02)
    return clip[loud[0] : loud[-1]]


def first(call: SimulatedCall, event: str, since: float) -> float:
    """Seconds until the gateway sent that event, or infinity if it has not."""
    times = (at for at, frame in call.received if frame["event"] == event and at > since)
    return next(times, np.inf) - since


async def take_turn(call: SimulatedCall, clip: bytes, *, barging: bool) -> tuple[float, float]:
    call.received.clear()
    began = monotonic()
    await call.say(clip)
    ended = monotonic()
    gives_up = ended + UNANSWERED_SECONDS
    await call.until(lambda: first(call, "media", ended) < np.inf or monotonic() > gives_up)
    return first(call, "media", ended), first(call, "clear", began) if barging else np.nan


async def converse(
    call: SimulatedCall, clip: bytes, turns: int, delay: float
) -> list[tuple[float, float]]:
    await asyncio.sleep(delay)
    await call.answer()
    timings = []
    for turn in range(turns):
        barging = turn % 2 == 1
        await (asyncio.sleep(0.5) if barging else call.listen())
        timings.append(await take_turn(call, clip, barging=barging))
    await call.hang_up()
    return timings


async def measure(calls: int, turns: int, local: bool) -> None:
    clip, speech = await record_line(), await instant_speech_server()
    async with SimulatedTwilio() as carrier:
        settings = {"TWILIO__AUTH_TOKEN": carrier.account.auth_token}
        if not local:
            url = f"http://127.0.0.1:{speech.addresses[0][1]}"
            settings |= {"STT__URL": url, "TTS__URL": url}
        async with served(**settings) as gateway:
            callers = [
                converse(
                    carrier.call_in(f"+1555200{n:04}", gateway.url),
                    clip,
                    turns,
                    RAMP_SECONDS * n / calls,
                )
                for n in range(calls)
            ]
            replies, barge_ins = np.concatenate(await asyncio.gather(*callers)).T * 1000
    await speech.cleanup()
    print(f"{calls} calls, {len(replies)} turns, {np.isinf(replies).sum()} unanswered")
    for name, times in {
        "reply after the wait": replies - DEFAULT_PAUSE_MS,
        "barge-in": barge_ins,
    }.items():
        median, p95 = np.nanpercentile(times, [50, 95], method="nearest")
        print(f"{name}: p50 {median:.0f} ms, p95 {p95:.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--calls", type=int, default=50)
    parser.add_argument("--turns", type=int, default=6)
    parser.add_argument("--local", action="store_true")
    uvloop.run(measure(**vars(parser.parse_args())))
