"""The notifiers that are set up, and what each is given to send."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import aiohttp

from adapters.notify.mail import SmtpSettings, send_mail
from adapters.notify.pagerduty import PagerDuty
from adapters.notify.webhook import Webhook
from adapters.telephony.paging import Pager, Script
from gateway.alerts.alert import Alert
from gateway.alerts.deliveries import Channel, Delivery
from gateway.alerts.messages import Message, for_a_webhook
from gateway.pagers import Pagers
from gateway.settings import Settings
from memory.text import join


class Page(NamedTuple):
    """What a carrier is given to bring back with a key press or a report."""

    alert_id: str
    delivery_id: str
    carrier: str

    def __str__(self) -> str:
        return ".".join(self)

    @classmethod
    def read(cls, page: str) -> Self:
        return cls(*[*page.split(".", 2), "", ""][:3])


@dataclass(frozen=True)
class Parcel:
    alert: Alert
    delivery: Delivery
    more: int = 0  # open alerts in its group

    def page(self, carrier: str) -> str:
        return str(Page(self.alert.id, self.delivery.id, carrier))

    def carriers(self, pagers: Pagers) -> list[str]:
        """In the order to try. Each retry starts with the next, so that each gets a long turn."""
        names, leg = pagers.other_than(self.delivery.failed_by), self.alert.leg
        if leg and self.delivery.channel == "call":  # only theirs can put a responder through
            names.sort(key=lambda name: name != leg.carrier)
        first = (self.delivery.attempts - 1) % max(len(names), 1)
        return names[first:] + names[:first]

    @property
    def message(self) -> Message:
        return Message.to(self.delivery, self.alert, self.more)


Notifier = Callable[[Parcel], Awaitable[None]]  # raises Unavailable


def open_webhook(settings: Settings, http: aiohttp.ClientSession) -> Webhook | None:
    url, secret = settings.webhook.url, settings.webhook.secret
    return Webhook(http, url, secret.get_secret_value()) if url and secret else None


def open_notifiers(
    settings: Settings, pagers: Pagers, http: aiohttp.ClientSession
) -> dict[Channel, Notifier]:
    notifiers: dict[Channel, Notifier] = {}
    if pagers:
        notifiers |= {"call": partial(_page, pagers, _ring), "sms": partial(_page, pagers, _text)}
    if settings.smtp.host:
        notifiers["email"] = partial(_mail, settings.smtp)
    if key := settings.pagerduty.routing_key:
        service = PagerDuty(http, settings.pagerduty.url, key.get_secret_value())
        notifiers["pagerduty"] = partial(_tell_pagerduty, service)
    if webhook := open_webhook(settings, http):
        notifiers["webhook"] = partial(_post, webhook)
    return notifiers


async def _page(
    pagers: Pagers, send: Callable[[Parcel, str, Pager], Awaitable[None]], parcel: Parcel
) -> None:
    await pagers.at_least_once(parcel.carriers(pagers), partial(send, parcel))


async def _ring(parcel: Parcel, carrier: str, pager: Pager) -> None:
    to, message = parcel.delivery, parcel.message
    words = message.speech()
    if to.purpose == "put_through":
        words = join([message.headline, message.say("press_to_speak")])
    script = Script(words, to.language, takes_key=True)
    await pager.ring(parcel.page(carrier), to.address, to.extension, script)


async def _text(parcel: Parcel, carrier: str, pager: Pager) -> None:
    await pager.text(parcel.page(carrier), parcel.delivery.address, parcel.message.text())


async def _mail(smtp: SmtpSettings, parcel: Parcel) -> None:
    to, message = parcel.delivery, parcel.message
    await send_mail(smtp, to.id, to.address, message.headline, message.letter())


async def _tell_pagerduty(service: PagerDuty, parcel: Parcel) -> None:
    incident, purpose, message = parcel.delivery.address, parcel.delivery.purpose, parcel.message
    if purpose == "page":
        urgent = parcel.alert.level != "concern"
        await service.trigger(incident, message.headline, message.letter(), urgent=urgent)
    else:
        await service.follow_up(incident, "resolve" if purpose == "resolved" else "acknowledge")


async def _post(webhook: Webhook, parcel: Parcel) -> None:
    news = parcel.delivery
    await webhook.send(
        news.id, f"alert.{news.purpose}", news.created_at, for_a_webhook(parcel.alert)
    )
