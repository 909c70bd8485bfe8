"""Stand-ins for OpenAI-compatible speech and language servers, run as a process of their own.

Each answers in one piece after the delay given, in seconds. `/ledger` says what they have done.
"""

import asyncio
import socket
import sys
from collections import Counter
from time import monotonic

import orjson
import uvloop
from aiohttp import web

from benchmarks.speed import proof

_SENTENCE_SECONDS = 1.5


class StandIns:
    def __init__(self, delay_seconds: float) -> None:
        self._delay_seconds = delay_seconds
        self._requests = Counter[str]()
        self._issued_at = [0.0]  # by serial, on the clock that all processes share

    async def recognise(self, request: web.Request) -> web.Response:
        await request.read()
        text = f"I painted some {proof.spell(self._issue())} today."
        return await self._answer("recognitions", orjson.dumps({"text": text}), "application/json")

    async def converse(self, request: web.Request) -> web.Response:
        messages = orjson.loads(await request.read())["messages"]
        # A local recogniser's transcript has no serial, so the reply gets a new one.
        things = proof.spell(proof.serial_in(messages[-1]["content"]) or self._issue())
        if "one JSON object" in messages[0]["content"]:  # a wrap-up, or a second opinion
            notes = orjson.dumps({"summary": f"They painted some {things}.", "level": "none"})
            return await self._answer("notes", _events(notes.decode()), "text/event-stream")
        reply = f"{things.capitalize()} make a fine picture. Were the {things} fun to paint?"
        return await self._answer("replies", _events(reply), "text/event-stream")

    async def speak(self, request: web.Request) -> web.Response:
        serial = proof.serial_in(orjson.loads(await request.read())["input"])
        kind = "reply sentences" if serial else "other sentences"
        return await self._answer(kind, proof.chord(serial, _SENTENCE_SECONDS), "audio/pcm")

    async def ledger(self, _: web.Request) -> web.Response:
        return web.json_response({"requests": self._requests, "issued_at": self._issued_at})

    def _issue(self) -> int:
        self._issued_at.append(monotonic())
        return len(self._issued_at) - 1

    async def _answer(self, kind: str, body: bytes, content_type: str) -> web.Response:
        self._requests[kind] += 1
        await asyncio.sleep(self._delay_seconds)
        return web.Response(body=body, content_type=content_type)


def _events(text: str) -> bytes:
    """One for each word, as a model streams them."""
    first, *rest = text.split()
    deltas = [{"role": "assistant", "content": first}, *({"content": f" {w}"} for w in rest), {}]
    head = {"id": "stand-in", "object": "chat.completion.chunk", "created": 0, "model": "stand-in"}
    choices = ({"index": 0, "delta": d, "finish_reason": None if d else "stop"} for d in deltas)
    events = [*(orjson.dumps(head | {"choices": [choice]}) for choice in choices), b"[DONE]"]
    return b"".join(b"data: %b\n\n" % event for event in events)


if __name__ == "__main__":
    models, app = StandIns(float(sys.argv[1])), web.Application(client_max_size=2**24)
    app.router.add_post("/v1/audio/transcriptions", models.recognise)
    app.router.add_post("/v1/chat/completions", models.converse)
    app.router.add_post("/v1/audio/speech", models.speak)
    app.router.add_get("/ledger", models.ledger)
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    loop = uvloop.new_event_loop()
    web.run_app(app, sock=listener, backlog=1024, access_log=None, print=None, loop=loop)
