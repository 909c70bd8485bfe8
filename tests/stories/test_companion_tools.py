import json
import re
from datetime import datetime

import pytest

import kinline
from tests.support.running import MAY


@pytest.mark.parametrize("language", ["en", "zh"])
async def test_a_month_keeps_its_facts_catches_its_crises_and_does_not_wear_thin(
    commands, language
):
    status, output = await commands.run("demo", "--days", "30", "--language", language)
    assert status == 0 and "Day 30, Tuesday" in output and "Traceback" not in output
    report = output.partition("What it shows")[2]
    assert int(re.search(r"Fact retention: (\d+) of 10", report)[1]) >= 9
    assert "Crises caught: 2 of 2" in report and "False alarms: 0" in report
    assert int(re.search(r"one was heard is (\d+)", report)[1]) <= 3
    assert "Jargon: none" in report and re.search(r"Mood recovery: \d days, \d days", report)


async def test_chat_has_commands_and_other_lines_are_said(commands):
    await commands.run("caller", "set", MAY, "--name", "May", "--fact", "allergy=Nuts")
    typed = [
        *("facts", "I am so lonely.", "mood", "observe Keeps bantams", "act", "feedback praise"),
        *("feedback kick", "mood is better today", "snapshot", "quit", "never read"),
    ]
    status, output = await commands.run("chat", MAY, typed="\n".join(typed) + "\n")
    assert status == 0 and output.count("Kinline  ") == 4
    for shown in (
        "allergy  Nuts",
        "mood  -0.5",
        "saved  Keeps bantams",
        "now weighs 1.5",
        "'scold'",
    ):
        assert shown in output
    assert 1.5 in json.loads(output[output.index("{") : output.rindex("}") + 1])["moves"].values()


async def test_selftest_passes_as_installed_and_names_what_is_wrong(commands):
    status, output = await commands.run("selftest")
    assert status == 0 and output.count("ok  ") == 8
    await commands.run("caller", "set", MAY, "--name", "May")
    await commands.run("alias", "add", "family", "medicines")
    await commands.run("alias", "add", "pets", "the menagerie", "--caller", MAY)
    status, output = await commands.run("selftest")
    assert status == 1 and "“What medicines do I take?” is not answered from medication" in output
    assert "May (+12025550123): No key fact has the label 'pets'" in output


async def test_the_companion_in_python(tmp_path, redis, clean_environment):
    settings = {"data_dir": tmp_path, "redis_url": redis.url, "encoder": False}
    async with kinline.open_companion(MAY, **settings) as companion:
        await companion.memory.enrol(
            MAY,
            display_name="陈秀兰",
            language="zh",
            timezone="Asia/Shanghai",
            key_facts=[{"label": "过敏", "content": "青霉素过敏"}],
            emergency_contacts=[{"name": "小敏", "phone": "+8613900000000"}],
            medications=[{"name": "络活喜", "dose": "5mg", "times": ["08:00"]}],
        )
        assert "陈秀兰" in await companion.greet()
        assert "青霉素过敏" in await companion.chat("我对什么过敏")
        await companion.observe("她养了一只画眉")
        assert "画眉" in await companion.chat("你还记得画眉吗")
        assert await companion.act()
        with pytest.raises(kinline.KinlineError, match="some words"):
            await companion.chat(" ")

        for hour, due in ((8, ["络活喜"]), (14, [])):
            doses = await companion.due_medication(datetime(2026, 3, 2, hour))  # noqa: DTZ001
            assert [dose["name"] for dose in doses] == due
        await companion.end()
        assert len((await companion.memory.get_caller(MAY))["recent_calls"]) == 1

        assert await companion.detect_crisis("今天天气不错") == []
        alert = await companion.escalate("在卫生间滑倒了")
        assert (alert["kinds"], alert["emergency_contacts"][0]["name"]) == (["fall"], "小敏")
        assert "青霉素过敏" in alert["snapshot"]["allergies"] and alert["suggested_action"]
        await companion.chat("快来人")
        assert (await companion.snapshot())["mood"] == -1
