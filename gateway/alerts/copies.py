"""The unsettled alerts on disk, for a gateway that starts while the store is down."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from gateway.alerts.alert import Alert
from gateway.files import private_folder

_FRESH_SECONDS = 3600  # older copies would page about alerts that were resolved long ago


class Copies:
    def __init__(self, folder: Path) -> None:
        self._folder = private_folder(folder)
        self._written: dict[str, Alert] = {}
        self._writing = asyncio.Lock()

    async def read(self) -> list[Alert]:
        def read() -> list[Alert]:
            found, alive = [], self._folder / "alive"
            if alive.exists() and time.time() - alive.stat().st_mtime < _FRESH_SECONDS:
                for file in self._folder.glob("*.json"):
                    with suppress(OSError, ValidationError):
                        found.append(Alert.model_validate_json(file.read_bytes()))
            return found

        return await asyncio.to_thread(read)

    async def keep(self, alerts: Mapping[str, Alert]) -> None:
        """These, and no others."""

        def write(changed: list[Alert]) -> None:
            for alert in changed:
                draft = self._folder / f"{alert.id}.draft"
                draft.write_text(alert.model_dump_json(), "utf-8")
                draft.replace(draft.with_suffix(".json"))
            for file in self._folder.glob("alert_*"):
                if file.stem not in alerts:
                    file.unlink(missing_ok=True)
            (self._folder / "alive").touch()

        async with self._writing:
            changed = [a for a in alerts.values() if a is not self._written.get(a.id)]
            with suppress(FileNotFoundError):  # another process on this folder got there first
                await asyncio.to_thread(write, changed)
                self._written = dict(alerts)

    async def remove(self, alert_id: str) -> None:
        async with self._writing:
            await asyncio.to_thread((self._folder / f"{alert_id}.json").unlink, missing_ok=True)
