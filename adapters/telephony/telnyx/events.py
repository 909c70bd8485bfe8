"""What Telnyx's webhooks say, and the note that we pin to a call for them to bring back."""

from base64 import b64decode, b64encode
from typing import Generic, Self, TypeVar

import orjson
from pydantic import BaseModel, Field, ValidationError

from adapters.telephony.paging import Script
from memory.call import Status
from memory.errors import BadInput

Shape = TypeVar("Shape", bound=BaseModel)

_MOST_REMEMBERED = 10_000
_ENDINGS: dict[str | None, Status] = {
    "normal_clearing": "completed",
    "time_limit": "completed",
    "user_busy": "busy",
    "call_rejected": "busy",
    "no_answer": "no-answer",
    "timeout": "no-answer",
    "originator_cancel": "canceled",
}


class Note(BaseModel):
    """Our `client_state`. With it, any replica can deal with any event."""

    number: str = ""  # the person's
    call_id: str | None = None  # if we placed the call
    put_through: bool = False
    onward_from: str | None = None  # on the new leg of a transfer: the caller's control id
    page: str | None = None  # on a call to a responder
    script: Script | None = None  # that is being played to them

    def encode(self) -> str:
        return b64encode(self.model_dump_json(exclude_defaults=True).encode()).decode()

    @classmethod
    def decode(cls, client_state: str | None) -> Self | None:
        try:
            return cls.model_validate_json(b64decode(client_state or ""))
        except ValueError:
            return None


class Payload(BaseModel):
    call_control_id: str | None = None
    client_state: str | None = None
    direction: str | None = None
    from_: str | None = Field(default=None, alias="from")
    to: str | None = None
    hangup_cause: str | None = None
    result: str | None = None
    digits: str | None = None

    @property
    def ending(self) -> Status:
        return _ENDINGS.get(self.hangup_cause, "failed")


class _Party(BaseModel):
    phone_number: str | None = None
    status: str | None = None


class _Error(BaseModel):
    code: str


class TextPayload(BaseModel):
    from_: _Party = Field(default=_Party(), alias="from")
    to: list[_Party] | str | None = None
    text: str | None = None
    errors: list[_Error] | None = None

    @property
    def status(self) -> str:
        return (self.to and isinstance(self.to, list) and self.to[0].status) or ""


class Event(BaseModel, Generic[Shape]):
    id: str
    event_type: str
    payload: Shape


def read_event(body: bytes, shape: type[Event[Shape]]) -> Event[Shape] | None:
    """None for an event of another shape, such as a text's where a call's is wanted."""
    try:
        return shape.model_validate(orjson.loads(body)["data"])
    except orjson.JSONDecodeError:
        raise BadInput("The webhook is not JSON.") from None
    except (ValidationError, KeyError, TypeError):
        return None


class Recent:
    """The ids that this process has met lately."""

    def __init__(self) -> None:
        self._ids: dict[str, None] = {}

    def __contains__(self, name: object) -> bool:
        return name in self._ids

    def add(self, name: str) -> None:
        self._ids[name] = None
        if len(self._ids) > _MOST_REMEMBERED:
            del self._ids[next(iter(self._ids))]
