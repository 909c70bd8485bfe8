"""Garbage that is nearly right. To search harder, set FUZZ_TIMES=50 and pass `--timeout=0`."""

import json
import os

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

# JSON that `json.dumps` cannot make stands in a value as its name.
_RAW = {
    "<deep>": "[" * 1010 + "]" * 1010,
    "<deeper>": "[" * 20_000 + "]" * 20_000,
    "<digits>": "9" * 5000,
    "<huge>": "1e999",
}
_AWKWARD = ["", " ", "\0", "..", "/", "%", "-1", "0", "9", "²", "٣", "\ud83d", "\uffff", "a:b:c"]
_AWKWARD += ["{0}", "%s", "<&>", "\r\n", "+", "+999", "+12025550123", "x" * 300, "9" * 300]

texts = st.sampled_from(_AWKWARD) | st.text(max_size=12)
_scalars = st.sampled_from([None, True, False, 0, -1, 400, 2**31, 2**63, 10**300, *_RAW])
values = st.recursive(
    _scalars | texts | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=3,
)


@st.composite
def mutated(draw, valid, replacements=values):
    """One of those messages, with up to three of its parts replaced or removed."""
    message = json.loads(json.dumps(draw(st.sampled_from(valid))))
    for _ in range(draw(st.integers(0, 3))):
        if places := list(_places(message)):
            parent, key = places[draw(st.integers(0, len(places) - 1))]
            if draw(st.integers(0, 4)) == 4:
                del parent[key]
            else:
                parent[key] = draw(replacements)
    return message


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


def as_json(value):
    text = json.dumps(value)
    for name, raw in _RAW.items():
        text = text.replace(f'"{name}"', raw)
    return text


def json_like(valid):
    """Mostly near misses, and else any JSON, or none."""
    near = mutated(valid).map(as_json)
    far = values.map(as_json) | st.text(max_size=20)
    return st.integers(0, 9).flatmap(lambda roll: far if roll == 9 else near)


def samples(strategy, count):
    """Drawn ahead, since a gateway that serves every example cannot replay one to shrink it."""
    drawn, count = [], count * int(os.environ.get("FUZZ_TIMES", "1"))

    @settings(max_examples=count, suppress_health_check=list(HealthCheck))
    @given(strategy)
    def keep(example):
        drawn.append(example)

    keep()
    return drawn


async def for_all(strategy, check, count):
    for example in samples(strategy, count):
        try:
            await check(example)
        except Exception as error:
            error.add_note(f"With {example!a:.2000}")
            raise
