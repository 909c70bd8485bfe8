"""A conversation as it is kept in a caller's log."""

from typing import Literal

from pydantic import BaseModel, Field

from memory.basics import FORGOTTEN, Input, Name, Timestamp, now, unset

Direction = Literal["inbound", "outbound"]
Channel = Literal["voice", "chat"]


class Said(Input):
    role: Literal["caller", "assistant"]
    text: str
    speaker: Name | None = Field(default=None, exclude_if=unset)


class Turn(Said):
    """One side's words. An assistant's turn holds only what was played to the caller."""

    at: Timestamp | None = Field(default=None, exclude_if=unset)
    interrupted: bool = Field(default=False, exclude_if=unset)
    level: str | None = Field(default=None, exclude_if=unset)  # what screening made of it
    kinds: tuple[str, ...] = Field(default=(), exclude_if=unset)
    asked: str | None = Field(default=None, exclude_if=unset)  # the kind that it was asked about
    denied: str | None = Field(default=None, exclude_if=unset)  # the kind that it says no to
    moves: tuple[Name, ...] = Field(default=(), exclude_if=unset)  # that the companion made in it
    overheard: bool = Field(default=False, exclude_if=unset)  # not known to be the caller's own
    timings: dict[Name, int] = Field(default={}, exclude_if=unset)  # milliseconds, by stage


class Notes(BaseModel):
    """What Kinline noted about a conversation, for staff and for the next one."""

    channel: Channel | None = None
    context_missing: bool = False
    summary_given: bool = False  # by an API client, so that ours must not replace it
    redacted: bool = False  # something was forgotten, and a repeated report must not bring it back
    language: str | None = None
    mood: float | None = None
    wait_learnt_ms: int = Field(default=0, exclude_if=unset)
    crises: list[str] = []
    news: list[str] = []
    troubles: list[str] = []


class LoggedCall(BaseModel):
    id: str
    caller_id: str | None = None
    call_id: str | None = None
    conversation_id: str | None = None
    direction: Direction = "inbound"
    started_at: Timestamp = Field(default_factory=now)
    created_at: Timestamp = Field(default_factory=now)
    duration_seconds: int | float | None = None
    purpose: str | None = None
    summary: str
    transcript: list[Turn] | None = None
    metadata: Notes = Notes()

    @property
    def silent(self) -> bool:
        """Whether the caller is known to have said nothing."""
        if self.metadata.summary_given or self.metadata.mood is not None:  # turns may have expired
            return False
        return not any(
            turn.role == "caller" and not turn.overheard for turn in self.transcript or []
        )

    def amended(self, later: "LoggedCall") -> "LoggedCall":
        """This entry, with whatever a second report of the same call sets."""
        given = later.model_fields_set - {"metadata"}
        changes = {name: getattr(later, name) for name in given if getattr(later, name) is not None}
        if self.metadata.summary_given and not later.metadata.summary_given:
            del changes["summary"]
        noted = later.metadata.model_dump(exclude_defaults=True)
        if self.metadata.redacted:
            changes |= self._still_forgotten(later)
            noted.pop("news", None)
            noted.pop("troubles", None)
        return self.model_copy(
            update=changes | {"metadata": self.metadata.model_copy(update=noted)}
        )

    def _still_forgotten(self, later: "LoggedCall") -> dict[str, object]:
        """The parts that a repeated report must not replace."""
        kept: dict[str, object] = {}
        if FORGOTTEN in (self.purpose or ""):
            kept["purpose"] = self.purpose
        repeated = self.metadata.summary_given and FORGOTTEN in self.summary
        if repeated or not later.metadata.summary_given:
            kept["summary"] = self.summary
        if later.transcript:
            redacted = {n: t for n, t in enumerate(self.transcript or []) if FORGOTTEN in t.text}
            kept["transcript"] = [redacted.get(n, turn) for n, turn in enumerate(later.transcript)]
        return kept
