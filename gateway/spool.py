"""Writes that the store could not take, one file each, in the order that they were made."""

import asyncio
import secrets
import time
from pathlib import Path

from gateway.files import private_folder, write_new


class Spool:
    """Its bound is the disk: dropping a write to keep within a smaller one would be worse."""

    def __init__(self, folder: Path) -> None:
        self._folder = private_folder(folder)
        self._last = 0

    async def add(self, content: str) -> str:
        self._last = max(self._last + 1, time.time_ns())  # the clock may be put back
        name = f"{self._last:020}-{secrets.token_hex(4)}.json"
        await asyncio.to_thread(write_new, self._folder / name, content.encode())
        return name

    async def names(self) -> list[str]:
        return await asyncio.to_thread(lambda: sorted(f.name for f in self._folder.glob("*.json")))

    async def read(self, name: str) -> bytes | None:
        """None if another process on this data folder has dealt with it."""
        try:
            return await asyncio.to_thread((self._folder / name).read_bytes)
        except FileNotFoundError:
            return None

    async def remove(self, name: str) -> None:
        await asyncio.to_thread((self._folder / name).unlink, missing_ok=True)

    async def set_aside(self, name: str) -> Path:
        file = self._folder / name
        return await asyncio.to_thread(file.rename, file.with_suffix(".unreadable"))

    async def remove_set_aside(self, needles: list[str]) -> None:
        """Those that cannot be read as entries, but hold any of these texts."""

        def remove() -> None:
            for file in self._folder.glob("*.unreadable"):
                if any(needle.encode() in file.read_bytes() for needle in needles):
                    file.unlink(missing_ok=True)

        await asyncio.to_thread(remove)
