"""A stand-in for a hosted language model, which streams whatever it is told to."""

import asyncio
import json

from aiohttp import web

from tests.support.loopback import Loopback


class ModelServer(Loopback):
    def __init__(self):
        self.answer = lambda _: '{"level": "none", "kinds": []}'  # or a status to fail with
        self.requests = []
        self.ready = asyncio.Event()
        self.ready.set()

    def routes(self):
        return [web.post("/v1/chat/completions", self._complete)]

    async def _complete(self, request):
        self.requests.append(body := await request.json())
        await self.ready.wait()
        answer = self.answer(body["messages"][-1]["content"])
        if isinstance(answer, int):
            return web.Response(status=answer)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await response.write(b': warming up\n\ndata: {"choices": []}\n\n')
        for start in range(0, len(answer), 7):
            chunk = {"choices": [{"delta": {"content": answer[start : start + 7]}}]}
            await response.write(f"data: {json.dumps(chunk)}\n\n".encode())
        await response.write(b"data: [DONE]\n\n")
        return response
