"""How a store of the operator's own is set up to lose what it is given."""

import logging
from dataclasses import dataclass

from memory.errors import StoreDown
from memory.store import Store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Risk:
    words: str
    remedy: str
    grave: bool = False


async def find_risks(store: Store) -> list[Risk]:
    await store.run("PING")
    try:
        servers = await store.about_servers()
    except StoreDown:  # a hosted store may keep it to itself
        words = "The store does not say whether it persists or may evict."
        return [Risk(words, "See that it has an append-only file and noeviction.")]
    return list(dict.fromkeys(risk for info in servers for risk in _judge(info)))


async def warn_of_risks(store: Store) -> None:
    for risk in await find_risks(store):
        log.warning("%s %s", risk.words, risk.remedy)


def _judge(info: dict[str, object]) -> list[Risk]:
    version, risks = str(info.get("redis_version", "")), []
    if (major := version.partition(".")[0]).isdecimal() and int(major) < 7:
        risks.append(Risk(f"The store is Redis {version}.", "Use Redis 7+ or Valkey.", grave=True))
    if info.get("maxmemory_policy", "noeviction") != "noeviction":
        words = "The store may evict: when it is full, it will throw away records."
        remedy = "Set its maxmemory-policy to noeviction."
        risks.append(Risk(words, remedy, grave=bool(info.get("maxmemory"))))
    if info.get("aof_enabled") == 0:
        words = "The store does not persist each write: a crash would lose calls and alerts."
        risks.append(Risk(words, "Set its appendonly to yes."))
    return risks
