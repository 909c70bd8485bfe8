"""What every chat channel must do, against a simulator of its provider."""

import asyncio
from functools import partial

import pytest

from tests.support.running import HERS, MAY, holding, turns
from tests.support.telegram import TOKEN, USER, SimulatedTelegram
from tests.support.texting import Echo, OnTelegram, OnTwilio, voice_note
from tests.support.waiting import eventually

FALLEN = "I've fallen and can't get up"


@pytest.fixture(params=["sms", "whatsapp", "telegram"])
async def phone(request, carrier):
    if request.param == "telegram":
        async with SimulatedTelegram() as telegram:
            yield OnTelegram(telegram)
    else:
        yield OnTwilio(carrier, "whatsapp:" if request.param == "whatsapp" else "")


@pytest.fixture
def start(phone, start):
    return partial(start, **phone.settings)


async def test_a_chat_draws_on_her_one_memory_adds_to_it_and_is_erased_with_her(
    start, phone, store
):
    kinline = await start(chat_idle_seconds=0.3)
    await phone.enrol(kinline)
    before = len(phone.received)
    first = await phone.ask(kinline, "What am I allergic to?")
    assert "an AI" in first and "Penicillin" in first
    call = await kinline.wrapped_up()
    assert turns(call) == ["What am I allergic to?", first]
    assert phone.received[before:] == [first]  # no greeting, and nothing about the silence

    assert (await kinline.http("DELETE", HERS))[0] == 200
    assert await holding(store, MAY, str(USER), "allergic", "{mail}") == []


async def test_v23_a_repeat_has_one_effect_on_any_replica_and_the_same_words_again_have_two(
    start, phone, tmp_path
):
    one, other = await start(Echo()), await start(Echo(), data_dir=tmp_path / "other")
    await phone.enrol(one)
    before, message = len(phone.received), phone.message("Lovely day")
    posts = (phone.post(kinline, message) for kinline in (one, other, one))
    assert await asyncio.gather(*posts) == [200] * 3
    await phone.reply()
    assert await phone.post(other, message) == 200
    for kinline, words in ((other, "Lovely day"), (one, "Roses"), (other, "Tulips")):
        await phone.ask(kinline, words)
    assert phone.received[before:] == [
        "This is Kinline, an AI companion. You wrote: Lovely day",
        *(f"You wrote: {words}" for words in ("Lovely day", "Roses", "Tulips")),
    ]
    assert len(one.gateway.conversations) + len(other.gateway.conversations) == 1


async def test_a_forgery_is_refused_and_a_strangers_lone_help_is_a_plea(start, phone, caplog):
    kinline = await start()
    assert await phone.post(kinline, phone.message(FALLEN), genuine=False) == 403
    (url,) = (
        url
        for messenger in kinline.gateway.inbox.messengers.values()
        for url in messenger.webhooks.values()
        if url.endswith(phone.route)
    )
    assert url == kinline.url + phone.route and url in caplog.text

    assert await phone.post(kinline, phone.message("HELP") | {"NewField": "x"}) == 200
    reply = await phone.reply()
    assert "an AI" in reply and "911" in reply
    alert = await kinline.alert_with(level="emergency", kinds=["help"], words="HELP")
    await kinline.post(f"/v1/alerts/{alert['id']}/ack")
    assert "has seen your alert" in await phone.reply()


async def test_with_the_store_down_it_is_screened_and_answered_once(start, phone, redis):
    kinline = await start()
    await phone.enrol(kinline)
    standby = kinline.gateway.records.standby
    await eventually(lambda: standby.at(f"user:telegram:{USER}" if phone.settings else MAY))
    redis.kill()
    message = phone.message(FALLEN)
    assert [await phone.post(kinline, message) for _ in range(2)] == [200, 200]
    assert "911" in await phone.reply()
    await phone.ask(kinline, "It is cold")
    alert = await kinline.alert_with(level="emergency", words=f"{FALLEN}\nIt is cold")
    assert alert["caller"]["display_name"] == "May"


async def test_a_long_reply_is_split_and_only_a_busy_provider_is_tried_again(start, phone, caplog):
    story = " ".join(f"<b>Part</b> *{number}* of the tale 🌹🌹." for number in range(180))

    class Teller:
        async def reply(self, scene):
            yield story if scene.text == "A story" else scene.text

    kinline = await start(Teller())
    await phone.enrol(kinline)
    phone.failures += [429]
    assert (await phone.ask(kinline, "Roses")).endswith("Roses")
    phone.failures += [500]
    await phone.write(kinline, "Tulips")
    await eventually(lambda: "was not sent" in caplog.text)
    assert "500" in caplog.text and TOKEN.partition(":")[2] not in caplog.text

    await phone.write(kinline, "A story")
    await eventually(lambda: " ".join(phone.received[phone.read :]) == story)
    for part in phone.received[phone.read :]:
        assert len(part.encode("utf-16-le")) <= 2 * phone.longest and part.endswith("🌹.")


async def test_a_voice_note_is_screened_and_one_that_cannot_be_read_goes_to_staff(
    start, phone, speech
):
    kinline = await start()
    await phone.enrol(kinline)
    assert "Could you type it?" in await phone.ask(kinline, voice=b"OggS, and then nonsense")
    await kinline.alert_with(level="concern", words="[speech that could not be recognised]")
    speech.transcripts.append("我摔倒了起不来")
    assert "警报" in await phone.ask(kinline, voice=voice_note())
    await kinline.alert_with(level="emergency", kinds=["fall"])
    assert len(speech.clips[0]) == pytest.approx(8000, abs=100)


async def test_a_record_that_has_been_closed_since_stays_shut_and_a_plea_is_heard(start, phone):
    kinline = await start()
    await phone.enrol(kinline)
    await kinline.enrol(pin="1234", **({} if phone.settings else {"status": "deceased"}))
    assert "Penicillin" not in await phone.ask(kinline, "What am I allergic to?")
    assert "911" in await phone.ask(kinline, FALLEN)
    assert (await kinline.alert_with(level="emergency"))["caller"]["phone"] == MAY
