"""The Media Streams socket."""

from collections.abc import AsyncIterator

from adapters.telephony.line import Audio, Clear, Key, Mark
from adapters.telephony.media_socket import MediaSocket
from adapters.telephony.stream_frames import read_frame, write_frame
from memory.errors import Refused


class MediaStream:
    def __init__(self, socket: MediaSocket) -> None:
        self._socket = socket
        self._sid = ""

    async def start(self) -> tuple[str, str]:
        """Wait for the start frame, and return its token and call SID."""
        frame = await self._socket.wait_for("start")
        with self._socket.reading():
            start = frame["start"]
            self._sid = str(frame.get("streamSid") or start["streamSid"])
            return str(start["customParameters"]["token"]), str(start["callSid"])
        raise Refused("The stream did not start with a token.")

    async def events(self) -> AsyncIterator[Audio | Mark | Key]:
        async for frame in self._socket.frames():
            if frame["event"] == "stop":
                return
            event = None
            with self._socket.reading():
                event = read_frame(frame)
            if event:
                yield event

    async def send(self, order: Audio | Mark | Clear) -> None:
        await self._socket.send(write_frame(order) | {"streamSid": self._sid})

    async def close(self) -> None:
        await self._socket.close()
