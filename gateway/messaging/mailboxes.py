"""Where a sender's messages wait until they have been answered.

    kinline:{mail}:box:DIGEST  one sender's messages, and which replica is answering them
    kinline:{mail}:due         senders with messages, by when another replica may take them up

What the store cannot take waits on this machine's disk, and is answered from there.
"""

import logging
from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import timedelta

from pydantic import BaseModel, TypeAdapter, ValidationError

from adapters.chat.messenger import Incoming
from gateway.spool import Spool
from memory.basics import Record, Timestamp, new_id, now, stable_id
from memory.callers import Handle
from memory.errors import StoreDown, Unavailable
from memory.store import Store, Write, within
from memory.tombstones import Tombstones

log = logging.getLogger(__name__)

LEASE_SECONDS = 10
STORE_SECONDS = 1
MOST_WAITING = 100

_DUE, _ARRIVED = "kinline:{mail}:due", "kinline:mail-arrived"
_KEPT_EMPTY_SECONDS = 86_400
_SWEEP_BATCH = 200
_MOST_REMEMBERED = 2000
_MESSAGE = TypeAdapter(Incoming)


class Thread(BaseModel):
    """How a sender's chat stands, which tells what their next "no" is an answer to."""

    spoke_at: Timestamp | None = None  # when it last wrote to them
    watching: bool = False  # they are in a crisis, or owe the answer to a safety question


class _Mailbox(Record):
    messages: list[Incoming] = []
    holder: str | None = None
    held_until: Timestamp | None = None
    thread: Thread = Thread()


class Mailboxes:
    def __init__(self, store: Store, tombstones: Tombstones, spool: Spool) -> None:
        self._store, self._tombstones, self._spool = store, tombstones, spool
        self._replica = new_id("replica")
        self._spooled: dict[str, Incoming] = {}  # by file
        # A write that timed out may land after its message has been answered from the disk.
        self._struck: deque[str] = deque(maxlen=_MOST_REMEMBERED)

    async def put(self, message: Incoming) -> None:
        """Raises Unavailable if the mailbox is full, or if nothing can keep the message."""

        def add(box: _Mailbox) -> None:
            if all(each.key != message.key for each in box.messages):
                _check_room(box.messages)
                box.messages.append(message)

        try:
            await self._change(message.sender, add)
        except StoreDown:
            return await self._put_on_disk(message)
        with suppress(StoreDown):  # the holder will find it when it renews its lease
            async with within(STORE_SECONDS):
                await self._store.publish(_ARRIVED, message.sender)
        return None

    async def hold(self, sender: str, thread: Thread | None = None) -> list[Incoming]:
        """Take or renew the lease, if no other replica has it. Returns what is ours to answer."""

        def claim(box: _Mailbox) -> None:
            if box.holder == self._replica or not box.held_until or box.held_until < now():
                box.holder = self._replica
                box.held_until = now() + timedelta(seconds=LEASE_SECONDS)
                box.thread = thread or box.thread

        stored: list[Incoming] = []
        with suppress(StoreDown):
            box = await self._change(sender, claim)
            stored = box.messages if box.holder == self._replica else []
        return sorted([*stored, *self._on_disk(sender).values()], key=lambda each: each.at)

    async def strike(self, sender: str, keys: Collection[str], thread: Thread | None) -> None:
        """These have been dealt with."""
        self._struck += keys
        for name, message in self._on_disk(sender).items():
            if message.key in keys:
                await self._take_off_disk(name)
        await self.hold(sender, thread)

    async def release(self, sender: str) -> None:
        def let_go(box: _Mailbox) -> None:
            if box.holder == self._replica:
                box.holder, box.held_until, box.thread.watching = None, None, False

        with suppress(StoreDown):  # the lease will lapse
            await self._change(sender, let_go)

    async def thread(self, sender: str) -> Thread:
        with suppress(StoreDown):
            async with within(STORE_SECONDS):
                return (await self._store.read(_key(sender), _Mailbox) or _Mailbox()).thread
        return Thread()

    async def unattended(self) -> set[str]:
        """The senders whose messages may have nobody to answer them."""
        senders = {message.sender for message in self._spooled.values()}
        with suppress(StoreDown):
            async with within(STORE_SECONDS):
                due = ("ZRANGEBYSCORE", _DUE, 0, now().timestamp(), "LIMIT", 0, _SWEEP_BATCH)
                senders.update(await self._store.run(*due))
        return senders

    async def listen(self, arrived: Callable[[str], None]) -> None:
        await self._store.listen(_ARRIVED, arrived)

    async def recover(self) -> None:
        """Take up what an earlier run left on the disk."""
        for name, message in (await self._read_disk()).items():
            self._spooled[name] = message
            with suppress(StoreDown):
                async with within(STORE_SECONDS):
                    if await self._tombstones.predates(Handle.at(message.sender), message.at):
                        await self._take_off_disk(name)

    async def erase(self, subjects: Collection[str]) -> None:
        for name, message in (await self._read_disk()).items():
            if message.sender in subjects:
                await self._take_off_disk(name)
        for subject in subjects:
            await self._store.run("DEL", _key(subject))
            await self._store.run("ZREM", _DUE, subject)

    async def _change(self, sender: str, change: Callable[[_Mailbox], None]) -> _Mailbox:
        key = _key(sender)

        async def decide(stored: _Mailbox | None, writes: list[Write]) -> _Mailbox:
            box = stored or _Mailbox()
            box.messages = [each for each in box.messages if each.key not in self._struck]
            change(box)
            if box.messages:
                due = (box.held_until or now()).timestamp()
                writes += [("ZADD", _DUE, due, sender), ("PERSIST", key)]
            else:
                writes += [("ZREM", _DUE, sender), ("EXPIRE", key, _KEPT_EMPTY_SECONDS)]
            return box

        async with within(STORE_SECONDS):
            return await self._store.change(key, _Mailbox, decide)

    def _on_disk(self, sender: str) -> dict[str, Incoming]:
        return {name: each for name, each in self._spooled.items() if each.sender == sender}

    async def _put_on_disk(self, message: Incoming) -> None:
        _check_room(self._on_disk(message.sender))
        try:
            self._spooled[await self._spool.add(_MESSAGE.dump_json(message).decode())] = message
        except OSError as error:
            log.critical("Neither the store nor the disk took a message: %s", error)
            raise Unavailable("The message could not be stored. Send it again.") from error

    async def _take_off_disk(self, name: str) -> None:
        self._spooled.pop(name, None)
        await self._spool.remove(name)

    async def _read_disk(self) -> dict[str, Incoming]:
        found = {}
        for name in await self._spool.names():
            try:
                if content := await self._spool.read(name):
                    found[name] = _MESSAGE.validate_json(content)
            except ValidationError:
                log.error("A spooled message is kept as %s", await self._spool.set_aside(name))
        return found


def _check_room(waiting: Collection[object]) -> None:
    if len(waiting) >= MOST_WAITING:
        reason = f"This sender has {MOST_WAITING} messages waiting. Send it again later."
        raise Unavailable(reason, code="mailbox_full")


def _key(sender: str) -> str:
    return f"kinline:{{mail}}:box:{stable_id('sender', sender)}"
