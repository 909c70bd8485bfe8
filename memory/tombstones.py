"""Who has been erased and when, so that a write that comes late cannot bring them back.

Only digests are kept. That of an id stays for good, since an id is random and says nothing. That of
a number could be guessed, so it stays only as long as a spooled write might wait.
"""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from memory.basics import is_id, now, stable_id
from memory.callers import Handle
from memory.store import Store

_IDS, _ADDRESSES = "kinline:erased:ids", "kinline:erased:addresses"
_ADDRESSES_KEPT = timedelta(days=30)


class Tombstones:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def add(self, subjects: Collection[str]) -> None:
        for subject in subjects:
            await self._store.run("ZADD", _key(subject), now().timestamp(), _digest(subject))

    async def lift(self, subjects: Collection[str]) -> None:
        for subject in subjects:
            await self._store.run("ZREM", _key(subject), _digest(subject))

    async def erased_at(self, who: Handle) -> datetime | None:
        if who.subject is None:
            return None
        score = await self._store.run("ZSCORE", _key(who.subject), _digest(who.subject))
        return datetime.fromtimestamp(score, UTC) if score else None

    async def predates(self, who: Handle, moment: datetime) -> bool:
        """Whether something from that moment is older than an erasure of them."""
        erased_at = await self.erased_at(who)
        return erased_at is not None and moment <= erased_at

    async def cover(self, who: Handle, began: datetime) -> bool:
        """Whether a call is part of what was erased. A number may ring again, as a stranger."""
        return bool(await self.erased_at(who)) if who.id else await self.predates(who, began)

    async def expire(self) -> None:
        await self._store.run(
            "ZREMRANGEBYSCORE", _ADDRESSES, 0, (now() - _ADDRESSES_KEPT).timestamp()
        )


def _key(subject: str) -> str:
    return _IDS if is_id("person", subject) else _ADDRESSES


def _digest(subject: str) -> str:
    return stable_id("erased", subject)
