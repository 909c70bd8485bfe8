"""A small record that every replica holds in memory, and on disk for when the store is down."""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from gateway.files import replace
from memory.store import CHANGE_SECONDS, Store, within

log = logging.getLogger(__name__)

Shape = TypeVar("Shape", bound=BaseModel)

_REPLACE = """
if (redis.call('GET', KEYS[1]) or '{}') ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2])
return 1
"""


class Mirror(Generic[Shape]):
    def __init__(self, store: Store, key: str, copy: Path, shape: type[Shape]) -> None:
        self._store, self._key, self._copy, self._shape = store, key, copy, shape
        self.current = shape()
        self._text: str | None = None
        self._reading = asyncio.Lock()

    async def recover(self) -> None:
        """At start-up, before the store has answered."""
        try:
            text = await asyncio.to_thread(self._copy.read_text, "utf-8")
            self.current, self._text = self._shape.model_validate_json(text), text
        except FileNotFoundError:
            pass
        except (OSError, UnicodeError, ValidationError):
            log.error("%s cannot be read. It will be written again from the store.", self._copy)

    async def refresh(self) -> Shape:
        async with self._reading:
            if (text := await self._store.run("GET", self._key)) is None:
                text = self._text or "{}"
                if text != "{}":  # the store has lost it
                    await self._store.run("SET", self._key, text, "NX")
            if text != self._text:
                self.current, self._text = self._shape.model_validate_json(text), text
                try:
                    await asyncio.to_thread(replace, self._copy, text.encode())
                except OSError as error:
                    log.error("%s could not be written: %s", self._copy, error)
        return self.current

    async def change(self, edit: Callable[[Shape], Shape]) -> Shape:
        """`edit` is asked again if somebody else gets there first."""
        async with within(CHANGE_SECONDS):
            while True:
                await self.refresh()  # which puts back what the store has lost
                old = self._text or "{}"
                new = edit(self._shape.model_validate_json(old))
                text = new.model_dump_json(exclude_defaults=True)
                if await self._store.run("EVAL", _REPLACE, 1, self._key, old, text):
                    return await self.refresh()
