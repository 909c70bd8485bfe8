"""A loopback TCP proxy in front of a gateway, which fails when it is told to."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit


class Wire:
    def __init__(self, kinline):
        self.kinline = kinline  # where new connections go
        self.down = False
        self.cut_at = None  # bytes from the gateway that are lost, along with the connection
        self.stay_down = False  # after that
        self.sockets = 0
        self._transports, self._silenced, self._tasks = set(), set(), set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._join, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.cut()
        await asyncio.gather(*self._tasks)

    def cut(self, *, stay_down=False):
        self.down = stay_down
        for transport in self._transports:
            transport.abort()

    def go_silent(self):
        """The present connections carry nothing more, and neither end is told."""
        self._silenced |= self._transports

    async def _join(self, reader, writer):
        self._tasks.add(asyncio.current_task())
        with suppress(OSError):
            if not self.down:
                port = urlsplit(self.kinline.url).port
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
                self._transports |= {writer.transport, far_writer.transport}
                await asyncio.gather(self._pass(reader, far_writer), self._pass(far_reader, writer))
        if writer.transport not in self._silenced:
            writer.close()

    async def _pass(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(2**16):
                self.sockets += data.startswith(b"GET /v1/chat ")
                if self.cut_at and self.cut_at in data:
                    self.cut_at = None
                    self.cut(stay_down=self.stay_down)
                elif writer.transport not in self._silenced:
                    writer.write(data)
                    await writer.drain()
        if writer.transport not in self._silenced:
            writer.close()
