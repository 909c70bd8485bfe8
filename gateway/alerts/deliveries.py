"""One message about an alert to one recipient, and the attempts to send it.

A replica claims a delivery before sending. If it dies, the claim runs out and another sends it, so
somebody may be told twice but is never passed over.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel

from memory.basics import Timestamp, shorten, stable_id
from personas.languages import DEFAULT_LANGUAGE

Channel = Literal["call", "sms", "email", "pagerduty", "webhook"]
Event = Literal["opened", "reopened", "escalated", "acknowledged", "resolved", "line"]
Purpose = Literal["page", "put_through"] | Event
State = Literal["sending", "waiting", "canceled", "sent", "failed", "delivered"]  # latest last

CLAIM = timedelta(seconds=20)
RETRY_SECONDS = (2, 5, 15, 45, 120, 300)


class Recipient(BaseModel, frozen=True):
    channel: Channel
    to: str  # their name
    address: str = ""  # a number, a mailbox, or the key of a PagerDuty incident
    extension: str | None = None
    language: str = DEFAULT_LANGUAGE
    family: bool = False  # one of the caller's own contacts


class Delivery(Recipient, frozen=True):
    id: str
    purpose: Purpose
    created_at: Timestamp
    state: State = "waiting"
    attempts: int = 0
    due_at: Timestamp | None  # of the next attempt, if there may be one
    sender: str | None = None  # the replica that last claimed it
    error: str | None = None
    failed_by: tuple[str, ...] = ()  # carriers that took an earlier copy, and did not deliver it

    @classmethod
    def new(cls, delivery_id: str, purpose: Purpose, to: Recipient, now: datetime) -> Self:
        return cls(**dict(to), id=delivery_id, purpose=purpose, created_at=now, due_at=now)

    def claimed(self, sender: str, now: datetime) -> Self:
        return self._in("sending", now + CLAIM, attempts=self.attempts + 1, sender=sender)

    def ended(self, state: State, error: str | None = None) -> Self:
        return self._in(state, None, error=error and shorten(error, 300))

    def failed(self, error: str, now: datetime, *, lasting: bool) -> Self:
        if lasting or self.attempts > len(RETRY_SECONDS):
            return self.ended("failed", error)
        again = now + timedelta(seconds=RETRY_SECONDS[self.attempts - 1])
        return self._in("waiting", again, error=shorten(error, 300))

    def sent_again(self, failed_by: str, now: datetime) -> Self:
        """A copy for the other carriers. It keeps `created_at`, and so goes out of date with us."""
        copy = {"id": stable_id("delivery", f"{self.id} {failed_by}"), "attempts": 0, "error": None}
        return self._in("waiting", now, failed_by=(*self.failed_by, failed_by), **copy)

    def supersedes(self, known: Self) -> bool:
        """News of a delivery comes late, twice and out of order."""
        if self.due_at and not known.due_at:
            return False
        if known.due_at and not self.due_at:
            return True
        return self._progress > known._progress

    def public(self) -> dict[str, Any]:
        inner = {"extension", "language", "family", "sender", "due_at", "failed_by"}
        return self.model_dump(mode="json", exclude=inner)

    @property
    def _progress(self) -> tuple[int, int]:
        return self.attempts, get_args(State).index(self.state)

    def _in(self, state: State, due_at: datetime | None, **changes: object) -> Self:
        return self.model_copy(update=changes | {"state": state, "due_at": due_at})


def merged(known: list[Delivery], news: Iterable[Delivery]) -> list[Delivery]:
    """The very same list, if nothing is new."""
    by_id = {each.id: each for each in known}
    new = {e.id: e for e in news if e.id not in by_id or e.supersedes(by_id[e.id])}
    return list((by_id | new).values()) if new else known
