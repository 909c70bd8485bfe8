"""The notifiers that are set up, and what each is given to send."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial

import aiohttp

from adapters.notify.mail import SmtpSettings, send_mail
from adapters.notify.pagerduty import PagerDuty
from adapters.notify.webhook import Webhook
from adapters.telephony.carrier import Carrier
from adapters.telephony.paging import Pager, Script
from gateway.alerts.alert import Alert
from gateway.alerts.deliveries import Channel, Delivery
from gateway.alerts.messages import Message, for_a_webhook
from gateway.settings import Settings
from memory.text import join


@dataclass(frozen=True)
class Parcel:
    alert: Alert
    delivery: Delivery
    more: int = 0  # open alerts in its group

    @property
    def page(self) -> str:
        return f"{self.alert.id}.{self.delivery.id}"

    @property
    def message(self) -> Message:
        return Message.to(self.delivery, self.alert, self.more)


Notifier = Callable[[Parcel], Awaitable[None]]  # raises Unavailable


def open_webhook(settings: Settings, http: aiohttp.ClientSession) -> Webhook | None:
    url, secret = settings.webhook.url, settings.webhook.secret
    return Webhook(http, url, secret.get_secret_value()) if url and secret else None


def open_notifiers(
    settings: Settings, carriers: Mapping[str, Carrier], http: aiohttp.ClientSession
) -> dict[Channel, Notifier]:
    notifiers: dict[Channel, Notifier] = {}
    if pager := next((each.pager for each in carriers.values() if each.pager), None):
        notifiers |= {"call": partial(_ring, pager), "sms": partial(_text, pager)}
    if settings.smtp.host:
        notifiers["email"] = partial(_mail, settings.smtp)
    if key := settings.pagerduty.routing_key:
        service = PagerDuty(http, settings.pagerduty.url, key.get_secret_value())
        notifiers["pagerduty"] = partial(_tell_pagerduty, service)
    if webhook := open_webhook(settings, http):
        notifiers["webhook"] = partial(_post, webhook)
    return notifiers


async def _ring(pager: Pager, parcel: Parcel) -> None:
    to, message = parcel.delivery, parcel.message
    words = message.speech()
    if to.purpose == "put_through":
        words = join([message.headline, message.say("press_to_speak")])
    await pager.ring(parcel.page, to.address, to.extension, Script(words, to.language, True))


async def _text(pager: Pager, parcel: Parcel) -> None:
    await pager.text(parcel.page, parcel.delivery.address, parcel.message.text())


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
