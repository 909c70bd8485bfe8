import pytest

from tests.support.running import HERS, holding


def texts(results):
    return [result["text"] for result in results]


async def test_each_kind_is_found_with_where_it_came_from(kinline):
    await kinline.enrol(timezone="Asia/Tokyo", notes="Keeps bees behind the shed")
    await kinline.enrol(key_facts=[{"label": "allergy", "content": "Stings from bees"}])
    await kinline.remember("Sells honey from her bees")
    call = await kinline.report(
        "Hello.", "My bees swarmed.", summary="A chat.", started_at="2026-05-01T20:00:00Z"
    )

    assert {each["kind"] for each in await kinline.search("bee")} == {
        "turn",
        "memory",
        "fact",
        "note",
    }
    (turn,) = await kinline.search("bees", kind="turn", limit=1)
    assert (turn["call_id"], turn["turn"], turn["date"]) == (call["id"], 1, "2026-05-02")
    assert await kinline.search("submarine") == []


async def test_m10_a_word_is_found_inside_a_chinese_sentence(kinline):
    await kinline.remember("我对青霉素过敏")
    await kinline.remember("我喜欢喝茉莉花茶")
    assert texts(await kinline.search("青霉素")) == ["我对青霉素过敏"]


async def test_part_of_a_word_finds_a_memory_after_the_whole_words(kinline):
    whole, part = "Her cat is a tabby", "Goes to Catford on Fridays"
    for words in (whole, part, "Grows Chrysanthemums"):
        await kinline.remember(words)
    assert texts(await kinline.search("chrysan")) == ["Grows Chrysanthemums"]
    assert texts(await kinline.search("cat")) == [whole, part]
    assert texts(await kinline.search("cat", limit=1)) == [whole]
    assert await kinline.search("chrysan", kind="turn") == []


async def test_a_replica_sees_at_once_what_another_has_written_or_amended(start):
    here, there = await start(), await start()
    await here.report("I baked scones.", call_id="one", summary="Baking.")
    assert await there.search("scones", kind="turn")
    await here.report("I baked bread.", call_id="one", summary="Baking.")
    await here.remember("Her bread won a prize")
    assert await there.search("scones", kind="turn") == []
    assert len(await there.search("bread", kind="turn,memory")) == 2


async def test_m11_a_write_with_the_encoder_down_is_found_by_words_and_encoded_later(
    start, monkeypatch
):
    kinline = await start(encoder=True)
    assert "MiniLM" in (await kinline.get("/health"))["search"]

    def fail(texts):
        raise RuntimeError("failing on purpose")

    with monkeypatch.context() as broken:
        broken.setattr(kinline.gateway.records.finder.encoder, "encode", fail)
        await kinline.remember("Her spaniel needs a walk every morning")
        await kinline.remember("The boiler was serviced in March")
        assert texts(await kinline.search("spaniel")) == ["Her spaniel needs a walk every morning"]
        assert await kinline.search("遛狗") == []

    assert texts(await kinline.search("遛狗")) == ["Her spaniel needs a walk every morning"]


async def test_vectors_are_shared_through_the_store_and_go_with_what_is_forgotten(start, store):
    kinline = await start(encoder=True)
    await kinline.remember("Her spaniel needs a walk", key="dog")
    await kinline.remember("The boiler was serviced")
    await kinline.search("dog")
    (key,) = await holding(store, ":vectors")
    assert await store.run("HLEN", key) == 2

    without_encoder = await start()
    await without_encoder.client.request("DELETE", f"{HERS}/memories/dog")
    assert await store.run("HLEN", key) == 1
    assert await kinline.search("spaniel dog") == []


@pytest.mark.parametrize(
    ("query", "field"),
    [("", "q"), ("q=%20", "q"), ("q=x&limit=0", "limit"), ("q=x&kind=dream", "kind.0")],
)
async def test_a_bad_search_names_its_field(kinline, query, field):
    await kinline.enrol()
    status, answer = await kinline.http("GET", f"{HERS}/search?{query}")
    assert (status, answer["error"].partition(":")[0]) == (422, field)
