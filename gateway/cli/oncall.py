"""`kinline oncall`: watch alerts in a terminal, and take and resolve them."""

import asyncio
import re
import sys
from contextlib import suppress

import aiohttp
from websockets import WebSocketException

from gateway.background import Background
from gateway.cli.client import Client
from gateway.cli.running import user_name
from gateway.cli.terminal import show, show_alert, show_gaps, typed_lines
from memory.errors import KinlineError

_HELP = "Type `ack [ID]` to take an alert, or `resolve [ID] OUTCOME` to close it."
_RECONNECT_SECONDS = 1


class OnCall:
    def __init__(self, client: Client, name: str | None) -> None:
        self._client, self._name = client, name or user_name()
        self._unresolved: dict[str, str] = {}  # states by id
        self._tasks = Background()

    async def run(self) -> None:
        self._tasks.start(self._obey_commands())
        try:
            await self._watch()
        finally:
            await self._tasks.stop()

    async def _watch(self) -> None:
        warned = False
        while True:
            try:
                async with self._client.socket("/v1/oncall", self._client.key) as socket:
                    warned, self._unresolved = False, {}
                    show(f"Watching {self._client.url} as {self._name}. {_HELP}", "green")
                    self._tasks.start(self._warn_of_gaps())
                    while True:
                        self._note((await socket.receive()).get("alert"))
            except (OSError, WebSocketException):
                if not warned:
                    warned = True
                    warning = (
                        f"NOT CONNECTED to {self._client.url}: no alert can be seen. Retrying."
                    )
                    show(warning, "bold white on red")
                    _ring_bell()
            await asyncio.sleep(_RECONNECT_SECONDS)

    async def _warn_of_gaps(self) -> None:
        """Whoever is watching should know if nobody stands behind them."""
        with suppress(KinlineError, aiohttp.ClientError, TimeoutError):
            show_gaps((await self._client.request("GET", "/v1/escalation"))["warnings"])

    def _note(self, alert: dict[str, str] | None) -> None:
        if alert:
            show_alert(alert)
            self._unresolved[alert["id"]] = alert["state"]
            if alert["state"] == "resolved":
                del self._unresolved[alert["id"]]
            elif alert["state"] == "open":
                _ring_bell()

    async def _obey_commands(self) -> None:
        async for line in typed_lines():
            try:
                await self._obey(*line.split())
            except (KinlineError, aiohttp.ClientError, TimeoutError) as error:
                show(f"Not done. {error}", "bold red")
        show("Input has ended. Alerts are still shown; Ctrl-C stops.", "yellow")

    async def _obey(self, action: str, *words: str) -> None:
        ids = [id_ for id_, state in self._unresolved.items() if action != "ack" or state == "open"]
        if words and re.fullmatch(r"alert_\w*|(?=.*\d)[0-9a-f]{3,}", words[0]):
            start, words = f"alert_{words[0].removeprefix('alert_')}", words[1:]
            ids = [each for each in self._unresolved if each.startswith(start)]
        if action not in ("ack", "resolve") or bool(words) != (action == "resolve"):
            raise KinlineError(_HELP)
        if len(ids) != 1:
            raise KinlineError(
                f"Say which: {', '.join(ids)}" if ids else "No such alert is waiting."
            )
        body = {"by": self._name} | ({"outcome": " ".join(words)} if words else {})
        await self._client.request("POST", f"/v1/alerts/{ids[0]}/{action}", body)


def _ring_bell() -> None:
    if sys.stdout.isatty():
        print(end="\a", flush=True)
