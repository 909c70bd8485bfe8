"""Tells a failure of the service from a person who does not answer.

kinline:{lines}:failed     digests of those whose call failed on our side, by when
kinline:{lines}:unreached  the same, for all who were rung in vain
kinline:{lines}:reached    and for those who were reached
"""

from datetime import timedelta

from memory.basics import now, stable_id
from memory.diary import Outcome
from memory.store import Store

_FAILED, _UNREACHED, _REACHED = (
    f"kinline:{{lines}}:{name}" for name in ("failed", "unreached", "reached")
)
_LATELY = timedelta(minutes=45)
_MANY_FAILED, _MANY_UNREACHED = 3, 10  # people


class Outages:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def note(self, caller_id: str, outcome: Outcome) -> None:
        kinds = {"confirmed": [_REACHED], "our_failure": [_FAILED, _UNREACHED]}
        for key in kinds.get(outcome, [_UNREACHED]):
            await self._store.run_many(
                [
                    ("ZADD", key, now().timestamp(), stable_id("who", caller_id)),
                    ("ZREMRANGEBYSCORE", key, 0, (now() - _LATELY).timestamp()),
                ]
            )

    async def explain(self, outcomes: list[Outcome | None]) -> bool:
        """Whether these attempts on one person are likely to be part of a wider failure."""
        since = (now() - _LATELY).timestamp()
        failed, unreached, reached = await self._store.run_many(
            ("ZCOUNT", key, since, "+inf") for key in (_FAILED, _UNREACHED, _REACHED)
        )
        ours = all(each == "our_failure" for each in outcomes) and failed >= _MANY_FAILED
        return bool(ours or (unreached >= _MANY_UNREACHED and not reached))
