"""What each record in a backup becomes: left out if erased, or else made fit to go on from now."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from gateway.alerts import book
from gateway.alerts.alert import Alert, Climb, Moment
from gateway.backup.keys import ALERT, CALL, PERSON, kind_of, parts_of
from gateway.backup.keyspace import Keys, writing
from memory.archive import taken_up
from memory.basics import now
from memory.call import Call
from memory.call_log import Turn
from memory.calls import OPEN_CALLS, WORDED_CALLS, calls_key
from memory.people import EVERYONE, address_key
from memory.person import Person
from memory.store import Write
from memory.tombstones import Erasures
from memory.wakes import WAKES


@dataclass
class Revival:
    erasures: Erasures
    restored: Counter[str] = field(default_factory=Counter)  # by kind of key
    left_out: Counter[str] = field(default_factory=Counter)
    reopened: int = 0

    def writes(self, keys: Keys) -> Iterator[Write]:
        """For the records on one line, with their parts and their places in the indexes."""
        revivers = {PERSON: self._person, CALL: self._call, ALERT: self._alert}
        for key in keys:
            if (kind := kind_of(key)) not in revivers:
                continue
            fields, parts = dict(keys[key]), {p: keys[p] for p in parts_of(key) if p in keys}
            if (filing := revivers[kind](fields, parts)) is None:
                self.left_out[kind] += 1
                continue
            self.restored[kind] += 1
            for name, value in (parts | {key: fields}).items():
                yield "DEL", name  # a scan may have met it twice
                yield from writing(name, value)
            yield from filing

    def _person(self, fields: dict[str, str], _: Keys) -> list[Write] | None:
        if not (person := Person.unpack(fields)) or self.erasures.cover(person.caller.id):
            return None
        caller, diary = person.caller, taken_up(person.caller, person.diary)
        fields["diary"] = diary.model_dump_json()
        filing: list[Write] = [("ZADD", EVERYONE, caller.created_at.timestamp(), caller.id)]
        filing += [("SADD", address_key(each), caller.id) for each in caller.addresses]
        if diary.wake_at:
            filing.append(("ZADD", WAKES, diary.wake_at.timestamp(), caller.id))
        if person.open_alerts or person.in_question:
            # So that the sweep matches their record to their alerts.
            filing.append(("SADD", book.UNNOTED, caller.id))
        return filing

    def _call(self, fields: dict[str, str], parts: Keys) -> list[Write] | None:
        call, cover = Call.unpack(fields), self.erasures.cover
        if not call or cover(call.who.id) or cover(call.id, call.created_at):
            return None
        filing: list[Write] = []
        if call.who.subject:
            filing.append(("SADD", calls_key(call.who.subject), call.id))
        if not call.wrapped_up:
            _end(call, [each for turns in parts.values() for each in turns.values()])
            fields |= call.pack()
            filing.append(("ZADD", OPEN_CALLS, 0, call.id))
        elif call.prompt_context or parts:
            filing.append(("ZADD", WORDED_CALLS, call.created_at.timestamp(), call.id))
        return filing

    def _alert(self, fields: dict[str, str], _: Keys) -> list[Write] | None:
        alert, cover = Alert.unpack(fields), self.erasures.cover
        if not alert or cover(alert.caller.id) or cover(alert.id, alert.created_at):
            return None
        alert.to_ring = [each for each in alert.to_ring if not cover(each.id)]
        alert.deliveries = [e.ended("canceled") if e.due_at else e for e in alert.deliveries]
        alert.due_at = None
        filing: list[Write] = [
            ("ZADD", book.ALL, alert.created_at.timestamp(), alert.id),
            ("SADD", book.about_key(alert.about), alert.id),
        ]
        if alert.state != "resolved":
            filing.append(("SADD", book.UNRESOLVED, alert.id))
            if alert.caller.id:
                filing.append(("SADD", book.UNNOTED, alert.caller.id))
            if alert.level != "concern" and not alert.test:
                _reopen(alert)
                self.reopened += 1
        fields |= alert.pack()
        return filing


def _end(call: Call, turns: list[str]) -> None:
    """Or the wrap-up would take it for a line that has only just dropped, and ring them back."""
    if call.answered_at and not call.ended_at:
        times = (Turn.model_validate_json(each).at for each in turns)
        call.ended_at = max(filter(None, times), default=call.answered_at)


def _reopen(alert: Alert) -> None:
    """Nobody knows how it ended. From the ladder's foot, or every step would fall due at once."""
    climb = Climb.starting(now(), alert.climb.cause)
    climb.danger_at = alert.climb.danger_at  # so that a resolution in a spool still closes it
    alert.climb, alert.state, alert.revision = climb, "open", alert.revision + 1
    alert.acknowledged_by = alert.acknowledged_at = None
    alert.timeline.append(Moment(at=climb.since, event="reopened", detail="restored from a backup"))
