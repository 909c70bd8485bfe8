import asyncio
import gzip
import random
import time

import aiohttp
import pytest
from itsdangerous import TimestampSigner
from playwright.async_api import expect

from gateway.api import rates
from gateway.server import serving
from tests.support.browser import NARROW, check_page
from tests.support.running import BILL, MAY, turns
from tests.support.site import Site
from tests.support.waiting import eventually
from tests.support.wire import Wire


class Echo:
    name = "echo"

    def __init__(self):
        self.asked, self.may_finish = [], asyncio.Event()
        self.may_finish.set()

    async def reply(self, scene):
        if not scene.turns:
            yield "Hello"
            return
        self.asked.append(words := scene.turns[-1].text)
        yield "You said: "
        await self.may_finish.wait()
        yield words


class Widget:
    def __init__(self, page):
        self.page = page
        self.launcher = page.get_by_role("button", name="Chat with us")
        self.panel, self.box = page.get_by_role("dialog"), page.get_by_role("textbox")
        self.notice, self.turns = page.get_by_role("status"), page.locator(".turn:not(.coming) p")
        self.coming = page.locator(".coming")

    async def open(self):
        await self.page.locator(".launcher").click()
        await expect(self.turns).to_have_count(1)
        return self

    async def say(self, text):
        await self.box.fill(text)
        await self.box.press("Enter")

    async def shows(self, *texts):
        await expect(self.turns).to_have_text(list(texts))


@pytest.fixture
def bot():
    return Echo()


@pytest.fixture
async def site():
    async with Site() as site:
        yield site


@pytest.fixture
def start(start, site):
    widget = {"origins": [site.origin], "anonymous": True}
    return lambda bot=None, **changes: start(bot, **{"widget": widget} | changes)


@pytest.fixture
async def kinline(start, bot):
    return await start(bot, reply_seconds=60)


@pytest.fixture
async def wire():
    async with Wire(None) as wire:
        yield wire


@pytest.fixture
def load(wire, site, browser):
    async def load(kinline, **data):
        wire.kinline, site.gateway, site.data = kinline, wire.url, data
        page = await browser.new_page()
        await page.goto(site.origin)
        return Widget(page)

    return load


@pytest.fixture
async def widget(kinline, load):
    """May's, open, and greeted."""
    return await (await load(kinline, token=await token_for(kinline))).open()


async def token_for(kinline, phone=MAY):
    return (await kinline.post("/v1/chat/tokens", phone=phone))["token"]


def expired_token(kinline):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TimestampSigner, "get_timestamp", lambda _: int(time.time()) - 3601)
        return kinline.gateway.keys.sign("chat", {"phone": MAY})


async def logged(kinline):
    """What May said in her one and only conversation."""
    await kinline.gateway.conversations.end_all(0.1)
    return turns(await kinline.wrapped_up(), "caller")


async def test_it_is_small_and_sent_compressed(kinline):
    async with aiohttp.request("GET", f"{kinline.url}/widget.js") as response:
        assert response.headers["Content-Encoding"] in ("gzip", "deflate")
        assert len(gzip.compress(await response.read())) < 15_000


async def test_it_is_sent_again_only_if_it_has_changed(kinline):
    async def fetch(version):
        headers = {"If-None-Match": version}
        async with aiohttp.request("GET", f"{kinline.url}/widget.js", headers=headers) as response:
            return response.status, response.headers["ETag"]

    status, version = await fetch('"older"')
    assert status == 200 and await fetch(version) == (304, version)


async def test_a_reply_streams_and_is_announced_only_when_whole(widget, bot):
    bot.may_finish.clear()
    await widget.say("toast")
    await expect(widget.coming).to_have_text("You said:")
    announced = widget.panel.locator("[aria-live=polite] p")
    await expect(announced).to_have_text(["AI: Hello"])
    bot.may_finish.set()
    await expect(announced).to_have_text(["AI: Hello", "AI: You said: toast"])
    await expect(widget.coming).to_be_hidden()


