"""The store and all that is built straight on it. A gateway adds conversations to this."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial

from gateway.alerts.book import AlertBook
from gateway.alerts.copies import Copies
from gateway.alerts.desk import AlertDesk
from gateway.alerts.plans import Plans
from gateway.alerts.standby import Standby
from gateway.background import Background
from gateway.cast import Cast
from gateway.compaction import Compaction
from gateway.conversation.wrap_up import WrapUp
from gateway.events import Events
from gateway.jobs import Jobs
from gateway.journal import Journal
from gateway.records.custody import Custody
from gateway.records.forgetter import Forgetter
from gateway.records.profiles import Profiles
from gateway.records.remembered import Remembered
from gateway.records.reported_calls import ReportedCalls
from gateway.records.versions import Versions
from gateway.screener import Screener
from gateway.settings import Settings
from gateway.spool import Spool
from gateway.store_program import store_program
from gateway.store_server import StoreServer
from memory.callers import Handle
from memory.calls import Calls
from memory.errors import BadInput, StoreDown
from memory.people import People
from memory.search.finder import Finder
from memory.store import Store

log = logging.getLogger(__name__)


@dataclass
class Records:
    settings: Settings
    store: Store
    screener: Screener
    cast: Cast

    def __post_init__(self) -> None:
        settings, store = self.settings, self.store
        self.people, self.calls, self.jobs = People(store), Calls(store), Jobs(store.url)
        people, calls = self.people, self.calls
        self.alerts, self.finder = AlertBook(people), Finder(people)
        self.compaction = Compaction(store, private=not settings.redis_url)
        self.forgetter = Forgetter(people, calls, self.finder, self.compaction)
        self.events, self.standby = Events(settings.webhook, people, calls), Standby(people)
        self.plans = Plans(store, settings.data_dir / "escalation.json", settings.region)
        spool = Spool(settings.data_dir / "spool")
        self.journal = Journal(
            spool, people.tombstones, calls, self.alerts, self.jobs, self.forgetter, self.events
        )
        copies = Copies(settings.data_dir / "alerts")
        self.desk = AlertDesk(
            store, self.alerts, self.journal, copies, webhook=bool(settings.webhook.url)
        )
        self.wrap_up = WrapUp(
            settings, people, calls, self.alerts, self.desk, self.jobs, self.events
        )

        self.profiles = Profiles(people, self.plans, settings.region)
        self.versions = Versions(people)
        self.remembered = Remembered(people, calls, self.finder, self.forgetter)
        self.reported_calls = ReportedCalls(
            settings, people, self.wrap_up, self.desk, self.screener, self.cast
        )
        self.custody = Custody(
            people,
            calls,
            self.alerts,
            self.desk,
            self.journal,
            self.finder,
            self.forgetter,
            self.compaction,
        )

    def who(self, typed: str) -> Handle:
        if not isinstance(typed, str):
            raise BadInput("caller: it must be text, such as '+12025550123'")
        return Handle.read(typed, self.settings.region)


@asynccontextmanager
async def open_records(settings: Settings) -> AsyncIterator[Records]:
    """Safe beside a running gateway. It runs no jobs and answers no calls."""
    async with AsyncExitStack() as stack:
        screener, cast = await asyncio.to_thread(lambda: (Screener(settings), Cast(settings)))
        store = Store(
            settings.redis_url or await stack.enter_async_context(_private_store(settings))
        )
        stack.push_async_callback(store.close)
        records = Records(settings, store, screener, cast)
        stack.push_async_callback(screener.close)
        stack.push_async_callback(records.finder.close)
        await records.desk.recover()
        yield records
        with suppress(StoreDown):
            await records.compaction.run_if_due()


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
