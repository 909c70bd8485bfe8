import asyncio
import os
import signal
import stat
from pathlib import Path
from urllib.parse import unquote

import pytest
from redis import Redis

from gateway.store_program import store_program
from gateway.store_server import StoreServer
from memory.errors import SetupNeeded
from tests.support.running import MAY
from tests.support.waiting import eventually


def server_pid(commands):
    return int((commands.folder / "data" / "store" / "server.pid").read_text())


def is_listening(commands):
    server = StoreServer(commands.folder / "data", Path())
    return Path(unquote(server.url.removeprefix("unix://"))).exists()


async def stop(process):
    process.terminate()
    assert await process.wait() == 0


async def test_commands_that_start_at_once_share_a_store_and_the_last_to_leave_stops_it(commands):
    (one, first), (two, second), (three, _) = await asyncio.gather(
        *(commands.serve() for _ in range(3))
    )
    may, pid = await first.enrol(), server_pid(commands)
    await asyncio.gather(stop(one), stop(three))
    assert (await second.client.caller(MAY))["caller"] == may
    assert server_pid(commands) == pid
    await stop(two)
    assert not is_listening(commands)


@pytest.mark.parametrize("store_too", [False, True])
async def test_the_store_is_whole_and_usable_after_kill_9(commands, store_too):
    process, kinline = await commands.serve()
    may = await kinline.enrol()
    process.kill()
    if store_too:
        os.kill(server_pid(commands), signal.SIGKILL)
    await process.wait()

    process, kinline = await commands.serve()
    assert (await kinline.client.caller(MAY))["caller"] == may
    await stop(process)
    assert not is_listening(commands)


async def test_a_store_that_dies_under_the_gateway_is_started_again(commands):
    _, kinline = await commands.serve()
    await kinline.enrol()
    os.kill(server_pid(commands), signal.SIGKILL)

    async def readable():
        return (await kinline.http("GET", f"/v1/caller/{MAY}"))[0] == 200

    await eventually(readable)


def test_under_a_long_odd_path_it_is_private_durable_and_off_the_network(tmp_path):
    server = StoreServer(tmp_path / ('照护 "data" #1 ' * 12), store_program(print))
    server.join()
    try:
        socket = Path(unquote(server.url.removeprefix("unix://")))
        assert stat.S_IMODE(socket.parent.stat().st_mode) == 0o700
        with Redis.from_url(server.url, decode_responses=True) as client:
            wanted = {"port": "0", "appendonly": "yes", "appendfsync": "always"}
            assert client.config_get(*wanted) == wanted
            client.set("kept", "yes")
        socket.unlink()  # as a cleaner of /tmp would
        server.revive()
        with Redis.from_url(server.url) as client:
            assert client.get("kept") == b"yes"
    finally:
        server.leave()
    assert not socket.parent.exists()


def test_with_no_server_to_be_had_it_prints_the_line_to_run(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path)
    with pytest.raises(SetupNeeded, match=r"apt-get install|brew install"):
        store_program(print)
