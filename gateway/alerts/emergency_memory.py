"""The pinned memory of an emergency, by which the next call asks after it."""

from gateway.alerts.alert import Alert
from memory import shelf
from memory.basics import now
from memory.dossier import Dossier
from memory.memories import ALERT, NewMemory, Source
from memory.text import join
from personas.languages import packs

_MOST_CURRENT = 3  # older ones stay in the history


async def remember_emergency(alert: Alert, dossier: Dossier) -> None:
    """It is saved again on resolving, since a ring-back in the crisis would have used it up."""
    stage = f"{alert.id}:{alert.hidden}:{alert.state == 'resolved'}:{len(alert.emergency_kinds)}"
    if not alert.emergency_kinds or not await dossier.is_first(stage):
        return
    key = f"emergency_{alert.id[-8:]}"
    async with shelf.changing(dossier) as memories:
        if alert.hidden:
            for memory in [each for each in memories.by_id.values() if each.key == key]:
                memories.forget(memory, keep_bounds=False)
        elif memories.room:
            memories.save(_memory(alert, dossier, key), now())
            ours = [each for each in memories.listed() if each.source.by == ALERT]
            for memory in ours[_MOST_CURRENT:]:
                memories.retire(memory, now())


def _memory(alert: Alert, dossier: Dossier, key: str) -> NewMemory:
    """It has none of their words, which may hold a door code."""
    pack, local = packs()[alert.language], dossier.person.caller.local(alert.created_at)
    names = (pack.phrases.crisis_names[kind] for kind in alert.emergency_kinds)
    crises = pack.say("list_separator").join(names)
    raised = pack.paging.say("memory", time=f"{local:%Y-%m-%d %H:%M}", crises=crises)
    return NewMemory(
        content=join([raised, pack.paging.say("memory_over") if alert.state == "resolved" else ""]),
        key=key,
        importance=10,
        tags=["emergency", *alert.emergency_kinds],
        pinned=True,
        date=local.date(),
        follow_up=local.date(),
        source=Source(by=ALERT, call_id=alert.call_id),
    )
