"""Gathers each turn's timings, for Prometheus and for `kinline latency`.

kinline:latency   the latest turns of every replica, newest first. It names nobody
"""

from collections import deque
from datetime import timedelta

import numpy as np
import orjson
from prometheus_client import Histogram

from gateway.conversation.stopwatch import STAGES
from memory.basics import now
from memory.call_log import Channel
from memory.store import Store

_KEY, _MOST_KEPT = "kinline:latency", 10_000
_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8, 1.5, 2.5, 4, 10)


class Latency:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._unstored: deque[str] = deque(maxlen=_MOST_KEPT)
        self.histogram = Histogram(
            "kinline_turn_seconds",
            "Where the time of a turn goes",
            ["channel", "stage"],
            buckets=_BUCKETS,
            registry=None,
        )

    def note(self, channel: Channel, ms: dict[str, int]) -> None:
        for stage, taken in ms.items():
            self.histogram.labels(channel, stage).observe(taken / 1000)
        self._unstored.append(orjson.dumps([round(now().timestamp()), channel, ms]).decode())

    async def flush(self) -> None:
        if turns := list(self._unstored):
            self._unstored.clear()
            await self._store.run("LPUSH", _KEY, *turns)
            await self._store.run("LTRIM", _KEY, 0, _MOST_KEPT - 1)

    async def summary(self, within: timedelta) -> list[dict[str, object]]:
        since = (now() - within).timestamp()
        turns = map(orjson.loads, await self._store.run("LRANGE", _KEY, 0, -1))
        recent = [(channel, ms) for at, channel, ms in turns if at >= since]
        return [
            {"channel": channel, "stage": stage, "turns": len(times), **_percentiles(times)}
            for channel in ("voice", "chat")
            for stage in STAGES
            if (times := [ms[stage] for on, ms in recent if on == channel and stage in ms])
        ]


def _percentiles(times: list[int]) -> dict[str, int]:
    return {f"p{rank}": round(np.percentile(times, rank)) for rank in (50, 95, 99)}
