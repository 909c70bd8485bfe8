"""The private store server: one for each data folder, shared by every command that uses it.

Three file locks keep order, and the system releases them however their holder dies:

    gate    held while starting or stopping, so that commands take turns
    users   shared by each command that is using the server; the last to leave stops it
    server  held by the server itself, so there are never two on one append-only file

Everything here blocks.
"""

import fcntl
import hashlib
import logging
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from gateway.files import private_folder
from memory.errors import SetupNeeded

log = logging.getLogger(__name__)

_LONGEST_SOCKET_PATH = 100  # bytes; the limit is 108 on Linux and 104 on macOS
_START_SECONDS, _STOP_SECONDS = 120, 30
_OPTIONS = {
    "port": "0",
    "unixsocketperm": "700",
    "appendonly": "yes",
    "appendfsync": "always",
    "aof-use-rdb-preamble": "no",  # plain commands can be read by both Redis and Valkey
    "save": "",
    "maxmemory-policy": "noeviction",
    "slowlog-max-len": "0",  # it would hold on to callers' words
    "loglevel": "warning",
}


class StoreServer:
    def __init__(self, data_dir: Path, program: Path) -> None:
        self._folder = private_folder(private_folder(data_dir) / "store")
        self._program = program
        self._socket = _socket_path(self._folder)
        self._membership: IO[str] | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self.url = f"unix://{quote(str(self._socket))}"

    def join(self) -> None:
        with self._gate():
            self._start_if_needed()
            self._membership = self._open("users")
            fcntl.flock(self._membership, fcntl.LOCK_SH)

    def revive(self) -> None:
        """Start the server again if it has died under us."""
        with self._gate():
            if self._membership and not (self._running() and self._socket.exists()):
                log.error("The store server has gone. Starting it again.")
                self._start_if_needed()

    def leave(self) -> None:
        with self._gate():
            if self._membership:
                self._membership.close()
                self._membership = None
            if not self._held("users"):
                self._stop()

    def _start_if_needed(self) -> None:
        if self._running() and not self._socket.exists():
            self._stop()  # something has cleaned its socket away
        if not self._running():
            self._launch()
        deadline = time.monotonic() + _START_SECONDS
        while not self._command("PING"):
            if not self._running() or time.monotonic() > deadline:
                output = self._folder / "server.log"
                last_lines = output.read_text(errors="replace").splitlines()[-5:]
                raise SetupNeeded("\n".join([f"The store did not start. {output}:", *last_lines]))
            time.sleep(0.02)

    def _launch(self) -> None:
        self._socket = _socket_path(self._folder)  # its folder may have gone too
        options = _OPTIONS | {"unixsocket": str(self._socket), "dir": str(self._folder)}
        arguments = [part for name, value in options.items() for part in (f"--{name}", value)]
        with self._open("server") as lock, (self._folder / "server.log").open("a") as output:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._child = subprocess.Popen(
                [self._program, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[lock.fileno()],
                start_new_session=True,  # Ctrl-C must not stop it before the last calls are logged
            )
        (self._folder / "server.pid").write_text(str(self._child.pid))

    def _stop(self) -> None:
        if self._socket.exists():
            self._command("SHUTDOWN")
        elif self._running():
            with suppress(ProcessLookupError):
                os.kill(int((self._folder / "server.pid").read_text()), signal.SIGTERM)
        deadline = time.monotonic() + _STOP_SECONDS
        while self._running() and time.monotonic() < deadline:
            time.sleep(0.02)
        if self._child and not self._running():
            self._child.wait(_STOP_SECONDS)
        if self._socket.parent != self._folder:
            with suppress(OSError):
                self._socket.parent.rmdir()

    def _command(self, name: str) -> bool:
        client = Redis.from_url(self.url, socket_timeout=2, retry=Retry(NoBackoff(), 0))
        with client, suppress(RedisError):
            return bool(client.execute_command(name))  # type: ignore[no-untyped-call]
        return False

    def _running(self) -> bool:
        if self._child:
            self._child.poll()
        return self._held("server")

    def _held(self, name: str) -> bool:
        with self._open(name) as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    @contextmanager
    def _gate(self) -> Iterator[None]:
        with self._open("gate") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _open(self, name: str) -> IO[str]:
        return (self._folder / f"{name}.lock").open("a")


def _socket_path(folder: Path) -> Path:
    if len(bytes(folder / "server.sock")) <= _LONGEST_SOCKET_PATH:
        return folder / "server.sock"
    # Not TMPDIR, which may be long too, and may differ between two commands.
    name = f"kinline-{os.getuid()}-{hashlib.sha256(bytes(folder)).hexdigest()[:16]}"
    short = private_folder(Path("/tmp") / name)
    status = short.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise SetupNeeded(f"{short} is not private. Remove it, or use a shorter KINLINE_DATA_DIR.")
    return short / "server.sock"
