"""Places calls: load the caller's context, store the attempt, and only then dial."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, time
from typing import Annotated

from pydantic import Field

from adapters.telephony.carrier import Carrier
from gateway.background import Background
from gateway.conversation.conversations import Conversations
from gateway.journal import CallPlaced, StatusReported
from gateway.records.records import Records
from gateway.speech import NO_SPEECH
from memory.basics import Input, new_id, now, stable_id
from memory.callers import Caller, Handle
from memory.calls import RINGING_SECONDS, Call
from memory.context import without_context
from memory.errors import (
    CarrierFailed,
    Conflict,
    SpeechFailed,
    StoreDown,
    Unavailable,
    UnknownCaller,
)
from memory.person import Person

log = logging.getLogger(__name__)


class CallRequest(Input):
    to: str
    purpose: Annotated[str, Field(max_length=200_000)] | None = None
    greeting: Annotated[str, Field(max_length=2000)] | None = None
    urgent: bool = False


class Dialler:
    def __init__(
        self,
        carriers: Mapping[str, Carrier],
        records: Records,
        conversations: Conversations,
        *,
        can_speak: bool,
    ) -> None:
        self._carriers, self._conversations = carriers, conversations
        self._settings, self._people, self._calls = records.settings, records.people, records.calls
        self._journal, self._desk = records.journal, records.desk
        self._can_speak = can_speak
        self._dialling = Background()
        self._placed_blind: dict[str, Call] = {}  # with the store down

    async def place(self, request: CallRequest, idempotency_key: str | None) -> Call:
        who = Handle.read(request.to, self._settings.region)
        call_id = stable_id("call", f"key:{idempotency_key}") if idempotency_key else new_id("call")
        call = self._new_call(call_id, who)
        call.purpose, call.greeting = map(without_context, (request.purpose, request.greeting))
        call.request = stable_id("request", request.model_dump_json())
        person = None
        try:
            stored = self._placed_blind.get(call.id) or await self._calls.find(call.id)
            if stored is None:
                person = await self._load_context(call, urgent=request.urgent)
                stored = await self._calls.create(call)
        except StoreDown:
            if not (request.urgent and call.who.phone):
                raise
            stored = await self._place_blind(call, person)
        if stored.request != call.request:
            raise Conflict("That Idempotency-Key was used for another request.", code="key_reused")
        return self._dial_if_new(call, stored, person)

    async def ring_back(self, key: str, who: Handle) -> Call:
        """At any hour, and once for a key however often it is asked."""
        call = self._new_call(stable_id("call", f"ring-back:{key}"), who)
        try:
            stored = self._placed_blind.get(call.id) or await self._calls.find(call.id)
            stored = stored or await self._calls.create(call)
        except StoreDown:
            stored = await self._place_blind(call, None)
        return self._dial_if_new(call, stored, None)

    async def end(self, call_id: str) -> None:
        call = await self._calls.get(call_id)
        if call.over:
            return
        for alert in await self._desk.unresolved():
            if alert.emergency_kinds and call_id in alert.call_ids:
                raise Conflict(
                    f"This caller is in a crisis. Resolve {alert.id} first.", code="in_crisis"
                )
        answered = call.status == "in-progress"
        if call.carrier_call_id and (carrier := self._carriers.get(call.carrier or "")):
            await carrier.hang_up(call.carrier_call_id, answered=answered)
        await self._conversations.end(call_id)
        await self._calls.report(call_id, "completed" if answered else "canceled", None)

    async def close(self) -> None:
        await self._dialling.finish(5)
        await self._dialling.stop()

    def _new_call(self, call_id: str, who: Handle) -> Call:
        return Call(
            id=call_id,
            channel="voice",
            direction="outbound",
            who=who,
            status="queued",
            created_at=now(),
            carrier=self._carrier().name,
        )

    def _dial_if_new(self, call: Call, stored: Call, person: Person | None) -> Call:
        if stored.created_at == call.created_at:  # otherwise an earlier request has dialled
            self._conversations.expect(call, person)
            self._dialling.start(self._dial(self._carrier(), call))
        return stored

    def _carrier(self) -> Carrier:
        carrier = next(iter(self._carriers.values()), None)
        if carrier is None:
            raise Unavailable(
                "No carrier is set up. "
                "Set KINLINE_TWILIO__ACCOUNT_SID, __AUTH_TOKEN and __FROM_NUMBER.",
                code="no_carrier",
            )
        carrier.check_can_dial()
        if not self._can_speak:
            raise SpeechFailed(NO_SPEECH)
        return carrier

    async def _load_context(self, call: Call, *, urgent: bool) -> Person | None:
        person = await self._people.find(call.who)
        if person is None:
            if call.who.id:
                raise UnknownCaller
            return None
        if not person.caller.phone:
            raise Conflict("This caller has no phone number.", code="no_number")
        if not urgent:
            check_calling_hours(person.caller, self._settings.calling_hours, call.created_at)
        call.who, call.prompt_context = person.caller.reached_at(call.who), person.prompt_context
        return person

    async def _place_blind(self, call: Call, person: Person | None) -> Call:
        call.context_missing = person is None
        stored = self._placed_blind.setdefault(call.id, call)
        if stored is call:
            asyncio.get_running_loop().call_later(RINGING_SECONDS, self._placed_blind.pop, call.id)
            await self._journal.write_about(call, CallPlaced(call=call))
        return stored

    async def _dial(self, carrier: Carrier, call: Call) -> None:
        """A failure is never dialled again, since the phone may be ringing in spite of it."""
        assert call.who.phone
        try:
            carrier_call_id = await carrier.dial(call.id, call.who.phone, call.who.extension)
        except CarrierFailed as error:
            log.error("Call %s could not be placed. GET /v1/calls/%s says why.", call.id, call.id)
            return await self._journal.write(
                call.id, StatusReported(status="failed", error=str(error))
            )
        await self._journal.write(
            call.id, StatusReported(status="queued", carrier_call_id=carrier_call_id)
        )
        with suppress(StoreDown, CarrierFailed):
            stored = await self._calls.find(call.id)
            if stored and stored.status == "canceled":  # ended before we knew the carrier's id
                await carrier.hang_up(carrier_call_id, answered=False)
        return None


def check_calling_hours(caller: Caller, hours: tuple[time, time], moment: datetime) -> None:
    """They bind only those whose time zone is known. Equal times mean the whole day."""
    (start, end), local = hours, caller.local(moment).time()
    allowed = start <= local < end if start < end else local >= start or local < end
    if caller.timezone and not allowed:
        raise Conflict(
            f"It is {local:%H:%M} for this caller, outside calling hours "
            f"({start:%H:%M}-{end:%H:%M}). Call later, or set urgent.",
            code="outside_calling_hours",
        )
