"""Every kind of key in the store, and what a backup does with it. A new kind must be added here."""

import re
from typing import Literal, get_args

from gateway.staff.audit import audit_key
from memory.dossier import Part, person_key

Type = Literal["string", "hash", "list", "set", "zset", "stream"]

PERSON, CALL, ALERT = "kinline:person:{*}", "kinline:call:{*}", "kinline:{alerts}:alert:*"
AUDIT, ERASED_ADDRESSES = "kinline:audit", "kinline:erased:addresses"
ERASED, LIFTED = "kinline:erased:ids", "kinline:erased:lifted"
SETTINGS = {"kinline:escalation": "escalation plan", "kinline:staff": "staff accounts"}

SHARED: dict[str, Type] = {
    **dict.fromkeys(SETTINGS, "string"),
    "kinline:aliases": "set",
    "kinline:referrals": "zset",
    ERASED_ADDRESSES: "zset",
    AUDIT: "stream",
}
# Each record goes with its parts, and is kept or left out with them.
RECORDS: dict[str, Type] = {
    PERSON: "hash",
    **{f"{PERSON}:versions:{each}": "list" for each in ("soul", "identity", "memory")},
    **{f"{PERSON}:{each}": "hash" for each in ("calls", "memories", "stamps", "days")},
    **{f"{PERSON}:{each}": "zset" for each in ("call-order", "transcribed")},
    f"{PERSON}:applied": "set",
    f"{AUDIT}:*": "stream",
    CALL: "hash",
    f"{CALL}:turns": "hash",
    ALERT: "hash",
}
SAVED: dict[str, Type] = SHARED | RECORDS | {ERASED: "zset", LIFTED: "zset"}

# Made again from the records, so that they agree with them and list nobody who was left out.
INDEXES = (
    "kinline:people",
    "kinline:address:*",
    "kinline:wakes",
    "kinline:calls-of:*",
    "kinline:open-calls",
    "kinline:worded-calls",
    "kinline:{alerts}:all",
    "kinline:{alerts}:about:*",
    "kinline:{alerts}:unresolved",
    "kinline:{alerts}:untold",
    "kinline:{alerts}:unnoted",
)
TRANSIENT = (
    "kinline:format",  # which is in the file's header
    "kinline:restoring*",
    f"{PERSON}:vectors",  # search encodes the texts again
    f"{CALL}:stream",
    "kinline:jobs*",  # they are pickled, and the sweep makes them again
    "kinline:{events}:*",
    "kinline:{lines}:*",
    "kinline:{mail}:*",
    "kinline:receipt:*",
    "kinline:tending:*",
    "kinline:used-link:*",
    "kinline:screens",
    "kinline:latency",
    "kinline:compaction-due",
    "kinline:doctor_*",
)

_KINDS = (*SAVED, *INDEXES, *TRANSIENT)
_PATTERN = re.compile(
    "|".join(
        "(" + re.escape(kind).replace(r"\{\*\}", r"\{[^}]+\}").replace(r"\*", ".*") + ")"
        for kind in _KINDS
    ),
    re.DOTALL,
)


def kind_of(key: str) -> str | None:
    found = _PATTERN.fullmatch(key)
    return _KINDS[found.lastindex - 1] if found and found.lastindex else None


def parts_of(key: str) -> list[str]:
    """The other keys that are saved with a person, a call or an alert."""
    kind = kind_of(key)
    if kind != PERSON:
        return [f"{key}:turns"] if kind == CALL else []
    caller_id = key.partition("{")[2].removesuffix("}")
    parts = (f"{person_key(caller_id)}:{part}" for part in get_args(Part))
    return [*(each for each in parts if kind_of(each) in SAVED), audit_key(caller_id)]