async def test_markup_stays_text_and_the_sites_styles_stay_out(widget):
    markup = "<img src=x onerror=alert(1)><b>bold</b>"
    await widget.say(markup)
    await widget.shows("Hello", markup, f"You said: {markup}")
    assert not await widget.page.locator("img, b, style, [style]").count()
    wanted = {"font-size": "20px", "color": "rgb(28, 43, 51)", "text-transform": "none"}
    for name, value in (wanted | {"direction": "ltr", "font-style": "normal"}).items():
        await expect(widget.turns.first).to_have_css(name, value)
    await expect(widget.page.locator("kinline-chat")).to_have_css("opacity", "1")


async def test_it_is_accessible_closed_open_and_offline_and_fills_a_phone(kinline, load, wire):
    widget = await load(kinline)
    await widget.launcher.wait_for()
    await check_page(widget.page)
    await widget.open()
    await expect(widget.panel).to_have_accessible_description("An AI, not a person")
    await widget.say("toast " * 60 + "x" * 200)
    await expect(widget.turns).to_have_count(3)
    wire.cut(stay_down=True)
    await widget.say("tea")
    await check_page(widget.page)
    await widget.page.set_viewport_size(NARROW)
    await expect(widget.page.locator("dialog:modal")).to_be_visible()
    assert await widget.panel.bounding_box() == {"x": 0, "y": 0, **NARROW}
    await expect(widget.turns.last).to_be_in_viewport()
    await widget.page.keyboard.press("Escape")
    await expect(widget.launcher).to_be_focused()


async def test_the_keyboard_is_enough(kinline, load, bot):
    widget = await load(kinline)
    await widget.launcher.wait_for()
    keyboard = widget.page.keyboard
    for key in ("Tab", "Tab", "Enter"):
        await keyboard.press(key)
    await widget.shows("Hello")
    bot.may_finish.clear()
    for key in ("a", "Shift+Enter", "b", "Tab", "Enter", "Escape"):
        await keyboard.press(key)
    await expect(widget.panel).to_be_hidden()
    await expect(widget.launcher).to_be_focused()
    bot.may_finish.set()
    await expect(widget.launcher).to_have_accessible_name("Chat with us New message")
    assert bot.asked == ["a\nb"]


async def test_enter_and_escape_belong_to_the_input_method_while_it_composes(widget):
    devtools = await widget.page.context.new_cdp_session(widget.page)
    composing = {"text": "nihao", "selectionStart": 5, "selectionEnd": 5}
    await devtools.send("Input.imeSetComposition", composing)
    for key in ("Enter", "Escape"):
        await devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": key})
    await devtools.send("Input.insertText", {"text": "你好"})
    await widget.box.press("Enter")
    await widget.shows("Hello", "你好", "You said: 你好")


@pytest.mark.parametrize(
    ("chosen", "lang", "browsers", "chinese"),
    [
        ("zh", "en", "en", True),
        ("en", "zh", "zh", False),
        ("", "zh-CN", "en", True),
        ("", "", "zh-TW", True),
        ("", "fr", "de", False),
    ],
)
async def test_the_language_is_the_tags_the_pages_or_the_browsers(
    start, load, site, browser, chosen, lang, browsers, chinese
):
    site.lang = lang
    await browser.add_init_script(
        f"Object.defineProperty(navigator, 'languages', {{value: ['{browsers}']}})"
    )
    widget = await (await load(await start(), language=chosen)).open()
    await expect(widget.box).to_have_accessible_name("您的消息" if chinese else "Your message")
    assert ("陪伴助手" in await widget.turns.inner_text()) == chinese


async def test_an_anonymous_visitor_is_remembered_and_their_alert_is_grouped(start, load):
    kinline = await start()
    first = await (await load(kinline)).open()
    await first.say("I have fallen")
    await kinline.alert_with(group="anonymous", kinds=["fall"])
    second = await (await load(kinline)).open()
    await expect(second.turns).to_contain_text(["911"])


async def test_a_plea_gets_past_the_limit_on_new_visitors(start, load, monkeypatch):
    monkeypatch.setattr(rates, "VISITORS", 0)
    kinline = await start()
    widget = await load(kinline)
    await widget.launcher.click()
    await expect(widget.notice).to_contain_text("offline")
    await widget.say("I have fallen")
    await kinline.alert_with(group="anonymous", kinds=["fall"])


async def test_messages_past_the_rate_do_not_keep_a_plea_in_the_box(start, load):
    kinline = await start(messages_per_minute=1)
    widget = await (await load(kinline)).open()
    for _ in range(33):
        await widget.say("Hello")
    await widget.say("I have fallen")
    await kinline.alert_with(kinds=["fall"])


