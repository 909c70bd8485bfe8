from playwright.async_api import expect

from tests.support.browser import check_page
from tests.support.running import BILL
from tests.support.site import Site
from tests.support.waiting import eventually
from tests.support.wire import Wire

# Counts the loops that are playing, which is as near as a test can come to hearing them.
EARS = """
window.loops = 0;
const { start, stop } = AudioBufferSourceNode.prototype;
AudioBufferSourceNode.prototype.start = function () { loops += this.loop; start.call(this); };
AudioBufferSourceNode.prototype.stop = function () { loops -= this.loop; stop.call(this); };
"""


async def test_a_widget_message_raises_an_alert_that_a_second_tab_takes(start, browser, visit):
    async with Site() as site:
        kinline = await start(widget={"origins": [site.origin]})
        await kinline.enrol(address="12 Orchard Lane")
        ana = await kinline.post("/v1/staff", name="Ana", role="responder")
        await browser.add_init_script(EARS)
        screen = await visit(kinline, "/oncall", ana)
        await expect(screen.get_by_text("All quiet")).to_be_visible()

        site.gateway = kinline.url
        site.data = {"token": (await kinline.post("/v1/chat/tokens", phone="2025550123"))["token"]}
        hers = await browser.new_page()
        await hers.goto(site.origin)
        await hers.get_by_role("button", name="Chat with us").click()
        await hers.get_by_role("textbox").fill("I've fallen and I can't get up")
        await hers.keyboard.press("Enter")

        alert = screen.get_by_role("article", name="May")
        for text in ("Emergency · Fall", "12 Orchard Lane", "Penicillin"):
            await expect(alert).to_contain_text(text)
        await expect(alert.get_by_role("log")).to_contain_text("raising an alert")
        susan = alert.get_by_role("link", name="Susan")
        await expect(susan).to_have_attribute("href", "tel:+12025550145")
        await eventually(lambda: screen.evaluate("loops == 1"))
        await check_page(screen)

        await alert.get_by_role("button", name="I’ll take this").press("Enter")
        await expect(alert).to_contain_text("Ana has this.")
        await expect(screen.get_by_role("button", name="Sound is on")).to_be_visible()
        await eventually(lambda: screen.evaluate("loops == 0"))
        await expect(hers.get_by_role("log")).to_contain_text("Someone has seen your alert")

        await screen.keyboard.press("Tab")
        await screen.keyboard.type("Visited; not")
        await hers.get_by_role("textbox").fill("The back door is open")
        await hers.keyboard.press("Enter")
        await expect(alert.get_by_role("log")).to_contain_text("The back door is open")
        await check_page(screen)
        await screen.keyboard.type(" hurt\n")
        await expect(screen.get_by_text("All quiet")).to_be_visible()
        (resolved,) = (await kinline.get("/v1/alerts?state=all"))["alerts"]
        assert (resolved["outcome"], resolved["resolved_by"]) == ("Visited; not hurt", "Ana")


async def test_the_gravest_comes_first_and_a_concern_makes_no_sound(kinline, browser, visit):
    await kinline.enrol()
    await kinline.raise_alert(level="concern")
    await browser.add_init_script(EARS)
    screen = await visit(kinline, "/oncall")
    await expect(screen.get_by_role("article")).to_have_count(1)
    assert await screen.evaluate("loops") == 0
    await kinline.raise_alert(BILL, level="welfare")
    await kinline.raise_alert("+12025550199")
    await expect(screen.locator("article h2")).to_have_text(["+12025550199", BILL, "May"])
    assert (await screen.title()).startswith("(2)")


async def test_it_says_when_it_is_stale_and_catches_up(kinline, browser):
    old = await kinline.raise_alert()
    async with Wire(kinline) as wire:
        screen = await browser.new_page()
        await screen.clock.install()
        await screen.goto(kinline.gateway.sessions.link(wire.url).replace("/#", "/oncall#"))
        await expect(screen.get_by_role("article")).to_have_count(1)
        wire.go_silent()
        wire.down = True
        await kinline.post(f"/v1/alerts/{old['id']}/resolve", outcome="Fine")
        await kinline.raise_alert(BILL)
        await screen.clock.run_for(30_000)
        await expect(screen.get_by_text("New alerts are not being shown")).to_be_visible()
        await check_page(screen)
        wire.cut()
        await expect(screen.locator("article h2")).to_have_text([BILL])
        await expect(screen.get_by_text("New alerts are not being shown")).to_be_hidden()


