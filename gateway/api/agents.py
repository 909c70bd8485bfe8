"""`POST /mcp`. The SDK serves ASGI, so each request is handed across to it, whole."""

import asyncio
from collections.abc import MutableMapping
from contextlib import suppress
from typing import Any

from aiohttp import web

from gateway.agents import require_mcp
from gateway.api.requests import GATEWAY
from gateway.background import Background
from gateway.outreach.dialler import CallRequest
from gateway.service import Gateway

Message = MutableMapping[str, Any]

_ANSWER_SECONDS = 120


def serve_agents(app: web.Application) -> None:
    bridge = _Bridge(app[GATEWAY])
    app.router.add_post("/mcp", bridge.handle)
    app.on_cleanup.append(bridge.close)


class _Bridge:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._running = gateway, Background()
        self._sessions: asyncio.Future[Any] | None = None

    async def handle(self, request: web.Request) -> web.Response:
        require_mcp()
        if self._sessions is None:  # the SDK is slow to load, and many gateways never need it
            self._sessions = asyncio.get_running_loop().create_future()
            self._running.start(self._serve(self._sessions))
        inbox: asyncio.Queue[Message] = asyncio.Queue(1)
        inbox.put_nowait({"type": "http.request", "body": await request.read()})
        sent: list[Message] = []

        async def send(message: Message) -> None:
            sent.append(message)

        headers = [(name.lower(), value) for name, value in request.raw_headers]
        scope = {
            "type": "http",
            "method": "POST",
            "path": "/mcp",
            "query_string": b"",
            "headers": headers,
        }
        async with asyncio.timeout(_ANSWER_SECONDS):
            sessions = await asyncio.shield(self._sessions)
            await sessions.handle_request(scope, inbox.get, send)
        start, *parts = sent
        return web.Response(
            status=start["status"],
            headers=[(name.decode(), value.decode()) for name, value in start["headers"]],
            body=b"".join(part.get("body", b"") for part in parts),
        )

    async def close(self, _: web.Application) -> None:
        await self._running.stop()

    async def _serve(self, ready: asyncio.Future[Any]) -> None:
        try:
            sessions = await asyncio.to_thread(self._load)
            async with sessions.run():
                ready.set_result(sessions)
                await asyncio.Event().wait()
        except Exception as error:
            with suppress(asyncio.InvalidStateError):
                ready.set_exception(error)
            raise
        finally:
            self._sessions = None

    def _load(self) -> Any:
        from mcp.server.transport_security import TransportSecuritySettings

        from gateway.agents.server import make_server
        from gateway.agents.tools import Tools

        server = make_server(Tools(self._gateway.records, self._dial))
        # The key guards this route, so it may be reached by any host name, as the others are.
        any_host = TransportSecuritySettings(enable_dns_rebinding_protection=False)
        server.streamable_http_app(
            stateless_http=True, json_response=True, transport_security=any_host
        )
        return server.session_manager

    async def _dial(self, wanted: CallRequest) -> dict[str, Any]:
        return (await self._gateway.dialler.place(wanted, None)).receipt
