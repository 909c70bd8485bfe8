import asyncio
import io
from datetime import timedelta
from urllib.parse import urlsplit

import pytest

from memory.basics import now
from memory.callers import Enrolment, Handle
from tests.support.running import KEY, MAY

CALLER = "/v1/caller/%2B12025550123"


@pytest.fixture
async def kinline(start):
    return await start(twilio={})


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
        (
            "POST",
            "/call-end",
            {"transcript": [{"role": "caller", "text": "No", "denied": "flood"}]},
            "transcript.0.denied",
        ),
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


@pytest.mark.parametrize("call", [{}, {"call_id": "call_" + "0" * 20}])
async def test_a_transcript_that_a_shared_number_cannot_log_still_alerts(kinline, call):
    await kinline.enrol()
    await kinline.gateway.records.people.add(Handle(phone=MAY), Enrolment(display_name="Bill"))
    call["transcript"] = [{"role": "caller", "text": "I have fallen and can't get up"}]
    assert (await kinline.http("POST", f"{CALLER}/call-end", call))[0] == 409
    await kinline.alert_with(level="emergency", kinds=["fall"])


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


@pytest.mark.parametrize("before", ["0-0", "١-١"])
async def test_a_place_in_the_audit_trail_that_cannot_exist_is_not_blamed_on_the_store(
    kinline, before
):
    assert (await kinline.http("GET", f"/v1/audit?before={before}"))[0] == 422


async def test_true_and_false_are_nobodys_user_id(kinline):
    await kinline.enrol()
    for path in ("/v1/chat/tokens", f"{CALLER}/handles"):
        found = [await kinline.http("POST", path, {"user_id": each}) for each in (False, True, 0)]
        assert [status for status, _ in found] == [422, 422, 200]


async def test_the_longest_search_fits_in_a_url_in_any_script(kinline):
    await kinline.enrol()
    assert await kinline.search("𠮷" * 2000) == []


@pytest.mark.parametrize(
    "broken", [f"GET {CALLER}\0 HTTP/1.1", f"GET / HTTP/1.1\r\nAuthorization: Bearer {KEY}\0"]
)
async def test_a_request_that_is_not_http_is_refused_and_kept_out_of_the_log(
    kinline, caplog, broken
):
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(kinline.url).port)
    writer.write(f"{broken}\r\nHost: kinline\r\n\r\n".encode())
    assert b" 400 " in await reader.readline()
    writer.close()
    assert KEY not in caplog.text and MAY[1:] not in caplog.text


async def test_an_encoding_that_could_not_be_looked_up_is_refused(kinline):
    status, body = await kinline.http("POST", "/v1/roster?encoding=%00", data=b"Name,Phone")
    assert status == 422 and "encoding" in body["error"]


async def test_an_export_with_a_broken_alert_or_dose_is_not_restored(kinline):
    await kinline.enrol()
    export = await kinline.get(f"{CALLER}/export")
    await kinline.client.request("DELETE", CALLER)
    dose = {"name": "Amlodipine", "dose": None, "time": "soon", "due_at": now().isoformat()}
    for field, broken in [
        ("alerts.0", {"alerts": [{}]}),
        ("doses.0.time", {"diary": {"days": [{"date": "2026-05-01", "doses": [dose]}]}}),
    ]:
        status, body = await kinline.http("POST", "/v1/callers/restore", export | broken)
        assert status == 422 and field in body["error"]
