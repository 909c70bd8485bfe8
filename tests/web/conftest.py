import pytest
from playwright.async_api import async_playwright, expect

from tests.support.browser import QUIET, WIDE, chromium

expect.set_options(timeout=15_000)


@pytest.fixture
def browser_flags():
    return []


@pytest.fixture
async def browser(browser_flags):
    """One profile, so that its tabs share cookies. An error in any of them fails the test."""
    errors = []

    def note(message):
        if "Content Security Policy" in message.text or "TrustedHTML" in message.text:
            errors.append(message.text)

    async with async_playwright() as playwright:
        flags = QUIET + browser_flags
        running = await playwright.chromium.launch(executable_path=chromium(), args=flags)
        profile = await running.new_context(viewport=WIDE, locale="en-US")
        profile.set_default_timeout(15_000)
        profile.on("weberror", lambda failure: errors.append(failure.error))
        profile.on("console", note)
        yield profile
        await running.close()
    assert not errors


@pytest.fixture
def visit(browser):
    async def visit(kinline, path="/", account=None):
        """Signs in by a link, as the admin unless an account is given."""
        page = await browser.new_page()
        link = account["link"] if account else kinline.gateway.sessions.link(kinline.url)
        await page.goto(link)
        await page.get_by_role("button", name="Sign out").wait_for()
        if path != "/":
            await page.goto(kinline.url + path)
        return page

    return visit
