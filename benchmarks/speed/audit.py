"""Checks calls against the stand-ins' ledger and Kinline's log, and meters the work they took."""

import re
from collections import Counter
from itertools import chain, pairwise
from math import inf
from time import monotonic, process_time
from typing import Any

from benchmarks.speed import proof
from benchmarks.speed.exchange import Exchange
from benchmarks.speed.figures import Account, Effort, spread
from benchmarks.speed.line import Turn
from benchmarks.speed.processes import stolen_seconds
from benchmarks.speed.servers import Rig

Transcript = list[dict[str, Any]]


class Meter:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._began_at, self._began = monotonic(), self._read()

    def server_seconds(self) -> float:
        return self._read()[0] - self._began[0]

    def effort(self, late_ms: list[float]) -> Effort:
        seconds = monotonic() - self._began_at
        server, generator, stand_ins, stolen = (
            (now - then) / seconds for now, then in zip(self._read(), self._began, strict=True)
        )
        return Effort(server, generator, stand_ins, stolen, spread(late_ms, keep=False))

    def _read(self) -> tuple[float, ...]:
        server, stand_ins = self._rig.server.cpu_seconds(), self._rig.stand_ins.cpu_seconds()
        return server, process_time(), stand_ins, stolen_seconds()


async def account_for(rig: Rig, exchange: Exchange, ledger_before: Any) -> Account:
    ledger, ours = await rig.ledger(), rig.system == "kinline"
    turns = [turn for _, call in exchange.turns for turn in call]
    logs = {phone: await _transcripts(rig, phone) for phone in dict(exchange.turns) if ours}
    if rig.engines == "stand-ins":
        _strike_stale(turns, ledger["issued_at"])
    else:
        for phone, call in exchange.turns:
            _strike_unlogged(call, [*chain(*logs[phone])], ledger["issued_at"])
    logged = sum(any(said["role"] == "caller" for said in log) for log in chain(*logs.values()))
    return Account(
        outcomes=dict(exchange.outcomes),
        reply=spread([_ms(turn.ended_at, turn.answered_at) for turn in turns]),
        barge_in=spread([_ms(turn.began_at, turn.cleared_at) for turn in turns if turn.barging]),
        requests=dict(Counter(ledger["requests"]) - Counter(ledger_before["requests"])),
        logged=logged if ours else None,
        health=await rig.ask("/health") if ours else None,
    )


def _strike_stale(turns: list[Turn], issued_at: list[float]) -> None:
    """An answer is heard by one caller only, and is made from the whole of what they said."""
    heard = Counter(turn.serial for turn in turns)
    for turn in turns:
        if heard[turn.serial] > 1 or not _is_fresh(turn.serial, turn, issued_at):
            turn.answered_at = inf


def _strike_unlogged(turns: list[Turn], transcript: Transcript, issued_at: list[float]) -> None:
    """Piper sounds no chord. The log must show their words heard, and the model's reply played."""
    pairs = [
        (_words(said["text"]), proof.serial_in(reply["text"].partition(".")[0]))
        for said, reply in pairwise(transcript)
        if (said["role"], reply["role"]) == ("caller", "assistant")
    ]
    for turn in turns:
        spoken = _words(turn.text)
        if not any(
            2 * len(heard & spoken) >= len(spoken) and _is_fresh(serial, turn, issued_at)
            for heard, serial in pairs
        ):
            turn.answered_at = inf


def _is_fresh(serial: int, turn: Turn, issued_at: list[float]) -> bool:
    return 0 < serial < len(issued_at) and turn.ended_at <= issued_at[serial] <= turn.answered_at


async def _transcripts(rig: Rig, phone: str) -> list[Transcript]:
    """Of their calls that have been wrapped up."""
    calls = (await rig.ask(f"/v1/caller/{phone}/calls?limit=100")).get("calls", [])
    return [call["transcript"] or [] for call in calls]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _ms(start: float, end: float) -> float:
    return inf if end == inf else (end - start) * 1000
