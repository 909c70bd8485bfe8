"""`kinline caller` and `kinline memory`, and the Python API, in processes of their own."""

import asyncio
import json
import re
import sys
from pathlib import Path

from tests.support.running import MAY

WRITER = """
import asyncio, sys, kinline

async def main(name):
    async with kinline.open_memory() as memory:
        await asyncio.gather(*(memory.remember(sys.argv[2], f"{name} note {n}") for n in range(50)))
        if name == "first":
            fall = [{"role": "caller", "text": "I have fallen and I can't get up"}]
            await memory.log_call(sys.argv[2], transcript=fall)

asyncio.run(main(sys.argv[1]))
"""


async def test_a_coordinator_at_the_terminal_with_no_gateway_running(commands):
    async def run(*arguments, typed="", fails=False):
        status, output = await commands.run(*arguments, typed=typed)
        assert bool(status) == fails, output
        return output

    await run("caller", "set", "202-555-0123", "--name", "[bold]May", "--fact", "allergy=Latex")
    await run("caller", "update", MAY, "identity", '{"town": "Leeds"}')
    assert '+ town: "Leeds"' in await run("caller", "diff", MAY, "identity")
    await run("memory", "save", MAY, "Keeps bees", "--key", "hobby", "--tag", "garden")
    (found,) = json.loads(await run("memory", "search", MAY, "bee", "--json"))["results"]
    assert found["text"] == "Keeps bees"

    await run("caller", "export", MAY, "--output", "may.json")
    assert (commands.folder / "may.json").stat().st_mode & 0o077 == 0
    await run("caller", "erase", MAY, typed="n\n", fails=True)
    await run("caller", "erase", MAY, typed="y\n")
    assert json.loads(await run("caller", "show", MAY, "--json", fails=True))["found"] is False
    shown = await run("caller", "restore", "may.json")
    assert "[bold]May" in shown and "allergy: Latex" in shown


async def test_p4_two_processes_beside_a_gateway_lose_no_note_and_no_alert(commands):
    _, kinline = await commands.serve()
    writers = [
        commands.run(name, MAY, program=(sys.executable, "-c", WRITER))
        for name in ("first", "second")
    ]
    assert await asyncio.gather(*writers) == [(0, "")] * 2

    assert sum(" note " in each for each in await kinline.memories()) == 100
    assert [alert["kinds"] for alert in await kinline.alerts()] == [["fall"]]


async def test_the_example_in_the_manual_runs(commands):
    manual = await asyncio.to_thread((Path(__file__).parents[2] / "docs/memory-tools.md").read_text)
    (example,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    status, output = await commands.run(program=(sys.executable, "-c", example))
    assert status == 0 and "jasmine" in output
