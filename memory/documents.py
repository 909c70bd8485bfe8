"""The three persona documents: how changes merge into them, and how their versions are kept.

A version is stored as a JSON merge patch (RFC 7386) on the one before. A whole copy is stored
instead once the patches since the last copy outweigh the document, so storage and the cost of
reading any version both stay proportional to what was written.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel
from pydantic_core import to_json

from memory.basics import Timestamp, one_line

DocType = Literal["soul", "identity", "memory"]
DOC_TYPES: tuple[DocType, ...] = get_args(DocType)
Content = dict[str, Any]

DEEPEST = 32
LARGEST = 16 * 2**20  # bytes in a document; ten years of daily notes take under one
DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


def _storable(value: Any, depth: int = 0) -> Any:
    if depth > DEEPEST:
        raise ValueError(f"it is nested more than {DEEPEST} levels deep")
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("it holds a number that is not finite")
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            _storable(part, depth + 1)
    return value


Changes = Annotated[Content, AfterValidator(_storable)]


class Document(BaseModel):
    """A document as it stands, with what is needed to store its next version."""

    content: Content = {}
    version: int
    created_at: Timestamp
    checkpoint: int
    patched_bytes: int


class StoredVersion(BaseModel):
    version: int
    created_at: Timestamp
    source: str
    checkpoint: int  # the version to replay from; its patch is the whole document
    patch: Content


class Version(BaseModel):
    version: int
    content: Content
    created_at: Timestamp
    source: str


class Difference(BaseModel):
    path: list[str]
    before: Any
    after: Any


class Exactly(list[Any]):
    """In an update, a list that replaces the stored one instead of joining it."""


def merge(doc_type: DocType, content: Content, changes: Content) -> Content:
    """Objects merge, lists unite, null removes, and memory text for one date is appended."""
    if doc_type == "memory":
        changes = {
            key: _appended(content.get(key), new) if DATE.fullmatch(key) else new
            for key, new in changes.items()
        }
    return _merge(content, changes, unite=True)


def revise(
    document: Document | None, content: Content, source: str, now: datetime
) -> tuple[Document, StoredVersion]:
    """The next version of a document, and the entry for its history."""
    version, patch, checkpoint, patched_bytes = 1, content, 1, 0
    if document:
        now = max(now, document.created_at)  # replicas' clocks differ
        version = checkpoint = document.version + 1
        difference = _difference(document.content, content)
        weight = document.patched_bytes + size(difference)
        if weight <= size(content):
            patch, checkpoint, patched_bytes = difference, document.checkpoint, weight
    shared: dict[str, Any] = {"version": version, "created_at": now, "checkpoint": checkpoint}
    return (
        Document(content=content, patched_bytes=patched_bytes, **shared),
        StoredVersion(source=source, patch=patch, **shared),
    )


def replay(history: Iterable[StoredVersion]) -> Iterator[Version]:
    """Rebuild each version from a stretch of history that starts at a checkpoint."""
    content: Content = {}
    for entry in history:
        base = {} if entry.checkpoint == entry.version else content
        content = _merge(base, entry.patch, unite=False)
        yield Version.model_construct(
            version=entry.version, content=content, created_at=entry.created_at, source=entry.source
        )


def latest(history: list[StoredVersion]) -> Content:
    content: Content = {}
    for version in replay(history[history[-1].checkpoint - 1 :]):
        content = version.content
    return content


def compare(old: Content, new: Content, path: tuple[str, ...] = ()) -> Iterator[Difference]:
    """Each value that was added, changed or removed. Null stands for a missing one."""
    for key in old | new:
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from compare(before, after, (*path, key))
        elif before is not after and not same(before, after):
            yield Difference(path=[*path, key], before=before, after=after)


def size(content: Content) -> int:
    return len(to_json(content))


def same(one: Any, other: Any) -> bool:
    """Equal as JSON. Python alone would take true for 1."""
    if isinstance(one, str):
        return bool(one == other)
    return one == other and json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


def _merge(content: Content, changes: Content, *, unite: bool) -> Content:
    merged = dict(content)
    for key, new in changes.items():
        old = merged.get(key)
        if new is None:
            merged.pop(key, None)
        elif isinstance(new, dict):
            merged[key] = _merge(old if isinstance(old, dict) else {}, new, unite=unite)
        elif unite and isinstance(new, list) and not isinstance(new, Exactly):
            merged[key] = _united(old if isinstance(old, list) else [], new)
        else:
            merged[key] = new
    return merged


def _united(old: list[Any], new: list[Any]) -> list[Any]:
    items: dict[str, Any] = {}
    for item in old + new:
        spelling = one_line(item).casefold() if isinstance(item, str) else item
        items.setdefault(json.dumps(spelling, sort_keys=True), item)
    return list(items.values())


def _appended(old: Any, new: Any) -> Any:
    """The update that keeps both of a day's notes, whatever shape each has."""
    if old is None or new is None or same(old, new):
        return new
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: _appended(old.get(key), value) for key, value in new.items()}
    if isinstance(old, str) and isinstance(new, str):
        if not new or f"\n{new}\n" in f"\n{old}\n":  # a retried write
            return old
        return f"{old}\n{new}" if old else new
    return [each for side in (old, new) for each in (side if isinstance(side, list) else [side])]


def _difference(old: Content, new: Content) -> Content:
    patch: Content = dict.fromkeys(old.keys() - new.keys())
    for key, value in new.items():
        before = old.get(key)
        if isinstance(before, dict) and isinstance(value, dict):
            if inner := _difference(before, value):
                patch[key] = inner
        elif before is not value and not same(before, value):
            patch[key] = value
    return patch
