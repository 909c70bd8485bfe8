"""Places calls: load the caller's context, store the attempt, and only then dial."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from time import monotonic
from typing import Annotated

from pydantic import Field

from adapters.telephony.carrier import Carrier
from gateway.background import Background
from gateway.conversation.conversations import Conversations
from gateway.journal import CallPlaced, StatusReported
from gateway.outreach.permission import check_calling_hours, check_country, check_willing
from gateway.records.records import Records
from gateway.speech import NO_SPEECH
from memory.basics import Input, new_id, now, stable_id
from memory.call import Call
from memory.callers import Handle
from memory.calls import RINGING_SECONDS
from memory.context import without_context
from memory.errors import (
    CarrierFailed,
    Conflict,
    KinlineError,
    SpeechFailed,
    StoreDown,
    Unavailable,
    UnknownCaller,
)
from memory.person import Person

log = logging.getLogger(__name__)

_MOST_DEFERRED, _DEFER_SECONDS = 1000, 600
_SPOOLS_CLEAR_SECONDS = 60  # time for a replica that died in the outage to start again
_NO_CARRIER = (
    "No carrier is set up. Set KINLINE_TWILIO__ACCOUNT_SID, __AUTH_TOKEN and __FROM_NUMBER, "
    "or see docs/telnyx.md or docs/asterisk.md."
)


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
        self._can_speak, self._load = can_speak, records.load
        self._queue = asyncio.Lock()  # which wakes its waiters in order
        self.deferred = 0
        self._closing = False
        self._dialling = Background()
        self._placed: dict[str, Call] = {}  # lately, to answer a repeat with the store down

    async def place(self, request: CallRequest, idempotency_key: str | None) -> Call:
        who = Handle.read(request.to, self._settings.region)
        call_id = stable_id("call", f"key:{idempotency_key}") if idempotency_key else new_id("call")
        call = self._new_call(call_id, who)
        call.purpose, call.greeting = map(without_context, (request.purpose, request.greeting))
        call.request = stable_id("request", request.model_dump_json())
        person = None
        self._check_country(call)
        try:
            stored = await self._find(call.id)
            if stored is None:
                person = await self._load_context(call, urgent=request.urgent)
                self._check_country(call)
                if not request.urgent:
                    self._check_room()
                stored = await self._calls.create(call)
        except StoreDown:
            if not ((request.urgent and call.who.phone) or call.id in self._placed):
                raise
            stored = await self._place_blind(call, person)
        if stored.request != call.request:
            raise Conflict("That Idempotency-Key was used for another request.", code="key_reused")
        return self._dial_if_new(call, stored, person, may_wait=not request.urgent)

    async def ring_back(self, key: str, who: Handle, *, ours: bool, overdue: bool) -> Call:
        """At any hour, and once for a key however often it is asked.

        Another replica may have it in its spool. So one that is not `ours` raises StoreDown while
        the store is down, and also soon after, unless it is overdue.
        """
        call = self._new_call(stable_id("call", f"ring-back:{key}"), who)
        self._check_country(call)
        try:
            stored = await self._find(call.id)
            if stored is None:
                if not (ours or overdue):
                    await self._check_spools_are_stored()
                await self._check_alive(who)
                stored = await self._calls.create(call)
        except StoreDown:
            if not ours:
                raise
            stored = await self._place_blind(call, None)
        return self._dial_if_new(call, stored, None)

    async def ring_scheduled(self, call: Call, person: Person) -> None:
        """The scheduler has checked that it may be made, and has stored the attempt."""
        call.prompt_context = person.prompt_context
        try:
            call.carrier = self._carrier().name
        except Unavailable as error:
            await self._calls.create(call)
            failure = StatusReported(status="failed", error=str(error))
            return await self._journal.write(call.id, failure)
        self._dial_if_new(call, await self._calls.create(call), person)
        return None

    async def stop_ringing(self, call_id: str) -> None:
        call = await self._calls.find(call_id)
        if call and call.status in ("queued", "ringing"):
            with suppress(CarrierFailed):
                await self.end(call_id)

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
        await self._conversations.end_anywhere(call_id)
        await self._calls.report(call_id, "completed" if answered else "canceled", None)

    async def close(self) -> None:
        self._closing = True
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

    def _dial_if_new(
        self, call: Call, stored: Call, person: Person | None, *, may_wait: bool = False
    ) -> Call:
        self._remember(stored)
        if stored.created_at == call.created_at:  # otherwise an earlier request has dialled
            self._conversations.expect(call, person)
            if may_wait and (self.deferred or not self._load.can_dial):
                self.deferred += 1
                self._dialling.start(self._dial_when_free(call))
            else:
                self._start_dialling(call, expected=may_wait)
        return stored

    def _start_dialling(self, call: Call, *, expected: bool) -> None:
        if expected:  # scheduled calls have their own limit, and urgent ones have none
            self._load.expect(call.id, ringing=True)
        self._dialling.start(self._dial(self._carrier(), call))

    async def _dial_when_free(self, call: Call) -> None:
        try:
            async with asyncio.timeout(_DEFER_SECONDS), self._queue:
                while not await self._try_to_dial(call):  # noqa: ASYNC110 - lag fades by the clock
                    await asyncio.sleep(0.2)
        except (TimeoutError, KinlineError) as error:
            reason = str(error) or "Kinline was too busy to place it."
            await self._journal.write(call.id, StatusReported(status="failed", error=reason))
        finally:
            self.deferred -= 1

    async def _try_to_dial(self, call: Call) -> bool:
        """False if it must wait. They may have opted out meanwhile, or their hours have ended."""
        if self._closing or self._load.draining:
            raise Unavailable("Kinline stopped before there was room to place it.")
        if not self._load.can_dial:
            return False
        try:
            if not (await self._calls.get(call.id)).over:
                await self._load_context(call, urgent=False)
                self._start_dialling(call, expected=True)
        except StoreDown:
            return False
        return True

    def _carrier(self) -> Carrier:
        carrier = self._first_that_can_dial()
        if carrier.needs_speech and not self._can_speak:
            raise SpeechFailed(NO_SPEECH)
        return carrier

    def _first_that_can_dial(self) -> Carrier:
        reasons = []
        for carrier in self._carriers.values():
            try:
                carrier.check_can_dial()
            except Unavailable as error:
                reasons.append(str(error))
            else:
                return carrier
        raise Unavailable(reasons[0] if reasons else _NO_CARRIER, code="no_carrier")

    async def _load_context(self, call: Call, *, urgent: bool) -> Person | None:
        person = await self._people.find(call.who)
        if person is None:
            if call.who.id:
                raise UnknownCaller
            return None
        if not person.caller.phone:
            raise Conflict("This caller has no phone number.", code="no_number")
        check_willing(person.caller)
        if not urgent:
            check_calling_hours(person.caller, self._settings.calling_hours, now())
        call.who, call.prompt_context = person.caller.reached_at(call.who), person.prompt_context
        return person

    async def _check_alive(self, who: Handle) -> None:
        person = await self._people.find(who) if who.id else None
        if person and person.caller.status == "deceased":
            check_willing(person.caller)

    async def _check_spools_are_stored(self) -> None:
        lately = monotonic() - self._people.store.steady_since < _SPOOLS_CLEAR_SECONDS
        if lately or await self._journal.backlog():
            raise StoreDown("The store has yet to catch up after an outage.")

    def _check_room(self) -> None:
        if self._load.draining:
            raise Unavailable("This gateway is stopping. Try again shortly.", code="draining")
        if self.deferred >= _MOST_DEFERRED:
            raise Unavailable("Too many calls are waiting. Try again later.", code="busy")

    def _check_country(self, call: Call) -> None:
        if call.who.phone:
            check_country(call.who.phone, self._settings.dial_countries)

    async def _place_blind(self, call: Call, person: Person | None) -> Call:
        call.context_missing = person is None
        if earlier := self._placed.get(call.id):
            return earlier
        self._remember(call)
        await self._journal.write_about(call, CallPlaced(call=call))
        return call

    async def _find(self, call_id: str) -> Call | None:
        ours = self._placed.get(call_id)
        if ours and self._journal.is_spooling:  # a store that hangs would hold up each ring-back
            return ours
        return await self._calls.find(call_id) or ours

    def _remember(self, call: Call) -> None:
        if call.id not in self._placed:
            asyncio.get_running_loop().call_later(RINGING_SECONDS, self._placed.pop, call.id)
        self._placed[call.id] = call.model_copy(update={"prompt_context": ""})

    async def _dial(self, carrier: Carrier, call: Call) -> None:
        """A failure is never dialled again, since the phone may be ringing in spite of it."""
        assert call.who.phone
        try:
            carrier_call_id = await carrier.dial(call.id, call.who.phone, call.who.extension)
        except CarrierFailed as error:
            self._load.stop_expecting(call.id)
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
