"""Keeps the escalation plan, under `kinline:escalation`."""

from pathlib import Path

from gateway.alerts.plan import DEFAULT_LADDER, Plan
from gateway.mirror import Mirror
from memory.errors import BadInput
from memory.phones import read_field
from memory.store import Store


class Plans(Mirror[Plan]):
    def __init__(self, store: Store, copy: Path, region: str) -> None:
        super().__init__(store, "kinline:escalation", copy, Plan)
        self._region = region

    async def save(self, plan: Plan) -> Plan:
        for index, responder in enumerate(plan.responders):
            if responder.phone:
                number = read_field(responder.phone, self._region, f"responders.{index}.phone")
                responder.phone = number.e164
                responder.extension = number.extension or responder.extension
        return await self.change(lambda _: plan)

    def check_ladder(self, name: str | None) -> None:
        if name and name not in (known := dict.fromkeys([DEFAULT_LADDER, *self.current.ladders])):
            raise BadInput(f"ladder: there is no {name!r}; use one of {', '.join(known)}")
