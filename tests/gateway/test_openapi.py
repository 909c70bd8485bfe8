"""The document describes every route, and the gateway keeps to it whatever it is sent."""

import asyncio
import os
import shlex
import socket
import sys
from pathlib import Path
from urllib.parse import quote, urlencode

import pytest
import schemathesis
from jsonschema_rs import Draft202012Validator

from gateway.api import openapi
from gateway.api.app import make_app
from tests.support import fuzzer
from tests.support.running import BILL, HERS, KEY, ROTA

NOT_JSON = {
    *("/", "/oncall", "/me", "/widget.js", "/static", "/openapi.json"),
    *("/v1/chat", "/v1/oncall", "/v1/try-call", "/mcp"),
}
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance"
)
# docs/api.md has the options for a longer run.
FUZZ = os.environ.get("FUZZ", "--phases fuzzing -n 7 --generation-deterministic")


def operations(document):
    return {
        f"{method.upper()} {path}": operation
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }


def conform(document, schema, value):
    whole = schema | {"components": document["components"]}
    Draft202012Validator(whole, validate_formats=True).validate(value)


@pytest.fixture
def only_loopback(monkeypatch):
    """No field takes a URL or a host, and numbers go to the simulated carrier. This holds to it."""
    strays = []

    def confined(function, host_of):
        def call(*arguments, **options):
            if (host := host_of(*arguments)) not in ("127.0.0.1", None):
                strays.append(host)
                raise OSError(f"{host} is not one of this test's servers")
            return function(*arguments, **options)

        return call

    def peer(sock, address):
        return None if sock.family == socket.AF_UNIX else address[0]

    monkeypatch.setattr(socket.socket, "connect", confined(socket.socket.connect, peer))
    monkeypatch.setattr(socket, "getaddrinfo", confined(socket.getaddrinfo, lambda host, *_: host))
    yield
    assert not strays


@pytest.fixture
async def busy(clean_environment, only_loopback, clock, start):
    """A gateway with something of everything in it."""
    kinline = await start(widget={"anonymous": True}, calls_per_second=1000)
    pills = [{"name": "Amlodipine", "dose": "5 mg", "times": ["08:30"]}]
    await kinline.schedule(call_time="11:00", medications=pills)
    await kinline.plan(**ROTA)
    await kinline.remember("Her cat is called Mochi", key="pet")
    await kinline.update(identity={"likes": ["tea"]})
    await kinline.talk("The roses are out")
    await kinline.post("/v1/staff", name="Ben", role="responder")
    return kinline


async def test_every_json_route_is_described(start):
    kinline = await start(twilio={})
    status, document = await kinline.http("GET", "/openapi.json", key=None)
    routes = {
        f"{route.method} {route.resource.canonical}"
        for route in make_app(kinline.gateway).router.routes()
        if route.method != "HEAD" and route.resource.canonical not in NOT_JSON
    }
    assert (status, set(operations(document))) == (200, routes)
    assert len({each["operationId"] for each in operations(document).values()}) == len(routes)
    schemathesis.openapi.from_dict(document).validate()


async def test_the_document_is_made_once_and_only_when_it_is_asked_for(start, monkeypatch):
    made = []
    monkeypatch.setattr(openapi, "_write", lambda *_: made.append(1) or b"{}")
    kinline = await start()
    assert not made
    await asyncio.gather(*(kinline.get("/openapi.json") for _ in range(3)))
    assert made == [1]


