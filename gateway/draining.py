"""Stopping gently: on SIGTERM a gateway takes no new calls, and lets the live ones finish.

Its port stays open meanwhile, since a nurse must still be able to take their alerts.
"""

import asyncio
import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from gateway.conversation.conversation import Conversation
from gateway.service import Gateway
from memory.basics import now

log = logging.getLogger(__name__)

CHAT_GOES_QUIET = timedelta(seconds=10)  # a chat can be taken up on another replica; a call cannot
_LOOK_SECONDS = 0.2


@contextmanager
def catching_sigterm() -> Iterator[asyncio.Event]:
    loop, terminated = asyncio.get_running_loop(), asyncio.Event()
    loop.add_signal_handler(signal.SIGTERM, terminated.set)
    try:
        yield terminated
    finally:
        loop.remove_signal_handler(signal.SIGTERM)


async def drain_when(terminated: asyncio.Event, gateway: Gateway) -> None:
    """A second SIGTERM ends the wait. Whatever is still live is then for the caller to end."""
    await terminated.wait()
    terminated.clear()
    load, seconds = gateway.records.load, gateway.settings.drain_seconds
    load.draining = True
    log.info("Taking no new calls. Live ones have %g s to finish.", seconds)
    chats = gateway.conversations.chats()

    def is_busy() -> bool:
        """A chat that opens later is waited for only while it owes an answer about safety."""
        asked = (
            each.awaiting_answer and not each.is_closed for each in gateway.conversations.chats()
        )
        return bool(load.calls) or any(map(_is_lively, chats)) or any(asked)

    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not terminated.is_set() and is_busy():  # noqa: ASYNC110 - it fades by the clock
                await asyncio.sleep(_LOOK_SECONDS)


def _is_lively(chat: Conversation) -> bool:
    last = chat.scene.turns[-1].at if chat.scene.turns else chat.call.answered_at
    return not chat.is_closed and last is not None and now() - last < CHAT_GOES_QUIET
