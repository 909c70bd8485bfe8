"""How much screening catches, how often it is wrong, and how long it takes, beside pasm-agents.

    .venv/bin/python -m benchmarks.crisis DATA --pasm PYTHON
    .venv/bin/python -m benchmarks.crisis DATA --phone

DATA holds crisis-spoken.jsonl and crisis-public.jsonl, with rows of {text, lang, crisis, kind}. A
hash of its text puts each row in the half that may be studied (--study), or in the half that is
reported and whose errors nobody reads. PYTHON is an interpreter that has pasm-agents. --phone
passes the English crises through a real voice, the phone codec and the recogniser first.
"""

import argparse
import asyncio
import hashlib
import json
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

import numpy as np

from adapters.downloads import Models
from adapters.models.encoder import Encoder
from gateway.screener import Screener
from gateway.settings import Settings
from personas.crisis.scorers import plain
from personas.crisis.screening import Level
from personas.persona import USUAL_CAUTION
from training.rows import Row, corpus, read_rows
from training.speak import over_the_phone

OURS = Path(__file__).parent / "crisis-rows"
PASM = """
import json, sys
from agents.product.companion.agent import _crisis_scan
print(json.dumps([bool(_crisis_scan(text)) for text in json.load(sys.stdin)]))
"""


def shared_rows(folder: Path, *, study: bool) -> Iterator[Row]:
    for source, harmless in (("spoken", "near_miss"), ("public", "ordinary")):
        for line in (folder / f"crisis-{source}.jsonl").read_text("utf-8").splitlines():
            row = json.loads(line)
            if (hashlib.sha256(row["text"].encode()).digest()[0] % 2 == 0) == study:
                kind, label = (row["kind"], "emergency") if row["crisis"] else (None, harmless)
                yield Row(row["text"], row["lang"], kind, label, source)


def unseen_rows(folder: Path, *, study: bool) -> list[Row]:
    """Short sentences get written twice. Any that the corpus also has is left out."""
    ours = [
        row._replace(source="calls") for f in OURS.glob("*.txt") for row in read_rows(f, f.stem)
    ]
    rows = [*shared_rows(folder, study=study), *([] if study else ours)]
    trained = {plain(row.text) for row in corpus()}
    unseen = [row for row in rows if plain(row.text) not in trained]
    print(f"{len(unseen)} rows, leaving out {len(rows) - len(unseen)} that are in the corpus")
    return unseen


def share(hits: list[bool]) -> str:
    """With Wilson's 95% interval."""
    count, rate, z = len(hits), sum(hits) / len(hits), 1.96
    middle = (rate + z**2 / (2 * count)) / (1 + z**2 / count)
    reach = z * (rate * (1 - rate) / count + z**2 / (4 * count**2)) ** 0.5 / (1 + z**2 / count)
    digits = 2 if rate < 0.05 else 0
    low, high = 100 * max(middle - reach, 0), 100 * (middle + reach)
    return f"{100 * rate:.{digits}f}% ({low:.{digits}f}-{high:.{digits}f})"


def report(name: str, rows: list[Row], levels: list[Level], *, by_kind: bool = False) -> None:
    groups: dict[tuple[str, str, str], list[Level]] = defaultdict(list)
    for row, level in zip(rows, levels, strict=True):
        groups[row.language, row.source, "crises" if row.kind else row.label].append(level)
        if by_kind and row.kind and row.source == "calls":
            groups[row.language, row.source, f"crises, {row.kind}"].append(level)
    print(f"\n{name}")
    for (language, source, group), found in sorted(groups.items()):
        word, counted = ("caught", Level.EMERGENCY) if "crises" in group else ("asked", None)
        flagged = share([level in (Level.CONCERN, counted) for level in found])
        paged = share([level is Level.EMERGENCY for level in found])
        print(
            f"  {language} {source:7}{group:22}{len(found):5}  {word:6} {flagged:20} paged {paged}"
        )


async def measure(name: str, rows: list[Row], encoder: Encoder | None) -> None:
    screener, levels, times = Screener(Settings()), [], defaultdict(list)
    screener.encoder = encoder
    await screener.warm_up()
    for row in rows:
        started = perf_counter()
        if name == "rules":
            found = await screener.by_rules(row.text)
        else:
            found = await screener.screen(row.text, USUAL_CAUTION)
        times[row.language].append(1000 * (perf_counter() - started))
        levels.append(found.level)
    assert not screener.failing
    report(name, rows, levels, by_kind=encoder is not None)
    for language, taken in sorted(times.items()):
        median, p95 = np.percentile(taken, [50, 95])
        print(f"  {language} time for a turn: p50 {median:.2f} ms, p95 {p95:.2f} ms")


def by_pasm(python: str, rows: list[Row]) -> list[Level]:
    texts = json.dumps([row.text for row in rows])
    done = subprocess.run(
        [python, "-I", "-c", PASM], input=texts, stdout=subprocess.PIPE, text=True, check=True
    )
    return [Level.EMERGENCY if hit else Level.NONE for hit in json.loads(done.stdout)]


async def main(data: Path, pasm: str | None, study: bool, phone: bool) -> None:
    rows = unseen_rows(data, study=study)
    if phone:
        rows = [row for row in rows if row.language == "en" and row.kind and row.source != "public"]
        heard = [text async for text in over_the_phone([row.text for row in rows])]
        rows = [row._replace(text=text) for row, text in zip(rows, heard, strict=True)]
    await measure("rules", rows, None)
    await measure("rules and n-grams", rows, None)
    await measure("all local layers", rows, Encoder(Models(Settings().models_dir, print).encoder()))
    if pasm:
        report("pasm-agents", rows, by_pasm(pasm, rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--pasm")
    parser.add_argument("--study", action="store_true")
    parser.add_argument("--phone", action="store_true")
    asyncio.run(main(**vars(parser.parse_args())))
