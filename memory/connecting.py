"""Makes the client for a store URL: one server, a primary found through Sentinel, or a cluster."""

from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from redis.asyncio import Redis, RedisCluster, Sentinel
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

SCHEMES = ("redis", "rediss", "unix", "redis+sentinel", "redis+cluster")
MOST_AT_ONCE = 64  # commands. The pools refuse rather than wait, so `Store` does the waiting

_CLUSTER_SECONDS = 2  # its client looks for a new primary only after a timeout of its own
_SENTINEL_SECONDS = 0.5  # so that one which hangs leaves time to ask the next


def connect(url: str) -> Any:
    # One immediate retry replaces a pooled connection that a restart has left dead.
    options: dict[str, Any] = {
        "decode_responses": True,
        "protocol": 2,
        # `Store` has the deadlines. The client's own cost a task each, and can swallow ours.
        "socket_timeout": None,
        "max_connections": 2 * MOST_AT_ONCE,  # with room for subscriptions
        "retry": Retry(NoBackoff(), 1),
    }
    parts = urlsplit(url)
    if parts.scheme == "redis+cluster":
        options["socket_timeout"] = _CLUSTER_SECONDS
        return RedisCluster.from_url(url.replace("+cluster", "", 1), **options)
    if parts.scheme == "redis+sentinel":
        return _through_sentinel(parts, options)
    return Redis.from_url(url, **options)


def _through_sentinel(parts: SplitResult, options: dict[str, Any]) -> Any:
    hosts = [urlsplit(f"//{host}") for host in parts.netloc.rpartition("@")[2].split(",")]
    service, _, database = parts.path.strip("/").partition("/")
    query = dict(parse_qsl(parts.query))
    sentinel = Sentinel(
        [(host.hostname or "", host.port or 26379) for host in hosts],
        sentinel_kwargs={
            "username": query.get("sentinel_username"),
            "password": query.get("sentinel_password"),
            "socket_timeout": _SENTINEL_SECONDS,
            "socket_connect_timeout": _SENTINEL_SECONDS,
            "retry": Retry(NoBackoff(), 0),
        },
    )
    return sentinel.master_for(
        service,
        db=int(database or 0),
        username=unquote(parts.username or "") or None,
        password=unquote(parts.password or "") or None,
        **options,
    )
