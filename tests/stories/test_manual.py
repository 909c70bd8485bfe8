"""The manual's links, examples, commands, routes and settings, as they stand in the Markdown."""

import ast
import asyncio
import json
import os
import re
import shlex
import subprocess
from concurrent.futures import CancelledError
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import standardwebhooks
import typer
from aiohttp import web
from markdown_it import MarkdownIt

import kinline as package
from gateway.alerts.plan import NewPlan
from gateway.api.app import make_app
from gateway.cast import Cast
from gateway.cli.main import app
from gateway.settings import Settings, load_settings, setting_names
from gateway.toml_files import read_as
from tests.support.loopback import Loopback, Receiver
from tests.support.running import HERS, KEY, MAY
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
SETTINGS_PAGES = ("settings", "twilio", "telnyx", "asterisk", "telegram")
# How many examples each page has, other than shell and text. A new one needs a check.
CHECKED = {
    **{(page, "toml"): 1 for page in SETTINGS_PAGES},
    ("alerts", "toml"): 2,
    ("personas", "toml"): 1,
    ("safety", "toml"): 1,
    ("bots", "json"): 1,
    ("memory-tools", "json"): 1,
    ("companion", "python"): 1,
    ("webhooks", "python"): 1,
    ("widget", "python"): 1,
    ("widget", "html"): 1,
    ("adapters", "toml"): 1,  # in test_plugins.py
    ("adapters", "python"): 1,  # in test_plugins.py
    ("asterisk", "ini"): 2,  # only the dialplan's names, in test_asterisk.py
    ("first-roll-call", "csv"): 1,  # in test_first_roll_call.py
    ("memory-tools", "python"): 1,  # in test_memory_commands.py
}
PLACEHOLDERS = {"N": "1", "DATE": "2026-03-01", "ROLE": "responder", "STATE": "waiting"}
COMMAND = re.compile(r"(?:^|&& |\| |=\S+ |exec \S+ )(?:kinline|\./run) ([^|&>\n]+)", re.MULTILINE)
CURL = re.compile(r"^curl (?:'[^']*'|[^'#\n])*", re.MULTILINE)
# The two secrets whose form is checked, so that their placeholders are rightly refused.
SECRETS = {
    "123456:ABC...": f"123456:{'A' * 35}",
    'public_key = "..."': f'public_key = "{"A" * 43}="',
}

pytestmark = pytest.mark.usefixtures("clean_environment")


@cache
def blocks(path):
    return MarkdownIt().enable("table").parse(path.read_text())


def inline(path, *kinds):
    return [each for block in blocks(path) for each in block.children or [] if each.type in kinds]


def links(path):
    found = inline(path, "link_open", "image")
    return [each.attrGet("href") or each.attrGet("src") for each in found]


