"""The same store code on real Sentinel and Cluster servers."""

import asyncio
import socket
import subprocess

import pytest

from gateway.store_program import store_program
from tests.support.running import HERS
from tests.support.waiting import eventually


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def launch(tmp_path):
    started = []

    def launch(config, *flags):
        port = free_port()
        file = tmp_path / f"{port}.conf"
        file.write_text(f"bind 127.0.0.1\nport {port}\n{config}\n")
        command = [store_program(print), file, *flags]
        started.append(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL))
        return port

    yield launch
    for process in started:
        process.kill()
        process.wait()


async def ask(port, command):
    try:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
    except OSError:
        return ""
    writer.write(f"{command}\r\n".encode())
    answer = await reader.read(4096)
    writer.close()
    return answer.decode()


async def sentinel(launch):
    master = launch("requirepass p@ss")
    port = launch(
        f"sentinel monitor care 127.0.0.1 {master} 1\nsentinel auth-pass care p@ss", "--sentinel"
    )
    await eventually(lambda: ask(port, "PING"))
    return f"redis+sentinel://:p%40ss@127.0.0.1:{port}/care"


async def cluster(launch):
    port = launch(f"cluster-enabled yes\ncluster-port {free_port()}\ncluster-announce-ip 127.0.0.1")
    await eventually(lambda: ask(port, "CLUSTER ADDSLOTSRANGE 0 16383"))

    async def ready():
        return "cluster_state:ok" in await ask(port, "CLUSTER INFO")

    await eventually(ready)
    return f"redis+cluster://127.0.0.1:{port}"


@pytest.mark.parametrize("topology", [sentinel, cluster])
async def test_a_call_alerts_another_replica_and_is_wrapped_up(launch, start, carrier, topology):
    url = await topology(launch)
    here, there = await start(redis_url=url), await start(redis_url=url)
    async with there.oncall() as screen:
        await here.post("/v1/calls", to=(await here.enrol())["phone"])
        call = await carrier.next_ringing()
        await call.answer()
        await call.press("9")
        await asyncio.wait_for(screen.next("alert"), 2)
    await call.hang_up()
    assert "pressed 9" in (await there.wrapped_up())["summary"]

    await here.remember("Her son is in debt", key="son")
    assert await there.search("debt")
    await there.client.request("DELETE", f"{HERS}/memories/son")
    export = await here.get(f"{HERS}/export")
    await here.client.request("DELETE", HERS)
    await there.post("/v1/callers/restore", **export)
    assert "debt" not in await here.context()
