"""Finds or installs the program for the private store. Everything here blocks."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

from memory.errors import SetupNeeded

_INSTALL_SECONDS = 900


def store_program(report: Callable[[str], None]) -> Path:
    if program := present_store_program() or _from_conda(_prefix(), report):
        return program
    line = (
        "brew install valkey"
        if sys.platform == "darwin"
        else "apt-get update && apt-get install -y redis-server"
    )
    if os.environ.get("_KINLINE_MAY_INSTALL") and (shell := _shell_allowed_to_install()):
        report(f"Installing a store server: {line}")
        _succeeds([*shell, line])
        if program := _on_path():
            return program
    how = line if sys.platform == "darwin" else f"sudo sh -c '{line}'"
    raise SetupNeeded(
        "Kinline needs Valkey, or Redis 7 or later, to keep its data. Install it with\n\n"
        f"  {how}\n\nor set KINLINE_REDIS_URL to a server that you already run."
    )


def present_store_program() -> Path | None:
    return _on_path() or _installed(_prefix())


def _prefix() -> Path:
    return platformdirs.user_cache_path("kinline") / "valkey"


def _on_path() -> Path | None:
    for program in filter(None, map(shutil.which, ("valkey-server", "redis-server"))):
        with suppress(OSError, subprocess.SubprocessError):
            banner = subprocess.check_output([program, "--version"], text=True, timeout=10)
            if (version := re.search(r"v=(\d+)", banner)) and int(version[1]) >= 7:
                return Path(program)
    return None


def _installed(prefix: Path) -> Path | None:
    return prefix / "bin" / "valkey-server" if (prefix / "complete").exists() else None


def _from_conda(prefix: Path, report: Callable[[str], None]) -> Path | None:
    tool = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if tool is None:
        return None
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not _installed(prefix):
            report(f"Installing Valkey from conda-forge into {prefix} (once)")
            shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted install left
            source = ["--override-channels", "-c", "conda-forge", "valkey-server"]
            if _succeeds([tool, "create", "-q", "-y", "-p", str(prefix), *source]):
                (prefix / "complete").touch()
    return _installed(prefix)


def _shell_allowed_to_install() -> list[str] | None:
    if not shutil.which("brew" if sys.platform == "darwin" else "apt-get"):
        return None
    if sys.platform == "darwin" or os.geteuid() == 0:
        return ["sh", "-c"]
    return ["sudo", "-n", "sh", "-c"] if shutil.which("sudo") else None


def _succeeds(command: list[str]) -> bool:
    with suppress(OSError, subprocess.SubprocessError):
        quiet = subprocess.DEVNULL
        subprocess.run(command, stdin=quiet, stdout=quiet, timeout=_INSTALL_SECONDS, check=True)
        return True
    return False
