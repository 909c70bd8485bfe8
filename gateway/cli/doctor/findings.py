"""What a check comes to. Its words name settings and never quote them, since URLs hold secrets."""

from typing import Literal, NamedTuple

import aiohttp

PROBE = aiohttp.ClientTimeout(total=5)
UNREACHABLE = (aiohttp.ClientError, TimeoutError, ValueError)


class Finding(NamedTuple):
    verdict: Literal["ok", "warning", "FAILED"]
    words: str
    remedy: str = ""


def why_unreachable(error: Exception) -> str:
    match error:
        case TimeoutError():
            return "it did not answer in time"
        case aiohttp.ClientSSLError():
            return "its TLS certificate or handshake is bad"
        case aiohttp.ClientConnectorDNSError():
            return "its name is not in DNS"
        case aiohttp.ClientConnectorError():
            return "it takes no connection"
        case aiohttp.ClientResponseError(status=status):
            return f"it answered {status}"
    return "it could not be spoken to in HTTP"
