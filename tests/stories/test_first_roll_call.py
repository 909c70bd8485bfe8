"""The coordinator's guide, followed with its own spreadsheet and the real commands."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support.clock import NEW_YORK, Clock
from tests.support.running import BILL, MAY

GUIDE = (Path(__file__).parents[2] / "docs" / "first-roll-call.md").read_text()


async def test_from_a_spreadsheet_to_the_first_morning(commands, redis, start, carrier, tmp_path):
    async def kinline(*arguments):
        code, output = await commands.run(*arguments, redis_url=redis.url)
        assert code == 0, output
        return output

    (tmp_path / "people.csv").write_text(re.search(r"```csv\n(.*?)```", GUIDE, re.DOTALL)[1])
    assert "2 created" in await kinline("import", "people.csv")
    assert "2 waiting." in await kinline("roll-call")
    tomorrow = str(datetime.now(NEW_YORK).date() + timedelta(days=1))
    await kinline("caller", "set", MAY, "--remind-by", "none")
    await kinline("caller", "set", BILL, "--status", "hospital")

    with Clock() as clock:
        clock.set("09:30", tomorrow)
        gateway = await start()
        call = await carrier.next_ringing()
        await call.answer()
        await call.listen(0.3)
        await call.press("1")
        await call.listen(0.3)
        await call.hang_up()
        await gateway.on_the_roll(state="confirmed", outcomes=["confirmed"])
        roll = await kinline("roll-call", "--day", tomorrow)
        report = await kinline("report", "--start", tomorrow, "--end", tomorrow)
    assert re.search(r"away +Bill Ortiz .* hospital\n.*confirmed +May Carter .* answered", roll)
    assert "100.0%" in report and "1 confirmed, 1 away" in report
    at_noon = f"Etc/GMT{datetime.now(UTC).hour - 12:+}"  # a vouch in the small hours does not count
    await kinline("caller", "set", BILL, "--timezone", at_noon)
    assert "vouched for by Ana" in await kinline("vouch", BILL, "--by", "Ana")
