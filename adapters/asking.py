"""A POST that has no side effect and so can be made twice, and why a request failed."""

from typing import Any

import aiohttp


async def ask(
    http: aiohttp.ClientSession, url: str, body: dict[str, Any], api_key: str | None
) -> aiohttp.ClientResponse:
    """A server may close a kept connection just as it is used again, as llama-server does."""
    headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
    try:
        return await http.post(url, json=body, headers=headers, allow_redirects=False)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError, ConnectionResetError):
        return await http.post(url, json=body, headers=headers, allow_redirects=False)


def failure_of(error: Exception) -> str:
    """Once connected, an error may quote the URL or a garbled answer, so only its kind is given."""
    if isinstance(error, aiohttp.ClientConnectorError):
        return str(error)
    return "timed out" if isinstance(error, TimeoutError) else type(error).__name__
