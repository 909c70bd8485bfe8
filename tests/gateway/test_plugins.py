"""Adapters from real distributions, found on a temporary path."""

import re
import sys
import tomllib
from pathlib import Path

import pytest

from gateway.carriers import open_carriers
from gateway.messengers import open_messengers
from gateway.settings import Settings, load_settings
from kinline import adapter
from memory.errors import SetupNeeded
from tests.support.loopback import Receiver
from tests.support.running import ANA, ROTA
from tests.support.waiting import eventually

MANUAL = (Path(__file__).parents[2] / "docs" / "adapters.md").read_text()
ENTRIES, MODEM = (re.search(f"```{kind}\n(.*?)```", MANUAL, re.S)[1] for kind in ("toml", "python"))
OWN = {"url": "http://127.0.0.1:1", "token": "hunter2-secret"}


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(code=MODEM, entries=ENTRIES, package="kinline_modem"):
        (info := tmp_path / "site" / f"{package}-1.0.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        lines = []
        for group, named in tomllib.loads(entries)["project"]["entry-points"].items():
            lines += [f"[{group}]", *(f"{name} = {target}" for name, target in named.items())]
        (info / "entry_points.txt").write_text("\n".join(lines))
        (info.parent / "kinline_modem.py").write_text(code)
        monkeypatch.syspath_prepend(info.parent)

    yield install
    sys.modules.pop("kinline_modem", None)


def carriers(**adapters):
    return open_carriers(Settings(adapters=adapters), "https://care.example.org", None)


async def test_the_manuals_example_pages_when_twilio_fails_and_takes_the_reply(
    install, start, carrier
):
    install()
    async with Receiver() as modem:
        kinline = await start(adapters={"modem": OWN | {"url": modem.url}})
        await kinline.plan(**ROTA)
        carrier.page_failures += [500, 500]
        await kinline.raise_alert()
        (text,) = await eventually(lambda: modem.bodies)
        assert text["to"] == ANA and "EMERGENCY" in text["words"]

        for token, wanted in (("guess", 403), (OWN["token"], 200)):
            reply, headers = {"from": ANA, "words": "OK"}, {"Token": token}
            status, _ = await kinline.http("POST", "/modem/sms", reply, key=None, headers=headers)
            assert status == wanted
        await kinline.alert_with(acknowledged_by="Ana")


def test_an_adapter_with_no_settings_is_not_even_imported(install):
    install("raise SystemExit")
    assert carriers() == {}


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import absent_sdk", "No module named 'absent_sdk'"),
        ("def (", "SyntaxError"),
        ("", "has no attribute 'Modem'"),
        ("def Modem(own, *_): int(own['token'])", r"ValueError: .* '\*\*\*'"),
        (MODEM.replace("hang_up = transfer = dial", ""), "it lacks hang_up, transfer"),
        (MODEM.replace('name = "modem"', 'name = "twilio"'), "name must be 'modem'"),
        (MODEM.replace("return []", "return 1 / 0"), "ZeroDivisionError"),
    ],
    ids=range(7),
)
async def test_a_broken_adapter_is_named_and_its_secret_is_not(install, start, code, reason):
    install(code)
    with pytest.raises(SetupNeeded, match=f"adapter 'modem' cannot be used.*{reason}") as refusal:
        await start(twilio={}, adapters={"modem": OWN})
    assert OWN["token"] not in str(refusal.value)


def test_a_name_must_belong_to_exactly_one_package(install):
    install(entries=ENTRIES + 'telnyx = "kinline_modem:Modem"')
    with pytest.raises(SetupNeeded, match=r"ADAPTERS__MODEN__\* is set.*installed: modem"):
        carriers(moden=OWN)
    with pytest.raises(SetupNeeded, match="Kinline's own has that name"):
        carriers(telnyx=OWN)
    install(package="rival")
    with pytest.raises(SetupNeeded, match="kinline_modem and rival each offer"):
        carriers(modem=OWN)


@pytest.mark.usefixtures("clean_environment")
def test_a_messenger_gets_its_settings_as_they_were_written(install, tmp_path, monkeypatch, caplog):
    code = "from unittest.mock import Mock\ndef Modem(own, *_):\n"
    code += "    made = Mock(own=own)\n    made.name = 'modem'\n    return made"
    install(code, ENTRIES.replace("carriers", "messengers"))
    (file := tmp_path / "kinline.toml").write_text("[adapters.modem]\nport = 7\ntls = true")
    written = {"token": "1e5", "list": '["a",  1]', "nothing": "null", "deep__name": "007"}
    for name, value in written.items():
        monkeypatch.setenv(f"KINLINE_ADAPTERS__MODEM__{name.upper()}", value)
    settings = load_settings(file)

    opened = open_messengers(settings, "", None)
    assert opened["modem"].own == written | {"port": "7", "tls": "true"}
    assert open_carriers(settings, "", None) == {} and not caplog.text
    assert "1e5" not in repr(settings)


def test_every_public_name_is_in_the_manual():
    assert [name for name in adapter.__all__ if f"`{name}`" not in MANUAL] == []
