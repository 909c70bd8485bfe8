"""The patterns in a language pack.

They are regular expressions in which `<name>` stands for one of the file's terms. A list matches
any of its patterns, with the term `edge` either side, or `opening` in front. Unless a field says
otherwise they match folded text: lower case, no apostrophes, a clause to a line.
"""

import re
from functools import partial
from typing import Annotated

from pydantic import BeforeValidator, ValidationInfo

_TERM = re.compile(r"(?<!\?P)<([a-z_]+)>")
_PLAIN_GROUP = re.compile(r"(?<![\\\[])\((?!\?)")


def _compile(
    source: str | list[str], info: ValidationInfo, *, capturing: bool = False
) -> re.Pattern[str]:
    terms = info.context or {}
    edge = terms.get("edge", "")
    if not isinstance(source, str):
        source = f"{terms.get('opening', edge)}(?:{'|'.join(source)}){edge}"
    while _TERM.search(source):
        source = _TERM.sub(lambda term: f"(?:{terms[term[1]]})", source)
    if not capturing:  # which is much quicker
        source = _PLAIN_GROUP.sub("(?:", source)
    # ASCII word boundaries let an English word match in the middle of Chinese.
    return re.compile(source, re.ASCII | re.MULTILINE)


Pattern = Annotated[re.Pattern[str], BeforeValidator(_compile)]
Capturing = Annotated[re.Pattern[str], BeforeValidator(partial(_compile, capturing=True))]
