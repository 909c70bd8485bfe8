"""Fetches a file that somebody has sent."""

import aiohttp

from memory.errors import CarrierFailed

_LARGEST = 20 * 2**20
_TIMEOUT = aiohttp.ClientTimeout(total=30)


async def download(
    http: aiohttp.ClientSession, provider: str, url: str, headers: dict[str, str] | None = None
) -> bytes:
    content = bytearray()
    try:
        async with http.get(url, headers=headers, timeout=_TIMEOUT) as response:
            if response.status != 200:
                raise CarrierFailed(f"{provider} answered {response.status} for a file.")
            async for piece in response.content.iter_any():
                content += piece
                if len(content) > _LARGEST:
                    raise CarrierFailed(f"A file from {provider} is over {_LARGEST // 2**20} MiB.")
    except (aiohttp.ClientError, TimeoutError) as error:
        raise unreachable(provider, error) from None
    return bytes(content)


def unreachable(provider: str, error: Exception) -> CarrierFailed:
    """Gives only the kind of error, since its words may quote a URL that holds a token."""
    return CarrierFailed(f"{provider} could not be reached: {type(error).__name__}")
