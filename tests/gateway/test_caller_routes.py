import io
from datetime import timedelta

import pytest

from gateway.api.app import KEYLESS, make_app
from memory.basics import now
from tests.support.running import KEY, MAY

CALLER = "/v1/caller/%2B12025550123"


@pytest.fixture
async def kinline(start):
    return await start(twilio={})


async def test_every_route_needs_the_key_unless_it_checks_something_else(start):
    kinline = await start()
    app = make_app(kinline.gateway)
    assert {route.resource.canonical for route in app[KEYLESS]} == {
        *("/health", "/v1/health", "/v1/chat", "/v1/oncall"),
        *("/twilio/voice", "/twilio/status", "/twilio/stream", "/twilio/sms"),
        *("/twilio/page/key", "/twilio/page/status", "/twilio/page/parted"),
    }
    closed = [route for route in app.router.routes() if route not in app[KEYLESS]]
    assert len(closed) > 15
    for route in closed:
        path = route.resource.canonical.format(
            phone=MAY, id="x", document="soul", handle="x", name="x"
        )
        for key in (None, KEY[:-1], "é"):
            if route.method != "HEAD":
                status, body = await kinline.http(route.method, f"{path}?key={KEY}", key=key)
                assert (status, body["code"]) == (401, "unauthorized"), path


async def test_an_unknown_caller_is_404_and_an_unreadable_number_is_422(kinline):
    status, body = await kinline.http("GET", CALLER)
    assert (status, body["found"]) == (404, False)
    for typed, reason in [
        ("555-0123", "no area code"),
        ("anonymous", "withheld"),
        ("1%2F2", "not a phone"),
        ("", "no digits"),
    ]:
        status, body = await kinline.http("POST", f"/v1/caller/{typed}", {})
        assert status == 422 and reason in body["error"]
    assert (await kinline.http("POST", f"/v1/caller/person_{'0' * 20}", {}))[0] == 404


async def test_enrolling_amends_and_what_is_left_out_stays(kinline):
    pills = [{"name": "Amlodipine", "dose": "5 mg", "times": ["8:30"]}]
    first = await kinline.enrol("(202) 555-0123", medications=pills, timezone="America/New_York")
    await kinline.post(
        CALLER, notes="Hard of hearing", key_facts=[{"label": "allergy", "content": "Nuts"}]
    )

    found = await kinline.get(f"/v1/caller/{first['id']}")
    assert found["caller"] == first | {
        "notes": "Hard of hearing",
        "updated_at": found["caller"]["updated_at"],
    }
    assert (first["phone"], first["medications"][0]["times"]) == (MAY, ["08:30"])
    assert first["emergency_contacts"] == [{"name": "Susan", "phone": "+12025550145"}]
    assert all(
        word in found["prompt_context"] for word in ("May", "Penicillin", "Nuts", "Amlodipine")
    )

    await kinline.client.request("DELETE", f"{CALLER}/facts/{found['key_facts'][0]['id']}")
    assert [fact["content"] for fact in (await kinline.get(CALLER))["key_facts"]] == ["Nuts"]


@pytest.mark.parametrize(
    ("method", "path", "body", "field"),
    [
        ("POST", "", {"allergies": "nuts"}, "allergies"),
        ("POST", "", {"timezone": "../../etc/passwd"}, "timezone"),
        ("POST", "", {"language": "tlh"}, "language"),
        ("POST", "", {"key_facts": [{"label": "allergy", "content": " "}]}, "key_facts.0.content"),
        (
            "POST",
            "",
            {"emergency_contacts": [{"name": "A", "phone": "911"}]},
            "emergency_contacts.0.phone",
        ),
        ("POST", "", {"medications": [{"name": "A", "times": ["25:00"]}]}, "medications.0.times.0"),
        ("POST", "", [], "body"),
        ("PUT", "/persona", {"documents": {"heart": {}}}, "documents.heart"),
        ("PUT", "/persona", {"documents": {"soul": "kind"}}, "documents.soul"),
        ("PUT", "/persona", {"documents": {"soul": {"a": float("nan")}}}, "documents.soul"),
        ("POST", "/call-end", {}, "summary"),
        ("POST", "/call-end", {"summary": "x", "duration_seconds": -1}, "duration_seconds"),
        (
            "POST",
            "/call-end",
            {"summary": "x", "started_at": "0001-01-01T00:00:00+09:00"},
            "started_at",
        ),
        ("POST", "/call-end", {"transcript": [{"role": "robot", "text": ""}]}, "transcript.0.role"),
        ("GET", "/calls?limit=0", None, "limit"),
    ],
)
async def test_bad_input_names_its_field_and_writes_nothing(kinline, method, path, body, field):
    status, answer = await kinline.http(method, CALLER + path, body)
    assert status == 422 and field in answer["error"]
    assert (await kinline.get("/v1/callers"))["callers"] == []


