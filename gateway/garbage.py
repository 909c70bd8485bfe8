"""Chooses when Python looks through all its objects for garbage, since everything stops meanwhile.

Python does so whenever they have grown by a quarter. With thousands of chats that takes most of a
second, and finds nothing. Old garbage comes from conversations that have ended, so we count those.
"""

import asyncio
import gc
from time import monotonic
from typing import NoReturn

from gateway.load import Load

_FEWEST_ENDED = 50
_AT_LEAST_EVERY_SECONDS = 600
_NEVER = 2**30


async def collect_sparingly(load: Load) -> NoReturn:
    """It changes the whole process, so it is for `kinline serve` and not for the library."""
    gc.freeze()  # what has been loaded is here to stay
    gc.set_threshold(*gc.get_threshold()[:2], _NEVER)
    while True:
        ended, due = load.ended, monotonic() + _AT_LEAST_EVERY_SECONDS
        while load.ended - ended < max(_FEWEST_ENDED, *load.live.values()) and monotonic() < due:  # noqa: ASYNC110
            await asyncio.sleep(1)
        gc.collect()
