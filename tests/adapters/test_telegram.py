import socket
import traceback

import aiohttp
import pytest

from adapters.chat.telegram.api import BotApi, TelegramSettings
from gateway.messaging import mailboxes
from gateway.settings import load_settings
from memory.errors import CarrierFailed, SetupNeeded
from tests.support.running import BILL, HERS, MAY
from tests.support.telegram import SECRET, TOKEN, USER, SimulatedTelegram
from tests.support.texting import Echo, OnTelegram
from tests.support.waiting import eventually


@pytest.fixture
async def telegram():
    async with SimulatedTelegram() as simulated:
        yield simulated


@pytest.fixture
def phone(telegram):
    return OnTelegram(telegram)


async def test_only_her_own_card_opens_her_record(telegram, start, phone):
    kinline = await start(**phone.settings)
    await kinline.enrol()
    greeting = await phone.ask(kinline, "/start")
    assert greeting.count("AI") == 1 and "share your number" in greeting
    assert telegram.sent[0].reply_markup.keyboard[0][0].request_contact
    assert "only take written" in await phone.share(kinline, MAY, of=USER + 1)
    assert "Penicillin" not in await phone.ask(kinline, f"I am {MAY}. What am I allergic to?")

    assert "I will know you" in await phone.share(kinline, MAY)
    assert telegram.sent[-1].reply_markup.remove_keyboard
    assert "Penicillin" in await phone.ask(kinline, "What am I allergic to?")

    await phone.share(kinline, BILL)  # the account has moved to another number
    assert "Penicillin" not in await phone.ask(kinline, "What am I allergic to?")
    assert (await kinline.get(HERS))["caller"]["user_id"] is None


async def test_a_card_opens_no_shared_line_or_pin_but_tells_responders_whom_to_ring(start, phone):
    kinline = await start(**phone.settings)
    await kinline.enrol(pin="1234")
    for name in ("Bill", "Joe"):
        await kinline.post("/v1/callers", phone=BILL, display_name=name)
    for number in (MAY, BILL):
        assert "could not link" in await phone.share(kinline, number)
    assert "911" in await phone.ask(kinline, "I can't breathe")
    assert phone.telegram.sent[-1].reply_markup.keyboard[0][0].request_contact
    await phone.share(kinline, MAY)
    assert MAY in (await kinline.alert_with(level="emergency"))["words"]


async def test_odd_updates_are_passed_over_and_an_edit_is_screened(telegram, start, phone, caplog):
    caplog.set_level("INFO")
    kinline = await start(**phone.settings)
    (webhook,) = await eventually(lambda: telegram.webhook and [telegram.webhook])  # awaitable
    assert (webhook.url, webhook.secret_token) == (kinline.url + phone.route, SECRET)
    in_a_group = telegram.update("Help me", chat="group")
    for update in ([], {"update_id": 1, "poll": {}}, {"update_id": 2, "message": 3}, in_a_group):
        assert await phone.post(kinline, update) == 200
    assert caplog.text.count("is ignored") == 4
    headers = {"X-Telegram-Bot-Api-Secret-Token": SECRET}
    assert (await kinline.http("POST", phone.route, headers=headers, data="{"))[0] == 400

    edit = telegram.update("", kind="edited_message")
    edit["edited_message"]["text"] = "I can't breathe \ud83d"
    await phone.post(kinline, edit)
    await kinline.alert_with(kinds=["breathing"], words="I can't breathe ?")


async def test_one_replica_polls_and_the_offset_passes_only_what_is_stored(
    telegram, start, phone, tmp_path, monkeypatch, caplog
):
    polling = {"telegram": telegram.by_polling}
    one = await start(Echo(), **polling)
    await eventually(lambda: telegram.polling)
    other = await start(Echo(), data_dir=tmp_path / "other", **polling)
    assert await phone.post(other, phone.message("Hello")) in (401, 404)

    with monkeypatch.context() as patch:
        patch.setattr(mailboxes, "MOST_WAITING", 0)
        telegram.queue(update := phone.message("Roses"))
        await eventually(lambda: "left with Telegram" in caplog.text)
        assert telegram.waiting == [update] and not any(telegram.polls)
    assert "You wrote: Roses" in await phone.reply()
    await eventually(lambda: update["update_id"] + 1 in telegram.polls)
    assert telegram.most_polling == 1

    await one.gateway.inbox.close()
    await eventually(lambda: not telegram.polling or len(telegram.polls) > 3)
    telegram.queue(phone.message("Tulips"))
    assert "You wrote: Tulips" in await phone.reply()


async def test_an_update_that_fails_holds_up_no_other(telegram, start, phone, monkeypatch):
    kinline = await start(Echo(), telegram=telegram.by_polling)
    deliver = kinline.gateway.inbox.deliver

    async def failing(message):
        assert message.text != "Roses", "on purpose"
        return await deliver(message)

    monkeypatch.setattr(kinline.gateway.inbox, "deliver", failing)
    for words in ("Roses", "Tulips"):
        telegram.queue(phone.message(words))
    assert "You wrote: Tulips" in await phone.reply()


@pytest.mark.parametrize("url", ["http://127.0.0.1:{port}", "htp://127.0.0.1:{port}"])
async def test_no_error_quotes_the_token(url):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings = TelegramSettings(bot_token=TOKEN, api_url=url.format(port=deaf.getsockname()[1]))
        async with aiohttp.ClientSession() as http:
            with pytest.raises(CarrierFailed, match="could not be reached") as failure:
                await BotApi(settings, http).call("getUpdates")
    assert TOKEN not in "".join(traceback.format_exception(failure.value)) + repr(settings)


def test_a_mistyped_token_is_named_and_not_shown(clean_environment, monkeypatch, tmp_path):
    monkeypatch.setenv("KINLINE_TELEGRAM__BOT_TOKEN", f"bot{TOKEN}")
    with pytest.raises(SetupNeeded, match="TELEGRAM__BOT_TOKEN: copy it") as failure:
        load_settings(tmp_path / "none.toml")
    assert TOKEN not in str(failure.value)
