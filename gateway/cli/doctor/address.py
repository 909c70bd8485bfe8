"""Whether providers can reach this installation at its public URL."""

import asyncio
from collections.abc import AsyncIterator, Collection
from typing import Any

import aiohttp

from gateway.api.health import CHALLENGE
from gateway.cli.doctor.findings import PROBE, UNREACHABLE, Finding, why_unreachable
from gateway.keys import Keys
from gateway.server import local_url
from gateway.settings import Settings

_ANOTHER = "a Kinline with another API_KEY or SECRET_KEY answers there"


async def check_scheme(settings: Settings, providers: Collection[str]) -> AsyncIterator[Finding]:
    if not providers or (settings.public_url or "").startswith("https://"):
        return
    remedy = "Put a TLS proxy or a tunnel in front, and set KINLINE_PUBLIC_URL to its https:// URL."
    # A PBX, or whatever another package's adapter talks to, may be on a private network.
    if hosted := [name for name in providers if name not in ("asterisk", *settings.adapters)]:
        words = f"The public URL must be https for {' and '.join(hosted)}."
        yield Finding("FAILED", words, remedy)
    else:
        yield Finding("warning", "Without https, calls are safe only on a private network.", remedy)


async def check_reach(settings: Settings, http: aiohttp.ClientSession) -> AsyncIterator[Finding]:
    token = (await asyncio.to_thread(Keys, settings)).sign("doctor", {})
    local, public = local_url(settings.host, settings.port), settings.public_url
    here, there = await asyncio.gather(*(_ask(http, url, token) for url in (local, public)))
    if isinstance(here, dict):
        yield _judge(here, local)
    elif here == _ANOTHER:
        remedy = "Run this with the settings that it was started with, or change KINLINE_PORT."
        yield Finding("FAILED", f"{local} is not this installation: {here}.", remedy)
    elif not isinstance(there, dict):
        words = f"Kinline is not serving at {local}: {here}."
        yield Finding("warning", words, "Run `kinline serve`, and then this again.")
    if not public:
        return
    if isinstance(there, dict):
        yield await _open_socket(http, public)
    elif isinstance(here, dict) or there == _ANOTHER:
        words = f"KINLINE_PUBLIC_URL does not lead here: {there}."
        yield Finding("FAILED", words, f"Correct it, or have its proxy pass requests to {local}.")


async def _ask(http: aiohttp.ClientSession, url: str | None, token: str) -> dict[str, Any] | str:
    """Our gateway's health, or else what is there. It may be a stranger, so no key is sent."""
    if url is None:
        return "it is not set"
    try:
        async with http.get(
            f"{url}/health", headers={CHALLENGE: token}, timeout=PROBE, allow_redirects=False
        ) as response:
            if response.status != 200:
                return f"it answered {response.status}"
            is_json = response.content_type == "application/json"
            health = await response.json() if is_json else None
    except UNREACHABLE as error:
        return why_unreachable(error)
    if not (isinstance(health, dict) and "yours" in health):
        return "something else answers there"
    return health if health["yours"] else _ANOTHER


def _judge(health: dict[str, Any], url: str) -> Finding:
    if health["status"] == "ok":
        return Finding("ok", f"Kinline is serving at {url}")
    remedy = f"Its log and {url}/health say what has failed."
    return Finding("warning", f"Kinline is serving at {url}, and is degraded.", remedy)


async def _open_socket(http: aiohttp.ClientSession, url: str) -> Finding:
    """Many proxies pass requests and not upgrades, and then every call is silent."""
    try:
        async with asyncio.timeout(PROBE.total), http.ws_connect(f"{url}/v1/chat"):
            return Finding("ok", "KINLINE_PUBLIC_URL leads here, and passes WebSockets")
    except UNREACHABLE as error:
        words = f"KINLINE_PUBLIC_URL does not pass WebSockets: {why_unreachable(error)}."
        return Finding("FAILED", words, "Have its proxy pass the Upgrade and Connection headers.")
