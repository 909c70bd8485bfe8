import asyncio
import re
import socket
import stat
import wave

import pytest

from tests.support.processes import read_until
from tests.support.running import MAY, turns
from tests.support.wheel import install_wheel, left_out

STORY = [
    r"stored as \+12025550123",
    r"Kinline  Hello, Arthur\.",
    r"Kinline  Your record says: Allergic to penicillin\.",
    r"EMERGENCY  fall: Arthur \+12025550123",
    r"Kinline  .* please also call 911\.",
    r"Kinline  Someone has seen your alert",
    r"logged  \d+ turns\. Emergency, a fall: .* married",
    r"soul  version 1",
    r"identity  version 1",
    r"memory  version 1",
    r"Kinline  .* you told me about a fall",
    r"memory  version 2",
    r"Kinline  Hello\. .* What is your name\?",
]


def assert_tells_the_story(status, output):
    assert status == 0, output
    rest = output
    for step in STORY:
        found = re.search(step, rest)
        assert found, f"{step!r} is missing or out of order:\n{output}"
        rest = rest[found.end() :]
    assert not re.search("Traceback|ERROR", output), output


@pytest.mark.timeout(400)
async def test_the_demo_plays_a_whole_call_with_the_real_speech_models(commands):
    status, output = await commands.run("demo")
    assert_tells_the_story(status, output)
    assert output.index("EMERGENCY") < output.index("hung up")
    assert "hung up  by Kinline" in output
    with wave.open(str(commands.folder / "kinline-demo.wav")) as recording:
        assert recording.getnframes() > 20 * recording.getframerate()
    assert not (commands.folder / "data").exists()


async def test_the_demo_as_text_downloads_no_model_and_says_so(commands):
    models = commands.folder / "models"
    status, output = await commands.run("demo", "--text", models_dir=models)
    assert_tells_the_story(status, output)
    assert "held as text" in output and not models.exists()


@pytest.mark.timeout(400)
async def test_the_wheel_is_whole_and_plays_the_demo_with_no_extra(commands):
    environment = await asyncio.to_thread(install_wheel, commands.folder)
    assert not left_out(environment)
    models, program = commands.folder / "models", [environment / "bin" / "kinline"]
    status, output = await commands.run("demo", models_dir=models, program=program)
    assert_tells_the_story(status, output)
    assert "the voice extra is not installed" in output and not models.exists()


async def test_chat_works_on_the_data_with_no_gateway_running(commands):
    _, first = await commands.run("chat", MAY, typed="My name is Edith\nI love [red]roses.\n")
    status, second = await commands.run("chat", "(202) 555-0123", typed="quit\n")
    assert "good to meet you, Edith" in first
    assert status == 0 and ", Edith." in second


async def test_a_chat_in_one_terminal_alerts_the_nurse_in_another(commands):
    _, kinline = await commands.serve()
    port = kinline.url.rpartition(":")[2]
    nurse = await commands.start("oncall", "--name", "Night nurse", port=port)
    await read_until(nurse, "Watching")
    await commands.run("chat", MAY, typed="I have fallen \x1b[2J[bold]\n", port=port)
    await read_until(nurse, r"“I have fallen  \[2J\[bold\]”")
    nurse.stdin.write(b"ack\n")
    await read_until(nurse, "acknowledged by Night nurse")
    nurse.stdin.write(b"resolve Visited and unhurt\n")
    await read_until(nurse, "resolved by Night nurse. “Visited and unhurt”")
    assert await kinline.alerts() == []


async def test_oncall_says_when_it_cannot_see_alerts(commands):
    process, kinline = await commands.serve()
    refused, output = await commands.run("oncall", "--url", kinline.url, api_key="wrong")
    assert refused == 1 and "refused the key" in output
    nurse = await commands.start("oncall", "--url", kinline.url)
    await read_until(nurse, "Watching")
    process.terminate()
    await read_until(nurse, "NOT CONNECTED")
    await process.wait()


async def test_a_key_is_made_at_first_start_and_kept_private(commands):
    _, kinline = await commands.serve(api_key="")
    file = commands.folder / "data" / "api-key"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert (await kinline.http("GET", "/v1/alerts", key=file.read_text().strip()))[0] == 200
    assert (await kinline.http("GET", "/v1/alerts", key=None))[0] == 401


async def test_stopping_the_gateway_logs_the_conversations_under_way(commands):
    process, kinline = await commands.serve()
    async with kinline.chat() as chat:
        await chat.reply()
        await chat.ask("I slept well")
        process.terminate()
        await read_until(process, "Taking no new calls")
        await chat.ask("I had porridge")
        process.terminate()
        output, _ = await process.communicate()
    assert process.returncode == 0 and b"Traceback" not in output
    _, kinline = await commands.serve()
    assert turns((await kinline.calls())[0], "caller") == ["I slept well", "I had porridge"]


async def test_mistakes_get_a_sentence_and_no_traceback(commands):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcomes = {
            "Set KINLINE_HOST or KINLINE_PORT": await commands.run(
                "serve", port=taken.getsockname()[1]
            ),
            "KINLINE_REGION": await commands.run("serve", region="Narnia"),
            "KINLINE_DATA_DIR": await commands.run("serve", data_dir="/dev/null/data"),
            "no area code": await commands.run("chat", "555-0123"),
        }
    for message, (status, output) in outcomes.items():
        assert status == 1 and message in output and "Traceback" not in output
