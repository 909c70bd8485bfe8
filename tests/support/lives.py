"""A few days in which a programme comes to hold every lasting kind of key."""

from gateway.cli.client import caller_path
from tests.support.running import BILL, HERS, MAY, ROTA
from tests.support.waiting import eventually

MEI, GONE, STRANGER = "+12025550188", "+12025550166", "+12025550199"
PILLS = [{"name": "Amlodipine", "dose": "5 mg", "times": ["08:00"]}]


async def a_rich_life(kinline, clock, carrier):
    """It ends at 08:55 on the clock's usual day. Returns Ana's key."""
    clock.set("08:55", "2027-03-06")
    await kinline.plan(**ROTA)
    ana = await kinline.post("/v1/staff", name="Ana", role="coordinator")
    await kinline.post("/v1/aliases", aliases={"medication": ["my little helpers", "小药丸"]})

    await kinline.schedule(medications=PILLS, address="12 Elm Street")
    await kinline.post(f"{HERS}/handles", user_id="may@example.org")
    await kinline.post(f"{HERS}/doses", time="08:00", report="taken")
    await kinline.talk("I love jigsaws.", "My son Peter lives in Leeds.")
    await kinline.remember("Does a jigsaw a week", key="hobby")
    await kinline.remember("Does two jigsaws a week", key="hobby")
    await kinline.update(soul={"tone": "brisk"}, identity={"town": "Leeds"})
    await kinline.update(identity={"town": "York"}, memory={"2020-01-01": "Moved house."})
    await kinline.post(HERS, status="away", away_from="2027-03-07", away_until="2027-03-10")

    allergy = [{"label": "过敏", "content": "花生"}]
    await kinline.schedule(MEI, display_name="王美", language="zh", key_facts=allergy)
    await kinline.talk("我喜欢打太极拳。", "我不想活了", phone=MEI)
    alert = await kinline.alert_with(kinds=["self_harm"])
    await kinline.post(f"/v1/alerts/{alert['id']}/ack", by="Ana")
    await kinline.post(f"/v1/alerts/{alert['id']}/resolve", outcome="女儿已到", by="Ana")
    await kinline.post(caller_path(MEI), status="away", away_until="2027-03-09")

    for number in (GONE, BILL):
        await kinline.enrol(number, display_name="Bill" if number == BILL else "Gus")
        export = await kinline.get(f"{caller_path(number)}/export")
        await kinline.client.request("DELETE", caller_path(number))
    await kinline.post("/v1/callers/restore", **export)

    await kinline.catch_up()
    clock.set("08:55")  # nobody rang Mei yesterday, so she is on an outage's list
    await kinline.alert_with(level="welfare")
    await kinline.post("/v1/calls", to=STRANGER)
    await (await carrier.next_ringing()).report("busy")
    await kinline.raise_alert(STRANGER)
    await kinline.raise_alert(MAY)
    withheld = carrier.call_in("anonymous", kinline.url)
    await withheld.answer()
    await withheld.press("9")
    alert = await kinline.alert_with(kinds=["help"])
    await withheld.hang_up()

    async def is_wrapped_up():
        return (await kinline.get(f"/v1/calls/{alert['call_id']}"))["wrapped_up"]

    await eventually(is_wrapped_up)
    await kinline.post(f"/v1/alerts/{alert['id']}/resolve", outcome="A wrong number")
    await kinline.gateway.records.audit.flush()
    return ana["key"]
