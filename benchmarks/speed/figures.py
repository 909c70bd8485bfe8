"""What the measurements yield. Whatever never happened took infinitely long."""

from dataclasses import dataclass, field
from math import ceil, inf
from typing import Any

ALLOWED_MS = 200  # beyond the wait, at p95


@dataclass(frozen=True)
class Spread:
    count: int
    missing: int
    p50: float
    p95: float
    p99: float
    ms: list[float] = field(repr=False)


def spread(ms: list[float], *, keep: bool = True) -> Spread:
    """By nearest rank, so that a missing answer counts against the percentiles."""
    ranked = sorted(round(each, 1) for each in ms)
    p50, p95, p99 = (ranked[ceil(len(ms) * p / 100) - 1] if ms else inf for p in (50, 95, 99))
    return Spread(len(ms), ranked.count(inf), p50, p95, p99, ranked if keep else [])


@dataclass(frozen=True)
class Effort:
    """Mean cores in use, and how far the generator fell behind its own schedule."""

    server_cores: float
    generator_cores: float
    stand_in_cores: float
    stolen_cores: float
    generator_late: Spread


@dataclass(frozen=True)
class Account:
    """What became of some calls."""

    outcomes: dict[str, int]
    reply: Spread  # from the end of speech
    barge_in: Spread  # from the start of speech
    requests: dict[str, int]  # to the stand-ins
    logged: int | None  # calls that Kinline wrapped up, with their turns
    health: dict[str, Any] | None

    @property
    def is_whole(self) -> bool:
        calls = sum(self.outcomes.values())
        completed = self.outcomes.get("completed") == calls and self.logged in (None, calls)
        return completed and self.reply.count > 0 and not self.reply.missing


@dataclass(frozen=True)
class Load:
    calls: int
    seconds: float
    wait_ms: int
    account: Account
    effort: Effort
    cpu_ms: float  # a call-second, from the first ring to the last wrap-up
    steady_cpu_ms: float  # the same, while every call is up
    idle_mib: float
    loaded_mib: float

    @property
    def mib_a_call(self) -> float:
        return (self.loaded_mib - self.idle_mib) / self.calls

    @property
    def beyond_wait_ms(self) -> float:
        return self.account.reply.p95 - self.wait_ms

    def is_within(self, ms: float = ALLOWED_MS) -> bool:
        return self.account.is_whole and self.beyond_wait_ms <= ms


@dataclass(frozen=True)
class Soak:
    calls: int
    account: Account
    effort: Effort
    gateway_mib: list[tuple[int, float]]  # by calls finished
    growth_kib: float  # of the gateway, for each call of the second half
    store_kib: float  # a call. The store is meant to grow


@dataclass(frozen=True)
class Chats:
    sockets: int
    still_open: int
    turns_a_second: float
    reply: Spread  # from when each message was due
    effort: Effort
    loaded_mib: float
    health: dict[str, Any]

    def is_within(self, ms: float = 100) -> bool:
        return self.still_open == self.sockets and not self.reply.missing and self.reply.p99 <= ms


@dataclass
class Results:
    setting: dict[str, Any]
    ladder: dict[str, list[Load]] = field(default_factory=dict)
    slow_models: dict[str, Load] = field(default_factory=dict)
    local: Load | None = None
    soak: Soak | None = None
    chat: list[Chats] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
