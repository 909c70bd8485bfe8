"""The Python API, and the importers."""

import json
from datetime import date

import pytest

import kinline
from gateway.importers import formats, pasm
from gateway.records.profiles import normalise
from memory.callers import Enrolment, Handle
from memory.errors import BadInput
from tests.support.running import MAY

PERSONA = {
    "name": "林阿婆",
    "age": 81,
    "tone": "轻声",
    "key_facts": [{"label": "过敏", "content": "磺胺过敏"}, {"label": "过敏", "content": "虾"}],
    "emergency_contact": {"name": "儿子", "phone": 13800138000},
    "medication_schedule": [
        {"name": "二甲双胍", "dose": "0.5g", "hour": "8:30"},
        {"name": "二甲双胍", "dose": "0.5g", "hour": 18},
    ],
    "hobby": "剪纸",
}
EPISODES = [
    {
        "title": "对话：我养了一只鹦鹉",
        "brief": "我养了一只鹦鹉",
        "cat": "对话",
        "sal": 2,
        "ts": 1.7e9,
    },
    {
        "title": "危机：头晕",
        "brief": "头晕",
        "tags": ["已升级"],
        "cat": "危机",
        "sal": 5,
        "ts": 1.7e9,
    },
    {"title": "早上好", "brief": "问一声", "cat": "问候", "sal": 1, "ts": 1.7e9},
    {"title": "对话：下雨了", "brief": "下雨了", "cat": "对话", "sal": 2, "ts": 1.71e9},
]


@pytest.fixture
async def memory(redis, tmp_path, clean_environment):
    async with kinline.open_memory(data_dir=tmp_path, redis_url=redis.url, encoder=False) as opened:
        yield opened


@pytest.fixture
def bring_in(people, tmp_path):
    async def bring_in(name, content, encoding="utf-8", **more):
        for file, held in {name: content, **more}.items():
            (tmp_path / f"{file}.json").write_text(json.dumps(held, ensure_ascii=False), encoding)
        haul = formats.read(tmp_path / f"{name}.json")
        normalise(haul.enrolment, "CN")
        return await haul.store(people, Handle(phone=MAY))

    return bring_in


def test_the_public_names():
    assert kinline.__all__ == [
        *("Bot", "Companion", "HangUp", "KinlineError", "Memory", "Scene", "Transfer"),
        *("__version__", "adapter", "open_companion", "open_memory", "serve"),
    ]


async def test_a_whole_life_through_the_python_api(memory):
    assert await memory.get_caller(MAY) is None
    await memory.enrol("202-555-0123", display_name="May")
    await memory.log_call(MAY, "Talked about roses.", duration_seconds=60)
    await memory.update_documents(MAY, identity={"likes": ["roses"]})
    saved = await memory.remember(MAY, "Prunes in March", key="pruning", follow_up=date(2030, 3, 1))

    assert [saved] == [await memory.recall(MAY, "pruning")] == await memory.memories(MAY)
    assert "Prunes in March" in await memory.digest(MAY)
    assert (await memory.search(MAY, "prune", kind="memory"))[0]["id"] == saved["id"]
    await memory.forget(MAY, "pruning")
    export = json.loads(json.dumps(await memory.export(MAY)))
    await memory.erase(MAY)
    await memory.restore(export)
    context = (await memory.get_caller(MAY))["prompt_context"]
    assert "Talked about roses." in context and "March" not in context


@pytest.mark.parametrize(
    ("attempt", "reason"),
    [
        (lambda memory: memory.enrol(MAY, nmae="May"), "nmae: there is no such field"),
        (lambda memory: memory.memories(MAY, tags="x"), "tags: there is no such field"),
        (lambda memory: memory.remember(MAY, "\ud800"), "content: it cannot be stored"),
        (lambda memory: memory.update_documents(MAY, soul={"x": object()}), "documents: it cannot"),
        (lambda memory: memory.update_documents(MAY, soul={"x": float("nan")}), "not finite"),
        (lambda memory: memory.enrol(2025550123), "caller: it must be text"),
    ],
)
async def test_bad_arguments_name_their_field(memory, attempt, reason):
    with pytest.raises(kinline.KinlineError, match=reason):
        await attempt(memory)
    assert await memory.get_caller(MAY) is None


