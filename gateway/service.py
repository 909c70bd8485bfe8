"""Puts the gateway's parts together, starts them, and takes them apart in the opposite order."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

import aiohttp

from adapters.models.chat import ChatModel
from adapters.telephony.carrier import Carrier
from gateway.alerts.answers import Answers
from gateway.alerts.dropped_lines import DroppedLines
from gateway.alerts.escalation import Escalation
from gateway.alerts.notifiers import open_notifiers, open_webhook
from gateway.alerts.screens import ANNOUNCE_SECONDS, HEARTBEAT_SECONDS, Screens
from gateway.background import Background
from gateway.carriers import open_carriers
from gateway.conversation.conversations import Conversations
from gateway.conversation.switchboard import Switchboard
from gateway.encoding import equip
from gateway.heartbeat import BEAT_SECONDS, Heartbeat
from gateway.keys import Keys
from gateway.outreach.dialler import Dialler
from gateway.records.records import Records, open_records
from gateway.settings import Settings
from gateway.speech import Speech, open_speech
from memory.errors import StoreDown
from memory.store import within
from personas.bot import Bot

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Gateway:
    settings: Settings
    public_url: str
    keys: Keys
    bot: Bot
    records: Records
    conversations: Conversations
    speech: Speech | None
    carriers: dict[str, Carrier]
    switchboard: Switchboard
    dialler: Dialler
    screens: Screens
    escalation: Escalation
    answers: Answers


@asynccontextmanager
async def open_gateway(
    settings: Settings, public_url: str, bot: Bot, *, speaks: bool = True
) -> AsyncIterator[Gateway]:
    """One that does not speak loads no speech engine, though it still pages responders."""
    async with AsyncExitStack() as stack:
        keys = await asyncio.to_thread(Keys, settings)
        http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        await stack.enter_async_context(http)
        carriers = open_carriers(settings, public_url, http)
        speech = None
        if carriers and speaks:
            speech = await stack.enter_async_context(open_speech(settings, http))

        records = await stack.enter_async_context(open_records(settings))
        await equip(records, download=True)
        await records.screener.warm_up()
        if settings.second_opinion and (llm := settings.llm).url:
            records.screener.model = ChatModel(http, llm.url, llm.model, llm.key)
        calls, journal = records.calls, records.journal
        conversations = Conversations(settings, bot, records)
        switchboard = Switchboard(settings, keys, carriers, speech, conversations, calls, journal)
        dialler = Dialler(carriers, records, conversations, can_speak=speech is not None)

        screens = Screens(records.store, records.desk)
        notifiers = open_notifiers(settings, carriers, http)
        gateway = Gateway(
            settings,
            public_url,
            keys,
            bot,
            records,
            conversations,
            speech,
            carriers,
            switchboard,
            dialler,
            screens,
            Escalation(
                records.desk, records.plans, records.standby, screens, notifiers, settings.language
            ),
            Answers(records.desk, carriers),
        )
        await _recover(gateway)
        stack.enter_context(records.desk.watch(screens.show))
        stack.enter_context(records.desk.watch(gateway.escalation.see_alert))
        stack.push_async_callback(conversations.close)
        stack.push_async_callback(dialler.close)
        stack.push_async_callback(gateway.escalation.close)
        stack.push_async_callback(_start_duties(gateway, http).stop)
        stack.push_async_callback(records.jobs.finish, 3)
        yield gateway


async def _recover(gateway: Gateway) -> None:
    await gateway.records.plans.recover()
    try:
        async with within(1):
            await gateway.records.plans.refresh()
    except StoreDown as error:
        log.warning("Starting without the store: calls will be answered and spooled. %s", error)


def _start_duties(gateway: Gateway, http: aiohttp.ClientSession) -> Background:
    duties, settings = Background(), gateway.settings
    records, conversations = gateway.records, gateway.conversations
    duties.repeat(records.jobs.work, 1)
    duties.repeat(records.journal.replay, 0.5)
    duties.repeat(partial(records.forgetter.listen, conversations.take_notice), 0.5)
    duties.repeat(partial(_sweep, records, conversations), 5)
    duties.repeat(records.compaction.run_if_due, 60)
    duties.repeat(partial(records.custody.expire, settings.transcript_days), 3600)

    duties.repeat(records.desk.listen, 0.5)
    duties.repeat(records.desk.refresh, 5)
    duties.repeat(records.desk.keep_copies, 0.5)
    duties.repeat(records.plans.refresh, 1)
    duties.repeat(records.standby.listen, 0.5)
    duties.repeat(records.standby.catch_up, 0.01)
    duties.repeat(gateway.escalation.sweep, 0.25)
    duties.repeat(gateway.screens.announce, ANNOUNCE_SECONDS)
    duties.repeat(gateway.screens.beat, HEARTBEAT_SECONDS)
    duties.repeat(DroppedLines(records.desk, gateway.dialler.ring_back).follow_up, 0.5)
    if webhook := open_webhook(settings, http):
        duties.repeat(partial(records.events.send_due, webhook), 0.25)
    if url := settings.heartbeat_url:
        duties.repeat(Heartbeat(http, url, records, gateway.escalation).beat, BEAT_SECONDS)
    return duties


async def _sweep(records: Records, conversations: Conversations) -> None:
    await conversations.renew_leases()  # first, or after an outage our own calls would look dead
    if (
        not await records.journal.backlog()
    ):  # or a call could be wrapped up without its spooled turns
        await records.wrap_up.sweep()
    await records.alerts.sweep()
