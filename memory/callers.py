"""Who a caller is: how they are found, what staff have entered, and their key facts."""

import re
from datetime import UTC, date, datetime, time
from functools import cache
from typing import Annotated, Literal, Self, get_args
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BaseModel, Field, StrictBool, model_validator

from memory.basics import Input, Name, Text, Timestamp, is_id, new_id, now, unset
from memory.manner import Manner
from memory.phones import read_phone
from memory.text import fold, wording

_known_zones = cache(available_timezones)


def _time_of_day(text: str) -> str:
    if not (match := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", text.strip())):
        raise ValueError(f"{text!r} is not a time of day; write it as HH:MM, such as 08:30")
    return f"{int(match[1]):02}:{match[2]}"


def _zone(name: str) -> str:
    if name not in _known_zones():
        raise ValueError(f"{name!r} is not a time zone; use a name such as America/New_York")
    return name


def _mailbox(address: str) -> str:
    if not re.fullmatch(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(\.[\w-]+)+", address, re.ASCII):
        raise ValueError(f"{address!r} is not an e-mail address")
    return address


def _pin(digits: str) -> str:
    if not re.fullmatch("[0-8]{4}", digits):
        raise ValueError("it must be four digits with no 9, since that key calls for help")
    return digits


def _telling(phrase: str) -> str:
    if len(fold(phrase)) < 2:
        raise ValueError(f"{phrase!r} is too short to tell a question by")
    return phrase


Alias = Annotated[Name, AfterValidator(_telling)]
Aliases = Annotated[
    dict[Name, Annotated[list[Alias], Field(max_length=200)]], Field(max_length=100)
]
Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)
Status = Literal["active", "away", "hospital", "paused", "withdrawn", "deceased"]
ABSENT: tuple[Status, ...] = ("away", "hospital", "paused")
GONE: tuple[Status, ...] = ("withdrawn", "deceased")
Mailbox = Annotated[Name, AfterValidator(_mailbox)]
TimeOfDay = Annotated[str, AfterValidator(_time_of_day)]
Zone = Annotated[Name, AfterValidator(_zone)]


class Handle(BaseModel, frozen=True):
    """What is known of whom we are talking to. With nothing set, they are anonymous."""

    id: str | None = None
    phone: str | None = None
    extension: str | None = None
    user_id: str | None = None

    @classmethod
    def read(cls, typed: str, region: str) -> Self:
        """From a caller's id, any spelling of a number, or `user:` and a chat identity."""
        if is_id("person", typed):
            return cls(id=typed)
        if user := re.fullmatch(r"user:\s*(\S.{0,199}?)\s*", typed):
            return cls(user_id=user[1])
        phone = read_phone(typed, region)
        return cls(phone=phone.e164, extension=phone.extension)

    @property
    def address(self) -> str | None:
        """The extension counts, or everyone behind one switchboard would be one person."""
        if self.phone:
            return f"{self.phone};ext={self.extension}" if self.extension else self.phone
        return f"user:{self.user_id}" if self.user_id else None

    @classmethod
    def at(cls, subject: str) -> Self:
        """From an id or an address, as they are stored."""
        if is_id("person", subject):
            return cls(id=subject)
        if subject.startswith("user:"):
            return cls(user_id=subject.removeprefix("user:"))
        phone, _, extension = subject.partition(";ext=")
        return cls(phone=phone, extension=extension or None)

    @property
    def subject(self) -> str | None:
        """What their calls and alerts are filed under."""
        return self.id or self.address

    @property
    def anonymous(self) -> bool:
        return self.subject is None


class Contact(Input):
    name: Name
    phone: Name
    extension: Name | None = Field(default=None, exclude_if=unset)
    do_not_notify: bool = Field(default=False, exclude_if=unset)


class Medication(Input):
    name: Name
    dose: Name | None = None
    times: list[TimeOfDay] = Field(default=[], max_length=48)
    days: list[Day] = Field(default=[], max_length=7, exclude_if=unset)  # none means all
    start: date | None = Field(default=None, exclude_if=unset)
    end: date | None = Field(default=None, exclude_if=unset)  # the last day

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.start and self.end and self.end < self.start:
            raise ValueError(f"{self.name} would end before it starts")
        return self

    @property
    def described(self) -> str:
        parts = {
            "at": ", ".join(self.times),
            "on": ", ".join(map(str.title, self.days)),
            "from": self.start,
            "until": self.end,
        }
        when = [f"{word} {value}" for word, value in parts.items() if value]
        return " ".join(filter(None, [self.name, self.dose, *when]))

    def is_taken_on(self, day: date) -> bool:
        current = (self.start or day) <= day <= (self.end or day)
        return current and DAYS[day.weekday()] in (self.days or DAYS)


class Consent(Input):
    """To be rung by an AI, on a schedule."""

    given_at: Timestamp = Field(default_factory=now)
    by: Name | None = None  # if not by the caller
    how: Name | None = None


class FamilyNote(Input):
    """A daily text that says whether they have been reached, and whatever else they agreed to."""

    to: list[Name] = Field(min_length=1, max_length=50)  # emergency contacts, by name
    share: list[Literal["doses", "mood"]] = Field(default=[], max_length=2)
    at: TimeOfDay = "18:00"


class Complaint(Input):
    """Something that the caller often has. Self-harm, an overdose or abuse is never usual."""

    kind: Literal["cardiac", "fall", "consciousness", "stroke", "breathing", "help"]
    note: Name | None = None


class Fact(Input):
    label: Name
    content: Text

    @property
    def wording(self) -> tuple[str, str]:
        return wording(self.label), wording(self.content)


class KeyFact(Fact):
    id: str = Field(default_factory=lambda: new_id("fact"))
    created_at: Timestamp
    retired_at: Timestamp | None = Field(default=None, exclude_if=unset)


class Details(Input):
    """The part of a caller that staff enter."""

    display_name: Name | None = None
    relationship: Annotated[str, Field(max_length=200)] | None = None
    notes: Annotated[str, Field(max_length=20_000)] | None = None
    language: Name | None = None
    timezone: Zone | None = None
    persona: Name | None = None
    persona_settings: Manner | None = None
    aliases: Aliases = {}
    status: Status = "active"
    away_from: date | None = None  # if not at once
    away_until: date | None = None  # the day that they are back
    consent: Consent | None = None
    call_time: TimeOfDay | None = None
    remind_by: Literal["call", "text"] | None = None  # of each dose, at whatever hour it is due
    do_not_call: StrictBool = False
    pin: Annotated[str, AfterValidator(_pin)] | None = None
    family_note: FamilyNote | None = None
    ladder: Name | None = None
    address: Annotated[str, Field(max_length=500)] | None = None
    access_notes: Annotated[str, Field(max_length=1000)] | None = None
    emergency_contacts: list[Contact] = Field(default=[], max_length=50)
    medications: list[Medication] = Field(default=[], max_length=100)
    do_not_mention: list[Name] = Field(default=[], max_length=100)
    chronic_complaints: list[Complaint] = Field(default=[], max_length=50)


class Enrolment(Details):
    """Changes to a caller. What is left out stays as it was, and key facts add."""

    key_facts: list[Fact] = Field(default=[], max_length=200)

    def changes_to(self, caller: Details) -> dict[str, object]:
        """Dates belong to one absence, and must not be left behind to shape the next."""
        fields = self.model_fields_set & Details.model_fields.keys()
        given = {name: getattr(self, name) for name in fields}
        if (
            (self.away_from or self.away_until)
            and "status" not in given
            and caller.status == "active"
        ):
            given["status"] = "away"
        status = given.get("status", caller.status)
        for day in ("away_from", "away_until"):
            if status not in ABSENT or (status != caller.status and day not in given):
                given[day] = None
        return {name: value for name, value in given.items() if getattr(caller, name) != value}


class Caller(Details):
    id: str
    phone: str | None
    extension: str | None
    user_id: str | None
    other_handles: list[str] = []  # further numbers and chat identities, as addresses
    created_at: Timestamp
    updated_at: Timestamp

    @property
    def handle(self) -> Handle:
        return Handle(id=self.id, phone=self.phone, extension=self.extension, user_id=self.user_id)

    @property
    def addresses(self) -> list[str]:
        """Every number and chat identity, the main number first."""
        main = [Handle(phone=self.phone, extension=self.extension), Handle(user_id=self.user_id)]
        return [each.address for each in main if each.address] + self.other_handles

    @property
    def numbers(self) -> list[Handle]:
        return [each for each in map(Handle.at, self.addresses) if each.phone]

    @property
    def is_on_roll(self) -> bool:
        return bool(self.call_time) and self.status not in GONE

    @property
    def is_scheduled(self) -> bool:
        return bool(self.call_time or self.remind_by) and self.status not in GONE

    def is_absent_on(self, day: date) -> bool:
        return self.status in ABSENT and (self.away_from or day) <= day < (
            self.away_until or date.max
        )

    def set_addresses(self, addresses: list[str]) -> None:
        handles = [Handle.at(address) for address in dict.fromkeys(addresses)]
        number = next((each for each in handles if each.phone), Handle())
        chat = next((each for each in handles if each.user_id), Handle())
        self.phone, self.extension, self.user_id = number.phone, number.extension, chat.user_id
        self.other_handles = [str(each.address) for each in handles if each not in (number, chat)]

    def reached_at(self, used: Handle) -> Handle:
        """Their handle, with the number in use if that is one of their others."""
        if used.phone and used.address in self.other_handles:
            return used.model_copy(update={"id": self.id})
        return self.handle

    def for_a_bot(self) -> Self:
        return self.model_copy(update={"address": None, "access_notes": None, "pin": None})

    def local(self, moment: datetime) -> datetime:
        """That moment on the caller's clock, or on this machine's if their zone is not known."""
        return moment.astimezone(ZoneInfo(self.timezone) if self.timezone else None)

    def moment(self, day: date, time_of_day: str) -> datetime:
        """A time that the clocks skip comes an hour later, and one that they repeat comes once."""
        zone = ZoneInfo(self.timezone) if self.timezone else None
        return datetime.combine(day, time.fromisoformat(time_of_day), zone).astimezone(UTC)
