"""Whether the gateway is well, and which engine does what."""

from aiohttp import web

from gateway import __version__
from gateway.api.operations import Operation
from gateway.api.requests import gateway_of, respond
from memory.errors import Refused, StoreDown
from memory.store import within

routes = web.RouteTableDef()

CHALLENGE = "Kinline-Doctor"  # a header with a token, which only its own installation can read


@routes.get("/health")
@routes.get("/v1/health")
@Operation("Say whether the gateway is well, and which engine does what")
async def health(request: web.Request) -> web.Response:
    """200 even without the store: calls are still answered, so traffic should keep coming."""
    gateway, store = gateway_of(request), "up"
    try:
        async with within(1):
            await gateway.records.store.run("PING")
    except StoreDown:
        store = "down"
    mute = gateway.speech is None and any(each.needs_speech for each in gateway.carriers.values())
    screener = gateway.records.screener
    failing = store == "down" or mute or screener.failing or gateway.replier.failing
    draining = gateway.records.load.draining
    return respond(
        {
            "status": "draining" if draining else "degraded" if failing else "ok",
            "version": __version__,
            "store": store,
            "spooled_writes": await gateway.records.journal.backlog(),
            "conversations": len(gateway.conversations),
            "carriers": list(gateway.carriers),
            "speech": gateway.speech.description if gateway.speech else "none",
            "dialogue": gateway.replier.name,
            "dialogue_failed": gateway.replier.failing,
            "screening": screener.description,
            "screening_failed": sorted(screener.failing),
            "notifiers": sorted(gateway.escalation.channels),
            "search": gateway.records.finder.description,
            **_answer_challenge(request),
        },
        503 if draining else 200,
    )


def _answer_challenge(request: web.Request) -> dict[str, bool]:
    if CHALLENGE not in request.headers:
        return {}
    try:
        gateway_of(request).keys.verify("doctor", request.headers[CHALLENGE])
    except Refused:
        return {"yours": False}
    return {"yours": True}
