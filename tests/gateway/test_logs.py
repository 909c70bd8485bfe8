"""What `kinline serve` writes to its log, and what it never does."""

import asyncio
import base64
import json
import logging
import sys
import threading
import warnings
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote_plus, urlsplit

import aiohttp
import pytest
from aiohttp import web
from pydantic import TypeAdapter

from adapters.speech.workers import Workers
from gateway.keys import Keys, admin_key
from gateway.logs import configure_logs
from gateway.settings import Settings
from memory.errors import SpeechFailed, StoreDown
from tests.support.loopback import Loopback
from tests.support.running import ANA, KEY, MAY, ROTA
from tests.support.telegram import SECRET, TOKEN, SimulatedTelegram
from tests.support.waiting import eventually

log = logging.getLogger("gateway.test")

WORDS = "My marmalade has gone off"
CALL = "call_12025550123456789012"


class Written:
    """The real handler, and beside it one that guards nothing."""

    def __init__(self, capsys):
        self._capsys, self._text, self.unguarded = capsys, "", ""

    def start(self, settings):
        configure_logs(settings)
        plain = logging.Handler()
        plain.emit = self._keep
        logging.root.addHandler(plain)

    def _keep(self, record):
        with suppress(TypeError):
            self.unguarded += logging.Formatter().format(record)

    @property
    def text(self):
        self._text += self._capsys.readouterr().err
        return self._text

    @property
    def lines(self):
        return [json.loads(line) for line in self.text.splitlines()]

    async def shows(self, *phrases):
        with suppress(AssertionError):
            await eventually(lambda: all(each in self.text for each in phrases), 10)
        assert [each for each in phrases if each not in self.text] == [], self.text


@pytest.fixture
def written(capsys, monkeypatch):
    for owner, name in [
        (sys, "excepthook"),
        (sys, "unraisablehook"),
        (threading, "excepthook"),
        (logging, "raiseExceptions"),
        (logging.root, "level"),
    ]:
        monkeypatch.setattr(owner, name, getattr(owner, name))
    yield Written(capsys)
    logging.captureWarnings(False)
    logging.root.handlers.clear()
    for package in ("gateway", "adapters", "personas", "memory"):
        logging.getLogger(package).setLevel(logging.NOTSET)


@pytest.fixture
def settings(tmp_path):
    return Settings(data_dir=tmp_path)


def leaks(text, secrets):
    return [each for each in secrets if each.lower() in text.lower()]


def test_a_line_is_json_with_its_time_level_and_ids(written, settings):
    written.start(settings)
    log.info("The bot failed in call %s.\nAgain", CALL)
    (line,) = written.lines
    at = line.pop("time")
    assert at.endswith("Z") and datetime.now(UTC) - datetime.fromisoformat(at) < timedelta(hours=1)
    assert line == {
        "level": "info",
        "logger": "gateway.test",
        "message": f"The bot failed in call {CALL}.\nAgain",
        "call": CALL,
    }


