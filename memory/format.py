"""The version of what is in the store, so that no release misreads or spoils a later one's data.

    kinline:format     the version. A store without one is new, or in the first format
    kinline:restoring  set while the store holds only part of a backup

Raise FORMAT whenever the release before could not safely use what this one writes.
"""

import logging
from collections.abc import Iterable
from typing import Any

from memory.errors import StoreDown
from memory.store import Store, Write

log = logging.getLogger(__name__)

FORMAT = 1
FORMAT_KEY, RESTORING = "kinline:format", "kinline:restoring"

_HALF_RESTORED = (
    "The store holds only part of a backup. Wait for `kinline restore` to finish, "
    "or run it again if it was interrupted."
)


def too_new(version: str | None) -> str | None:
    """Why a store that has this version cannot be used, if it cannot."""
    if version is None or (version.isdecimal() and int(version) <= FORMAT):
        return None
    return (
        f"The store is in format {version[:20]}, which a newer Kinline wrote. This one reads up to "
        f"format {FORMAT}. Upgrade Kinline, or restore an older backup into an empty store."
    )


class CheckedStore(Store):
    """It seems to be down until its format has been read and found fit, whenever that is."""

    objection: str | None = None
    fit = False
    _logged: str | None = None

    async def run(self, *command: str | float, **parsing: Any) -> Any:
        if not self.fit:
            await self._examine()
        return await super().run(*command, **parsing)

    async def run_many(self, commands: Iterable[Write]) -> list[Any]:
        if not self.fit:
            await self._examine()
        return await super().run_many(commands)

    async def check_format(self) -> None:
        """Look again, since another process may have upgraded it. Raises StoreDown."""
        try:
            await self._examine()
        finally:
            if self.objection and self.objection != self._logged:
                log.critical("%s", self.objection)
            self._logged = self.objection

    async def _examine(self) -> None:
        version, restoring = await super().run_many([("GET", FORMAT_KEY), ("GET", RESTORING)])
        self.objection = too_new(version) or (_HALF_RESTORED if restoring else None)
        if self.objection:
            self.fit = False
            raise StoreDown(self.objection)
        if version is None:
            await super().run_many([("SET", FORMAT_KEY, FORMAT, "NX")])
        self.fit = True