async def test_it_works_where_storage_is_blocked(kinline, load, browser):
    await browser.add_init_script(
        "for (const name of ['localStorage', 'sessionStorage'])"
        "  Object.defineProperty(window, name, {get() { throw new Error('blocked') }})"
    )
    widget = await (await load(kinline)).open()
    await widget.say("toast")
    await widget.shows("Hello", "toast", "You said: toast")


async def test_an_expired_token_is_replaced_from_the_sites_own_server(kinline, load, site):
    site.tokens = [expired_token(kinline), await token_for(kinline)]
    widget = await (await load(kinline, token_url="/token")).open()
    await widget.say("toast")
    await widget.shows("Hello", "toast", "You said: toast")
    assert await logged(kinline) == ["toast"]


async def test_with_no_way_to_renew_a_token_the_words_wait_for_a_reload(kinline, load, site, wire):
    widget = await load(kinline, token=expired_token(kinline))
    await widget.launcher.click()
    await widget.say("I have fallen")
    await expect(widget.notice).to_contain_text("load this page again. If it is urgent, ring")
    assert wire.sockets == 1
    site.data = {"token": await token_for(kinline)}
    await widget.page.reload()
    assert (await kinline.alert_with(kinds=["fall"]))["caller"]["phone"] == MAY


@pytest.mark.parametrize("reason", ["unlisted", "no strangers", "signed out"])
async def test_somebody_who_may_not_chat_is_told_whom_to_ring(start, load, site, reason):
    origins = ["https://other.example"] if reason == "unlisted" else [site.origin]
    kinline = await start(widget={"origins": origins, "anonymous": reason != "no strangers"})
    data = {"unlisted": {"token": await token_for(kinline)}, "signed out": {"token_url": "/token"}}
    widget = await load(kinline, emergency_number="999", **data.get(reason, {}))
    await widget.launcher.click()
    await expect(widget.notice).to_contain_text("If it is urgent, ring 999 now.")
    assert not len(kinline.gateway.conversations)


@pytest.mark.parametrize("lost", [b'"ready"', b'"delta"', b'"reply"'])
async def test_a_drop_during_the_greeting_leaves_one_greeting(kinline, load, wire, lost):
    wire.cut_at = lost
    widget = await (await load(kinline, token=await token_for(kinline))).open()
    await widget.say("toast")
    await widget.shows("Hello", "toast", "You said: toast")
    assert wire.sockets == 2 and await logged(kinline) == ["toast"]


@pytest.mark.parametrize("lost", [b'"delta"', b'"reply"'])
async def test_a_drop_during_an_answer_loses_and_doubles_nothing(widget, kinline, wire, bot, lost):
    wire.cut_at = lost
    await widget.say("toast")
    await widget.shows("Hello", "toast", "You said: toast")
    assert wire.sockets == 2 and bot.asked == await logged(kinline) == ["toast"]


async def test_a_half_given_reply_is_taken_up_where_it_was(widget, wire, bot):
    bot.may_finish.clear()
    await widget.say("toast")
    await expect(widget.coming).to_have_text("You said:")
    wire.cut(stay_down=True)
    await expect(widget.coming).to_be_hidden()
    wire.down = False
    await expect(widget.coming).to_be_visible()
    await expect(widget.coming).to_have_text("You said:")
    bot.may_finish.set()
    await widget.shows("Hello", "toast", "You said: toast")


async def test_offline_it_says_so_and_keeps_what_is_typed(widget, kinline, wire):
    wire.cut(stay_down=True)
    await expect(widget.notice).to_contain_text("The chat is offline.")
    await expect(widget.notice).to_contain_text("ring the emergency services")
    await widget.say("I have fallen")
    await widget.box.fill("and my")
    await expect(widget.page.get_by_text("Waiting to send")).to_be_visible()
    wire.down = False
    await expect(widget.turns).to_contain_text(["Hello", "I have fallen", "911"])
    await expect(widget.notice).to_be_empty()
    await expect(widget.box).to_have_value("and my")
    assert (await kinline.alert_with(kinds=["fall"]))["words"] == "I have fallen"


async def test_a_connection_that_dies_in_silence_is_noticed(widget, kinline, wire):
    wire.go_silent()
    await widget.say("toast")
    await widget.shows("Hello", "toast", "You said: toast")
    assert await logged(kinline) == ["toast"]


