"""One call with its summary and turns, wherever those are now kept."""

from typing import NamedTuple

from memory import logbook
from memory.call import Call
from memory.call_log import Turn
from memory.calls import Calls
from memory.people import People


class CallRecord(NamedTuple):
    call: Call
    summary: str | None
    transcript: list[Turn] | None  # None once it has expired


async def read_call(calls: Calls, people: People, call_id: str) -> CallRecord:
    turns = await calls.turns(call_id)  # first, since wrap-up moves them to the log
    call, logged = await calls.get(call_id), None
    if call.wrapped_up and call.who.id:
        logged = await logbook.entry(await people.open(call.who), call.id)
    if logged:
        return CallRecord(call, logged.summary, logged.transcript)
    return CallRecord(call, call.summary, turns)
