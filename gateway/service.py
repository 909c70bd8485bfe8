"""Puts the gateway's parts together, starts them, and takes them apart in the opposite order."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

import aiohttp

from adapters.telephony.carrier import Carrier
from gateway.alerts.book import AlertBook
from gateway.alerts.desk import AlertDesk
from gateway.background import Background
from gateway.carriers import open_carriers
from gateway.conversation.conversations import Conversations
from gateway.conversation.switchboard import Switchboard
from gateway.conversation.wrap_up import WrapUp
from gateway.jobs import Jobs
from gateway.journal import Journal
from gateway.keys import Keys
from gateway.outreach.dialler import Dialler
from gateway.settings import Settings
from gateway.speech import Speech, open_speech
from gateway.spool import Spool
from gateway.store_program import store_program
from gateway.store_server import StoreServer
from memory.calls import Calls
from memory.errors import StoreDown
from memory.people import People
from memory.store import Store
from personas.bot import Bot
from personas.screening import screen

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Gateway:
    settings: Settings
    public_url: str
    keys: Keys
    bot: Bot
    store: Store
    people: People
    calls: Calls
    alerts: AlertBook
    journal: Journal
    desk: AlertDesk
    conversations: Conversations
    wrap_up: WrapUp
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

        store = Store(
            settings.redis_url or await stack.enter_async_context(_private_store(settings))
        )
        stack.push_async_callback(store.close)
        people, calls, alerts, jobs = People(store), Calls(store), AlertBook(store), Jobs(store.url)
        journal = Journal(Spool(settings.data_dir / "spool"), calls, alerts, jobs)
        desk = AlertDesk(store, alerts, journal)
        conversations = Conversations(settings, bot, people, calls, journal, desk)
        wrap_up = WrapUp(people, calls, jobs, settings.language)
        switchboard = Switchboard(settings, keys, carriers, speech, conversations, calls, journal)
        dialler = Dialler(
            settings, carriers, people, calls, journal, conversations, can_speak=speech is not None
        )

        try:
            await store.run("PING")
        except StoreDown as error:
            log.warning("Starting without the store: calls will be answered and spooled. %s", error)
        await desk.recover()
        duties = Background()
        stack.push_async_callback(duties.stop)
        duties.repeat(jobs.work, 1)
        duties.repeat(journal.replay, 0.5)
        duties.repeat(desk.listen, 0.5)
        duties.repeat(desk.refresh, 5)
        duties.repeat(partial(_sweep, conversations, journal, wrap_up), 5)
        stack.push_async_callback(jobs.finish, 3)
        stack.push_async_callback(dialler.close)
        yield Gateway(
            settings,
            public_url,
            keys,
            bot,
            store,
            people,
            calls,
            alerts,
            journal,
            desk,
            conversations,
            wrap_up,
            speech,
            carriers,
            switchboard,
            dialler,
        )


async def _sweep(conversations: Conversations, journal: Journal, wrap_up: WrapUp) -> None:
    await conversations.renew_leases()  # first, or after an outage our own calls would look dead
    if not await journal.backlog():  # or a call could be wrapped up without its spooled turns
        await wrap_up.sweep()


@asynccontextmanager
async def _private_store(settings: Settings) -> AsyncIterator[str]:
    server = StoreServer(settings.data_dir, await asyncio.to_thread(store_program, log.info))
    watch = Background()
    try:
        await asyncio.to_thread(server.join)
        watch.repeat(partial(asyncio.to_thread, server.revive), 1)
        yield server.url
    finally:
        await watch.stop()
        await asyncio.to_thread(server.leave)
