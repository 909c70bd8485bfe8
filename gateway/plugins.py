"""Adapters that other packages offer through entry points. Only a configured one is imported."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import aiohttp

from gateway.settings import PREFIX, Settings
from memory.errors import SetupNeeded

CARRIERS, MESSENGERS = "kinline.carriers", "kinline.messengers"

_SHORTEST_SECRET = 6  # hiding a value such as "1" or "true" would only garble a message


def open_plugins(
    group: str,
    protocol: type,
    built_in: Collection[str],
    settings: Settings,
    public_url: str,
    http: aiohttp.ClientSession,
) -> dict[str, Any]:
    """Each has the members of `protocol`. Raises SetupNeeded, naming the one that is broken."""
    opened = {}
    for name, secrets in sorted(settings.adapters.items()):
        if entry := _find(group, name):
            with blaming(name, settings):
                if name in built_in:
                    raise ValueError("one of Kinline's own has that name")
                own = {key: value.get_secret_value() for key, value in secrets.items()}
                opened[name] = adapter = entry.load()(own, public_url, http)
                if missing := [each for each in _members(protocol) if not hasattr(adapter, each)]:
                    raise TypeError(f"as a {protocol.__name__} it lacks {', '.join(missing)}")
                if adapter.name != name:
                    raise ValueError(f"its name must be {name!r}, as its entry point's is")
    return opened


@contextmanager
def blaming(name: str, settings: Settings) -> Iterator[None]:
    """A failure in the block is put down to that adapter, if it is another package's."""
    try:
        yield
    except Exception as error:
        if name not in settings.adapters:
            raise
        reason = f"{type(error).__name__}: {error}"
        values = (each.get_secret_value() for each in settings.adapters[name].values())
        for value in sorted(values, key=len, reverse=True):
            reason = reason.replace(value, "***") if len(value) >= _SHORTEST_SECRET else reason
        raise SetupNeeded(
            f"The adapter {name!r} cannot be used. {reason}\n"
            f"Check its package and {_variables(name)}, or remove those settings."
        ) from None  # the cause may quote a secret


def _find(group: str, name: str) -> EntryPoint | None:
    """None if it is only in the other group."""
    installed = [*entry_points(group=CARRIERS), *entry_points(group=MESSENGERS)]
    if name not in (names := sorted({each.name for each in installed})):
        raise SetupNeeded(
            f"{_variables(name)} is set, and no package offers an adapter {name!r}. Install its "
            f"package beside Kinline. Those installed: {', '.join(names) or 'none'}."
        )
    found = [each for each in installed if (each.group, each.name) == (group, name)]
    if len(found) > 1:
        packages = " and ".join(sorted(each.dist.name for each in found if each.dist))
        raise SetupNeeded(f"{packages} each offer an adapter {name!r}. Keep only one.")
    return next(iter(found), None)


def _members(protocol: type) -> list[str]:
    return [name for name in [*protocol.__annotations__, *vars(protocol)] if name[0] != "_"]


def _variables(name: str) -> str:
    return f"{PREFIX}ADAPTERS__{name.upper()}__*"
