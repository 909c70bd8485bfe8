"""The two ways in which the demo's people can talk to the gateway: by phone, or by text."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import NamedTuple, Protocol

from adapters.speech.engines import Voice
from adapters.telephony.twilio.simulated_call import SimulatedCall
from adapters.telephony.twilio.simulator import SimulatedTwilio
from gateway.cli.client import Client
from gateway.cli.terminal import show_labelled, show_reply
from memory.text import fold


class Talk(NamedTuple):
    say: Callable[[str], Awaitable[None]]  # returns once the answer has been heard
    listen: Callable[[], Awaitable[object]]  # for words that come unprompted


class Channel(Protocol):
    def talk(self, name: str, phone: str) -> AbstractAsyncContextManager[Talk]:
        """Starts after the greeting, and hangs up at the end."""
        ...


class ByText:
    def __init__(self, client: Client) -> None:
        self._client = client

    @asynccontextmanager
    async def talk(self, name: str, phone: str) -> AsyncIterator[Talk]:
        async with self._client.chat(phone=phone) as socket:

            async def say(line: str) -> None:
                show_labelled(name, line)
                show_reply(await socket.ask(line))

            async def listen() -> None:
                show_reply(await socket.reply())

            await listen()
            yield Talk(say, listen)
            await socket.send("end")


class ByPhone:
    """Kinline's lines come from the gateway's transcript, as does any mishearing."""

    def __init__(self, client: Client, carrier: SimulatedTwilio, voice: Voice) -> None:
        self._client, self._carrier, self._voice = client, carrier, voice
        self.calls: list[SimulatedCall] = []

    @asynccontextmanager
    async def talk(self, name: str, phone: str) -> AsyncIterator[Talk]:
        placed = await self._client.request(
            "POST", "/v1/calls", {"to": phone, "purpose": "check-in"}
        )
        path, shown = f"/v1/calls/{placed['call_id']}", 0
        call = await self._carrier.next_ringing()
        self.calls.append(call)
        context = (await self._client.request("GET", path))["prompt_context"]
        loaded = f"{len(context)} characters, loaded before dialling" if context else "none"
        show_labelled("ringing", f"{call.fields['To']} (prompt_context: {loaded})", "dim")

        async def hear_reply() -> str:
            """Returns what Kinline made of the words that it is answering."""
            nonlocal shown
            heard: list[str] = []
            async with asyncio.timeout(90):
                while True:
                    await asyncio.sleep(0.2)
                    for turn in (await self._client.request("GET", path))["transcript"][shown:]:
                        shown += 1
                        if turn["role"] == "assistant":
                            show_reply(turn["text"])
                            await asyncio.sleep(0.5)
                            return " ".join(heard)
                        heard.append(turn["text"])

        async def say(line: str) -> None:
            """Like anybody who is misheard, they say it once more."""
            for _ in range(2):
                show_labelled(name, line)
                await call.say(b"".join([audio async for audio in self._voice.speak(line, "en")]))
                heard = await hear_reply()
                if _letters(heard) == _letters(line) or call.ended.is_set():
                    return
                show_labelled("heard as", heard, "dim")

        await call.answer()
        await hear_reply()
        yield Talk(say, hear_reply)
        await call.hang_up()
        show_labelled("hung up", f"by {'Kinline' if call.ended_by_gateway else name}", "dim")


def _letters(text: str) -> str:
    return "".join(fold(text).split())
