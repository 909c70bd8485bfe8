"""Puts the gateway's parts together, starts them, and takes them apart in the opposite order."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

import aiohttp

from adapters.telephony.carrier import Carrier
from gateway.background import Background
from gateway.carriers import open_carriers
from gateway.conversation.conversations import Conversations
from gateway.conversation.switchboard import Switchboard
from gateway.encoding import equip
from gateway.keys import Keys
from gateway.outreach.dialler import Dialler
from gateway.records.records import Records, open_records
from gateway.settings import Settings
from gateway.speech import Speech, open_speech
from memory.errors import StoreDown
from personas.bot import Bot
from personas.screening import screen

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


@asynccontextmanager
async def open_gateway(settings: Settings, public_url: str, bot: Bot) -> AsyncIterator[Gateway]:
    async with AsyncExitStack() as stack:
        keys = await asyncio.to_thread(Keys, settings)
        await asyncio.to_thread(screen, "ready 好")  # loads the packs now, not on somebody's turn
        http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        await stack.enter_async_context(http)
        carriers = open_carriers(settings, public_url, http)
        speech = await stack.enter_async_context(open_speech(settings, http)) if carriers else None

        records = await stack.enter_async_context(open_records(settings))
        await equip(records.finder, settings, download=True)
        people, calls, journal = records.people, records.calls, records.journal
        conversations = Conversations(settings, bot, records)
        switchboard = Switchboard(settings, keys, carriers, speech, conversations, calls, journal)
        dialler = Dialler(
            settings, carriers, people, calls, journal, conversations, can_speak=speech is not None
        )

        try:
            await records.store.run("PING")
        except StoreDown as error:
            log.warning("Starting without the store: calls will be answered and spooled. %s", error)
        stack.push_async_callback(conversations.close)
        stack.push_async_callback(_start_duties(records, conversations).stop)
        stack.push_async_callback(records.jobs.finish, 3)
        stack.push_async_callback(dialler.close)
        yield Gateway(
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
        )


def _start_duties(records: Records, conversations: Conversations) -> Background:
    duties = Background()
    duties.repeat(records.jobs.work, 1)
    duties.repeat(records.journal.replay, 0.5)
    duties.repeat(records.desk.listen, 0.5)
    duties.repeat(partial(records.forgetter.listen, conversations.take_notice), 0.5)
    duties.repeat(records.desk.refresh, 5)
    duties.repeat(partial(_sweep, records, conversations), 5)
    duties.repeat(records.compaction.run_if_due, 60)
    duties.repeat(partial(records.custody.expire, records.settings.transcript_days), 3600)
    return duties


async def _sweep(records: Records, conversations: Conversations) -> None:
    await conversations.renew_leases()  # first, or after an outage our own calls would look dead
    if (
        not await records.journal.backlog()
    ):  # or a call could be wrapped up without its spooled turns
        await records.wrap_up.sweep()
    await records.alerts.sweep()
