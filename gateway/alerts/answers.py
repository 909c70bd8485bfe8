"""What comes back from responders' phones. Only a key press or a reply takes an alert."""

import re
from collections.abc import Mapping
from contextlib import suppress

from adapters.telephony.carrier import Carrier
from adapters.telephony.paging import Script
from gateway.alerts.alert import Alert, Line, LineState
from gateway.alerts.changes import Dispatched
from gateway.alerts.deliveries import Delivery, Recipient
from gateway.alerts.desk import AlertDesk
from gateway.alerts.messages import Message, reply_code
from memory.basics import new_id, now, shorten
from memory.callers import Handle
from memory.errors import CarrierFailed, Conflict, NotFound
from memory.text import join, normalised
from personas.languages import DEFAULT_LANGUAGE, packs

_TAKE, _SPEAK = "1", "2"
# The whole text must fit, so that neither an automatic reply nor a quoted "like" counts.
_TAKING = re.compile(r"(?i)(?:(?:ack|take|ok|okay|yes|1|收到|好的?|接手)\b)?\W*(?P<code>\d{4})?\W*")
_RESOLVING = re.compile(r"(?is)(?P<code>\d{4})?\W*(?:done\b|完成)\W*(?P<outcome>.*)")


class Answers:
    def __init__(self, desk: AlertDesk, carriers: Mapping[str, Carrier]) -> None:
        self._desk, self._carriers = desk, carriers

    async def pressed(self, page: str, key: str) -> Script:
        alert, to = await self._find(page)
        if not (alert and to) or (to.family and alert.hidden):
            language = to.language if to else DEFAULT_LANGUAGE
            return Script(packs()[language].paging.say("none_waiting"), language)
        message = Message.to(to, alert)
        if key not in (_TAKE, _SPEAK):
            return Script(message.speech(), to.language, takes_key=True)
        refusal = await self._take(alert, to)
        if refusal and (to.purpose != "put_through" or alert.state == "resolved"):
            return Script(refusal, to.language)
        if key == _SPEAK:
            return await self._put_through(page, alert, to)
        live = is_on_the_line(alert)
        words = [message.say("yours", who=message.who), message.way_in]
        words.append(message.say("press_to_speak") if live else "")
        return Script(join(words), to.language, takes_key=live)

    async def texted(self, number: str, words: str) -> str | None:
        text, theirs = normalised(words).strip(), self._paged(number)
        resolving = _RESOLVING.fullmatch(text)
        reply = resolving or (any(map(str.isalnum, text)) and _TAKING.fullmatch(text))
        if not theirs:
            return None
        say = Message.to(theirs[0][1], theirs[0][0]).say
        unresolved = [(alert, to) for alert, to in theirs if alert.state != "resolved"]
        listed = ", ".join(f"{reply_code(a)} ({Message.to(to, a).who})" for a, to in unresolved[:5])
        if not reply:
            return None  # an answer could set off an automatic one, and so on for ever
        if code := reply["code"]:
            meant = [each for each in unresolved if reply_code(each[0]) == code]
        else:
            meant = unresolved
        if len(meant) > 1 and not code:
            return say("say_which", alerts=listed)
        if not meant:
            return say("none_waiting" if unresolved else "is_over")
        alert, to = meant[0]
        if resolving:
            return await self._resolve(alert, to, resolving["outcome"])
        message = Message.to(to, alert)
        yours = [say("yours", who=message.who), say("reply_when_done", code=reply_code(alert))]
        return await self._take(alert, to) or join(yours)

    async def reported(self, page: str, failure: str | None) -> None:
        alert, delivery = await self._find(page)
        if alert and delivery:
            outcome = delivery.ended("failed" if failure else "delivered", failure)
            await self._desk.change(alert.id, Dispatched(deliveries=[outcome]))

    async def parted(self, page: str) -> None:
        """Until the alert is resolved they are not left alone, so they are rung back."""
        alert, to = await self._find(page)
        if alert and to and alert.line and alert.line.state == "transferred":
            await self._note_line(alert, "dropped" if alert.caller.phone else "lost", to)

    async def ring_to_put_through(self, alert: Alert, to: Recipient) -> Alert:
        """The caller is moved only once a key is pressed, and so never to voicemail."""
        if alert.state == "resolved" or not is_on_the_line(alert):
            raise Conflict("The caller is not on the line. Ring them.", code="not_on_the_line")
        call = Delivery.new(new_id("delivery"), "put_through", to, now())
        return await self._desk.change(alert.id, Dispatched(deliveries=[call])) or alert

    async def _find(self, page: str) -> tuple[Alert | None, Delivery | None]:
        alert_id, _, delivery_id = page.partition(".")
        with suppress(NotFound):
            alert = await self._desk.get(alert_id)
            return alert, next((each for each in alert.deliveries if each.id == delivery_id), None)
        return None, None

    def _paged(self, number: str) -> list[tuple[Alert, Delivery]]:
        """The alerts that this number has been told of, the gravest first."""
        found = []
        for alert in sorted(self._desk.recent(), key=lambda each: each.urgency):
            theirs = (e for e in alert.deliveries if e.address == number and e.attempts)
            if to := next((each for each in theirs if not (each.family and alert.hidden)), None):
                found.append((alert, to))
        return found

    async def _take(self, alert: Alert, to: Recipient) -> str | None:
        """Why they cannot have it, if they cannot."""
        try:
            await self._desk.acknowledge(alert.id, to.to)
        except Conflict as refusal:
            message, owner = Message.to(to, alert), refusal.details.get("acknowledged_by")
            return (
                message.say("taken_by", name=owner, who=message.who)
                if owner
                else message.say("is_over")
            )
        return None

    async def _resolve(self, alert: Alert, to: Recipient, outcome: str) -> str:
        message = Message.to(to, alert)
        if not outcome:
            return message.say("needs_outcome", code=reply_code(alert))
        if refusal := await self._take(alert, to):
            return refusal
        with suppress(Conflict):
            await self._desk.resolve(alert.id, shorten(outcome, 2000), to.to)
            return message.say("resolved", who=message.who)
        return message.say("is_over")

    async def _put_through(self, page: str, alert: Alert, to: Recipient) -> Script:
        say, leg, was = Message.to(to, alert).say, alert.leg, alert.line
        carrier = self._carriers.get(leg.carrier) if leg else None
        if was and was.state == "transferred":
            return Script(say("putting_through"), to.language, room=alert.id)
        if leg and carrier and carrier.pager and is_on_the_line(alert):
            await self._note_line(alert, "transferred", to)  # first, or they would be rung back
            words = Message(alert, alert.language).say("handing_over", name=to.to)
            state: LineState = "restored"
            with suppress(CarrierFailed):
                script = Script(words, alert.language, room=alert.id)
                if await carrier.pager.hand_over(page, leg.id, script):
                    return Script(say("putting_through"), to.language, room=alert.id)
                state = "dropped" if alert.emergency_kinds and alert.caller.phone else "lost"
            await self._note_line(alert, state, to)
        return Script(say("not_on_the_line"), to.language)

    async def _note_line(self, alert: Alert, state: LineState, to: Recipient) -> None:
        who = alert.line.who if alert.line else Handle(id=alert.caller.id, phone=alert.caller.phone)
        line = Line(state=state, who=who, at=now())
        report = alert.follow_up(id=new_id("report"), line=line, unanswered=[], words="")
        await self._desk.report(report.model_copy(update={"by": to.to}))


def is_on_the_line(alert: Alert) -> bool:
    """As far as the alert shows."""
    return bool(alert.leg) and (
        alert.line is None or alert.line.state in ("restored", "transferred")
    )
