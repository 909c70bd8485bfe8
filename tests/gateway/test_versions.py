from urllib.parse import quote

import pytest

from memory.basics import now
from tests.support.running import BILL, HERS, MAY

IDENTITY = f"{HERS}/persona/identity"


async def test_history_diff_as_of_and_rollback(kinline):
    await kinline.update(identity={"name": "May", "family": {"son": "Tom"}})
    then = quote(now().isoformat())
    await kinline.update(identity={"name": None, "family": {"son": "Tim"}, "likes": ["tea"]})

    assert (await kinline.get(f"{IDENTITY}/diff"))["changes"] == [
        {"path": ["name"], "before": "May", "after": None},
        {"path": ["family", "son"], "before": "Tom", "after": "Tim"},
        {"path": ["likes"], "before": None, "after": ["tea"]},
    ]
    assert (await kinline.get(f"{IDENTITY}?as_of={then}"))["version"] == 1
    assert (await kinline.post(f"{IDENTITY}/rollback", version=1))["updated"] == ["identity"]

    third, second, first = (await kinline.get(f"{IDENTITY}/versions"))["versions"]
    assert (third["content"], third["source"]) == (first["content"], "rollback:1")
    assert second["content"]["likes"] == ["tea"]
    assert "Tom" in await kinline.context()


@pytest.mark.parametrize(
    ("path", "status", "reason"),
    [
        ("?version=2", 404, "Its newest is 1"),
        ("?as_of=2001-01-01", 404, "no version at that time"),
        ("?as_of=2001-13-01", 422, "as_of"),
        ("?as_of=2001-01-01T10:00:00", 422, "as_of"),
        ("/diff?from=x", 422, "from"),
        ("x/versions", 404, "no such document"),
    ],
)
async def test_a_version_that_cannot_be_read_says_why(kinline, path, status, reason):
    await kinline.update(identity={"name": "May"})
    answered, answer = await kinline.http("GET", IDENTITY + path)
    assert answered == status and reason in answer["error"]


async def test_a_document_over_the_limit_is_refused_and_its_neighbours_are_not_written(
    kinline, monkeypatch
):
    monkeypatch.setattr("memory.documents.LARGEST", 100)
    await kinline.enrol()
    documents = {"soul": {"pace": "slow"}, "identity": {"story": "x" * 200}}
    status, answer = await kinline.http("PUT", f"{HERS}/persona", {"documents": documents})
    assert status == 422 and answer["error"].startswith("documents.identity")
    assert (await kinline.client.caller(MAY))["persona"]["soul"] is None


async def test_one_person_at_several_numbers_and_a_chat_identity(kinline, carrier):
    may = await kinline.enrol()
    await kinline.post(f"{HERS}/handles", phone="202-555-0177")
    await kinline.post(f"{HERS}/handles", user_id="may@example.org")

    for spelling in (BILL, "user:may@example.org"):
        assert (await kinline.client.caller(spelling))["caller"]["id"] == may["id"]
    async with kinline.client.chat(user_id="may@example.org") as chat:
        assert "May" in await chat.reply()
    placed = await kinline.post("/v1/calls", to=BILL)
    assert (await kinline.get(f"/v1/calls/{placed['call_id']}"))["to"] == BILL

    await kinline.client.request("DELETE", f"{HERS}/handles/{quote(BILL)}")
    assert (await kinline.http("GET", f"/v1/caller/{BILL}"))[0] == 404


async def test_a_changed_number_keeps_the_memory_and_the_old_one_is_a_strangers(kinline):
    may = await kinline.enrol()
    await kinline.client.request("PUT", f"{HERS}/phone", {"phone": BILL})

    assert "Penicillin" in await kinline.context(BILL)
    assert (await kinline.http("GET", HERS))[0] == 404
    assert (await kinline.post(HERS, display_name="Zed"))["caller"]["id"] != may["id"]


async def test_a_number_is_not_taken_from_somebody_else_and_the_last_cannot_be_removed(kinline):
    await kinline.enrol()
    await kinline.enrol(BILL)
    assert (await kinline.http("POST", f"{HERS}/handles", {"phone": BILL}))[0] == 409
    assert (await kinline.http("DELETE", f"{HERS}/handles/{MAY}"))[0] == 422

    await kinline.post(f"{HERS}/handles", phone=BILL, shared=True)
    assert (await kinline.http("GET", f"/v1/caller/{BILL}"))[0] == 409
