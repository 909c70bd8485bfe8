"""`kinline mcp`: the agent tools over standard input and output."""

from typing import Any

import aiohttp

from gateway.agents import require_mcp
from gateway.cli.running import local_client
from gateway.encoding import equip
from gateway.outreach.dialler import CallRequest
from gateway.records.records import open_records
from gateway.settings import Settings
from memory.errors import Unavailable


async def serve_stdio(settings: Settings, only: str | None) -> None:
    require_mcp()
    from gateway.agents.server import make_server
    from gateway.agents.tools import Tools

    gateway = local_client(settings)

    async def dial(wanted: CallRequest) -> dict[str, Any]:
        """Only a gateway can hold the call."""
        try:
            return dict(await gateway.request("POST", "/v1/calls", wanted.model_dump()))
        except (aiohttp.ClientError, TimeoutError):
            raise Unavailable(
                f"No gateway answers at {gateway.url}. Start `kinline serve`."
            ) from None

    async with open_records(settings) as records:
        tools = Tools(records, dial, records.who(only) if only else None)
        await equip(records)
        await make_server(tools).run_stdio_async()
