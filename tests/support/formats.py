"""The frozen stores under tests/formats, read with nothing of Kinline's own."""

import json
from pathlib import Path

FORMAT_1 = Path(__file__).parents[1] / "formats" / "1"
PASSPHRASE = "correct horse 电池"

_GROWING = ("timeline", "deliveries", "entries")


def lines_of(file):
    return [json.loads(line) for line in file.read_text("utf-8").splitlines()]


async def load_raw(store):
    await store.run_many(tuple(command) for command in lines_of(FORMAT_1 / "store.jsonl"))


def facts():
    return json.loads((FORMAT_1 / "facts.json").read_text("utf-8"))


async def losses(kinline, ignoring=()):
    """Whatever the API once gave and now lacks, or gives otherwise. It may have gained fields."""
    found = []
    for path, expected in lines_of(FORMAT_1 / "expected.jsonl"):
        found += _losses(expected, await kinline.get(path), path, ignoring)
    return found


def _losses(old, new, where, ignoring):
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old.keys() - ignoring:
            yield from _losses(old[name], new.get(name, "missing"), f"{where} {name}", ignoring)
    elif isinstance(old, list) and where.endswith(_GROWING):
        for each in old:
            if all(any(_losses(each, other, "", ignoring)) for other in new):
                yield f"{where} lacks {each!r}"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _losses(*pair, f"{where} {index}", ignoring)
    elif old != new:
        yield f"{where} was {old!r}, and is {new!r}"