def anchors(path):
    """As GitHub makes them."""
    pairs = zip(blocks(path), blocks(path)[1:], strict=False)
    headings = [text.content.lower() for start, text in pairs if start.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


def examples(page, language):
    fences = [block for block in blocks(PAGES[page]) if block.type == "fence"]
    return [fence.content.replace("\\\n", "") for fence in fences if fence.info == language]


def scripts():
    return [(page, script) for page in PAGES for script in examples(page, "sh")]


def spans():
    return [(page, span.content) for page in PAGES for span in inline(PAGES[page], "code_inline")]


def commands_in(text):
    return [shlex.split(line, comments=True) for line in COMMAND.findall(text)]


@cache
def command_tree():
    return typer.main.get_command(app)


def objection(words, *, whole=True):
    """What the command would say against them. In a sentence, its arguments may be left out."""
    command, words = command_tree(), [PLACEHOLDERS.get(word, word) for word in words]
    while words and words[0] in getattr(command, "commands", ()):
        command = command.commands[words.pop(0)]
    if hasattr(command, "commands"):
        return f"There is no command {words}" if words or whole else None
    try:
        command.make_context("kinline", words)
    except Exception as error:  # noqa: BLE001 - typer does not export its usage errors
        return repr(error) if whole or type(error).__name__ != "MissingParameter" else None
    return None


def exported_by(script):
    lines = re.findall(r"^export KINLINE_.*", script, re.MULTILINE)
    output = subprocess.check_output(["bash", "-ec", "\n".join([*lines, "env"])], text=True)
    return dict(re.findall(r"^(KINLINE_\w+)=(.*)", output, re.MULTILINE))


async def run_python(source, **names):
    code = compile(source, "<manual>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if waiting := eval(code, names):
        await waiting
    return names


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="kinline.toml"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return saved


@pytest.fixture
def own_environment(clean_environment, monkeypatch, tmp_path, redis):
    monkeypatch.chdir(tmp_path)
    settings = {"DATA_DIR": tmp_path / "data", "REDIS_URL": redis.url, "API_KEY": KEY}
    for name, value in (settings | {"ENCODER": False, "PORT": 0}).items():
        monkeypatch.setenv(f"KINLINE_{name}", str(value))


def test_every_link_leads_somewhere():
    def is_broken(path, link):
        file, _, anchor = link.partition("#")
        target = (path.parent / file).resolve() if file else path
        return not target.exists() or (anchor and anchor not in anchors(target))

    own = [(path, link) for path in PAGES.values() for link in links(path) if "://" not in link]
    broken = [f"{path.name}: {link}" for path, link in own if is_broken(path, link)]
    assert own and not broken, "\n".join(broken)


def test_the_contents_list_every_page_once():
    contents = PAGES["README"].read_text().split("## Manual")[1].split("\n## ")[0]
    assert sorted([*re.findall(r"\(docs/([\w-]+)\.md\)", contents), "README"]) == sorted(PAGES)


def test_every_file_and_benchmark_that_is_named_exists():
    folders = "adapters|benchmarks|examples|gateway|memory|personas|tests|training"
    code = "\n".join(text for _, text in spans() + scripts())
    named = re.findall(rf"(?<![\w/.])(?:{folders})/[\w/.-]+", code)
    named += [f"benchmarks/{name}" for name in re.findall(r"-m benchmarks\.(\w+)", code)]
    missing = [n for n in named if not ((ROOT / n).exists() or (ROOT / f"{n}.py").exists())]
    assert named and missing == []


def test_no_example_is_without_a_check():
    kinds = {(page, b.info) for page in PAGES for b in blocks(PAGES[page]) if b.type == "fence"}
    found = {kind: len(examples(*kind)) for kind in kinds if kind[1] not in ("sh", "text")}
    assert found == CHECKED


def test_every_command_line_parses():
    shown = [(page, text, True) for page, text in scripts()]
    shown += [(page, text, False) for page, text in spans()]
    objections = {
        (page, *words): objection(words, whole=whole)
        for page, text, whole in shown
        for words in commands_in(text)
        if words[0] not in ("test", "ARGS")  # ./run gives the first to pytest
    }
    assert objections and {line: why for line, why in objections.items() if why} == {}


def test_the_tables_of_commands_are_right_and_complete():
    def first_cells(page, heading):
        section = PAGES[page].read_text().split(heading)[1].split("\n## ")[0]
        return [re.findall("`(.+?)`", cell) for cell in re.findall(r"\n\| (`.+?) \|", section)]

    tree, listed = command_tree().commands, []
    for cell in first_cells("settings", "## Commands"):
        lines = [re.sub(r"[][]|\.\.\.", "", usage).split() for usage in cell]
        listed += [words if words[0] in tree else [lines[0][0], *words] for words in lines]
    for cell in first_cells("memory-tools", "## Commands"):
        if cell[0].startswith("kinline "):
            group = cell[0].split()[1]
        else:
            listed += [[group, name] for name in cell]
    assert [(words, why) for words in listed if (why := objection(words, whole=False))] == []
    real = [[name, sub] for name, each in tree.items() for sub in getattr(each, "commands", [])]
    real += [[name] for name in tree]
    assert [path for path in real if not any(words[: len(path)] == path for words in listed)] == []


def test_every_setting_that_is_named_exists():
    """With the prefix anywhere but in Asterisk's own files, or without it as a word of code."""
    prose = (re.sub(r"```ini.*?```", "", path.read_text(), flags=re.S) for path in PAGES.values())
    named = {name for text in prose for name in re.findall(r"KINLINE_([A-Z][A-Z_]*)", text)}
    bare = (re.match(r"(?!KINLINE_)[A-Z]+_[A-Z_]+(?=$|[=/*])", text) for _, text in spans())
    named |= {found[0] for found in bare if found}
    open_ended = ("adapters__?*__*", "llm__options*", "tts__voices*")

    def exists(name):
        real = any(f"{each}__".startswith(f"{name.rstrip('_')}__") for each in setting_names())
        return real or any(fnmatch(name, each) for each in open_ended)

    assert named and sorted(name for name in named if not exists(name.lower())) == []


async def test_every_route_that_is_named_exists(kinline):
    def shape(path):
        return re.sub(r"\{.*?\}", "{}", path.replace("...", "/v1/caller/{}").partition("?")[0])

    routes = make_app(kinline.gateway).router.routes()
    real = [(route.method, shape(route.resource.canonical)) for route in routes]
    named = (re.fullmatch(r"(GET|POST|PUT|DELETE) ([/.].*)", text) for _, text in spans())
    named = {(found[1], shape(found[2])) for found in named if found}
    assert named
    assert [(m, path) for m, path in named if not {(m, path), ("*", path)} & set(real)] == []


@pytest.mark.parametrize("page", SETTINGS_PAGES)
def test_a_settings_file_loads(page, saved, caplog):
    (example,) = examples(page, "toml")
    for placeholder, secret in SECRETS.items():
        example = example.replace(placeholder, secret)
    assert load_settings(saved(example)).model_dump() != Settings().model_dump()
    assert "no setting" not in caplog.text


def test_exported_settings_load(saved, monkeypatch, caplog):
    exporting = [script for _, script in scripts() if "export KINLINE_" in script]
    assert exporting
    for script in exporting:
        with monkeypatch.context() as patch:
            for name, value in exported_by(script).items():
                patch.setenv(name, value)
            assert load_settings(saved("")).model_dump() != Settings().model_dump()
    assert "no setting" not in caplog.text


def test_the_persona_loads(saved):
    file = saved(*examples("personas", "toml"), "rose.toml")
    assert Cast(Settings(personas_dir=file.parent, persona="rose")).default.name == "Rose"


async def test_the_plan_is_saved_with_its_ladder(kinline, saved):
    plan = read_as(NewPlan, saved("\n".join(examples("alerts", "toml"))))
    answer = await kinline.plan(**plan.model_dump(mode="json"))
    assert {answer["on_call"], answer["backup"]} == {"Ana", "Ben"}
    assert "family-first" in answer["plan"]["ladders"] and answer["warnings"] == []


async def test_the_crisis_phrases_are_heard(start, saved):
    kinline = await start(crisis_phrases=saved(*examples("safety", "toml")))
    said = ("I need my red umbrella", "My ticker is playing up")
    found = [await kinline.post("/v1/screen", text=text) for text in said]
    assert [(each["level"], each["kinds"]) for each in found] == [
        ("emergency", ["help"]),
        ("concern", ["cardiac"]),
    ]


async def test_a_bot_may_answer_as_shown(start):
    class Bot(Loopback):
        def routes(self):
            return [web.post("/v1", self.reply)]

        async def reply(self, request):
            if (await request.json())["text"] is None:
                return web.Response(status=204)
            return web.Response(text=lines, content_type="application/x-ndjson")

    (lines,) = examples("bots", "json")
    async with Bot() as bot:
        kinline = await start(bot={"url": bot.url})
        async with kinline.chat() as chat:
            await chat.reply()
            assert "One moment, please." in await chat.ask("Good morning")
        assert (await kinline.get("/health"))["status"] == "ok"


def test_the_agent_configuration_names_a_real_command():
    (server,) = json.loads(*examples("memory-tools", "json"))["mcpServers"].values()
    assert os.access(server["command"].replace("/path/to/kinline", str(ROOT)), os.X_OK)
    assert objection(server["args"]) is None


async def test_every_curl_line_works(kinline, carrier):
    lines = [line for _, text in scripts() for line in CURL.findall(text)]
    for line in lines:
        assert re.findall(r"\w+://[^/ ]+", line) == ["http://127.0.0.1:8080"], line
        line = line.replace("http://127.0.0.1:8080", kinline.url)
        curl = await asyncio.create_subprocess_shell(
            line.replace("curl", "curl --disable --silent --show-error --fail-with-body", 1),
            env={"PATH": os.environ["PATH"], "KINLINE_API_KEY": KEY},
        )
        assert await curl.wait() == 0, line
    await carrier.next_ringing()
    assert "Penicillin" in await kinline.context()


async def test_the_companion_example_runs(own_environment, capsys):
    async with package.open_memory() as memory:
        await memory.enrol(MAY, key_facts=[{"label": "allergy", "content": "Penicillin"}])
    await run_python(*examples("companion", "python"), kinline=package)
    greeting, answer = capsys.readouterr().out.splitlines()
    assert "an AI" in greeting and "Penicillin" in answer


async def test_the_webhook_example_verifies_a_real_event(start):
    secret = exported_by(*examples("webhooks", "sh"))["KINLINE_WEBHOOK__SECRET"]
    async with Receiver() as receiver:
        kinline = await start(webhook={"url": receiver.url, "secret": secret})
        await kinline.enrol()
        await kinline.raise_alert()
        headers, body = (await eventually(lambda: receiver.requests))[0]
    given = {"standardwebhooks": standardwebhooks, "secret": secret, "headers": headers}
    names = await run_python(*examples("webhooks", "python"), body=body, **given)
    assert names["event"].keys() == {"type", "timestamp", "data"}


async def test_the_widget_examples_get_a_script_and_a_token_that_opens_a_chat(kinline):
    (tag,), (route,) = examples("widget", "html"), examples("widget", "python")
    status, script = await kinline.http("GET", re.search(r'src="https://[^/]+(.*?)"', tag)[1])
    assert status == 200 and "tokenUrl" in script

    routes = {}
    site = SimpleNamespace(get=lambda path: lambda handler: routes.update({path: handler}))
    assert re.findall(r"\w+://[^/]+", route) == ["https://care.example.org"]
    route = route.replace("https://care.example.org", kinline.url)
    with httpx.Client(trust_env=False) as direct:
        await run_python(route, app=site, httpx=direct, SignedInUser=object, KINLINE_API_KEY=KEY)
        handler = routes[re.search('data-token-url="(.*?)"', tag)[1]]
        answer = await asyncio.to_thread(handler, SimpleNamespace(id="may"))
    async with kinline.client.socket("/v1/chat", answer["token"]) as chat:
        assert "an AI" in await chat.reply()


class Terminal:
    """Runs the real commands on the test's own event loop, since a process each would be slow."""

    def __init__(self, monkeypatch, capsys):
        self.keyboard, self.shown = asyncio.Queue(), ""
        self._capsys, self._loop = capsys, asyncio.get_running_loop()
        for module in ("main", "running"):
            monkeypatch.setattr(f"gateway.cli.{module}.run", self._on_our_loop)
        for module in ("chat", "oncall"):
            monkeypatch.setattr(f"gateway.cli.{module}.typed_lines", self._typed_lines)

    async def run(self, words):
        self.shown = ""
        assert not await asyncio.to_thread(command_tree().main, words, standalone_mode=False)

    def interrupt(self):
        self._work.cancel()

    def has_shown(self, text):
        """Each line that is not typed, however it is wrapped. One may be cut short with dots."""
        self.shown += self._capsys.readouterr().out
        lines = (line.removesuffix("...").split() for line in text.splitlines())
        shown = " ".join(self.shown.split())
        return all(" ".join(line) in shown for line in lines if line[0] != "you")

    def _on_our_loop(self, command):
        self._work = asyncio.run_coroutine_threadsafe(command, self._loop)
        with suppress(CancelledError):
            self._work.result()

    async def _typed_lines(self):
        while True:
            yield await self.keyboard.get()


async def test_getting_started_goes_as_shown(own_environment, kinline, monkeypatch, capsys):
    monkeypatch.setenv("KINLINE_PORT", kinline.url.rpartition(":")[2])
    page, terminal = "getting-started", Terminal(monkeypatch, capsys)
    enrol, chat, oncall, calls, memories, context, erase = commands_in(
        "".join(examples(page, "sh"))
    )
    talk, alert = examples(page, "text")

    await terminal.run(enrol)
    for line in re.findall("you  (.*)", talk):
        terminal.keyboard.put_nowait(line)
    await terminal.run(chat)
    assert terminal.has_shown(talk), terminal.shown
    await kinline.wrapped_up()

    watching = asyncio.create_task(terminal.run(oncall))
    try:
        await eventually(lambda: terminal.has_shown(alert))
        typed = [text for name, text in spans() if name == page and re.match("ack|resolve", text)]
        for line, state in zip(typed, ("acknowledged", "resolved"), strict=True):
            terminal.keyboard.put_nowait(line)
            await eventually(lambda state=state: terminal.has_shown(f"{state} by Ana"))
    finally:
        terminal.interrupt()
        await watching

    for words in (calls, memories, context):
        await terminal.run(words)
        assert terminal.has_shown("jasmine tea\na fall"), terminal.shown
    await terminal.run(erase)
    assert (await kinline.http("GET", HERS))[0] == 404
