"""Kinline beside a minimal Pipecat bot, back to back under the same load. Linux only.

    .venv/bin/python -m benchmarks.speed
    .venv/bin/python -m benchmarks.speed --only ladder --system kinline --calls 100 --seconds 60

ladder       ever more calls: capacity, and CPU, memory and barge-in at the most that pass
slow-models  reply time when each of the three models takes 200 ms
local        reply time with Whisper and Piper, at the default wait
chat         open text chats, at ever more turns a second
soak         memory over many short calls

It writes speed.md, speed.json, speed.svg and the servers' logs. All is on loopback. KINLINE_
variables pass through, except those that name an outside service or that the benchmark sets.
"""

import argparse
import asyncio
import gc
import os
import platform
import re
import resource
import shlex
import signal
import sys
from datetime import UTC, datetime
from pathlib import Path
from time import monotonic
from typing import Any, get_args

import aiohttp
import orjson
import uvloop

from benchmarks.speed import plot, report, supplies
from benchmarks.speed.figures import Results
from benchmarks.speed.parts import PARTS, USUAL_SECONDS, Run
from benchmarks.speed.servers import System, passed_through
from gateway.settings import Settings
from gateway.speech import fetch_models

_MOST_SECONDS = 20 * 60  # after first-use downloads, and leaving time to stop the servers


async def measure(options: argparse.Namespace, steps: list[tuple[str, System]]) -> Results:
    this = asyncio.current_task()
    assert this
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, this.cancel)
    results = Results(_setting())
    run = Run(results, await supplies.utterances(), options.out, options.calls, options.seconds)
    began, allowed = monotonic(), _MOST_SECONDS * max((options.seconds or 0) / USUAL_SECONDS, 1)
    for name, system in steps:
        if (left := began + allowed - monotonic()) <= 0:
            results.faults.append(f"{name}, {system}: there was no time left")
            continue
        print(f"{name}, {system} (at {monotonic() - began:.0f} s)", flush=True)
        gc.collect()
        gc.disable()  # a collection would make the generator late
        try:
            async with asyncio.timeout(left):
                await PARTS[name].measure(run, system)
        except (OSError, aiohttp.ClientError) as error:  # timeouts among them
            results.faults.append(f"{name}, {system}: {str(error) or 'it ran out of time'}")
        finally:
            results.setting["seconds"] = round(monotonic() - began)
            _save(results, options.out)
    _save(results, options.out)
    return results


def _save(results: Results, out: Path) -> None:
    (out / "speed.json").write_bytes(orjson.dumps(results))  # infinity becomes null
    (out / "speed.md").write_text(report.markdown(results))
    (out / "speed.svg").write_text(plot.svg(results.ladder))


def _setting() -> dict[str, Any]:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    settings = [f"{k}={v}" for k, v in passed_through().items() if not re.search("KEY|TOKEN", k)]
    return {
        "command": shlex.join([*settings, "python", "-m", "benchmarks.speed", *sys.argv[1:]]),
        "date": f"{datetime.now(UTC):%Y-%m-%d}",
        "hardware": f"{len(os.sched_getaffinity(0))} cores of "
        f"{named[1] if named else platform.machine()}, {gib:.0f} GiB",
        "python": platform.python_version(),
        "pipecat": supplies.PIPECAT_VERSION,
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.speed",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    add = parser.add_argument
    add("--only", choices=PARTS, action="append", metavar="PART", help="may be repeated")
    add("--system", choices=get_args(System))
    add("--calls", type=int, help="at once; for soak, in all; for chat, sockets")
    add("--seconds", type=float, help="for which each load is held")
    add("--no-encoder", action="store_true", help="screen and search without the text encoder")
    add("--out", type=Path, default=supplies.CACHE / "speed", metavar="DIR")
    options = parser.parse_args()
    steps = [
        (name, system)
        for name in options.only or PARTS
        for system in PARTS[name].systems
        if options.system in (None, system)
    ]
    if not steps:
        parser.error("only Kinline has that part")
    if options.no_encoder:
        os.environ["KINLINE_ENCODER"] = "false"
    options.out.mkdir(parents=True, exist_ok=True)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # servers inherit it
    fetch_models(Settings())
    if any(system == "pipecat" for _, system in steps):
        supplies.pipecat_python()
    results = uvloop.run(measure(options, steps))
    print(f"\n{report.markdown(results)}\nSaved in {options.out}")
    sys.exit(1 if results.faults else 0)


if __name__ == "__main__":
    main()