async def test_each_example_succeeds_and_its_answer_is_as_described(busy, ring):
    document = await busy.get("/openapi.json")
    untried = operations(document)

    async def send(route, body=None, query=(), segments=(), **how):
        operation, (method, path) = untried.pop(route), route.split()
        examples = {each["name"]: each.get("example") for each in operation["parameters"]}
        path = path.format_map({k: quote(v or "") for k, v in (examples | dict(segments)).items()})
        if taken := operation.get("requestBody", {}).get("content", {}).get("application/json"):
            body = taken.get("example", {}) if body is None else body
            conform(document, taken["schema"], body)
        status, answer = await busy.http(method, f"{path}?{urlencode(query)}", body, **how)
        assert str(status) in operation["responses"], (route, answer)
        if given := operation["responses"][str(status)]["content"].get("application/json"):
            conform(document, given["schema"], answer)
        return answer

    her = "/v1/caller/{phone}"
    placed = await send("POST /v1/calls", {"to": BILL})
    await send("GET /v1/calls/{id}", segments={"id": placed["call_id"]})
    await send("POST /v1/calls/{id}/end", segments={"id": placed["call_id"]})
    await send(f"GET {her}/search", query={"q": "roses Mochi penicillin"})
    await send(f"POST {her}/feedback", {"kind": "praise", "move": "recall"})
    await send("POST /v1/roster", data=await send("GET /v1/roster"))

    token = (await send("POST /v1/chat/tokens"))["token"]
    saved = await send("POST /v1/me/memories", key=token)
    await send("GET /v1/me", key=token)
    await send("DELETE /v1/me/memories/{id}", segments=saved, key=token)
    await send("DELETE /v1/me/details", key=token)
    await send("POST /v1/chat/visitors", headers={"Origin": busy.url})
    await send("POST /v1/session", {"key": KEY})
    session = busy.gateway.sessions.begin(busy.gateway.sessions.by_key(KEY))
    cookie = document["components"]["securitySchemes"]["session"]["name"]
    headers = {"Cookie": f"{cookie}={busy.gateway.sessions.cookie(session)}"}
    await send("GET /v1/session", headers=headers)
    await send("DELETE /v1/session", headers=headers | {"X-CSRF-Token": session.id})

    call = await ring(busy)
    await call.press("9")
    alert = {"id": (await busy.alert_with(level="emergency"))["id"]}
    await send("POST /v1/alerts")
    await send("POST /v1/alerts/{id}/ack", segments=alert)
    await send("POST /v1/alerts/{id}/put-through", segments=alert)
    await send("GET /v1/alerts/{id}", segments=alert)
    await send("GET /v1/alerts")
    await send("POST /v1/alerts/{id}/resolve", segments=alert)
    await call.hang_up()
    await busy.wrapped_up(count=2)

    # The rest need only their examples. What reads comes before what removes.
    last = f"DELETE {her}", f"PUT {her}/phone", "POST /v1/callers/restore"
    fact = (await busy.get(HERS))["key_facts"][0]["id"]
    export = await send(f"GET {her}/export")
    assert (await send(f"GET {her}/doses"))["doses"] and (await send("GET /v1/doses"))["doses"]
    await send(f"POST {her}/memories/{{name}}/retire", segments={"name": "pet"})
    for method in ("POST", "PUT", "GET", "DELETE"):
        for route in [each for each in untried if each.startswith(method) and each not in last]:
            name = "Ben" if "staff" in route else "pet"
            await send(route, segments={"id": fact, "name": name})
    await send(f"PUT {her}/phone")
    await send(f"DELETE {her}", segments={"phone": export["caller"]["id"]})
    await send("POST /v1/callers/restore", export)
    assert not untried


async def test_no_request_fails_the_gateway_or_gets_an_undescribed_answer(busy, tmp_path):
    """It uses the admin key, which is no account and so cannot be revoked."""
    may, alert = (await busy.get(HERS))["caller"], await busy.raise_alert(BILL)
    await busy.enrol(BILL)
    (call,) = await busy.calls()
    token = (await busy.post("/v1/chat/tokens", phone=may["id"]))["token"]
    folder = tmp_path / "fuzzer"
    folder.mkdir()
    (folder / "schemathesis.toml").write_text(f"""
        headers = {{ Authorization = "Bearer {KEY}", Origin = "{busy.url}" }}
        [dictionaries]
        callers = {{ values = ["{may["id"]}"] }}
        [parameters]
        "path.phone" = {{ dictionary = "callers", probability = 0.9 }}
        [[operations]]
        include-operation-id = ["erase_caller", "change_number"]
        parameters = {{ "path.phone" = "{BILL}" }}
        [[operations]]
        include-path-regex = "^/v1/alerts/"
        parameters = {{ "path.id" = "{alert["id"]}" }}
        [[operations]]
        include-path-regex = "^/v1/calls/"
        parameters = {{ "path.id" = "{call["id"]}" }}
        [[operations]]
        include-tag = "me"
        headers = {{ Authorization = "Bearer {token}" }}
    """)
    run = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", Path(fuzzer.__file__), f"{busy.url}/openapi.json"),
        *("--checks", CHECKS, "--suppress-health-check", "all", *shlex.split(FUZZ)),
        cwd=folder,
        env={"HOME": str(folder), "PYTHONHASHSEED": "0"},
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        report = (await run.communicate())[0].decode()
    finally:
        if run.returncode is None:
            run.kill()
    assert run.returncode == 0, report
    assert f"Tested: {len(operations(await busy.get('/openapi.json')))}" in report
    assert (await busy.get(f"/v1/caller/{may['id']}"))["found"]
