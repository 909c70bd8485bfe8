import re
from datetime import time
from fnmatch import fnmatch
from pathlib import Path

import pytest

from gateway.settings import load_settings, setting_names
from memory.errors import SetupNeeded

pytestmark = pytest.mark.usefixtures("clean_environment")

FILE = """
region = "gb"
PORT = 9000
[twilio]
auth_token = "from file"
FROM_NUMBER = "0161 496 0777"
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_environment_overrides_the_file_name_by_name(tmp_path, monkeypatch, encoding):
    (file := tmp_path / "kinline.toml").write_text(FILE, encoding, newline="\r\n")
    monkeypatch.setenv("KINLINE_TWILIO__AUTH_TOKEN", "12345")
    monkeypatch.setenv("KINLINE_TTS__VOICES__ZH", "voice.onnx")
    monkeypatch.setenv("KINLINE_PORT", "")
    monkeypatch.setenv("KINLINE_CALLING_HOURS", "09:00-17:30")
    settings = load_settings(file)
    assert (settings.port, settings.twilio.from_number) == (9000, "+441614960777")
    assert settings.twilio.auth_token.get_secret_value() == "12345"
    assert settings.tts.voices == {"zh": "voice.onnx"}
    assert settings.calling_hours == (time(9), time(17, 30))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('port = "eighty"', "KINLINE_PORT"),
        ('REGION = "UK"', "KINLINE_REGION: 'UK' is not a country code"),
        ('public_url = "gw.example"', "KINLINE_PUBLIC_URL"),
        ('redis_url = "http://:secret@x"', "KINLINE_REDIS_URL"),
        ('calling_hours = "all day"', "KINLINE_CALLING_HOURS"),
        ('api_key = ["secret"]', "KINLINE_API_KEY"),
        ('TWILIO__ACCOUNT_SID = "AC1"', "KINLINE_TWILIO__AUTH_TOKEN"),
        ('[twilio]\nauth_token = "secret"\nfrom_number = "12"', "FROM_NUMBER"),
        ('TELNYX__API_KEY = "secret"', "KINLINE_TELNYX__PUBLIC_KEY"),
        ('[telnyx]\napi_key = "k"\npublic_key = "secret"', "KINLINE_TELNYX__PUBLIC_KEY: it must"),
        ('ASTERISK__ARI_URL = "http://pbx:8088/ari"', "KINLINE_ASTERISK__SECRET"),
        ("port = ", "line 1"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is_shown(tmp_path, line, message):
    (file := tmp_path / "kinline.toml").write_text(
        line + "\nhost = 'localhost'" * ("[" not in line[0])
    )
    with pytest.raises(SetupNeeded, match=message) as refusal:
        load_settings(file)
    assert "secret" not in str(refusal.value)


def test_a_misspelt_setting_is_pointed_out(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("KINLINE_REDDIS_URL", "redis://x")
    load_settings(tmp_path / "absent.toml")
    assert "Did you mean REDIS_URL?" in caplog.text


def test_every_setting_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    listed = re.findall(r"`([A-Z_*]+)`", manual)
    unlisted = [n for n in setting_names() if not any(fnmatch(n.upper(), each) for each in listed)]
    assert unlisted == []
