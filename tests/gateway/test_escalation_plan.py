import pytest

from tests.support.processes import read_until
from tests.support.running import ANA, HERS, ROTA
from tests.support.waiting import eventually


def ladder(*steps):
    return {"ladders": {"default": {"emergency": {"steps": list(steps)}}}}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            ladder({"after_seconds": 0, "to": ["Anna"]}),
            "steps.0.to: there is no 'Anna'; use one of Ana",
        ),
        (
            ladder({"after_seconds": 9, "to": ["Ana"]}, {"after_seconds": 1, "to": ["Ben"]}),
            "cannot fall",
        ),
        (ladder(), "steps"),
        ({"rota": [{"on_call": "Zed"}]}, "rota.0.on_call: there is no 'Zed'"),
        ({"rota": [{"on_call": "Ana", "start": "8pm"}]}, "rota.0.start"),
        ({"timezone": None}, "timezone"),
        ({"rota": [], "responders": [{"name": "Ana", "phone": "12"}]}, "responders.0.phone"),
        ({"rota": [], "responders": [{"name": "Ana", "email": "ana@"}]}, "responders.0.email"),
        ({"rota": [], "responders": [{"name": "Ana"}]}, "needs a phone or an email"),
        ({"responders": ROTA["responders"] * 2}, "two called Ana"),
    ],
)
async def test_a_bad_plan_is_refused_and_the_old_one_stays(kinline, change, cause):
    await kinline.plan(**ROTA)
    status, body = await kinline.http("PUT", "/v1/escalation", ROTA | change)
    assert status == 422 and cause in body["error"]
    assert (await kinline.http("PUT", "/v1/escalation"))[0] == 422
    assert (await kinline.get("/v1/escalation"))["on_call"] == "Ana"


async def test_a_plan_is_saved_with_its_numbers_normalised_and_reaches_other_replicas(start):
    here, there = await start(), await start()
    saved = await here.plan(responders=[{"name": "Ana", "phone": "(202) 555-0111"}])
    assert saved["plan"]["responders"][0]["phone"] == ANA
    assert await here.plan(**saved["plan"]) == saved
    await eventually(lambda: there.gateway.records.plans.current.responders)


async def test_a_caller_can_have_only_a_ladder_that_exists(kinline, carrier):
    status, body = await kinline.http("POST", HERS, {"ladder": "family first"})
    assert status == 422 and "ladder: there is no 'family first'" in body["error"]
    own = {"emergency": {"steps": [{"after_seconds": 0, "to": ["contacts"], "by": ["sms"]}]}}
    await kinline.plan(**ROTA, ladders={"family first": own})
    await kinline.enrol(ladder="family first")
    await kinline.raise_alert()
    (page,) = await eventually(lambda: carrier.pages)
    assert page.is_text and page.to != ANA


async def test_p7_start_up_and_the_on_call_screen_warn_that_nobody_can_be_paged(commands):
    process, kinline = await commands.serve()
    await read_until(process, "Warning: There are no responders")
    assert len((await kinline.get("/v1/escalation"))["warnings"]) == 2
    screen = await commands.start("oncall", "--url", kinline.url)
    await read_until(screen, "Warning: There are no responders")


async def test_a_plan_from_a_file_and_a_test_of_the_real_ladder(kinline, commands, carrier):
    (commands.folder / "plan.toml").write_text(
        '[[responders]]\nname = "Ana"\nphone = "202-555-0111"'
    )
    status, output = await commands.run("alert", "plan", "plan.toml", "--url", kinline.url)
    assert status == 0 and f"Ana {ANA}" in output and "Nobody is on call on Monday" in output

    test = await commands.start("alert", "test", "--url", kinline.url)
    await read_until(test, "call to Ana: sent")
    call = next(page for page in carrier.pages if not page.is_text)
    assert call.words.startswith("This is only a test.")
    await call.press("1")
    await read_until(test, "Ana took the test alert")
    assert await test.wait() == 0 and await kinline.alerts() == []

    status, output = await commands.run("alert", "test", "--wait", "1", "--url", kinline.url)
    assert status == 1 and "Nobody took" in output and await kinline.alerts() == []
    first = (await kinline.get("/v1/alerts?state=all"))["alerts"][-1]
    _, output = await commands.run("alert", "show", first["id"], "--url", kinline.url)
    assert "acknowledged: Ana" in output


async def test_a_test_of_the_ladder_that_is_interrupted_does_not_pass(kinline, commands):
    process = await commands.start("alert", "test", "--url", kinline.url)
    await kinline.alert_with(test=True)
    process.terminate()
    assert await process.wait() == 1
