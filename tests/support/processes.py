"""The `kinline` command, in a process of its own."""

import asyncio
import os
import re
import sys
from asyncio.subprocess import PIPE, STDOUT
from pathlib import Path

from tests.support.running import KEY, Running

KINLINE = Path(sys.executable).with_name("kinline")


class Commands:
    def __init__(self, folder):
        self.folder, self.started = folder, []

    async def start(self, *arguments, program=(KINLINE,), **settings):
        settings = {
            "data_dir": self.folder / "data",
            "port": 0,
            "api_key": KEY,
            "encoder": False,
        } | settings
        environment = {k: v for k, v in os.environ.items() if not k.startswith("KINLINE_")}
        environment |= {f"KINLINE_{name.upper()}": str(value) for name, value in settings.items()}
        process = await asyncio.create_subprocess_exec(
            *program,
            *arguments,
            cwd=self.folder,
            env=environment,
            stdin=PIPE,
            stdout=PIPE,
            stderr=STDOUT,
        )
        self.started.append(process)
        return process

    async def run(self, *arguments, typed="", **settings):
        process = await self.start(*arguments, **settings)
        output, _ = await process.communicate(typed.encode())
        return process.returncode, output.decode()

    async def serve(self, **settings):
        process = await self.start("serve", **settings)
        return process, Running((await read_until(process, r"listening on (\S+)"))[1])

    async def stop_all(self):
        for process in self.started:
            if process.returncode is None:
                process.terminate()
            await process.communicate()


async def read_until(process, pattern):
    seen = ""
    async with asyncio.timeout(60):
        while line := (await process.stdout.readline()).decode():
            seen += line
            if found := re.search(pattern, line):
                return found
    raise AssertionError(f"{pattern!r} is not in:\n{seen}")
