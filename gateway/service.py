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
from gateway.bots import choose_bot
from gateway.carriers import open_carriers
from gateway.conversation.conversations import Conversations
from gateway.conversation.replier import Replier
from gateway.conversation.switchboard import Switchboard
from gateway.encoding import equip
from gateway.heartbeat import BEAT_SECONDS, Heartbeat
from gateway.keys import Keys
from gateway.messaging.inbox import Inbox
from gateway.messengers import open_messengers
from gateway.outreach.dialler import Dialler
from gateway.outreach.scheduler import MEND_SECONDS, TICK_SECONDS, Scheduler
from gateway.outreach.texts import Texts
from gateway.pagers import Pagers
from gateway.records.records import Records, open_records
from gateway.settings import Settings
from gateway.speech import Speech, SpeechOnDemand, open_speech
from gateway.staff.sessions import Sessions
from gateway.store_risks import warn_of_risks
from memory.errors import StoreDown
from memory.store import within
from personas.bot import Bot
from personas.facts.classifier import shipped as fact_weights
from personas.languages import packs
from personas.model.classifier import shipped as guard_weights
from personas.pickups import shipped as pickup_weights

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Gateway:
    settings: Settings
    public_url: str
    keys: Keys
    replier: Replier
    records: Records
    conversations: Conversations
    speech: Speech | None
    carriers: dict[str, Carrier]
    switchboard: Switchboard
    dialler: Dialler
    screens: Screens
    escalation: Escalation
    answers: Answers
    texts: Texts
    scheduler: Scheduler
    sessions: Sessions
    speech_on_demand: SpeechOnDemand
    inbox: Inbox


@asynccontextmanager
async def open_gateway(
    settings: Settings, public_url: str, bot: Bot | None, *, speaks: bool = True
) -> AsyncIterator[Gateway]:
    """One that does not speak fetches no model and rings no caller. It does page responders."""
    async with AsyncExitStack() as stack:
        keys = await asyncio.to_thread(Keys, settings)
        http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        await stack.enter_async_context(http)
        carriers = open_carriers(settings, public_url, http)
        speech = None
        if speaks and any(each.needs_speech for each in carriers.values()):
            speech = await stack.enter_async_context(open_speech(settings, http))

        records = await stack.enter_async_context(open_records(settings))
        await equip(records, download=speaks)
        await records.screener.warm_up()
        await asyncio.to_thread(list, map(fact_weights, packs()))
        await asyncio.to_thread(list, map(pickup_weights, packs()))
        llm = settings.llm
        model = ChatModel(http, llm.url, llm.model, llm.key, llm.options) if llm.url else None
        records.screener.model = model if settings.second_opinion else None
        converses = not settings.second_opinion if llm.converse is None else llm.converse
        model = records.wrap_up.model = model if converses else None
        await asyncio.to_thread(list, map(guard_weights, packs() if model else ()))
        replier = Replier(bot or choose_bot(settings, model, http), settings.reply_seconds)
        conversations = Conversations(settings, replier, records)
        switchboard = Switchboard(settings, keys, carriers, speech, conversations, records)
        dialler = Dialler(carriers, records, conversations, can_speak=speech is not None)

        screens = Screens(records.store, records.desk)
        pagers = Pagers(carriers)
        notifiers = open_notifiers(settings, pagers, http)
        answers = Answers(records.desk, carriers)
        texts, on_demand = Texts(records, answers.texted), SpeechOnDemand(settings, http, speech)
        messengers = open_messengers(settings, public_url, http)
        gateway = Gateway(
            settings,
            public_url,
            keys,
            replier,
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
            answers,
            texts,
            Scheduler(records, dialler, pagers),
            Sessions(keys, records.accounts, records.store),
            on_demand,
            Inbox(messengers, records, conversations, texts, on_demand),
        )
        stack.push_async_callback(gateway.speech_on_demand.close)
        await _catch_up(gateway)
        stack.enter_context(records.desk.watch(screens.show))
        stack.enter_context(records.desk.watch(gateway.escalation.see_alert))
        stack.push_async_callback(conversations.close)
        stack.push_async_callback(switchboard.close)
        stack.push_async_callback(dialler.close)
        stack.push_async_callback(gateway.escalation.close)
        stack.push_async_callback(gateway.scheduler.close)
        duties = _start_duties(gateway, http)
        stack.push_async_callback(duties.stop)
        if speaks:
            duties.repeat(DroppedLines(records.desk, dialler.ring_back).follow_up, 0.5)
            duties.repeat(gateway.scheduler.tick, TICK_SECONDS)
            duties.repeat(gateway.scheduler.mend, MEND_SECONDS)
        stack.push_async_callback(records.jobs.finish, 3)
        stack.push_async_callback(gateway.inbox.close)
        if speaks:
            await gateway.inbox.start()
        yield gateway


async def _catch_up(gateway: Gateway) -> None:
    try:
        async with within(1):
            await gateway.records.plans.refresh()
            await gateway.records.accounts.refresh()
            await gateway.records.aliases.read()
    except StoreDown as error:
        log.warning("Starting without the store: calls will be answered and spooled. %s", error)


def _start_duties(gateway: Gateway, http: aiohttp.ClientSession) -> Background:
    duties, settings = Background(), gateway.settings
    records, conversations = gateway.records, gateway.conversations
    if settings.redis_url:
        duties.persist(partial(warn_of_risks, records.store), 1)
    duties.repeat(records.load.measure, 0)
    duties.repeat(conversations.listen, 0.5)
    duties.repeat(records.latency.flush, 1)
    duties.repeat(records.store.check_format, 1)
    duties.repeat(records.erasures.keep, 60)
    duties.repeat(partial(_work, records), 1)
    duties.repeat(records.journal.replay, 0.5)
    duties.repeat(partial(records.forgetter.listen, conversations.take_notice), 0.5)
    duties.repeat(partial(_sweep, records, conversations), 5)
    duties.repeat(records.compaction.run_if_due, 60)
    duties.repeat(partial(records.custody.expire, settings.transcript_days), 3600)

    duties.repeat(records.desk.listen, 0.5)
    duties.repeat(records.desk.refresh, 5)
    duties.repeat(records.desk.keep_copies, 0.5)
    duties.repeat(records.plans.refresh, 1)
    duties.repeat(records.accounts.refresh, 1)
    duties.repeat(records.audit.flush, 0.25)
    duties.repeat(records.standby.listen, 0.5)
    duties.repeat(records.standby.catch_up, 0.01)
    duties.repeat(gateway.escalation.sweep, 0.25)
    duties.repeat(gateway.screens.announce, ANNOUNCE_SECONDS)
    duties.repeat(gateway.screens.beat, HEARTBEAT_SECONDS)
    if webhook := open_webhook(settings, http):
        duties.repeat(partial(records.events.send_due, webhook), 0.25)
    if url := settings.heartbeat_url:
        duties.repeat(Heartbeat(http, url, records, gateway.escalation).beat, BEAT_SECONDS)
    return duties


async def _work(records: Records) -> None:
    await records.store.check_format()  # jobs have a connection of their own, which would not
    await records.jobs.work()


async def _sweep(records: Records, conversations: Conversations) -> None:
    await conversations.renew_leases()  # first, or after an outage our own calls would look dead
    if (
        not await records.journal.backlog()
    ):  # or a call could be wrapped up without its spooled turns
        await records.wrap_up.sweep()
    await records.alerts.sweep()
