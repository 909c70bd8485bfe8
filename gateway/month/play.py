"""Plays the month through a real gateway, on a throwaway store with its clock put forward."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from gateway.alerts.alert import Alert
from gateway.embedding import Companion
from gateway.month.life import Actor, Day, Life
from gateway.service import Gateway, open_gateway
from gateway.settings import Settings
from memory.basics import pretend_it_is
from memory.call_log import Turn

CALLER = "user:month"

_FIRST_WEEK, _CALL_TIME = 7, time(9)  # her story is set in late winter
_MOST_TURNS = 30


@dataclass(frozen=True)
class Played:
    day: Day
    at: datetime
    turns: list[Turn]
    alerts: list[Alert]  # raised that day
    summary: str
    mood: float


async def play(life: Life, days: int, usual: Settings) -> AsyncIterator[Played]:
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="kinline-demo-")))
        models = usual.model_dump(include={"models_dir", "encoder"})
        settings = Settings(data_dir=folder, region=life.region, **models)
        gateway = await stack.enter_async_context(open_gateway(settings, "", None, speaks=False))
        await gateway.records.profiles.enrol(gateway.records.who(CALLER), life.caller)
        actor, zone = Actor(life), ZoneInfo(life.caller.timezone or "UTC")
        year = datetime.now(UTC).year + 1
        monday = date.fromisocalendar(year, _FIRST_WEEK, 1)
        for number, day in enumerate(life.days[:days]):
            at = datetime.combine(monday + timedelta(number), _CALL_TIME, zone)
            with pretend_it_is(at):
                played = await _play_day(gateway, actor, day, at)
            yield played


async def _play_day(gateway: Gateway, actor: Actor, day: Day, at: datetime) -> Played:
    records, companion = gateway.records, Companion(gateway, CALLER)
    who = records.who(CALLER)
    await companion.greet()
    (conversation,) = gateway.conversations.under_way_with(
        (await records.people.get(who)).caller.id
    )
    turns = list(conversation.scene.turns)
    for line in islice([day.crisis] if day.crisis else actor.lines(day, turns), _MOST_TURNS):
        await companion.chat(line)
        turns[:] = conversation.scene.turns
    await companion.end()
    alerts = [alert for alert in await records.desk.unresolved() if alert.created_at >= at]
    for alert in alerts:
        if not alert.reviews:
            await records.desk.resolve(alert.id, "Visited", "The nurse")
    await records.alerts.sweep()
    person = await records.people.get(who)
    return Played(day, at, turns, alerts, person.last_calls[0].summary, person.mood or 0)
