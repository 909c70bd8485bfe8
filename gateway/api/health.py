"""Whether the gateway is well, and which engine does what."""

from aiohttp import web

from gateway import __version__
from gateway.api.requests import gateway_of, respond
from memory.errors import StoreDown
from memory.store import within

routes = web.RouteTableDef()


@routes.get("/health")
@routes.get("/v1/health")
async def health(request: web.Request) -> web.Response:
    """200 even without the store: calls are still answered, so traffic should keep coming."""
    gateway, store = gateway_of(request), "up"
    try:
        async with within(1):
            await gateway.records.store.run("PING")
    except StoreDown:
        store = "down"
    mute = gateway.carriers and gateway.speech is None
    screener = gateway.records.screener
    return respond(
        {
            "status": "degraded" if store == "down" or mute or screener.failing else "ok",
            "version": __version__,
            "store": store,
            "spooled_writes": await gateway.records.journal.backlog(),
            "conversations": len(gateway.conversations),
            "carriers": list(gateway.carriers),
            "speech": gateway.speech.description if gateway.speech else "none",
            "dialogue": gateway.bot.name,
            "screening": screener.description,
            "screening_failed": sorted(screener.failing),
            "notifiers": sorted(gateway.escalation.channels),
            "search": gateway.records.finder.description,
        }
    )
