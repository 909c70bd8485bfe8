"""A call from a microphone that plays a WAV file, with the real speech models and no carrier."""

import pytest
from playwright.async_api import expect

from adapters.speech import audio
from tests.support.browser import check_page


@pytest.fixture
def browser_flags(spoken, tmp_path):
    wav, quiet = tmp_path / "caller.wav", audio.SILENCE * 5 * audio.RATE
    wav.write_bytes(audio.to_wav(audio.decode(spoken["sentence"] + quiet)))
    return [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={wav}",
    ]


async def test_the_bot_hears_the_microphone_and_answers(start, visit):
    kinline = await start(twilio={}, stt={}, tts={})
    page = await visit(kinline, "/#/try-call")
    await page.get_by_role("button", name="Start the call").click()
    # The file loops from when the microphone opens, so the call may be answered mid-sentence.
    heard = page.get_by_role("log").locator(".caller", has_text="all morning").first
    await expect(heard).to_be_visible(timeout=80_000)
    await expect(heard.locator("~ li:not(.caller)").first).to_be_visible(timeout=30_000)
    await page.get_by_role("button", name="9 Help").click()
    assert (await kinline.alert_with(level="emergency"))["test"]
    await check_page(page)
    await page.get_by_role("button", name="Hang up").click()
    assert (await kinline.wrapped_up("user:trial:admin"))["metadata"]["channel"] == "voice"


async def test_with_no_speech_engine_it_says_what_to_install(start, visit, monkeypatch):
    monkeypatch.setattr("gateway.speech.voice_extra_installed", lambda: False)
    page = await visit(await start(twilio={}, stt={}, tts={}), "/#/try-call")
    await page.get_by_role("button", name="Start the call").click()
    await expect(page.get_by_text("Install the voice extra")).to_be_visible()
