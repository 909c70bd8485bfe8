"""Admits each carrier's call with a token, and connects its media to a conversation."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from adapters.telephony.carrier import Admission, Carrier, Fallback, Ring
from adapters.telephony.line import Line, TextLine
from gateway.alerts.reports import make_report
from gateway.background import Background
from gateway.conversation.conversations import Conversations
from gateway.conversation.medium import Medium
from gateway.conversation.relayed import Relayed
from gateway.conversation.sound import Sound
from gateway.conversation.voice import VoiceCall
from gateway.journal import WRITE_SECONDS, MachineSuspected, StatusReported
from gateway.keys import TOKEN_SECONDS, Keys
from gateway.outreach.permission import may_reach
from gateway.records.records import Records
from gateway.settings import Settings
from gateway.speech import Speech
from memory.basics import new_id, now, stable_id
from memory.call import UNDER_WAY, Call, Status
from memory.callers import Handle
from memory.errors import BadNumber, CarrierFailed, Refused, StoreDown
from memory.phones import country_of, read_phone
from memory.store import within
from memory.text import join
from personas.bot import Scene
from personas.crisis.screening import Screening
from personas.crisis.words import emergency_number
from personas.languages import packs

log = logging.getLogger(__name__)

_CALL_BACK = "[rang when Kinline could not take the call, and needs to be rung back]"


class Switchboard:
    def __init__(
        self,
        settings: Settings,
        keys: Keys,
        carriers: Mapping[str, Carrier],
        speech: Speech | None,
        conversations: Conversations,
        records: Records,
    ) -> None:
        self._settings, self._keys, self._carriers, self._speech = settings, keys, carriers, speech
        self._conversations, self._records = conversations, records
        self._calls, self._journal = records.calls, records.journal
        self._connected_lately: set[str] = set()
        self._noting = Background()

    def admit(self, ring: Ring) -> Admission:
        """The token carries all that is needed to answer, so this never waits for the store."""
        who, call_id = self._who(ring), _call_id(ring)
        if self._can_hold(ring, who):
            self._records.load.expect(call_id, ringing=False)
            call = [call_id, ring.carrier, ring.carrier_call_id, ring.direction, who.phone]
            return Admission(self._keys.sign("stream", {"call": call}), self.fallback(ring))
        self._records.load.turned_away += 1
        if who.phone:
            self._noting.start(self._note_call_back(call_id, who))
        return Admission(None, self.fallback(ring))

    def fallback(self, ring: Ring) -> Fallback:
        settings, plan, who = self._settings, self._records.plans.current, self._who(ring)
        pack = packs()[self._records.cast.language_for(self._records.standby.find(who))]
        shift = plan.shift_at(plan.local(now()))
        phones = {each.name: each.phone for each in plan.responders if each.phone != who.phone}
        on_call = phones.get(shift.on_call) if shift else next(filter(None, phones.values()), None)
        number = emergency_number(pack, country_of(who.phone) or settings.region)
        words = [pack.say("no_speech", number=number), pack.say("transferring") if on_call else ""]
        return Fallback(join(words), pack.code, on_call)

    async def connect(self, token: str, carrier_call_id: str, line: Line) -> None:
        if self._speech is None:
            raise Refused("There are no speech engines to take a stream.")
        await self._hold(token, carrier_call_id, Sound(line, self._speech))

    async def relay(self, token: str, carrier_call_id: str, line: TextLine) -> None:
        await self._hold(token, carrier_call_id, Relayed(line))

    async def report(self, ring: Ring, status: Status) -> None:
        if status not in UNDER_WAY:
            self._records.load.stop_expecting(_call_id(ring))
        change = StatusReported(status=status, carrier_call_id=ring.carrier_call_id)
        await self._journal.write(_call_id(ring), change)

    async def suspect_a_machine(self, ring: Ring) -> None:
        await self._journal.write(_call_id(ring), MachineSuspected())

    async def close(self) -> None:
        await self._noting.finish(3)
        await self._noting.stop()

    def _who(self, ring: Ring) -> Handle:
        try:
            return Handle(phone=read_phone(ring.number, self._settings.region).e164)
        except BadNumber:
            return Handle()

    def _can_hold(self, ring: Ring, who: Handle) -> bool:
        """However busy we are, we take a call that we placed, and anybody with a grave alert."""
        if self._speech is None and self._carriers[ring.carrier].needs_speech:
            return False
        if ring.direction == "outbound" or self._records.load.can_answer:
            return True
        alerts = self._records.desk.gravest_first()
        grave = (each for each in alerts if each.level != "concern" or each.line)
        return bool(who.phone) and any(each.caller.phone == who.phone for each in grave)

    async def _note_call_back(self, call_id: str, who: Handle) -> None:
        person = self._records.standby.find(who)
        who = person.caller.reached_at(who) if person else who
        country = country_of(who.phone) or self._settings.region
        scene = Scene("voice", self._records.cast.language_for(person), country, person=person)
        report = make_report(call_id, who, scene, Screening(), _CALL_BACK)
        report.id, report.call_id = stable_id("report", call_id), None
        await self._records.desk.report(report)

    async def _hold(self, token: str, carrier_call_id: str, medium: Medium) -> None:
        call_id, name, signed_id, direction, phone = self._keys.verify("stream", token)["call"]
        if signed_id != carrier_call_id:
            raise Refused("The stream token is for another call.")
        await self._use_once(call_id)
        call = Call(
            id=call_id,
            channel="voice",
            direction=direction,
            who=Handle(phone=phone),
            status="in-progress",
            created_at=now(),
            carrier=name,
            carrier_call_id=carrier_call_id,
        )
        hang_up = partial(self._hang_up, self._carriers[name], carrier_call_id, medium)
        transfer = partial(self._transfer, self._carriers[name], carrier_call_id)
        async with self._conversations.open(call, medium.close, medium.speaks) as talk:
            await VoiceCall(talk, medium, hang_up, transfer, self._settings).run()
        await medium.close()

    async def _use_once(self, call_id: str) -> None:
        """A call has one stream. With the store down, only this replica's memory can tell."""
        if call_id not in self._connected_lately:
            self._connected_lately.add(call_id)
            loop = asyncio.get_running_loop()
            loop.call_later(TOKEN_SECONDS["stream"], self._connected_lately.discard, call_id)
            first = True
            with suppress(StoreDown):
                async with within(WRITE_SECONDS):
                    first = await self._calls.claim_stream(call_id, new_id("stream"))
            if first:
                return
        raise Refused("The stream token has been used already.")

    async def _hang_up(self, carrier: Carrier, carrier_call_id: str, medium: Medium) -> None:
        try:
            await carrier.hang_up(carrier_call_id, answered=True)
        except CarrierFailed as error:
            log.warning("Could not hang up at the carrier. %s", error.for_log)
        await medium.close()

    async def _transfer(self, carrier: Carrier, carrier_call_id: str, number: str) -> bool:
        if not may_reach(number, self._settings.dial_countries):
            log.warning("Could not put a call through to a number outside DIAL_COUNTRIES")
            return False
        try:
            await carrier.transfer(carrier_call_id, number)
        except CarrierFailed as error:
            log.warning("Could not put a call through. %s", error.for_log)
            return False
        return True


def _call_id(ring: Ring) -> str:
    return ring.call_id or stable_id("call", f"{ring.carrier}:{ring.carrier_call_id}")
