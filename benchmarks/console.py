"""How soon the console's roll call of 3,000 people can be used.

.venv/bin/python -m benchmarks.console
"""

import asyncio
from datetime import timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from playwright.async_api import async_playwright

from benchmarks.programme import enrol
from benchmarks.serving import Replica
from gateway.records.records import open_records
from gateway.settings import Settings
from memory.basics import new_id, now
from memory.callers import Handle
from memory.diary import Attempt, CheckIn
from memory.dossier import Dossier
from tests.support.browser import QUIET, chromium

PEOPLE, LOADS, KEY = 3000, 9, "benchmark"


async def answer_three_days(dossier: Dossier) -> None:
    caller, diary = dossier.person.caller, dossier.person.diary
    for at in (now() - timedelta(days) for days in range(3)):
        call = Attempt(call_id=new_id("call"), at=at, number=str(caller.phone), outcome="confirmed")
        check_in = diary.day(caller.local(at).date()).check_in = CheckIn(due_at=at, attempts=[call])
        check_in.settle("confirmed", "answered", at)


async def measure(url: str) -> None:
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium(), args=QUIET)
        loads, searches = [], []
        for _ in range(LOADS):
            profile = await browser.new_context()  # with nothing cached
            await profile.request.post(f"{url}/v1/session", data={"key": KEY})
            page = await profile.new_page()
            await page.goto(url, wait_until="commit")
            await page.evaluate(
                "new Promise(function look(done) {"
                " document.querySelector('tbody tr') ? done() : setTimeout(look, 5, done) })"
            )
            loads.append(await page.evaluate("performance.now()"))
            began = perf_counter()
            await page.get_by_role("searchbox").fill("5552999")
            assert await page.locator("tbody tr").count() == 1
            searches.append(1000 * (perf_counter() - began))
            await profile.close()
    print(f"Rows are on the page in {median(loads):.0f} ms (median), {max(loads):.0f} at most")
    print(f"Finding one of them takes {median(searches):.0f} ms")


async def main() -> None:
    with TemporaryDirectory() as folder:
        async with open_records(Settings(data_dir=Path(folder), encoder=False)) as records:
            plans = {f"+1202555{n:04}": ("UTC", "09:00") for n in range(PEOPLE)}
            await enrol(records, plans)
            for number in plans:
                await records.people.edit(Handle(phone=number), answer_three_days)
            gateway = Replica(Path(folder), KEY, ENCODER="false")
            await gateway.start()
            try:
                await asyncio.sleep(20)  # while it reads everybody, as it does at every start
                await measure(gateway.url)
            finally:
                gateway.process.terminate()
                await gateway.process.wait()


if __name__ == "__main__":
    asyncio.run(main())