async def test_no_bad_argument_escapes_as_another_error(redis, tmp_path, clean_environment):
    settings = {"data_dir": tmp_path, "redis_url": redis.url, "encoder": False}
    async with kinline.open_companion(MAY, **settings) as companion:
        memory = companion.memory
        for argument, attempt in [
            ("at", companion.due_medication(8)),
            ("reason", companion.escalate(None)),
            ("text", companion.observe(8)),
            ("caller", memory.export("")),
            ("key", memory.recall(MAY, [1])),
            ("key", memory.forget(MAY, None)),
            ("query", memory.search(MAY, 8)),
            ("export", memory.restore("file.json")),
        ]:
            with pytest.raises(kinline.KinlineError, match=f"^{argument}: "):
                await attempt


@pytest.mark.parametrize(
    ("name", "fact", "language"),
    [("林阿婆", "虾", "zh"), ("May", "Allergic to prawns", "en"), ("May", "Nuts", None)],
)
def test_a_personas_language_is_that_of_its_text(name, fact, language):
    persona = pasm.Persona(name=name, tone="轻声", key_facts=[{"label": "过敏", "content": fact}])
    assert persona.haul().enrolment.language == language


async def test_a_palace_keeps_its_importance_tags_and_times_and_is_imported_once(bring_in, memory):
    await memory.enrol(MAY, timezone="Asia/Shanghai")
    old = {"id": "a1", "content": "用户喜欢京剧", "importance": 8, "tags": ["偏好"]}
    palace = {
        "memories": [old | {"created_at": "2026-03-21T08:00:00.5"}],
        "index": {"偏好": ["a1"]},
    }
    added = [
        (await bring_in("memories", palace, each))["added"] for each in ("utf-16", "utf-8-sig")
    ]

    assert [each["memories"] for each in added] == [1, 0]
    (saved,) = await memory.memories(MAY, tag="偏好")
    assert (saved["importance"], saved["created_at"]) == (8, "2026-03-21T00:00:00.500000Z")

    await memory.forget(MAY, saved["id"])
    await bring_in("memories", palace)
    assert await memory.memories(MAY) == []


async def test_an_undated_memory_is_not_brought_back_nor_taken_for_another(bring_in, memory):
    first, second = ({"memories": [{"content": each}]} for each in ("Likes tea", "Keeps bees"))
    await bring_in("memories", first)
    await memory.forget(MAY, (await memory.memories(MAY))[0]["id"])
    for palace in (first, second):
        await bring_in("memories", palace)
    assert [each["content"] for each in await memory.memories(MAY)] == ["Keeps bees"]


async def test_a_pasm_state_folder_brings_facts_doses_contacts_crises_and_talk(bring_in, memory):
    state = {"agent_id": "lin", "state": {"persona": PERSONA}}
    outcome = await bring_in("agent_state", state, episodes=EPISODES)

    assert outcome["added"] == {"key_facts": 2, "memories": 1, "calls": 2}
    assert outcome["left_out"] == ["hobby, which Kinline has no use for"]
    caller = (await memory.get_caller(MAY))["caller"]
    assert caller["medications"] == [
        {"name": "二甲双胍", "dose": "0.5g", "times": ["08:30", "18:00"]}
    ]
    assert caller["emergency_contacts"] == [{"name": "儿子", "phone": "+8613800138000"}]
    assert (await memory.memories(MAY))[0]["importance"] == 10
    assert (await memory.search(MAY, "鹦鹉", kind="turn"))[0]["text"] == "我养了一只鹦鹉"
    assert not any((await bring_in("agent_state", state))["added"].values())


async def test_p3_what_a_later_file_leaves_out_stays_and_an_old_one_undoes_nothing(
    bring_in, people
):
    await bring_in("persona", PERSONA)
    await people.enrol(Handle(phone=MAY), Enrolment(medications=[]))  # staff have stopped it
    before = await people.get(Handle(phone=MAY))

    await bring_in("persona", {"name": "林阿婆"})
    outcome = await bring_in("persona", PERSONA)

    assert await people.get(Handle(phone=MAY)) == before and len(before.key_facts) == 2
    assert "medications, since the record has its own" in outcome["left_out"]


@pytest.mark.parametrize(
    ("content", "encoding", "reason"),
    [
        (
            PERSONA | {"medication_schedule": [{"name": "x", "hour": 25}]},
            "utf-8",
            "schedule.0.hour",
        ),
        ({"memories": [{"content": "a"}, {"importance": 3}]}, "utf-8", "memories.1.content"),
        (PERSONA, "gb18030", "--encoding gb18030"),
        ([], "utf-8", "not a file that Kinline knows"),
    ],
)
async def test_a_bad_file_is_refused_whole_with_its_field(
    bring_in, memory, content, encoding, reason
):
    with pytest.raises(BadInput, match=reason):
        await bring_in("file", content, encoding)
    assert await memory.get_caller(MAY) is None
