from playwright.async_api import expect

from gateway.keys import TOKEN_SECONDS
from tests.support.browser import check_page
from tests.support.running import BILL, MAY


async def token_of(kinline, phone):
    return (await kinline.post("/v1/chat/tokens", phone=phone))["token"]


async def test_she_sees_adds_and_deletes_what_is_remembered(kinline, browser):
    await kinline.enrol()
    await kinline.talk("I love my roses. My daughter Beatrice lives in Leeds.")
    await kinline.remember("Prefers mornings", pinned=True)
    await kinline.remember("Likes fishing", phone=BILL)
    page = await browser.new_page()
    await page.goto(f"{kinline.url}/me#token={await token_of(kinline, MAY)}")
    main = page.get_by_role("main")
    for text in ("Hello, May.", "I love my roses.", "Prefers mornings", "Penicillin"):
        await expect(main).to_contain_text(text)
    assert "token" not in page.url and "fishing" not in await main.text_content()
    await expect(page.get_by_role("button", name="Forget: Prefers mornings")).to_have_count(0)
    await check_page(page)

    for name in ("Forget: I love my roses.", "Forget: Daughter: Beatrice"):
        await page.get_by_role("button", name=name).press("Enter")
        await page.get_by_role("button", name="Yes, forget it").press("Enter")
        await expect(page.get_by_role("button", name=name)).to_have_count(0)
    assert await kinline.search("roses") == await kinline.search("Beatrice") == []

    box, send = page.get_by_role("textbox"), page.get_by_role("button", name="Remember this")
    await box.fill("My door code is 4471")
    await send.click()
    await expect(page.get_by_role("alert")).to_contain_text("safer not to keep codes")
    await expect(box).to_have_value("My door code is 4471")
    await box.fill("My cat is called Tom")
    await send.click()
    await expect(page.get_by_role("listitem").first).to_contain_text("My cat is called Tom")
    await box.fill("I have fallen and I can't get up")
    await send.click()
    await expect(page.get_by_role("alert")).to_contain_text("ring 911")
    assert (await kinline.alert_with(level="emergency"))["caller"]["display_name"] == "May"


async def test_it_is_in_her_language_and_says_when_a_link_has_run_out(kinline, browser):
    await kinline.enrol(language="zh")
    page = await browser.new_page()
    await page.goto(f"{kinline.url}/me")
    await expect(page.get_by_role("alert")).to_contain_text("This link has run out")
    await page.goto(f"{kinline.url}/me#token={await token_of(kinline, MAY)}")
    await expect(page.get_by_role("heading", name="我的记忆")).to_be_visible()
    await check_page(page)


async def test_a_token_reaches_nobody_elses_memories_and_nothing_that_staff_pinned(kinline):
    pinned = await kinline.remember("Prefers mornings", pinned=True)
    his = await kinline.remember("Likes fishing", phone=BILL)
    token = await token_of(kinline, MAY)
    for memory, status in ((his, 404), (pinned, 409)):
        assert (await kinline.http("DELETE", f"/v1/me/memories/{memory['id']}", key=token))[
            0
        ] == status
    assert (await kinline.http("GET", f"/v1/caller/{MAY}", key=token))[0] == 401
    assert (await kinline.http("GET", "/v1/me"))[0] == 401


async def test_a_plea_is_heard_after_the_token_has_expired(kinline, monkeypatch):
    token = await token_of(kinline, MAY)
    monkeypatch.setitem(TOKEN_SECONDS, "chat", -1)
    for words, status in (("I like cats", 401), ("I have fallen and I can't get up", 200)):
        assert (await kinline.http("POST", "/v1/me/memories", {"content": words}, key=token))[
            0
        ] == status
    await kinline.alert_with(level="emergency")
