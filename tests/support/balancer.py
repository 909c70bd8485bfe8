"""A plain load balancer: each request or socket goes to the next replica that will connect."""

import asyncio
import itertools
from collections import Counter
from contextlib import suppress
from urllib.parse import urlsplit


class Balancer:
    def __init__(self):
        self.replicas = []  # their URLs
        self.served = Counter()
        self._turns, self._writers = itertools.count(), set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for writer in list(self._writers):
            writer.transport.abort()

    async def _serve(self, reader, writer):
        self._writers.add(writer)
        with suppress(OSError, EOFError):
            head = await reader.readuntil(b"\r\n\r\n")
            if b"upgrade: websocket" not in head.lower():  # or the next request would stick
                head = head[:-2] + b"Connection: close\r\n\r\n"
            answers, onward = await self._connect()
            onward.write(head)
            await asyncio.gather(_pipe(reader, onward), _pipe(answers, writer))
        writer.close()
        self._writers.discard(writer)

    async def _connect(self):
        first = next(self._turns) % len(self.replicas)
        for url in self.replicas[first:] + self.replicas[:first]:
            with suppress(OSError):
                streams = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
                self.served[url] += 1
                return streams
        raise ConnectionRefusedError


async def _pipe(reader, writer):
    with suppress(OSError, RuntimeError):  # uvloop's, for a transport that has closed
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
    writer.close()
