import json
import re
from datetime import timedelta

from playwright.async_api import expect

from gateway.cli.demo_people import add_people
from gateway.web.pages import STATIC
from memory.basics import now
from tests.support.browser import check_page
from tests.support.running import BILL, HERS, KEY, MAY

PAGES = ["today", "people", "roster", "rota", "reports", "staff", "try-call"]
TABS = ["overview", "details", "health", "calls", "memories", "documents", "data"]
TRICK = '<img src=x onerror="window.tricked=1">'


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


async def fill_in(page, first, *others):
    await page.keyboard.type(first)
    for text in others:
        await page.keyboard.press("Tab")
        await page.keyboard.type(text)


async def go(page, where):
    """Waits for the new page, which then has the focus."""
    await page.evaluate("document.querySelector('main').replaceChildren()")
    await page.goto(f"{page.url.partition('#')[0]}#/{where}")
    await expect(page.get_by_role("heading", level=1)).to_be_focused()


async def test_every_page_is_accessible_wide_and_narrow(kinline, visit):
    await add_people(kinline.gateway.records)
    may = (await kinline.client.caller("+12025550150"))["caller"]["id"]
    page = await visit(kinline)
    for where in [*(f"people/{may}/{tab}" for tab in TABS), *PAGES]:
        await go(page, where)
        await page.evaluate("document.querySelector('details')?.setAttribute('open', '')")
        await expect(page.get_by_role("alert")).to_have_count(0)
        await check_page(page)


async def test_what_people_said_or_are_called_stays_text(kinline, visit):
    fields = {"display_name": TRICK, "address": TRICK, "notes": TRICK}
    may = await kinline.schedule(key_facts=[{"label": TRICK, "content": TRICK}], **fields)
    await kinline.report(f"I love {TRICK}")
    await kinline.remember(TRICK)
    await kinline.update(soul={TRICK: TRICK})
    await kinline.raise_alert(level="concern", words=TRICK)
    await kinline.post("/v1/staff", name=TRICK, role="responder")
    token = (await kinline.post("/v1/chat/tokens", phone=MAY))["token"]
    page = await visit(kinline)
    places = [f"/#/people/{may['id']}/{tab}" for tab in TABS]
    for where in [*places, "/#/today", "/#/people", "/#/staff", "/oncall", f"/me#token={token}"]:
        await page.goto("about:blank")
        await page.goto(kinline.url + where)
        await expect(page.locator("main")).to_contain_text(TRICK)
        assert await page.locator("main img").count() == 0


def test_every_phrase_has_its_chinese():
    sources = "".join(file.read_text() for file in STATIC.glob("*/*.js"))
    used = set(re.findall(r'\bt\("(.*?)"[,)]', sources))
    table = (STATIC / "lib" / "zh.js").read_text().partition("default ")[2]
    chinese = json.loads(re.sub(r",\s*};", "}", table))
    assert used == set(chinese)
    for english, translated in chinese.items():
        assert set(re.findall("{.*?}", english)) == set(re.findall("{.*?}", translated))


async def test_signing_in_with_a_key_switching_language_and_signing_out(kinline, browser):
    page = await browser.new_page()
    await page.goto(f"{kinline.url}/#sign-in=spent")
    await expect(page.get_by_role("alert")).to_contain_text("has been used, or has expired")
    await page.get_by_label("Your key").fill("wrong")
    await page.keyboard.press("Enter")
    await expect(page.get_by_label("Your key")).to_have_attribute("aria-invalid", "true")
    await check_page(page)
    await page.get_by_label("Your key").fill(KEY)
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("link", name="Import your roster")).to_be_visible()
    assert await page.evaluate("document.cookie") == ""
    await page.get_by_role("button", name="中文").click()
    await expect(page.get_by_role("heading", name="点名")).to_be_visible()
    await check_page(page)
    await page.get_by_role("button", name="退出登录").click()
    await expect(page.get_by_label("您的密钥")).to_be_visible()


