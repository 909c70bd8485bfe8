"""Search's recall and speed over HTTP, beside mem0ai with no language model.

    .venv/bin/python -m benchmarks.search recall EN.json --top 10 --tuned 3 --mem0 PYTHON
    .venv/bin/python -m benchmarks.search speed EN.json --turns 1000 10000 --mem0 PYTHON

A data file is [{turns: [{id, speaker, date, text}], speakers, questions: [{q, evidence}]}].
PYTHON is an interpreter that has what mem0_peer.py needs. Run `kinline setup` first.
"""

import argparse
import asyncio
import json
from datetime import datetime, timedelta
from itertools import cycle, groupby, islice
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import uvloop

from benchmarks.serving import Served, served

Conversation = dict[str, Any]
Answer = tuple[list[str], float]  # the ids of the turns found, and the milliseconds taken

TIMED_QUERIES, TURNS_A_CALL = 300, 25


async def load(
    gateway: Served, caller: str, talk: Conversation, named: bool
) -> dict[tuple[str, int], str]:
    """Log each sitting as a call. Returns each turn's id by its call and place."""
    ids = {}
    for date, sitting in groupby(talk["turns"], lambda turn: turn["date"]):
        turns = list(sitting)
        transcript = [
            {
                "role": "caller" if t["speaker"] == talk["speakers"][0] else "assistant",
                "text": t["text"],
            }
            | ({"speaker": t["speaker"]} if named else {})
            for t in turns
        ]
        report = {"transcript": transcript, "started_at": f"{date}Z"}
        call = (await gateway.ask("POST", f"{caller}/call-end", report))["call"]
        ids |= {(call["id"], place): turn["id"] for place, turn in enumerate(turns)}
    return ids


async def ours(
    gateway: Served, number: int, talk: Conversation, top: int, named: bool
) -> list[Answer]:
    caller = f"/v1/caller/user:{number}"
    await gateway.ask("POST", caller, {"timezone": "UTC"})
    ids = await load(gateway, caller, talk, named)
    found, cold = await gateway.timed("GET", f"{caller}/search", q="hello")
    print(f"  {len(ids)} turns: the first search took {cold:.0f} ms", flush=True)
    while found["unencoded"]:
        await asyncio.sleep(1)
        found = await gateway.ask("GET", f"{caller}/search", q="hello")
    answers = []
    for question in talk["questions"]:
        found, took = await gateway.timed(
            "GET", f"{caller}/search", q=question["q"], limit=top, kind="turn"
        )
        answers.append(([ids[each["call_id"], each["turn"]] for each in found["results"]], took))
    return answers


async def theirs(python: str, talks: list[Conversation], top: int) -> list[list[Answer]]:
    peer = await asyncio.create_subprocess_exec(
        python,
        Path(__file__).with_name("mem0_peer.py"),
        str(top),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    output, _ = await peer.communicate(json.dumps(talks).encode())
    return list(json.loads(output))


async def everyone(
    talks: list[Conversation], options: argparse.Namespace
) -> dict[str, list[list[Answer]]]:
    answers = {}
    for encoder in ("false", "true"):
        async with served(ENCODER=encoder) as gateway:
            engine = (await gateway.ask("GET", "/health"))["search"]
            print(engine)
            answers[engine] = [
                await ours(gateway, number, talk, options.top, not options.unnamed)
                for number, talk in enumerate(talks)
            ]
    if options.mem0:
        answers["mem0ai"] = await theirs(options.mem0, talks, options.top)
    return answers


async def recall(talks: list[Conversation], options: argparse.Namespace) -> None:
    for engine, answers in (await everyone(talks, options)).items():
        shares = [
            [
                len(set(found) & set(question["evidence"])) / len(set(question["evidence"]))
                for question, (found, _) in zip(talk["questions"], its, strict=True)
            ]
            for talk, its in zip(talks, answers, strict=True)
        ]
        for name, part in {"all": shares, "held out": shares[options.tuned :]}.items():
            if flat := [share for talk in part for share in talk]:
                margin = 1.96 * np.std(flat) / len(flat) ** 0.5
                print(f"{engine}, {name} ({len(flat)}): {mean(flat):.3f} ± {margin:.3f}")


def long_life(talks: list[Conversation], turns: int) -> Conversation:
    """The data's turns, over and over if need be, as one person's daily calls."""
    said = [
        turn | {"speaker": talks[0]["speakers"][n % 2]}
        for t in talks
        for n, turn in enumerate(t["turns"])
    ]
    first = datetime.fromisoformat(said[0]["date"])
    return talks[0] | {
        "turns": [
            turn | {"id": str(n), "date": (first + timedelta(n // TURNS_A_CALL)).isoformat()}
            for n, turn in enumerate(islice(cycle(said), turns))
        ],
        "questions": [each for talk in talks for each in talk["questions"]][:TIMED_QUERIES],
    }


async def speed(talks: list[Conversation], options: argparse.Namespace) -> None:
    answers = await everyone([long_life(talks, turns) for turns in options.turns], options)
    for index, turns in enumerate(options.turns):
        times = {
            name: np.percentile([ms for _, ms in its[index]], [50, 95])
            for name, its in answers.items()
        }
        for engine, (median, p95) in times.items():
            ratio = f", {p95 / times['mem0ai'][1]:.2f} of mem0ai's" if options.mem0 else ""
            print(f"{turns} turns, {engine}: p50 {median:.1f} ms, p95 {p95:.1f} ms{ratio}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=["recall", "speed"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--top", type=int, default=10)
    parser.add_argument("--tuned", type=int, default=0, help="how many conversations were studied")
    parser.add_argument("--turns", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--unnamed", action="store_true", help="give roles only, as real calls do")
    parser.add_argument("--mem0", metavar="PYTHON")
    chosen = parser.parse_args()
    uvloop.run(
        {"recall": recall, "speed": speed}[chosen.what](
            json.loads(chosen.data.read_bytes()), chosen
        )
    )
