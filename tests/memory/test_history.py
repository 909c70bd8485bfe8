"""Merging and history in a real store, against a model that keeps a whole copy of each version."""

import json
import random

import pytest

from memory import history, logbook
from memory.basics import now
from memory.call_log import LoggedCall
from memory.callers import Handle
from memory.documents import DOC_TYPES, compare

MAY = Handle(phone="+12025550123")
DAYS = ["2026-01-31", "2026-02-01"]


def some_value(chance, depth=0):
    pick = chance.random()
    if pick < 0.3 and depth < 2:
        return {chance.choice("abc"): some_value(chance, depth + 1) for _ in range(2)}
    if pick < 0.5:
        return chance.sample(["tea", "Tea", "birds", "京剧"], 2)
    return chance.choice([None, None, True, 1, 2**70, "x", "a long value " * 8])


def some_update(chance, doc_type):
    update = {chance.choice("abc"): some_value(chance)}
    if doc_type == "memory":
        update[chance.choice(DAYS)] = chance.choice(["Ate.", "Ate well.", "Slept.", None])
    return update


def model_merge(old, new):
    merged = dict(old)
    for key, value in new.items():
        had = merged.get(key)
        if value is None:
            merged.pop(key, None)
        elif key in DAYS and had:
            merged[key] = "\n".join(dict.fromkeys([*had.split("\n"), value]))
        elif isinstance(value, dict):
            merged[key] = model_merge(had if isinstance(had, dict) else {}, value)
        elif isinstance(value, list):
            merged[key] = list(had) if isinstance(had, list) else []
            for item in value:
                if item.lower() not in map(str.lower, merged[key]):
                    merged[key].append(item)
        else:
            merged[key] = value
    return merged


def spelt(content):
    return json.dumps(content, sort_keys=True)


async def update(people, changes):
    async def edit(dossier):
        history.update(dossier, changes, "test")

    await people.edit(MAY, edit, create=True)


@pytest.mark.parametrize("run", range(4))
async def test_every_version_and_moment_reads_as_in_the_model(people, run):
    chance, model, moments = random.Random(run), {each: [{}] for each in DOC_TYPES}, []
    for _ in range(120):
        doc_type = chance.choice(DOC_TYPES)
        copies = model[doc_type]
        if len(copies) > 1 and chance.random() < 0.15:
            content = copies[number := chance.randrange(1, len(copies))]
            await people.edit(MAY, lambda d, t=doc_type, n=number: history.roll_back(d, t, n))
        else:
            content = model_merge(copies[-1], changes := some_update(chance, doc_type))
            await update(people, {doc_type: changes})
        if spelt(content) != spelt(copies[-1]):
            copies.append(content)
            moments.append((now(), doc_type, len(copies) - 1))

    dossier = await people.open(MAY)
    for doc_type, copies in model.items():
        assert spelt(dossier.person.content(doc_type)) == spelt(copies[-1])
        stored = [
            v for at in range(0, 120, 7) for v in await history.page(dossier, doc_type, 7, at)
        ]
        assert [spelt(each.content) for each in reversed(stored)] == list(map(spelt, copies[1:]))
        assert all(list(compare(copies[n - 1], copies[n])) for n in range(1, len(copies)))
    for moment, doc_type, number in moments:
        assert (await history.as_of(dossier, doc_type, moment)).version == number


async def test_what_a_call_writes_does_not_grow_with_the_years_before_it(people, store):
    async def bytes_for_a_call(day):
        before = (await store.run("INFO", "persistence"))["aof_current_size"]
        call = LoggedCall(id=day, summary="A chat about the garden.")
        await people.edit(MAY, lambda dossier: logbook.add(dossier, call), create=True)
        await update(people, {"memory": {day: call.summary}})
        return (await store.run("INFO", "persistence"))["aof_current_size"] - before

    def year(number):
        days = (f"{number}-{month:02}-{day:02}" for month in range(1, 13) for day in range(1, 29))
        return {"memory": dict.fromkeys(days, "words " * 30)}

    await update(people, year(2000))
    after_one = await bytes_for_a_call("2001-01-01")
    for number in range(2002, 2011):
        await update(people, year(number))
    assert await bytes_for_a_call("2011-01-01") < 1.2 * after_one
