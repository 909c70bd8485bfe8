"""The data folder and the store."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from redis import AuthenticationError, ResponseError

from gateway.cli.doctor.findings import Finding
from gateway.files import private_folder
from gateway.settings import Settings
from gateway.store_program import present_store_program
from gateway.store_risks import find_risks
from gateway.store_server import StoreServer
from memory.basics import new_id
from memory.errors import SetupNeeded, StoreDown
from memory.format import FORMAT_KEY, too_new
from memory.store import Store


async def check_store(settings: Settings) -> AsyncIterator[Finding]:
    await asyncio.to_thread(_try_writing, settings.data_dir)
    yield Finding("ok", f"Data folder: {settings.data_dir}")
    if settings.redis_url:
        findings = await _examine(settings.redis_url, "KINLINE_REDIS_URL")
    elif program := await asyncio.to_thread(present_store_program):
        server = await asyncio.to_thread(StoreServer, settings.data_dir, program)
        try:
            await asyncio.to_thread(server.join)
            findings = await _examine(server.url, "the private one")
        finally:
            await asyncio.to_thread(server.leave)
    else:
        remedy = "Run `kinline setup`, or set KINLINE_REDIS_URL."
        findings = [Finding("FAILED", "Neither Valkey nor Redis 7 is installed.", remedy)]
    for finding in findings:
        yield finding


def _try_writing(folder: Path) -> None:
    try:
        tempfile.TemporaryFile(dir=private_folder(folder)).close()
    except OSError as error:
        reason = f"Cannot write in {folder}: {error.strerror}. Check KINLINE_DATA_DIR."
        raise SetupNeeded(reason) from error


async def _examine(url: str, name: str) -> list[Finding]:
    try:
        store = Store(url)
        try:
            if objection := too_new(await store.run("GET", FORMAT_KEY)):
                return [Finding("FAILED", objection)]
            await store.run("SET", f"kinline:{new_id('doctor')}", 1, "PX", 1)
            risks = await find_risks(store)
        finally:
            await store.close()
    except (StoreDown, ValueError) as error:
        return [Finding("FAILED", *_explain(error, name))]
    found = (Finding("FAILED" if r.grave else "warning", r.words, r.remedy) for r in risks)
    return [Finding("ok", f"Store: {name}"), *found]


def _explain(error: Exception, name: str) -> tuple[str, str]:
    if isinstance(error, ValueError):
        return f"{name} cannot be read.", "Check its port, and %-encode its password."
    if isinstance(error.__cause__, AuthenticationError):
        return f"The store ({name}) refuses the password.", "Check the user and password."
    if isinstance(error.__cause__, ResponseError):
        words = f"The store ({name}) refuses a write: {error.__cause__}"
        return words, "Use a primary that has room, as a user who may write."
    return f"The store ({name}) cannot be reached.", "Start it, or check its host, port and TLS."