async def test_it_works_with_the_store_down_and_not_once_revoked(kinline, visit, redis):
    ana = await kinline.post("/v1/staff", name="Ana", role="responder")
    screen = await visit(kinline, "/oncall", ana)
    redis.kill()
    await kinline.raise_alert()
    await screen.reload()
    await screen.get_by_role("button", name="I’ll take this").click()
    await expect(screen.get_by_text("Ana has this.")).to_be_visible()
    redis.revive()
    await eventually(lambda: kinline.gateway.records.journal.is_spooling is False)
    await kinline.client.request("DELETE", "/v1/staff/Ana")
    await expect(screen.get_by_text("Signed out.")).to_be_visible()


async def test_a_second_press_does_not_take_the_alert_that_has_moved_under_it(kinline, visit):
    for number in (BILL, "+12025550199"):
        await kinline.raise_alert(number)
    screen = await visit(kinline, "/oncall")
    await expect(screen.get_by_role("article")).to_have_count(2)
    await screen.evaluate("""async () => {
        const press = () => document.querySelector('.open .take').click();
        await new Promise((done) => setTimeout(done, 900));
        press();
        while (!document.querySelector('.acknowledged')) await new Promise((d) => setTimeout(d));
        press();
    }""")
    await expect(screen.get_by_text("The list has just moved")).to_be_visible()
    assert sorted(each["state"] for each in await kinline.alerts()) == ["acknowledged", "open"]


async def test_a_new_emergency_is_brought_into_view_with_its_own_words_and_clock(kinline, visit):
    await kinline.enrol(emergency_contacts=[{"name": "Susan", "phone": "202-555-0145 ext 214"}])
    for number in range(5):
        await kinline.raise_alert(f"+1202555016{number}", level="concern")
        await kinline.raise_alert(level="concern", words="My knee is bad again today")
    screen = await visit(kinline, "/oncall")
    await screen.get_by_role("article").last.scroll_into_view_if_needed()
    await kinline.raise_alert(words="On the bathroom floor")
    hers = screen.get_by_role("article", name="May")
    await expect(hers.get_by_role("blockquote")).to_have_text("On the bathroom floor")
    await expect(hers.get_by_role("blockquote")).to_be_in_viewport()
    susan = hers.get_by_role("link", name="Susan")
    await expect(susan).to_have_attribute("href", "tel:+12025550145,214")


async def test_it_rides_out_a_failed_load_and_a_sign_in_from_another_tab(kinline, visit):
    await kinline.raise_alert()
    screen = await visit(kinline, "/oncall")
    await screen.route("**/v1/session", lambda route: route.abort(), times=1)
    await screen.reload()
    await expect(screen.get_by_role("article")).to_be_visible()
    await visit(kinline, "/", await kinline.post("/v1/staff", name="Ben", role="responder"))
    await screen.get_by_role("button", name="I’ll take this").click()
    await expect(screen.get_by_text("Ben has this.")).to_be_visible()
    await expect(screen.get_by_role("banner")).to_contain_text("Ben")


async def test_it_gives_an_extension_and_the_days_and_dates_of_a_medicine(kinline, visit):
    weekly = {"name": "Methotrexate", "times": ["08:00"], "days": ["mon"], "end": "2026-03-04"}
    await kinline.enrol("202-555-0123 x214", medications=[weekly])
    await kinline.raise_alert("202-555-0123 x214")
    alert = (await visit(kinline, "/oncall")).get_by_role("article")
    await expect(alert).to_contain_text("Methotrexate 08:00 (Mon) (Last day Mar 4, 2026)")
    await expect(alert.get_by_role("link", name="May")).to_have_attribute(
        "href", "tel:+12025550123,214"
    )


async def test_a_late_answer_does_not_bring_back_a_resolved_alert(kinline, visit):
    alert, screen = await kinline.raise_alert(), await visit(kinline, "/oncall")

    async def overtake(route):
        answer = await route.fetch()
        await kinline.post(f"/v1/alerts/{alert['id']}/resolve", outcome="Up")
        await expect(screen.get_by_text("All quiet")).to_be_visible()
        await route.fulfill(response=answer)

    await screen.route("**/ack", overtake)
    async with screen.expect_event("requestfinished", lambda its: its.url.endswith("/ack")):
        await screen.get_by_role("button", name="I’ll take this").click()
    await kinline.raise_alert(BILL)
    await expect(screen.locator("article h2")).to_have_text([BILL])


async def test_the_banner_leads_to_an_alert_that_is_out_of_sight(kinline, visit):
    for number in (BILL, "+12025550199"):
        await kinline.raise_alert(number, words="Found on the floor. " * 40)
    screen = await visit(kinline, "/oncall")
    await screen.set_viewport_size({"width": 390, "height": 600})
    await screen.get_by_role("button", name="Alerts that nobody has taken: 2").click()
    await expect(screen.locator("article h2").last).to_be_in_viewport()
