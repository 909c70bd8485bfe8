"""The parts of a run: how each is loaded, and for how long."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed import calls, chats
from benchmarks.speed.figures import ALLOWED_MS, Load, Results
from benchmarks.speed.report import describe
from benchmarks.speed.servers import Engines, System, rigged
from benchmarks.speed.supplies import Utterance

USUAL_SECONDS = 20

_RUNGS = {"kinline": [10, 50, 100, 125, 150, 200, 250], "pipecat": [4, 7, 10, 13, 16, 20, 30]}
_MODEL_MS = 200


@dataclass(frozen=True)
class Run:
    results: Results
    speech: list[Utterance]
    out: Path
    calls: int | None
    seconds: float | None

    async def ladder(self, system: System) -> None:
        """One server climbs it all. A near miss may be noise, so only a clear failure ends it."""
        loads = self.results.ladder[system] = []
        async with rigged(system, self.out / f"ladder-{system}.log") as rig:
            idle_mib = await calls.warm_up(rig, self.speech)
            for rung in [self.calls] if self.calls else _RUNGS[system]:
                seconds = self.seconds or USUAL_SECONDS
                loads.append(load := await calls.hold(rig, self.speech, rung, seconds, idle_mib))
                print(f"  {describe(load)}", flush=True)
                if not load.is_within(2 * ALLOWED_MS):
                    return

    async def slow_models(self, system: System) -> None:
        """Few enough calls for either system, so that only the shape of the pipeline shows."""
        load = await self._hold("slow-models", system, "stand-ins", 6, 30, _MODEL_MS)
        self.results.slow_models[system] = load

    async def local(self, system: System) -> None:
        self.results.local = await self._hold("local", system, "local speech", 4, 45)

    async def soak(self, system: System) -> None:
        async with rigged(system, self.out / "soak.log") as rig:
            await calls.warm_up(rig, self.speech)
            self.results.soak = await calls.soak(rig, self.speech, max(self.calls or 2000, 8))

    async def chat(self, system: System) -> None:
        async with rigged(system, self.out / "chat.log", "text") as rig:
            seconds = self.seconds or USUAL_SECONDS / 2
            self.results.chat = await chats.chat(rig, self.calls or 5000, seconds)

    async def _hold(
        self, name: str, system: System, engines: Engines, at_once: int, seconds: float, ms: int = 0
    ) -> Load:
        async with rigged(system, self.out / f"{name}-{system}.log", engines, ms) as rig:
            idle_mib = await calls.warm_up(rig, self.speech)
            load = await calls.hold(
                rig, self.speech, self.calls or at_once, self.seconds or seconds, idle_mib
            )
        print(f"  {describe(load)}", flush=True)
        return load


@dataclass(frozen=True)
class Part:
    measure: Callable[[Run, System], Awaitable[None]]
    systems: tuple[System, ...]


# The ladder's length depends on the systems, so it comes last and has whatever time is left.
PARTS = {
    "slow-models": Part(Run.slow_models, ("pipecat", "kinline")),
    "local": Part(Run.local, ("kinline",)),
    "chat": Part(Run.chat, ("kinline",)),
    "soak": Part(Run.soak, ("kinline",)),
    "ladder": Part(Run.ladder, ("pipecat", "kinline")),
}
