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
from gateway.latency import Latency
from gateway.messaging.mailboxes import Mailboxes
from gateway.outreach.lines import Lines
from gateway.records.custody import Custody
from gateway.records.erasure_copy import ErasureCopy
from gateway.records.forgetter import Forgetter
from gateway.records.profiles import Profiles
from gateway.records.remembered import Remembered
from gateway.records.reported_calls import ReportedCalls
from gateway.records.versions import Versions
from gateway.screener import Screener
from gateway.settings import Settings
from gateway.spool import Spool
from gateway.staff.accounts import Accounts
from gateway.staff.audit import Audit
from gateway.store_program import store_program
from gateway.store_server import StoreServer
from memory.aliases import SharedAliases
from memory.callers import Handle
from memory.calls import Calls
from memory.errors import BadInput, SetupNeeded, StoreDown
from memory.format import CheckedStore
from memory.people import People
from memory.search.finder import Finder
from personas.crisis.screening import Screening

log = logging.getLogger(__name__)


@dataclass
class Records:
    settings: Settings
    store: CheckedStore
    screener: Screener
    cast: Cast

    def __post_init__(self) -> None:
        settings, store = self.settings, self.store
        self.people, self.calls, self.jobs = People(store), Calls(store), Jobs(store.url)
        people, calls = self.people, self.calls
        self.alerts, self.finder = AlertBook(people), Finder(people)
        self.latency = Latency(store)
        self.load = self.screener.load
        self.aliases = SharedAliases(store)
        self.compaction = Compaction(store, private=not settings.redis_url)
        self.forgetter = Forgetter(people, calls, self.finder, self.compaction)
        self.events, self.standby = Events(settings.webhook, people, calls), Standby(people)
        self.plans = Plans(store, settings.data_dir / "escalation.json", settings.region)
        self.accounts, self.audit = Accounts(store, settings.data_dir / "staff.json"), Audit(people)
        self.lines = Lines(store, settings.most_lines, settings.calls_per_second)
        spool = Spool(settings.data_dir / "spool")
        self.journal = Journal(
            spool, people, calls, self.alerts, self.jobs, self.forgetter, self.events, self.lines
        )
        self.mailboxes = Mailboxes(store, people.tombstones, Spool(settings.data_dir / "mail"))
        copies = Copies(settings.data_dir / "alerts")
        self.desk = AlertDesk(
            store, self.alerts, self.journal, copies, webhook=bool(settings.webhook.url)
        )
        self.wrap_up = WrapUp(
            settings, people, calls, self.alerts, self.desk, self.jobs, self.events, self.cast
        )

        self.profiles = Profiles(people, self.plans, settings)
        self.versions = Versions(people)
        self.remembered = Remembered(people, calls, self.finder, self.forgetter)
        self.reported_calls = ReportedCalls(
            settings, people, self.wrap_up, self.desk, self.screener, self.cast
        )
        self.erasures = ErasureCopy(people.tombstones, settings.data_dir)
        self.custody = Custody(
            people,
            calls,
            self.alerts,
            self.desk,
            self.journal,
            self.finder,
            self.forgetter,
            self.compaction,
            self.audit,
            self.mailboxes,
            self.erasures,
        )

    def who(self, typed: str) -> Handle:
        if not isinstance(typed, str):
            raise BadInput("caller: it must be text, such as '+12025550123'")
        return Handle.read(typed, self.settings.region)

    async def screen(self, text: str) -> Screening:
        """Outside a conversation, so with the default persona's caution."""
        return await self.screener.screen(text, self.cast.default.caution_coefficient)


@asynccontextmanager
async def open_records(settings: Settings) -> AsyncIterator[Records]:
    """Safe beside a running gateway. It runs no jobs and answers no calls."""
    async with AsyncExitStack() as stack:
        screener, cast = await asyncio.to_thread(lambda: (Screener(settings), Cast(settings)))
        store = CheckedStore(await stack.enter_async_context(store_url(settings)))
        stack.push_async_callback(store.close)
        records = Records(settings, store, screener, cast)
        stack.push_async_callback(screener.close)
        stack.push_async_callback(records.finder.close)
        stack.push_async_callback(_store_audit, records.audit)
        await records.plans.recover()
        await records.accounts.recover()
        await records.desk.recover()  # the store's first use, which reads its format
        if store.objection:
            raise SetupNeeded(store.objection)
        if store.fit:
            with suppress(StoreDown):
                await records.erasures.keep()
        yield records
        with suppress(StoreDown):
            await records.compaction.run_if_due()


async def _store_audit(audit: Audit) -> None:
    try:
        await audit.flush()
    except StoreDown as error:
        log.error("The last of the audit trail could not be stored. %s", error)


@asynccontextmanager
async def store_url(settings: Settings) -> AsyncIterator[str]:
    """With no URL set, the private server runs meanwhile."""
    if settings.redis_url:
        yield settings.redis_url
        return
    server = StoreServer(settings.data_dir, await asyncio.to_thread(store_program, log.info))
    watch = Background()
    try:
        await asyncio.to_thread(server.join)
        watch.repeat(partial(asyncio.to_thread, server.revive), 1)
        yield server.url
    finally:
        await watch.stop()
        await asyncio.to_thread(server.leave)