async def test_many_drops_at_random_lose_and_double_nothing(widget, kinline, wire, bot):
    chance, notes = random.Random(1), [f"note {number}" for number in range(30)]
    for note in notes:
        wire.cut_at = chance.choice([None, b'"delta"', b'"reply"', b'"ready"'])
        await widget.say(note)
        if chance.random() < 0.5:
            wire.cut()
        await asyncio.sleep(chance.uniform(0, 0.5))
    wire.cut_at = None
    await expect(widget.turns).to_have_count(61)
    shown = await widget.turns.all_inner_texts()
    assert [text for text in shown if "said" in text] == [f"You said: {note}" for note in notes]
    assert wire.sockets > 5 and bot.asked == await logged(kinline) == notes


async def test_a_crisis_gets_through_a_drop_with_the_store_down(widget, kinline, wire, redis):
    async with kinline.oncall() as screen:
        redis.kill()
        wire.cut_at = b'"reply"'
        await widget.say("I have fallen")
        assert (await screen.next("alert"))["alert"]["kinds"] == ["fall"]
    await expect(widget.turns).to_contain_text(["Hello", "I have fallen", "911"])
    await expect(widget.turns).to_have_count(3)


async def test_another_replica_answers_a_crisis_and_there_is_one_alert(
    widget, kinline, start, wire, tmp_path
):
    wire.kinline, wire.cut_at = await start(Echo(), data_dir=tmp_path / "other"), b'"delta"'
    await widget.say("I have fallen")
    await expect(widget.turns).to_have_count(4)  # with the new conversation's greeting
    wire.kinline = kinline  # which still holds its own answer
    wire.cut()
    await widget.say("Thank you")
    await expect(widget.turns).to_have_count(6)
    await expect(widget.coming).to_be_hidden()
    assert [alert["kinds"] for alert in await kinline.alerts()] == [["fall"]]


async def test_what_is_typed_during_a_restart_is_screened_after_it(kinline, load, wire, tmp_path):
    settings = kinline.gateway.settings.model_copy(update={"data_dir": tmp_path / "other"})
    async with serving(settings, Echo()) as old:
        widget = await (await load(old, token=await token_for(kinline))).open()
        stopping = time.monotonic()
    assert time.monotonic() - stopping < 8
    await expect(widget.notice).to_contain_text("offline")
    await widget.say("I have fallen")
    wire.kinline = kinline
    await expect(widget.turns.last).to_contain_text("911")
    await kinline.alert_with(kinds=["fall"])


async def test_an_idle_chat_rests_until_the_visitor_types(start, load, wire):
    kinline = await start(Echo(), chat_idle_seconds=2)
    widget = await (await load(kinline)).open()
    await expect(widget.notice).to_have_text("This chat has ended. Type to start again.")
    await asyncio.sleep(1.5)
    assert wire.sockets == 1
    kinline.gateway.settings.chat_idle_seconds = 300
    await widget.box.fill("toast")
    await widget.shows("Hello", "Hello")
    await widget.box.press("Enter")
    await widget.shows("Hello", "Hello", "toast", "You said: toast")


async def test_the_chat_follows_its_owner_to_the_next_page_and_nobody_else(widget, kinline, site):
    await widget.say("toast")
    await widget.shows("Hello", "toast", "You said: toast")
    await widget.box.fill("and tea")
    await widget.page.goto(f"{site.origin}/next")
    await widget.shows("Hello", "toast", "You said: toast")
    await expect(widget.box).to_have_value("and tea")
    await eventually(lambda: len(kinline.gateway.conversations) == 1)

    site.data = {"token": await token_for(kinline, BILL)}
    await widget.page.reload()
    await widget.shows("Hello")
    await expect(widget.box).to_have_value("")


async def test_words_typed_before_any_token_outlast_the_page(kinline, load, bot):
    widget = await load(kinline)
    await widget.page.route("**/visitors", lambda route: route.abort())
    await widget.launcher.click()
    await widget.say("toast")
    await widget.shows("toast")
    await widget.page.reload()
    await widget.page.unroute("**/visitors")
    await expect(widget.turns.last).to_have_text("You said: toast")
    assert bot.asked == ["toast"]
