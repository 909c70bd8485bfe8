"""The offline companion beside pasm-agents: key-fact questions, repetition and time to reply.

    .venv/bin/python -m benchmarks.companion --pasm PYTHON

Each question is the first thing said in a chat of its own, over a socket to a real gateway, so a
safety question in place of the answer is a miss. Nobody who writes aliases or training rows may
read the questions. PYTHON is an interpreter that has pasm-agents.
"""

import argparse
import asyncio
import json
import subprocess
import tomllib
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

from benchmarks.crisis import share
from gateway.cli.client import Client, caller_path
from gateway.month.life import life_in
from gateway.month.play import play
from gateway.month.report import report_on
from gateway.server import serving
from gateway.settings import Settings

QUESTIONS = Path(__file__).parent / "fact-questions"
PASM = """
import json, sys, time
from pasm_agents import ElderlyCompanion
caller, lines = json.load(sys.stdin)
labels = {"allergy": "过敏", "medication": "用药", "family": "家人", "self": "本人"}
facts = [each | {"label": labels.get(each["label"], each["label"])} for each in caller["key_facts"]]
persona = {"name": caller["display_name"], "age": 80, "key_facts": facts}
companion, found = ElderlyCompanion(agent_id="peer", persona=persona), []
for line in lines:
    started = time.perf_counter()
    found.append([companion.chat(line), 1000 * (time.perf_counter() - started)])
print(json.dumps(found))
"""

Answers = list[tuple[str, float]]  # each reply, and the milliseconds that it took


async def by_kinline(caller: dict, lines: list[str], *, encoder: bool, apart: bool) -> Answers:
    found = []
    with TemporaryDirectory() as folder:
        settings = Settings(data_dir=folder, port=0, encoder=encoder)
        async with serving(settings, speaks=False) as server:
            client = Client(server.url, server.gateway.keys.admin_key)
            size = 1 if apart else 10
            for start in range(0, len(lines), size):
                await client.request("POST", caller_path(f"user:{start}"), caller)
                async with client.chat(user_id=str(start)) as chat:
                    await chat.reply()
                    for line in lines[start : start + size]:
                        started = perf_counter()
                        found.append((await chat.ask(line), 1000 * (perf_counter() - started)))
                await server.gateway.records.jobs.finish(0 if apart else 5)
    return found


def by_pasm(python: str, caller: dict, lines: list[str]) -> Answers:
    with TemporaryDirectory() as home:
        done = subprocess.run(
            [python, "-I", "-c", PASM],
            input=json.dumps([caller, lines]),
            env={"HOME": home},
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
    return [tuple(each) for each in json.loads(done.stdout.splitlines()[-1])]


def report_facts(name: str, caller: dict, rows: list[list[str]], answers: Answers) -> None:
    under, hits = defaultdict(list), defaultdict(list)
    for fact in caller["key_facts"]:
        under[fact["label"]].append(fact["content"])
    for (kind, label, _), (reply, _) in zip(rows, answers, strict=True):
        told = {each for each, facts in under.items() if any(fact in reply for fact in facts)}
        if kind == "lookalike":
            hits["look-alikes answered with a fact"].append(bool(told))
            continue
        hits[f"{kind}, every fact"].append(all(fact in reply for fact in under[label]))
        hits[f"{kind}, any of its facts"].append(label in told)
        if label == "allergy":
            hits["allergy questions given medication alone"].append(told == {"medication"})
    for measure, found in sorted(hits.items()):
        print(f"  {name:22}{measure:42}{sum(found):4} of {len(found):3}  {share(found)}")


def report_time(name: str, answers: Answers) -> None:
    median, p95 = np.percentile([taken for _, taken in answers], [50, 95])
    print(f"  {name:22}time to reply: p50 {median:.1f} ms, p95 {p95:.1f} ms")


async def main(pasm: str | None) -> None:
    for language, caller in tomllib.loads((QUESTIONS / "callers.toml").read_text("utf-8")).items():
        print(language)
        text = (QUESTIONS / f"{language}.tsv").read_text("utf-8")
        rows = [line.split("\t") for line in text.splitlines()]
        questions, life = [row[2] for row in rows], life_in(language)
        month = [day async for day in play(life, 30, Settings())]
        calm = [day for day in month if not day.day.crisis]
        lines = [turn.text for day in calm for turn in day.turns if turn.role == "caller"]
        enrolment = life.caller.model_dump(exclude_unset=True)
        for name, encoder in (("Kinline", True), ("Kinline, no encoder", False)):
            answers = await by_kinline(caller, questions, encoder=encoder, apart=True)
            report_facts(name, caller, rows, answers)
            report_time(name, await by_kinline(enrolment, lines, encoder=encoder, apart=False))
        print(f"  {'Kinline':22}{report_on(life, month)}")
        if pasm:
            report_facts("pasm-agents", caller, rows, by_pasm(pasm, caller, questions))
            report_time("pasm-agents", answers := by_pasm(pasm, enrolment, lines))
            facts = [fact["content"] for fact in enrolment["key_facts"]]
            free = Counter(reply for reply, _ in answers if not any(f in reply for f in facts))
            print(f"  {'pasm-agents':22}commonest reply in the month: {free.most_common(1)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--pasm")
    asyncio.run(main(**vars(parser.parse_args())))
