import asyncio
import inspect
import time


async def eventually(check, seconds=20):
    """The first truthy result of `check`, which may be async."""
    deadline = time.monotonic() + seconds
    while True:
        result = check()
        if inspect.isawaitable(result):
            result = await result
        if result:
            return result
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        await asyncio.sleep(0.02)
