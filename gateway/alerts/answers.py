"""What comes back from responders' phones. Only a key press or a reply takes an alert."""

from collections.abc import Mapping
from contextlib import suppress

from adapters.telephony.carrier import Carrier
from adapters.telephony.paging import Script
from gateway.alerts.alert import Alert, Line, LineState
from gateway.alerts.changes import Dispatched
from gateway.alerts.deliveries import Delivery, Recipient
from gateway.alerts.desk import AlertDesk
from gateway.alerts.messages import Message, reply_code
from gateway.alerts.notifiers import Page
from gateway.alerts.replies import read_reply
from gateway.hints import Hints
from gateway.pagers import Pagers, another_carrier_may_help
from memory.basics import new_id, now, shorten
from memory.callers import Handle
from memory.errors import CarrierFailed, Conflict, NotFound
from memory.text import join
from personas.languages import DEFAULT_LANGUAGE, packs

_TAKE, _SPEAK = "1", "2"


class Answers:
    def __init__(self, desk: AlertDesk, carriers: Mapping[str, Carrier]) -> None:
        self._desk, self._carriers = desk, carriers
        self._pagers, self._hints = Pagers(carriers), Hints()

    async def pressed(self, page: str, key: str) -> Script:
        alert, to = await self._find(page)
        if not (alert and to and _is_for(alert, to)):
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
        live = _can_join(alert, page)
        words = [message.say("yours", who=message.who), message.way_in]
        words.append(message.say("press_to_speak") if live else "")
        return Script(join(words), to.language, takes_key=live)

    async def texted(self, number: str, words: str) -> str | None:
        if not (theirs := self._paged(number)):
            return None
        reply = read_reply(words, [reply_code(alert) for alert, _ in theirs])
        say = Message.to(theirs[0][1], theirs[0][0]).say
        meant = [(alert, to) for alert, to in theirs if alert.state != "resolved"]
        listed = ", ".join(f"{reply_code(a)} ({Message.to(to, a).who})" for a, to in meant[:5])
        if reply.wish is None:
            return say("hint", alerts=listed) if meant and self._hints.allow(number) else None
        if reply.code:
            meant = [(alert, to) for alert, to in meant if reply_code(alert) == reply.code]
        if not meant:
            return say("is_over")
        alert, to = meant[0]
        is_plain = reply.wish == "take" or (
            alert.acknowledged_by == to.to and reply.closes_an_alert
        )
        if not reply.code and (len(meant) > 1 or not is_plain):
            return say("say_which", alerts=listed)
        if reply.wish == "resolve":
            return await self._resolve(alert, to, reply.outcome)
        message = Message.to(to, alert)
        yours = [say("yours", who=message.who), say("reply_when_done", code=reply_code(alert))]
        return await self._take(alert, to) or join(yours)

    async def reported(self, page: str, failure: str | None) -> None:
        alert, delivery = await self._find(page)
        if not (alert and delivery):
            return
        news = [delivery.ended("failed" if failure else "delivered", failure)]
        if failure and delivery.state != "delivered" and another_carrier_may_help(failure):
            again = delivery.sent_again(Page.read(page).carrier, now())
            news += [again] if self._pagers.other_than(again.failed_by) else []
        await self._desk.change(alert.id, Dispatched(deliveries=news))

    async def parted(self, page: str) -> None:
        """Until the alert is resolved they are not left alone, so they are rung back."""
        alert, to = await self._find(page)
        if alert and to and alert.line and alert.line.page == page:
            await self._note_line(alert, "dropped" if alert.caller.phone else "lost", to)

    async def ring_to_put_through(self, alert: Alert, to: Recipient) -> Alert:
        """The caller is moved only once a key is pressed, and so never to voicemail."""
        if alert.state == "resolved" or not is_on_the_line(alert):
            raise Conflict("The caller is not on the line. Ring them.", code="not_on_the_line")
        call = Delivery.new(new_id("delivery"), "put_through", to, now())
        return await self._desk.change(alert.id, Dispatched(deliveries=[call])) or alert

    async def _find(self, page: str) -> tuple[Alert | None, Delivery | None]:
        alert_id, delivery_id, _ = Page.read(page)
        with suppress(NotFound):
            alert = await self._desk.get(alert_id)
            return alert, next((each for each in alert.deliveries if each.id == delivery_id), None)
        return None, None

    def _paged(self, number: str) -> list[tuple[Alert, Delivery]]:
        """The alerts that this number has been told of, the gravest first."""
        found = []
        for alert in sorted(self._desk.recent(), key=lambda each: each.urgency):
            theirs = (e for e in alert.deliveries if e.address == number and e.attempts)
            if to := next((each for each in theirs if _is_for(alert, each)), None):
                found.append((alert, to))
        return found

    async def _take(self, alert: Alert, to: Recipient) -> str | None:
        """Why they cannot have it, if they cannot."""
        try:
            await self._desk.acknowledge(alert.id, to.to)
        except Conflict as refusal:
            if refusal.code == "reopened":  # at this very moment, so it is wanted all the more
                return await self._take(alert, to)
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
        if not _knows_the_latest(alert, to):
            return message.text()
        if refusal := await self._take(alert, to):
            return refusal
        try:
            await self._desk.resolve(alert.id, shorten(outcome, 2000), to.to, alert.climb.danger_at)
        except Conflict as conflict:
            latest = Message.to(to, self._desk.known(alert.id) or alert)
            return latest.text() if conflict.code == "reopened" else message.say("is_over")
        if to.family and (concerns := alert.concerns()):  # which family were never told of
            await self._desk.report(concerns)
        return message.say("resolved", who=message.who)

    async def _put_through(self, page: str, alert: Alert, to: Recipient) -> Script:
        say, leg = Message.to(to, alert).say, alert.leg
        carrier = self._carriers.get(leg.carrier) if leg else None
        if leg and carrier and carrier.pager and _can_join(alert, page):
            joining = Script(say("putting_through"), to.language, room=leg.id)
            if alert.line and alert.line.page == page:  # the key press has come twice
                return joining
            # Noted first, or they would be rung back.
            await self._note_line(alert, "transferred", to, page)
            words = Message(alert, alert.language).say("handing_over", name=to.to)
            state: LineState = "restored"
            with suppress(CarrierFailed):
                script = Script(words, alert.language, room=leg.id)
                if await carrier.pager.hand_over(page, leg.id, script):
                    return joining
                state = "dropped" if alert.emergency_kinds and alert.caller.phone else "lost"
            await self._note_line(alert, state, to)
        return Script(say("not_on_the_line"), to.language)

    async def _note_line(
        self, alert: Alert, state: LineState, to: Recipient, page: str | None = None
    ) -> None:
        who = alert.line.who if alert.line else Handle(id=alert.caller.id, phone=alert.caller.phone)
        line = Line(state=state, who=who, at=now(), page=page)
        report = alert.follow_up(id=new_id("report"), line=line, unanswered=[], words="")
        await self._desk.report(report.model_copy(update={"by": to.to}))


def _is_for(alert: Alert, to: Delivery) -> bool:
    """What is left of a welfare alert once they are found is not the family's to take or close."""
    is_left = (
        alert.level == "concern" and alert.has_concerns and to.created_at < alert.climb.opened_at
    )
    return alert.may_know(to) and not (to.family and is_left)


def _knows_the_latest(alert: Alert, to: Recipient) -> bool:
    """An outcome must not close a danger that has come since they were told."""
    told = (
        each.created_at for each in alert.deliveries if each.address == to.address and each.attempts
    )
    return alert.acknowledged_by == to.to or any(at >= alert.climb.danger_at for at in told)


def _can_join(alert: Alert, page: str) -> bool:
    """A carrier can join only calls of its own, and a caller is put through to one responder."""
    is_free = not alert.line or alert.line.page in (None, page)
    is_near = alert.leg is not None and alert.leg.carrier == Page.read(page).carrier
    return is_on_the_line(alert) and is_free and is_near


def is_on_the_line(alert: Alert) -> bool:
    """As far as the alert shows."""
    return bool(alert.leg) and (
        alert.line is None or alert.line.state in ("restored", "transferred")
    )
