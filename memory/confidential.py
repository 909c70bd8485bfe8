"""Codes, passwords and street addresses, which never reach a bot or a model."""

import re

from memory.search.languages import cue
from memory.text import blank_out, fold, without_title_stops

WITHHELD = "[withheld]"

_SPELT = r"\b(oh|zero|nought|one|two|three|four|five|six|seven|eight|nine)\b"
_DIGIT = rf"(\d|{_SPELT}|[零〇幺一二两三四五六七八九])"
_NUMBER = re.compile(
    rf"(?!(911|999|112|120|119|110)(?!\d)){_DIGIT}([ ,，、-]{{0,2}}{_DIGIT}){{2,40}}+"
    r"(?! ?(mg|ml|milligram|unit|毫克|毫升|单位))",
    re.IGNORECASE,
)
_CODE = r"(?<!post )(?<!zip )code|pin"
_TENS = r"ten|eleven|twelve|\w+teen|(twen|thir|for|fif|six|seven|eigh|nine)ty"
_SAID = rf"(\d+|{_SPELT}|{_TENS}|double|triple|hundred|thousand)"
_NAMED_NUMBER = re.compile(
    rf"(?i)(\b(?:pin|code)(?: number)?(?: is|:)? ){_SAID}([ ,.-]+{_SAID})*\b"
)
_NAMED = re.compile(
    rf"(?P<name>(\b({_CODE}|password|combination)( is|:)|密码[是为:：]?) ?)[^,.，。\n]+"
    rf"|(?P<lock>(\b({_CODE}|key ?(safe|pad)|lock ?box|entry)|门[禁锁])\W{{0,3}})\w?\d{{3,}}\w?",
    re.IGNORECASE,
)


def is_confidential(text: str) -> bool:
    return bool(cue("confidential").search(fold(without_title_stops(text))))


def withheld(text: str) -> str:
    return blank_out(text, is_confidential, WITHHELD) if is_confidential(text) else text


def without_named_codes(text: str) -> str:
    """For an address, whose other numbers must stay."""
    return _NAMED.sub(lambda found: (found["name"] or found["lock"]) + WITHHELD, text)


def without_codes(text: str) -> str:
    """Keeps the words round them. A code given alone looks like any number, so most numbers go."""
    return without_numbers(without_named_codes(text))


def without_numbers(text: str) -> str:
    return _NUMBER.sub(WITHHELD, _NAMED_NUMBER.sub(rf"\1{WITHHELD}", text))
