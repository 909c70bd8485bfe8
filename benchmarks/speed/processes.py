"""Starts a server, reads what it and its descendants use from Linux's /proc, and ends them."""

import asyncio
import os
import re
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

_START_SECONDS, _STOP_SECONDS = 90, 5
_AT_REST_CORES, _GLANCE_SECONDS = 0.08, 0.75


@dataclass(frozen=True)
class Process:
    pid: int
    url: str

    def cpu_seconds(self) -> float:
        """User and system time, with that of descendants, living or reaped."""
        stats = (_read(pid, "stat").rpartition(")")[2].split() for pid in _tree(self.pid))
        return sum(int(ticks) for stat in stats for ticks in stat[11:15]) / os.sysconf("SC_CLK_TCK")

    def memory_mib(self, *, store: bool = True) -> float:
        """Anonymous resident memory. Mapped files come and go with the page cache."""
        statuses = (_read(pid, "status") for pid in _tree(self.pid))
        counted = (s for s in statuses if store or not re.match(r"Name:\s(redis|valkey)", s))
        return sum(map(int, re.findall(r"RssAnon:\s*(\d+)", "".join(counted)))) / 1024

    async def come_to_rest(self, seconds: float = 15) -> None:
        """Wait for work that trails the load, such as wrapping up calls."""
        gives_up = monotonic() + seconds
        while monotonic() < gives_up:
            before = self.cpu_seconds()
            await asyncio.sleep(_GLANCE_SECONDS)
            if self.cpu_seconds() - before < _AT_REST_CORES * _GLANCE_SECONDS:
                return


@asynccontextmanager
async def running(
    command: Sequence[str | Path], environment: Mapping[str, str], log: Path
) -> AsyncIterator[Process]:
    """In a throwaway folder. The command's first line of output must hold its URL."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder, log.open("w") as errors:
        child = await asyncio.create_subprocess_exec(
            *command, cwd=folder, env=environment, stdout=asyncio.subprocess.PIPE, stderr=errors
        )
        try:
            assert child.stdout
            line = await asyncio.wait_for(child.stdout.readline(), _START_SECONDS)
            if not (url := re.search(r"http://[\d.:]+", line.decode())):
                raise ChildProcessError(f"A server did not start. See {log}.")
            yield Process(child.pid, url[0])
        finally:
            # Its data is thrown away, and an overloaded server takes long to stop politely.
            for pid in _tree(child.pid) if child.returncode is None else []:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            await asyncio.wait_for(child.wait(), _STOP_SECONDS)


def stolen_seconds() -> float:
    """For which a virtual machine's host has given its cores to others."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def _tree(root: int) -> list[int]:
    parents = {
        int(entry.name): int(stat.rpartition(")")[2].split()[1])
        for entry in Path("/proc").iterdir()
        if entry.name.isdigit() and (stat := _read(int(entry.name), "stat"))
    }
    tree = [root]
    for member in tree:
        tree.extend(pid for pid, parent in parents.items() if parent == member)
    return tree


def _read(pid: int, name: str) -> str:
    """Empty if the process has just gone."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:
        return ""
