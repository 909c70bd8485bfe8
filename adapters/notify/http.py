"""One request to a service whose only answer that matters is its status."""

from typing import Any

import aiohttp

from memory.errors import NotifierFailed

_TIMEOUT = aiohttp.ClientTimeout(total=10)


async def request(http: aiohttp.ClientSession, method: str, url: str, **options: Any) -> int:
    """An error never quotes the URL, which may hold a secret."""
    try:
        async with http.request(
            method, url, timeout=_TIMEOUT, allow_redirects=False, **options
        ) as response:
            return response.status
    except TimeoutError:
        raise NotifierFailed("It did not answer in time.") from None
    except aiohttp.ClientError as error:
        raise NotifierFailed(f"It could not be reached ({type(error).__name__}).") from None