async def test_a_coordinator_imports_a_roster_and_settles_the_day_by_keyboard(kinline, visit):
    page = await visit(
        kinline, "/#/roster", await kinline.post("/v1/staff", name="Cy", role="coordinator")
    )
    await expect(page.get_by_role("link", name="Staff")).to_have_count(0)

    async def check(roster):
        file = {"name": "people.csv", "mimeType": "text/csv", "buffer": roster.encode()}
        await page.get_by_label("A spreadsheet").set_input_files(file)
        await page.get_by_role("button", name="Check it").press("Enter")

    await check("Name,Phone\nMay,1.39E+10")
    await expect(page.get_by_role("row").last).to_contain_text("2Phone")
    await check("Name,Phone,Call time,Pet\nMay,202-555-0123,9am,cat")
    await expect(page.get_by_text("will be left out: Pet")).to_be_visible()
    assert (await kinline.get("/v1/callers"))["callers"] == []
    await page.get_by_role("button", name="Import").press("Enter")
    await page.get_by_role("link", name="See the roll call").press("Enter")
    await expect(page.get_by_role("row").last).to_contain_text("No consent")

    await kinline.raise_alert(level="concern", words="Her knee is bad")
    await page.reload()
    await page.get_by_role("button", name="Resolve: May").press("Enter")
    await check_page(page)
    await page.keyboard.type("Rang her")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Nothing to follow up.")).to_be_visible()
    assert (await kinline.get("/v1/alerts?state=all"))["alerts"][0]["resolved_by"] == "Cy"


async def test_the_roll_call_can_be_searched_and_vouched_from(kinline, clock, visit):
    await kinline.schedule()
    await kinline.schedule(BILL, display_name="Bill", status="hospital")
    page = await visit(kinline)
    await page.get_by_role("button", name="1 Away").click()
    await expect(page.locator("tbody tr")).to_have_text([re.compile("Bill.*In hospital")])
    await page.get_by_role("button", name="1 Away").click()
    await page.get_by_role("searchbox").fill("ma")
    await page.get_by_role("button", name="Mark safe: May").click()
    await page.get_by_role("button", name="Yes, all right").click()
    await expect(page.locator("tbody tr")).to_have_text([re.compile("May.*admin vouched")])


async def test_a_refused_form_keeps_what_was_typed_and_points_at_the_field(kinline, visit):
    page = await visit(kinline, "/#/people")
    await page.get_by_role("button", name="Add a person").click()
    await page.get_by_label("Name", exact=True).fill("May")
    await page.get_by_label("Phone").fill("12")
    await page.keyboard.press("Enter")
    await expect(page.get_by_label("Phone")).to_have_attribute("aria-invalid", "true")
    await page.get_by_label("Phone").fill("202 555 0123")
    await page.keyboard.press("Enter")

    contacts = section(page, "Contacts")
    for name, phone in (("Susan", "202-555-0145"), ("Tom", "not yet known")):
        await contacts.get_by_role("button", name="Add a contact").click()
        await fill_in(page, name, phone)
    await page.keyboard.press("Enter")
    wrong = contacts.get_by_label("Phone").last
    await expect(wrong).to_be_focused()
    await expect(wrong).to_have_value("not yet known")
    await expect(wrong).to_have_accessible_description(re.compile(".+"))
    await check_page(page)
    await wrong.fill("202-555-0146")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Saved.")).to_be_visible()
    assert len((await kinline.get(HERS))["caller"]["emergency_contacts"]) == 2


async def test_saving_a_schedule_does_not_undo_an_opt_out_made_meanwhile(kinline, visit):
    may = await kinline.enrol()
    page = await visit(kinline, f"/#/people/{may['id']}/details")
    await page.get_by_label("Call time").fill("09:30")
    await page.get_by_label("They have agreed to daily calls").check()
    await kinline.post(HERS, do_not_call=True)
    await page.get_by_label("Call time").press("Enter")
    await expect(page.get_by_text("Saved.")).to_be_visible()
    saved = (await kinline.get(HERS))["caller"]
    assert (saved["call_time"], saved["do_not_call"]) == ("09:30", True) and saved["consent"]


