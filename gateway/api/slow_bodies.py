"""Gives up on a request whose body has stalled, whichever handler is reading it."""

import asyncio

from aiohttp import web

from gateway.api.requests import Handler

SECONDS, LEAST_BYTES = 10, 10 * 2**10


class _Stalled(TimeoutError):
    """aiohttp reads on after the answer, and stays quiet only about a timeout."""


@web.middleware
async def refuse_slow_bodies(request: web.Request, handler: Handler) -> web.StreamResponse:
    if request.content.is_eof():
        return await handler(request)
    watch = asyncio.create_task(_watch(request))
    try:
        return await handler(request)
    except _Stalled:
        raise web.HTTPRequestTimeout from None
    finally:
        watch.cancel()


async def _watch(request: web.Request) -> None:
    body, before = request.content, -LEAST_BYTES
    while not body.is_eof() and body.total_bytes - before >= LEAST_BYTES:
        before = body.total_bytes
        await asyncio.sleep(SECONDS)
    if not body.is_eof():
        body.set_exception(_Stalled())
