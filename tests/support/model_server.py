"""A stand-in for a hosted language model, which streams whatever it is told to."""

import asyncio
import json
from contextlib import suppress

from aiohttp import web

from tests.support.loopback import Loopback


def calling(name, **arguments):
    """The deltas of one tool call, with its arguments in pieces."""
    first = {"index": 0, "id": "c1", "function": {"name": name, "arguments": ""}}
    rest = ({"index": 0, "function": {"arguments": each}} for each in json.dumps(arguments))
    return [{"tool_calls": [part]} for part in (first, *rest)]


class ModelServer(Loopback):
    def __init__(self):
        # Text, a status to fail with, or a list of text, deltas and seconds to wait.
        self.answer = lambda _: '{"level": "none", "kinds": []}'
        self.takes_tools = True
        self.requests = []
        self.ready = asyncio.Event()
        self.ready.set()

    def routes(self):
        return [web.post("/v1/chat/completions", self._complete)]

    def will_say(self, *answers):
        """In turn. After them it fails."""
        left = list(answers)
        self.answer = lambda _: left.pop(0) if left else 503

    async def _complete(self, request):
        self.requests.append(body := await request.json())
        await self.ready.wait()
        if "tools" in body and not self.takes_tools:
            return web.json_response({"error": "tool choice needs a parser"}, status=400)
        answer = self.answer(body["messages"][-1]["content"])
        if isinstance(answer, int):
            return web.Response(status=answer)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        with suppress(ConnectionError):  # the gateway has heard enough
            await self._stream([answer] if isinstance(answer, str) else answer, response)
        return response

    async def _stream(self, parts, response):
        await response.write(b': warming up\n\ndata: {"choices": []}\n\n')
        for part in parts:
            deltas = [part] if isinstance(part, dict) else []
            if isinstance(part, str):
                deltas = [{"content": part[at : at + 7]} for at in range(0, len(part), 7)]
            await asyncio.sleep(part if isinstance(part, int | float) else 0)
            for delta in deltas:
                chunk = {"choices": [{"delta": delta}]}
                await response.write(f"data: {json.dumps(chunk)}\n\n".encode())
        await response.write(b"data: [DONE]\n\n")