async def test_medicines_documents_calling_export_and_erasure(kinline, visit, carrier):
    may = await kinline.enrol()
    await kinline.update(soul={"style": "chatty"})
    await kinline.update(soul={"style": "brief"})
    page = await visit(kinline, f"/#/people/{may['id']}/health")
    await page.get_by_role("button", name="Add a medicine").click()
    await fill_in(page, "Warfarin", "5 mg", "8:30, 20:00\n")
    await expect(page.get_by_text("Saved.")).to_be_visible()
    assert (await kinline.get(HERS))["caller"]["medications"][0]["times"] == ["08:30", "20:00"]

    await page.get_by_role("link", name="Documents").click()
    await page.get_by_text("Version 2").click()
    await expect(page.locator("del, ins")).to_have_text(["chatty", "brief"])
    await page.get_by_text("Version 1").click()
    await page.get_by_role("button", name="Roll back to this").click()
    await page.get_by_role("button", name="Roll back", exact=True).click()
    await expect(page.get_by_text("Version 3")).to_be_visible()

    await page.get_by_role("link", name="Data").click()
    assert (
        await section(page, "What a bot is told").locator("pre").text_content()
        == await kinline.context()
    )
    await page.get_by_role("button", name="Call now").click()
    await page.get_by_role("dialog").get_by_role("button", name="Call now").click()
    assert (await carrier.next_ringing()).fields["To"] == MAY
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Export everything").click()
    assert (
        json.loads((await (await download.value).path()).read_text())["caller"]["id"] == may["id"]
    )
    await page.get_by_role("button", name="Erase").click()
    await page.keyboard.type("May\n")
    await expect(page.get_by_text("There is nobody here yet.")).to_be_visible()


async def test_the_rota_and_the_ladder_are_edited(kinline, visit):
    page = await visit(kinline, "/#/rota")
    await page.get_by_role("button", name="Add a responder").click()
    await fill_in(page, "Ana", "202-555-0111\n")
    await page.get_by_role("button", name="Add a shift").click()
    await section(page, "Shifts").get_by_role("button", name="Save").click()
    await expect(page.get_by_label("Time zone")).to_have_attribute("aria-invalid", "true")
    await page.get_by_label("Time zone").select_option("Europe/London")
    await section(page, "Shifts").get_by_role("button", name="Save").click()
    await expect(page.get_by_text("Ana is on call now.")).to_be_visible()
    await page.get_by_text("Emergency", exact=True).click()
    await page.get_by_label("Minutes after the alert").first.fill("0.5")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("0.5 min")).to_be_visible()
    ladders = (await kinline.get("/v1/escalation"))["default_ladders"]
    assert [step["after_seconds"] for step in ladders["emergency"]["steps"]] == [30, 180, 300]


async def test_an_admin_adds_staff_whose_link_signs_them_in(kinline, visit):
    page = await visit(kinline, "/#/staff")
    await page.get_by_label("Name").fill("Ana")
    await page.keyboard.press("Enter")
    hers = await visit(kinline, "/", {"link": await page.locator("pre").first.text_content()})
    await expect(hers.get_by_role("navigation").get_by_role("link")).to_have_text(
        ["Today", "On-call screen"]
    )


async def test_resolving_a_concern_cannot_close_the_emergency_that_it_has_become(kinline, visit):
    await kinline.enrol()
    await kinline.raise_alert(level="concern")
    page = await visit(kinline)
    await page.get_by_role("button", name="Resolve: May").click()
    await kinline.raise_alert()
    await page.keyboard.type("Handrail ordered\n")
    await expect(page.get_by_role("dialog")).to_contain_text("opened again")
    await kinline.alert_with(level="emergency", state="open")


async def test_a_form_neither_loses_its_edits_nor_overwrites_anothers(kinline, visit):
    may = await kinline.enrol(medications=[{"name": "Warfarin", "dose": "5 mg"}])
    page = await visit(kinline, f"/#/people/{may['id']}/health")
    await page.get_by_label("Dose").fill("3 mg")
    await page.get_by_label("Fact", exact=True).fill("Latex")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("button", name="Retire: Latex")).to_be_visible()
    await expect(page.get_by_label("Dose")).to_have_value("3 mg")
    await kinline.post(HERS, medications=[{"name": "Insulin"}])
    await page.get_by_label("Dose").press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("Somebody else has changed this")
    assert (await kinline.get(HERS))["caller"]["medications"][0]["name"] == "Insulin"


async def test_with_the_store_down_it_still_shows_an_emergency_and_signs_out(kinline, visit, redis):
    page = await visit(kinline)
    redis.kill()
    await kinline.raise_alert()
    await page.reload()
    await expect(page.get_by_text("Alerts that need somebody now: 1")).to_be_visible()
    await page.get_by_role("button", name="Sign out").click()
    await expect(page.get_by_label("Your key")).to_be_visible()


async def test_a_status_that_follows_from_dates_is_shown(kinline, visit):
    may = await kinline.schedule()
    page = await visit(kinline, f"/#/people/{may['id']}/details")
    await page.get_by_label("Back on").fill(f"{now() + timedelta(days=9):%Y-%m-%d}")
    await page.get_by_role("button", name="Save").first.click()
    await expect(page.get_by_label("Status")).to_have_value("away")
