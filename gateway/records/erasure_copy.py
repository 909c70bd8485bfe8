"""A copy of the erasures in the data folder, so that they outlast the store itself."""

import asyncio
import fcntl
import logging
from pathlib import Path

from pydantic import ValidationError

from gateway.files import private_folder, replace
from memory.errors import SetupNeeded
from memory.tombstones import Erasures, Tombstones

log = logging.getLogger(__name__)


class ErasureCopy:
    def __init__(self, tombstones: Tombstones, data_dir: Path) -> None:
        self._tombstones, self._file = tombstones, data_dir / "erasures.json"

    async def keep(self) -> None:
        """Add what the store knows. A full disk must not stop an erasure, so it is only logged."""
        try:
            await self.add(await self._tombstones.read())
        except SetupNeeded as error:
            log.error("%s", error)

    async def read(self) -> Erasures:
        return await asyncio.to_thread(self._read)

    async def add(self, news: Erasures) -> None:
        if news.erased or news.lifted:
            await asyncio.to_thread(self._add, news)

    def _add(self, news: Erasures) -> None:
        try:
            with (private_folder(self._file.parent) / "erasures.lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)  # held only for this one read and write
                known = self._read()
                if (both := known | news) != known:
                    replace(self._file, both.model_dump_json().encode())
        except OSError as error:
            raise SetupNeeded(f"Cannot write {self._file}: {error.strerror}.") from error

    def _read(self) -> Erasures:
        try:
            return Erasures.model_validate_json(self._file.read_bytes())
        except FileNotFoundError:
            return Erasures(erased={}, lifted={})
        except (OSError, ValidationError) as error:
            raise SetupNeeded(
                f"{self._file}, the record of erasures, cannot be read. "
                "Put another gateway's copy in its place, or move it away."
            ) from error