def test_a_terminal_gets_text_that_is_masked_too(written, settings, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    written.start(settings)
    log.warning("Rang %s\n\x1b[2J", MAY)
    assert written.text[8:] == " WARNING Rang ***123  [2J\n"


def test_numbers_are_masked_and_ids_times_ports_and_counts_are_not(written, settings):
    written.start(settings)
    numbers = [MAY, "%2B12025550123", "(202) 555-0123", "202.555.0123", "1-202-555-0123"]
    numbers += ["2025550123", "13900000123", "+44 20 7946 0123", "020 7946 0123", "+6561230123"]
    readable = [CALL, "CA" + "0123456789" * 3 + "ab", "550e8400-e29b-41d4-a716-446655440000"]
    readable += ["2027-03-04 09:00:00.123456", "192.168.100.200:8080", "1800000000.12"]
    readable += ["50000 of 268435456", "0.30000000000000004", "answered 400 with error 21211"]
    for each in numbers + readable:
        log.info("拨打%s:", each)
    shown = [line["message"][2:-1] for line in written.lines]
    assert shown == ["***123"] * len(numbers) + readable


def test_every_secret_is_hidden(written, tmp_path):
    settings = Settings(
        data_dir=tmp_path,
        secret_key="signs tokens",
        redis_url="redis+sentinel://:p%40ssword@one:26379,two:26379/main",
        heartbeat_url="https://monitor.example/ping/0f3c-private-path?key=in-the-query",
        llm={"api_key": "sk-of/the+model"},
        adapters={"acme": {"token": "acme-token", "retries": "1"}},
    )
    written.start(settings)
    tokens = [Keys(settings).sign("chat", {"user": "u" * size}) for size in (1, 500)]
    secrets = ["signs tokens", "p@ssword", "p%40ssword", "0f3c-private-path", "in-the-query"]
    secrets += ["sk-of/the+model", "sk-of%2Fthe%2Bmodel", "acme-token", admin_key(settings)]
    for each in [*secrets, *(token.lstrip(".") for token in tokens)]:
        log.error("1 of %s here", each)
    assert {line["message"] for line in written.lines} == {"1 of [hidden] here"}
    log.error("A write about %s failed", "user:may-carter")
    assert written.lines[-1]["message"] == "A write about user:[hidden] failed"
    log.error("Basic QUMxOnNlY3JldC10b2tlbg== for amqp://may:other@host, may@example.org")
    assert written.lines[-1]["message"] == "Basic [hidden] for amqp://[hidden]@host, [hidden]"


async def test_no_exception_warning_or_broken_line_is_quoted(written, settings, store):
    def fail(*_):
        raise KeyError(WORDS)

    async def fail_together():
        raise ExceptionGroup(WORDS, [LookupError(WORDS)])

    written.start(settings)
    try:
        TypeAdapter(int).validate_python(WORDS)
    except ValueError as error:
        log.exception("As text: %s", str(error))
        logging.warning(f"From a library: {error!r}")
    try:
        await store.run_many([("INCRBY", "count", WORDS)])
    except StoreDown as error:
        log.warning("Spooling. %s", error, exc_info=True)
    asyncio.get_running_loop().call_soon(fail, WORDS)
    asyncio.create_task(fail_together())  # noqa: RUF006 - so that nobody retrieves it
    threading.Thread(target=fail).start()
    with warnings.catch_warnings(action="always"):
        logging.captureWarnings(False)
        logging.captureWarnings(True)
        warnings.warn(WORDS, stacklevel=1)
    log.error("%d", WORDS)

    await written.shows("As text: ValidationError", "ResponseError", "LookupError", "UserWarning")
    await written.shows("in fail", "Exception in callback", "not caught", "could not be written")
    assert len(written.lines) == 8 and "marmalade" not in written.text
    assert written.unguarded.count("marmalade") >= 8


WORKER = """
import sys
from adapters.speech.workers import serve

def handle(request, _):
    print(request, flush=True)
    print(request, file=sys.stderr, flush=True)
    raise KeyError(request["text"])

serve(lambda setup: setup["model"] and handle)
"""


async def test_a_worker_says_why_it_failed_and_prints_nothing(tmp_path, monkeypatch, capfd, caplog):
    (tmp_path / "failing_worker.py").write_text(WORKER)
    monkeypatch.setenv("PYTHONPATH", ":".join([str(tmp_path), *sys.path]))
    async with Workers("failing_worker", {"model": "some"}, 1) as workers:
        with pytest.raises(SpeechFailed, match=r"KeyError at \S+failing_worker.py:8\.$"):
            await workers.ask({"text": WORDS})
    with pytest.raises(SpeechFailed):
        await Workers("failing_worker", {}, 1).__aenter__()
    assert "KeyError: 'model'" in caplog.text and capfd.readouterr() == ("", "")


class Parrot(Loopback):
    """Any provider. It refuses each request by quoting all of it."""

    def __init__(self):
        self.heard = ""

    def routes(self):
        return [web.route("*", "/{path:.*}", self._refuse)]

    async def _refuse(self, request):
        body = unquote_plus((await request.read()).decode(errors="replace"))
        echo = f"{body} {request.path_qs} {dict(request.headers)}"
        self.heard += echo
        if "/chat/" in request.path:  # not even as HTTP
            request.transport.write(f"HTTP/1.1 {json.loads(body)['messages'][-1]}\r\n\r\n".encode())
        errors = [{"code": echo, "title": echo}]
        answer = {"message": echo, "description": echo, "code": 21617, "errors": errors}
        return web.json_response(answer, status=400)


class Tactless:
    async def reply(self, scene):
        if "raise" in (scene.text or ""):
            raise KeyError(f"{scene.caller_name} said {scene.text}")
        yield f"You said: {scene.text}"


async def test_a_day_on_which_everything_fails_leaves_nothing_private(
    written, start, carrier, telnyx, redis, ring, say
):
    signing = base64.b64encode(b"a key of at least 24 bytes").decode()
    async with Parrot() as parrot:
        kinline = await start(
            Tactless(),
            twilio=dict(carrier.settings) | {"api_url": parrot.url},
            telnyx=telnyx.settings | {"api_url": parrot.url},
            telegram={"bot_token": TOKEN, "webhook_secret": SECRET, "api_url": parrot.url},
            llm={"url": parrot.url, "api_key": "key-of-the-model"},
            second_opinion=True,
            webhook={"url": f"{parrot.url}/path-of-the-hook", "secret": signing, "turns": True},
            pagerduty={"url": parrot.url, "routing_key": "key-of-pagerduty"},
            pause_ms=100,
        )
        written.start(kinline.gateway.settings)
        await kinline.plan(**ROTA)
        await kinline.enrol(display_name="Philippa")
        staff_key = (await kinline.post("/v1/staff", name="Rosalind", role="responder"))["key"]
        token = (await kinline.post("/v1/chat/tokens", phone=MAY))["token"]

        async with kinline.chat() as chat:
            await chat.reply()
            await chat.ask(f"{WORDS}, so raise it")
        await written.shows("The bot failed", "Screening goes on without")

        await carrier.text_in(MAY, WORDS, kinline.url)
        telegram = SimulatedTelegram()
        await telegram.post(kinline, telegram.update(WORDS))
        await written.shows("Twilio answered 400 with error 21617", "sendMessage with 400")

        call = await ring(kinline, hear_greeting=False)
        await say(call, "I have fallen on the marmalade and can't get up", "word")
        await kinline.alert_with(kinds=["fall"])
        await written.shows("the next carrier is tried", "The alert says why")
        await call.hang_up()

        forged = f"/twilio/voice?From=%2B{MAY[1:]}&key={staff_key}&token={token}"
        assert (await kinline.http("POST", forged))[0] == 403
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(kinline.url).port)
        writer.write(f"GET /v1/callers HTTP/1.1\r\n{WORDS} {KEY} {MAY}\r\n\r\n".encode())
        assert b" 400 " in await reader.readline()
        writer.close()
        await written.shows(f"Bad Twilio signature for '{kinline.url}/twilio/voice?")

        redis.kill()
        with suppress(aiohttp.ClientResponseError):
            await carrier.text_in(MAY, f"{WORDS}, and I can't breathe", kinline.url)
        await written.shows("Spooling writes to disk")
        await asyncio.to_thread(redis.join)

    private = ["marmalade", "Philippa", "Penicillin", "Rosalind", MAY[2:], ANA[2:], "2025550145"]
    private += [KEY, staff_key, token, signing, TOKEN[7:], SECRET, "key-of-", "path-of-the-hook"]
    private += [carrier.account.auth_token, telnyx.api_key]
    assert all({"time", "level", "logger", "message"} <= line.keys() for line in written.lines)
    assert leaks(written.text, private) == []
    # They did reach the providers, and an ordinary handler would have shown some.
    assert {"marmalade", "Philippa", ANA[2:], "key-of-", SECRET} <= {*leaks(parrot.heard, private)}
    assert {"marmalade", "Philippa", MAY[2:], staff_key, token} <= {
        *leaks(written.unguarded, private)
    }
