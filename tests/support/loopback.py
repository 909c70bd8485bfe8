"""Stand-ins for hosted services, on a port of their own."""

import asyncio
import json

from aiohttp import web


class Loopback:
    async def __aenter__(self):
        app = web.Application(client_max_size=2**24)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()


class Receiver(Loopback):
    """Keeps each request, whatever it then answers."""

    def __init__(self):
        self.requests = []  # of (headers, body)
        self.statuses = []  # for the next requests
        self.hangs = False

    def routes(self):
        return [web.route("*", "/v1", self._receive)]

    @property
    def bodies(self):
        return [json.loads(body) for _, body in self.requests]

    async def _receive(self, request):
        self.requests.append((dict(request.headers), await request.read()))
        if self.hangs:
            await asyncio.Event().wait()
        return web.Response(status=self.statuses.pop(0) if self.statuses else 202)
