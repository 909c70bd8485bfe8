"""Who has been erased and when, so that a write that comes late cannot bring them back.

Only digests are kept. That of an id stays for good, since an id is random and says nothing. That of
a number could be guessed, so it stays only as long as a spooled write might wait.

    kinline:erased:ids        of people, and of their calls and alerts, by when
    kinline:erased:addresses  of numbers and chat identities, by when
    kinline:erased:lifted     ids that an export has put back, by when
"""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel

from memory.basics import is_id, now, stable_id
from memory.callers import Handle
from memory.store import BATCH, Store, Write

_IDS, _ADDRESSES = "kinline:erased:ids", "kinline:erased:addresses"
_LIFTED = "kinline:erased:lifted"
_ADDRESSES_KEPT = timedelta(days=30)
_MOMENT_SECONDS = 0.001


class Erasures(BaseModel):
    """When each id was last erased, and last put back. Copies of any age can be merged."""

    erased: dict[str, float]
    lifted: dict[str, float]

    def __or__(self, other: "Erasures") -> "Erasures":
        return Erasures(
            erased=_latest(self.erased, other.erased), lifted=_latest(self.lifted, other.lifted)
        )

    def standing(self) -> dict[str, float]:
        return {each: at for each, at in self.erased.items() if at >= self.lifted.get(each, 0)}

    def cover(self, some_id: str | None, created_at: datetime | None = None) -> bool:
        """An id made from an idempotency key may be used again, for something created later."""
        if some_id is None or (at := self.erased.get(digest := _digest(some_id))) is None:
            return False
        return at >= max(self.lifted.get(digest, 0), created_at.timestamp() if created_at else 0)


class Tombstones:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def add(self, subjects: Collection[str]) -> None:
        for subject in subjects:
            await self._mark(_key(subject), subject, now(), after=_LIFTED)

    async def add_records(self, created: Mapping[str, datetime]) -> None:
        """Of calls and alerts, which a backup may hold under a number, or under nobody."""
        for each, at in created.items():
            await self._mark(_IDS, each, max(now(), at), after=_LIFTED)

    async def lift(self, ids: Collection[str]) -> None:
        for each in ids:
            await self._mark(_LIFTED, each, now(), after=_IDS)
            await self._store.run("ZREM", _IDS, _digest(each))

    async def read(self) -> Erasures:
        return Erasures(erased=await self._scores(_IDS), lifted=await self._scores(_LIFTED))

    async def restore(self, erasures: Erasures) -> None:
        """They must include this store's own."""
        standing = erasures.standing()
        writes: list[Write] = [("ZADD", _LIFTED, at, each) for each, at in erasures.lifted.items()]
        writes += [("ZADD", _IDS, at, each) for each, at in standing.items()]
        writes += [("ZREM", _IDS, each) for each in erasures.erased.keys() - standing.keys()]
        for start in range(0, len(writes), BATCH):
            await self._store.run_many(writes[start : start + BATCH])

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

    async def _mark(self, key: str, subject: str, at: datetime, *, after: str) -> None:
        """The later of an erasure and its lifting stands, though a replica's clock is behind."""
        undone = await self._store.run("ZSCORE", after, digest := _digest(subject)) or 0
        await self._store.run("ZADD", key, max(at.timestamp(), undone + _MOMENT_SECONDS), digest)

    async def _scores(self, key: str) -> dict[str, float]:
        cursor, scores = None, dict[str, float]()
        while cursor != 0:
            cursor, page = await self._store.run("ZSCAN", key, cursor or 0, "COUNT", 1000)
            scores.update(page)
        return scores


def _latest(one: dict[str, float], other: dict[str, float]) -> dict[str, float]:
    return one | {each: max(at, one.get(each, 0)) for each, at in other.items()}


def _key(subject: str) -> str:
    return _IDS if is_id("person", subject) else _ADDRESSES


def _digest(subject: str) -> str:
    return stable_id("erased", subject)
