"""The log: one JSON object a line, or text for a terminal.

No log call should be given a caller's words, a key or a number. This is the last line of defence,
and the only one against libraries: it leaves out what exceptions say, and masks the rest.
"""

import json
import logging
import os
import re
import sys
import threading
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from errno import errorcode
from ssl import SSLError
from traceback import walk_tb

import aiohttp
import redis

from gateway.log_masks import Masks
from gateway.settings import Settings
from memory.errors import KinlineError, Refused, SetupNeeded, Unavailable

log = logging.getLogger(__name__)

_ID = re.compile(r"\b(call|alert|person)_[0-9a-f]{20}\b")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_MOST_FRAMES = 40
# These two go on to quote arguments and values.
_SAFE_START = {
    "asyncio": re.compile(r"[^\n(<]*"),
    "py.warnings": re.compile(r".*?:\d+: \w+|"),
}


def configure_logs(settings: Settings) -> None:
    """Replaces the root's handlers, and takes over whatever else Python would print."""
    kind = settings.log_format or ("text" if sys.stderr.isatty() else "json")
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(Masks(settings), as_json=kind == "json"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for package in ("gateway", "adapters", "personas", "memory"):
        logging.getLogger(package).setLevel(logging.INFO)
    logging.raiseExceptions = False  # or a line that fails is printed with its arguments
    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: _uncaught(error)
    threading.excepthook = lambda failure: _uncaught(failure.exc_value)
    sys.unraisablehook = lambda failure: _uncaught(failure.exc_value)


def _uncaught(error: BaseException | None) -> None:
    log.error("An error was not caught", exc_info=error)


class _Formatter(logging.Formatter):
    def __init__(self, masks: Masks, *, as_json: bool) -> None:
        super().__init__()
        self._masks, self._as_json = masks, as_json

    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        message = self._masks.apply(_message(record, error or sys.exception()))
        traceback = [self._masks.apply(line) for line in _traceback(error, set())]
        at = datetime.fromtimestamp(record.created, UTC)
        if not self._as_json:
            lines = [f"{at.astimezone():%H:%M:%S} {record.levelname} {message}", *traceback]
            return "\n  ".join(_CONTROLS.sub(" ", line) for line in lines)
        fields = {
            "time": at.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": message,
            **{found[1]: found[0] for found in _ID.finditer(message)},
        }
        return json.dumps(fields | {"traceback": traceback} if traceback else fields)


def _message(record: logging.LogRecord, handling: BaseException | None) -> str:
    """An exception may come as an argument, or already made into text."""

    def discreet(value: object) -> object:
        if isinstance(value, BaseException):
            return _reason(value)
        return _without_quotes(value, handling) if isinstance(value, str) else value

    try:
        if isinstance(record.args, Mapping):
            message = str(record.msg) % {name: discreet(v) for name, v in record.args.items()}
        elif record.args:
            message = str(record.msg) % tuple(map(discreet, record.args))
        else:
            message = str(discreet(record.msg))
    except (TypeError, ValueError, KeyError):
        return f"A line from {record.filename}:{record.lineno} could not be written"
    start = _SAFE_START[record.name].match(message) if record.name in _SAFE_START else None
    return start[0] if start else message


def _without_quotes(text: str, error: BaseException | None) -> str:
    for each in _chain(error):
        for quote in filter(None, (repr(each), str(each))):
            if quote in text:
                whole = rf"(?<!\w){re.escape(quote)}(?!\w)"
                text = _reason(each).join(re.split(whole, text))
    return text


def _reason(error: BaseException) -> str:
    """What is safe to say of it. For most, that is only its type."""
    if isinstance(error, Unavailable | SetupNeeded | Refused):
        said = error.for_log if isinstance(error, Unavailable) else str(error)
        return _without_quotes(said, error.__cause__)
    if isinstance(error, KinlineError):  # the others name what they refuse
        return f"{type(error).__name__} ({error.code})"
    if _never_connected(error):
        return str(error)
    if isinstance(error, OSError) and error.errno in errorcode and not isinstance(error, SSLError):
        return f"{type(error).__name__} ({os.strerror(error.errno or 0)})"
    return type(error).__name__


def _never_connected(error: BaseException) -> bool:
    """So it names a host, and has nothing that was sent to quote."""
    if isinstance(error, redis.ConnectionError):
        return bool(re.match(r"Error \S+ connecting|No master found", str(error)))
    return isinstance(error, aiohttp.ClientConnectorError)


def _traceback(error: BaseException | None, shown: set[int]) -> Iterator[str]:
    """Causes first. It quotes no source, which would have to be read from disk."""
    chain = [each for each in _chain(error) if id(each) not in shown]
    shown.update(map(id, chain))
    for each in reversed(chain):
        for frame, line in list(walk_tb(each.__traceback__))[-_MOST_FRAMES:]:
            yield f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}"
        name, reason = type(each).__name__, _reason(each)
        yield reason if reason.startswith(name) else f"{name}: {reason}"
        for member in each.exceptions if isinstance(each, BaseExceptionGroup) else ():
            yield from _traceback(member, shown)


def _chain(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return chain