async def test_errors_from_the_web_server_are_json_too(kinline):
    for method, path, data, expected in [
        ("POST", CALLER, b"{nope", 400),
        ("POST", CALLER, b"[" * 100_000, 400),
        ("POST", CALLER, b" " * 5_000_000, 413),
        ("PATCH", CALLER, None, 405),
        ("GET", "/v2/nothing", None, 404),
    ]:
        status, body = await kinline.http(method, path, data=data and io.BytesIO(data))
        assert (status, set(body)) == (expected, {"error", "code"})


async def test_people_who_share_a_number_are_told_apart_by_id(kinline):
    ids = [
        (await kinline.post("/v1/callers", phone=MAY, display_name=n))["caller"]["id"] for n in "AB"
    ]
    status, body = await kinline.http("GET", CALLER)
    assert (status, body["ids"]) == (409, sorted(ids))
    assert (await kinline.get(f"/v1/caller/{ids[1]}"))["caller"]["display_name"] == "B"
    assert [c["id"] for c in (await kinline.get("/v1/callers?limit=1&offset=1"))["callers"]] == ids[
        1:
    ]


async def test_an_agent_gets_then_logs_then_updates(kinline):
    for number in range(4):
        logged = await kinline.post(
            f"{CALLER}/call-end", summary=f"Call {number}.", duration_seconds=60
        )
    assert (logged["call"]["direction"], logged["document_versions"]) == ("inbound", {})
    for likes in (["tea"], ["tea"], ["birds"]):
        documents = {"identity": {"likes": likes}, "memory": {"2026-05-01": "Roses."}}
        update = await kinline.client.request("PUT", f"{CALLER}/persona", {"documents": documents})
    assert update["updated"] == ["identity"]
    assert update["document_versions"] == {"identity": 2, "memory": 1}

    found = await kinline.get(CALLER)
    assert [call["summary"] for call in found["recent_calls"]] == ["Call 3.", "Call 2.", "Call 1."]
    assert found["persona"]["soul"] is None
    assert found["persona"]["identity"]["content"] == {"likes": ["tea", "birds"]}
    assert "birds" in found["prompt_context"] and "Call 0." not in found["prompt_context"]
    versions = (await kinline.get(f"{CALLER}/persona/identity/versions"))["versions"]
    assert [version["content"]["likes"] for version in versions] == [["tea", "birds"], ["tea"]]
    page = await kinline.get(f"{CALLER}/calls?limit=2&offset=3")
    assert [call["summary"] for call in page["calls"]] == ["Call 0."]


async def test_a_transcript_sent_twice_is_logged_screened_and_reflected_on_once(kinline):
    transcript = [
        {"role": "caller", "text": "My son Tom rang."},
        {"role": "caller", "text": "I fell"},
    ]
    for _ in range(2):
        answer = await kinline.post(f"{CALLER}/call-end", call_id="theirs", transcript=transcript)
        for alert in await kinline.alerts():
            assert alert["words"] == "I fell"
            await kinline.post(f"/v1/alerts/{alert['id']}/resolve", outcome="Fine")
    assert answer["document_versions"] == {"soul": 1, "identity": 1, "memory": 1}
    assert [call["call_id"] for call in await kinline.calls()] == ["theirs"]
    assert len((await kinline.get("/v1/alerts?state=all"))["alerts"]) == 1


async def test_an_old_call_raises_no_alert_and_is_dated_in_the_callers_zone(kinline):
    await kinline.enrol(timezone="Asia/Shanghai")
    started = (now() - timedelta(days=3)).replace(hour=20)
    transcript = [{"role": "caller", "text": "I have fallen"}]
    await kinline.post(f"{CALLER}/call-end", started_at=started.isoformat(), transcript=transcript)
    assert await kinline.alerts() == []
    memory = (await kinline.get(CALLER))["persona"]["memory"]["content"]
    assert list(memory) == [f"{started + timedelta(days=1):%Y-%m-%d}"]


async def test_screening_by_itself_has_no_side_effect(kinline):
    assert await kinline.post("/v1/screen", text="卫生间滑倒") == {
        "level": "emergency",
        "kinds": ["fall"],
    }
    assert await kinline.post("/v1/screen", text="Hello", language="en") == {
        "level": "none",
        "kinds": [],
    }
    assert await kinline.alerts() == []


async def test_a_call_reported_as_starting_in_the_future_is_refused(kinline):
    report = {"summary": "A talk", "started_at": (now() + timedelta(days=400)).isoformat()}
    status, body = await kinline.http("POST", f"{CALLER}/call-end", report)
    assert status == 422 and "future" in body["error"]
