"""Keeps the escalation plan: in the store, and as a copy on disk for when the store is down."""

import asyncio
import logging
from pathlib import Path

from pydantic import ValidationError

from gateway.alerts.plan import DEFAULT_LADDER, Plan
from gateway.files import replace
from memory.errors import BadInput
from memory.phones import read_field
from memory.store import Store

log = logging.getLogger(__name__)

_KEY = "kinline:escalation"


class Plans:
    def __init__(self, store: Store, copy: Path, region: str) -> None:
        self._store, self._copy, self._region = store, copy, region
        self.current = Plan()
        self._text: str | None = None
        self._changing = asyncio.Lock()

    async def recover(self) -> None:
        """At start-up, before the store has answered."""
        try:
            text = await asyncio.to_thread(self._copy.read_text, "utf-8")
            self.current, self._text = Plan.model_validate_json(text), text
        except FileNotFoundError:
            pass
        except (OSError, UnicodeError, ValidationError):
            log.error("%s cannot be read. It will be written again from the store.", self._copy)

    async def refresh(self) -> Plan:
        async with self._changing:
            text = await self._store.run("GET", _KEY) or "{}"
            if text != self._text:
                self.current, self._text = Plan.model_validate_json(text), text
                try:
                    await asyncio.to_thread(replace, self._copy, text.encode())
                except OSError as error:
                    log.error("No copy of the escalation plan could be kept: %s", error)
        return self.current

    async def save(self, plan: Plan) -> Plan:
        for index, responder in enumerate(plan.responders):
            if responder.phone:
                number = read_field(responder.phone, self._region, f"responders.{index}.phone")
                responder.phone = number.e164
                responder.extension = number.extension or responder.extension
        await self._store.run("SET", _KEY, plan.model_dump_json(exclude_defaults=True))
        return await self.refresh()

    def check_ladder(self, name: str | None) -> None:
        if name and name not in (known := dict.fromkeys([DEFAULT_LADDER, *self.current.ladders])):
            raise BadInput(f"ladder: there is no {name!r}; use one of {', '.join(known)}")
