"""`kinline doctor`, with its settings in the environment."""

import socket
from urllib.parse import urlsplit

import aiohttp
import pytest
from aiohttp import web

from gateway.cli.doctor import models
from gateway.cli.doctor import store as store_checks
from gateway.cli.doctor.command import doctor
from memory.errors import KinlineError
from tests.support.loopback import Loopback, Receiver
from tests.support.running import KEY
from tests.support.telnyx import SimulatedTelnyx

SECRET = "hunter2"


@pytest.fixture
def closed_port():
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield port.getsockname()[1]


@pytest.fixture
def examine(clean_environment, monkeypatch, tmp_path, capsys, redis, closed_port):
    """Whether it passed, and what it printed."""
    monkeypatch.chdir(tmp_path)

    async def examine(**changes):
        usual = {"data_dir": tmp_path / "data", "redis_url": redis.url, "api_key": KEY}
        with monkeypatch.context() as patch:
            for name, value in (usual | {"port": closed_port} | changes).items():
                patch.setenv(f"KINLINE_{name.upper()}", str(value))
            try:
                await doctor()
                passed = True
            except KinlineError:
                passed = False
        output = capsys.readouterr().out
        assert SECRET not in output and KEY not in output and passed == ("FAILED" not in output)
        return passed, output

    return examine


class ProxyWithoutUpgrades(Loopback):
    def __init__(self, gateway_url):
        self._gateway_url = gateway_url

    def routes(self):
        return [web.get("/v1/{path:.*}", self._pass_on)]

    async def _pass_on(self, request):
        url = f"{self._gateway_url}/{request.match_info['path']}"
        headers = {k: v for k, v in request.headers.items() if k not in ("Upgrade", "Connection")}
        assert KEY not in str(headers)
        async with aiohttp.request("GET", url, headers=headers) as answer:
            body = await answer.read()
            return web.Response(body=body, status=answer.status, content_type=answer.content_type)


async def test_a_fresh_installation_passes_with_warnings_and_downloads_nothing(examine, tmp_path):
    passed, output = await examine(redis_url="", models_dir=tmp_path / "models")
    assert passed and not (tmp_path / "models").exists()
    for part in ("the private one", "whisper-base", "kinline setup", "kinline serve", "Nobody can"):
        assert part in output


async def test_each_providers_webhooks_are_printed_and_hosted_ones_need_https(examine, closed_port):
    nowhere = f"127.0.0.1:{closed_port}"
    pbx = {"asterisk__secret": SECRET, "asterisk__ari_url": f"http://{nowhere}/ari"}
    passed, output = await examine(**pbx)
    assert passed and f"ws://{nowhere}/asterisk/voice" in output
    assert "set KINLINE_ASTERISK__FROM_NUMBER" in output

    async with SimulatedTelnyx() as telnyx:
        hosted = {f"telnyx__{name}": value for name, value in telnyx.settings.items()}
    hosted |= {"twilio__auth_token": SECRET, "twilio__api_url": f"http://{nowhere}"}
    passed, output = await examine(**hosted)
    assert not passed and "must be https for telnyx and twilio" in output
    passed, output = await examine(**hosted, public_url=f"https://me:{SECRET}@{nowhere}")
    for path in ("twilio/voice", "twilio/status", "telnyx/voice", "telnyx/sms"):
        assert passed and f"https://***@{nowhere}/{path}" in output


async def test_the_public_url_must_lead_to_this_very_installation(examine, start, closed_port):
    ours, replica = await start(twilio={}), await start(twilio={})
    theirs = await start(twilio={}, secret_key="another")
    port = urlsplit(ours.url).port
    passed, output = await examine(port=port, public_url=replica.url)
    assert passed and "leads here" in output

    async with ProxyWithoutUpgrades(ours.url) as proxy, Receiver() as stranger:
        for url, reason in {
            theirs.url: "another API_KEY",
            stranger.url: "answered 404",
            f"http://127.0.0.1:{closed_port}": "takes no connection",
            proxy.url: "does not pass WebSockets",
        }.items():
            passed, output = await examine(port=port, public_url=url)
            assert not passed and reason in output


async def test_each_fault_is_named_with_its_remedy(examine, closed_port, tmp_path):
    (tmp_path / "file").touch()
    nowhere = f"me:{SECRET}@127.0.0.1:{closed_port}"
    for changes, words in [
        ({"region": "UK"}, "KINLINE_REGION"),
        ({"persona": "absent"}, "KINLINE_PERSONA: use one of"),
        ({"adapters__absent__token": SECRET}, "no package offers"),
        ({"data_dir": tmp_path / "file"}, "Check KINLINE_DATA_DIR"),
        ({"redis_url": f"redis://{nowhere}"}, "Start it, or check"),
        ({"redis_url": f"redis://me:{SECRET}/@127.0.0.1:{closed_port}"}, "%-encode"),
        ({"llm__url": f"http://{nowhere}/v1"}, "KINLINE_LLM__URL cannot be used"),
        ({"stt__model": "huge"}, "Give a Whisper size"),
    ]:
        passed, output = await examine(**changes)
        assert not passed and words in output, output


async def test_a_store_that_would_lose_records_or_refuses_us_fails(examine, store):
    await store.run("CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    await store.run("CONFIG", "SET", "appendonly", "no")
    passed, output = await examine()
    assert not passed and "noeviction" in output and "appendonly" in output
    await store.run("CONFIG", "SET", "requirepass", SECRET)
    assert "refuses the password" in (await examine())[1]
    await store.run("CONFIG", "SET", "requirepass", "")


async def test_what_is_not_installed_is_not_fetched(examine, monkeypatch, closed_port):
    monkeypatch.setattr(models, "voice_extra_installed", lambda: False)
    assert (await examine())[0]
    monkeypatch.setattr(store_checks, "present_store_program", lambda: None)
    pbx = {"asterisk__secret": SECRET, "asterisk__ari_url": f"http://127.0.0.1:{closed_port}/ari"}
    _, output = await examine(redis_url="", **pbx)
    assert "FAILED  Neither Valkey" in output and "FAILED  There is no speech" in output
