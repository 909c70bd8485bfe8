"""One request to a carrier's REST API."""

import asyncio
from collections.abc import Container
from typing import Any

import aiohttp

from adapters.asking import failure_of
from memory.errors import CarrierFailed

_TIMEOUT = aiohttp.ClientTimeout(total=10, connect=4)
_RETRY_WAIT_SECONDS = (0.5, 1, 2)
_NEVER_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)

IF_BUSY = (429,)  # after any other failure, a phone may be ringing already
IF_BUSY_OR_BROKEN = (429, *range(500, 600))  # for a request that rings nobody


async def request(
    http: aiohttp.ClientSession,
    carrier: str,
    method: str,
    url: str,
    retry: Container[int],
    **options: Any,
) -> tuple[int, dict[str, Any]]:
    """The last status, and its JSON object if it has one.

    Raises CarrierFailed if the carrier stays busy or gives no answer, with `unsent` if it surely
    did nothing.
    """
    options |= {"timeout": _TIMEOUT, "allow_redirects": False}  # a redirect would drop the body
    waits = iter(_RETRY_WAIT_SECONDS)
    while True:
        try:
            async with http.request(method, url, **options) as response:
                status, answer = response.status, await _json_object(response)
        except (aiohttp.ClientError, TimeoutError) as error:
            reason = f"{carrier} could not be reached: {failure_of(error)}"
            raise CarrierFailed(reason, unsent=isinstance(error, _NEVER_CONNECTED)) from error
        if status in retry and (wait := next(waits, None)) is not None:
            await asyncio.sleep(wait)
        elif status in IF_BUSY:
            raise CarrierFailed(f"{carrier} answered 429: too many requests", unsent=True)
        else:
            return status, answer


def answered(carrier: str, status: int, code: object = None) -> str:
    """A refusal without the carrier's own words, which may quote what was sent."""
    numbered = str(code).isdecimal() and len(str(code)) <= 6
    return f"{carrier} answered {status}" + (f" with error {code}." if numbered else ".")


async def _json_object(response: aiohttp.ClientResponse) -> dict[str, Any]:
    try:
        answer = await response.json(content_type=None)
    except (ValueError, RecursionError):
        return {}
    return answer if isinstance(answer, dict) else {}
