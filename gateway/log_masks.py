"""Masks secrets, tokens, e-mail addresses and phone numbers in a line of the log."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from pydantic import BaseModel, SecretStr

from gateway.keys import key_file
from gateway.settings import Settings

_HIDDEN = "[hidden]"
_SHORTEST = 4  # hiding an adapter's setting of "1" would only garble every line
_SHORTEST_IN_A_WORD = 8
_SHORTEST_IN_A_URL = 12  # so that /webhook and the like stay readable elsewhere

_BY_SHAPE = re.compile(
    r"""
      kl_[\w-]{20,}                                     # a staff key, or the generated one
    | (?<![\w-]) [\w-]++ \. [\w-]{4,8} \. [\w-]{43,}    # a signed token
    | (?: (?<=Bearer\ ) | (?<=Basic\ ) ) [\w.~+/=-]{12,}
    | (?<=://) [^\s/]+ (?=@)                            # a URL's user and password
    | (?<=\buser:) \S+                                  # a chat identity, which may be a name
    | (?<![\w.+-]) [\w.+-]++ @ [\w-]+ \. [a-z][\w.-]*   # an e-mail address
    """,
    re.VERBOSE | re.ASCII,
)
_NUMBERS = re.compile(
    r"""
      (?P<phone> (?:\+|%2B) \d (?:[ ().-]{0,2}\d){6,} )
    | (?<![0-9a-f]) [0-9a-f]{20,}                                   # an id
    | \b [0-9a-f]{8} (?:-[0-9a-f]{4}){3} - [0-9a-f]{12} \b
    | \b \d{4}-\d\d-\d\d (?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?)? (?!\d)
    | \b 1\d{9} (?:\.\d+)? \b                                       # seconds since 1970
    | \b \d{1,3} (?:\.\d{1,3}){3} (?::\d{1,5})? (?!\.?\d)           # an address and port
    | \b \d{1,5} \. \d{5,} \b                                       # a fraction
    | (?P<national> (?:\((?=\d+\)))? \d (?:[ ().-]{0,2}\d){9,} )
    """,
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)


class Masks:
    def __init__(self, settings: Settings) -> None:
        secrets = {each.strip() for each in _secrets(settings)}
        with suppress(OSError):  # one that is yet to be made is known by its shape
            secrets.add(key_file(settings).read_text().strip())
        spellings = {
            spelling
            for each in secrets
            if len(each) >= _SHORTEST
            for spelling in (each, quote(each, safe=""), repr(each)[1:-1])
        }
        patterns = map(_pattern, sorted(spellings, key=len, reverse=True))
        self._secrets = re.compile("|".join(patterns) or "(?!)")

    def apply(self, text: str) -> str:
        text = _BY_SHAPE.sub(_HIDDEN, self._secrets.sub(_HIDDEN, text))
        return _NUMBERS.sub(_last_digits, text)


def _pattern(secret: str) -> str:
    pattern = re.escape(secret)
    return pattern if len(secret) >= _SHORTEST_IN_A_WORD else rf"(?<!\w){pattern}(?!\w)"


def _last_digits(found: re.Match[str]) -> str:
    if not (found["phone"] or found["national"]):
        return found[0]
    return "***" + re.sub(r"\D", "", found[0])[-3:]


def _secrets(value: object, *, private: bool = False) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, BaseModel):
        for name, field in type(value).model_fields.items():
            yield from _secrets(getattr(value, name), private=not field.repr)
    elif isinstance(value, dict):
        for each in value.values():
            yield from _secrets(each)
    elif isinstance(value, str) and "://" in value:
        with suppress(ValueError):
            yield from _in_url(value, private=private)


def _in_url(url: str, *, private: bool) -> Iterator[str]:
    """A setting that is kept out of `repr`, such as a webhook's URL, may have a key in its path."""
    parts = urlsplit(url)
    query = parse_qsl(parts.query)
    yield unquote(parts.password or "")
    yield from (value for name, value in query if name == "password")
    if private and parts.scheme.startswith("http"):
        yield url
        pieces = [parts.path, parts.query, *parts.path.split("/"), *(value for _, value in query)]
        yield from (each for each in pieces if len(each) >= _SHORTEST_IN_A_URL)
