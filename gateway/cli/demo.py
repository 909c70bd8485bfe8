"""`kinline demo`: the whole story, on a real gateway with a throwaway store.

Only the people's lines are written here. The rest comes from the gateway, through its public API.
"""

import asyncio
import json
import logging
import os
import sys
import webbrowser
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from adapters.downloads import Models, voice_extra_installed
from adapters.speech.local import Piper
from adapters.telephony.twilio.simulator import SimulatedTwilio
from gateway.background import Background
from gateway.cli.chat import converse
from gateway.cli.client import Client, Socket, caller_path
from gateway.cli.demo_channels import ByPhone, ByText, Channel
from gateway.cli.demo_people import add_people
from gateway.cli.terminal import show, show_alert, show_labelled
from gateway.server import serving
from gateway.settings import Settings
from memory.errors import KinlineError

log = logging.getLogger(__name__)

PERSON_VOICE = "en_US-john-medium"

_ARTHUR_PHONE, _STRANGER_PHONE = "(202) 555-0123", "(202) 555-0188"
# With no time zone on record he is not bound by calling hours, so the demo runs at any time.
_ARTHUR = {
    "display_name": "Arthur",
    "key_facts": [
        {"label": "allergy", "content": "Allergic to penicillin"},
        {"label": "medication", "content": "One water tablet every morning"},
    ],
    "address": "12 Orchard Lane",
    "emergency_contacts": [{"name": "Susan", "phone": "202-555-0145"}],
}


async def demo(models_dir: Path, recording: Path, *, text: bool) -> None:
    voiced = not text and voice_extra_installed()
    if not voiced:
        reason = "" if text else " because the voice extra is not installed"
        show(f"The demo is held as text{reason}. No model is downloaded.", "yellow")
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="kinline-demo-")))
        settings = Settings(data_dir=folder, models_dir=models_dir, port=0, encoder=False)
        if voiced:
            carrier = await stack.enter_async_context(SimulatedTwilio())
            settings.twilio = carrier.settings
            model = await asyncio.to_thread(Models(models_dir, log.info).piper, PERSON_VOICE)
            voice = await stack.enter_async_context(Piper({"en": model}))
        server = await stack.enter_async_context(serving(settings))
        client = Client(server.url, server.gateway.keys.admin_key)
        channel = ByPhone(client, carrier, voice) if voiced else ByText(client)
        async with client.socket("/v1/oncall", client.key) as nurse:
            await _tell_story(client, channel, nurse)
        if isinstance(channel, ByPhone):
            await _save(channel.calls[0].recording(), recording)
        if sys.stdin.isatty() and sys.stdout.isatty():
            await add_people(server.gateway.records)
            link = server.gateway.sessions.link(client.url)
            _heading("Your turn")
            show("The console is open, with some made-up people. This link signs you in once:")
            show(link, "bold")
            if sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
                await asyncio.to_thread(webbrowser.open, server.gateway.sessions.link(client.url))
            show(f"The gateway is still at {client.url}, with the key {client.key}")
            show("Type as Arthur. `quit` ends the demo and throws its data away.\n")
            watching = Background()
            stack.push_async_callback(watching.stop)
            watching.start(_show_alerts(client))
            await converse(client, {"phone": _ARTHUR_PHONE})


async def _tell_story(client: Client, channel: Channel, nurse: Socket) -> None:
    _heading("1. Enrol Arthur")
    enrolled = await client.request("POST", caller_path(_ARTHUR_PHONE), _ARTHUR)
    show_labelled("number", f"typed as {_ARTHUR_PHONE}, stored as {enrolled['caller']['phone']}")
    show_labelled("context", (await client.caller(_ARTHUR_PHONE))["prompt_context"])

    _heading("2. The first call, with a nurse watching for alerts")
    async with channel.talk("Arthur", _ARTHUR_PHONE) as talk:
        await talk.say("Can you remind me what I am allergic to?")
        await talk.say("My daughter Susan is getting married in June.")
        fallen = "I have fallen in the kitchen and I can't get up."
        answered = asyncio.ensure_future(talk.say(fallen))
        alert = await _next_alert(nurse)
        await nurse.send("ack", id=alert["id"], by="Night nurse")
        await _next_alert(nurse)
        await answered
        await talk.listen()
    await nurse.send("resolve", id=alert["id"], outcome="Visited; not hurt", by="Night nurse")

    _heading("3. After hangup: log, then update")
    _show_memory(await _wrapped_up(client, memory_version=1))

    _heading("4. The second call picks up on the first")
    async with channel.talk("Arthur", _ARTHUR_PHONE) as talk:
        if isinstance(channel, ByPhone):  # it has something personal to ask, so it checks
            await talk.say("Yes, it is. Good morning.")
        await talk.say("I am much better now, thank you.")
        await talk.say("I have to go now. Goodbye.")
    _show_memory(await _wrapped_up(client, memory_version=2))

    _heading("5. A number that Kinline does not know")
    async with channel.talk("Stranger", _STRANGER_PHONE) as talk:
        await talk.say("Hello, my name is Peter.")


async def _show_alerts(client: Client) -> None:
    async with client.socket("/v1/oncall", client.key) as nurse:
        while True:
            if alert := (await nurse.receive()).get("alert"):
                show_alert(alert)


async def _next_alert(nurse: Socket) -> dict[str, Any]:
    try:
        alert: dict[str, Any] = (await nurse.next("alert"))["alert"]
    except TimeoutError:
        raise KinlineError("The demo has failed: no alert reached the on-call client.") from None
    show_alert(alert)
    return alert


async def _wrapped_up(client: Client, memory_version: int) -> Any:
    for _ in range(300):
        person = await client.caller(_ARTHUR_PHONE)
        if (person["persona"]["memory"] or {}).get("version") == memory_version:
            return person
        await asyncio.sleep(0.1)
    raise KinlineError("The demo has failed: the call was not wrapped up.")


def _show_memory(person: Any) -> None:
    call = person["recent_calls"][0]
    show_labelled("logged", f"{len(call['transcript'])} turns. {call['summary']}", "bold green")
    for name, document in person["persona"].items():
        content = json.dumps(document["content"], ensure_ascii=False)
        show_labelled(name, f"version {document['version']}: {content}", "bold green")


async def _save(wav: bytes, path: Path) -> None:
    try:
        await asyncio.to_thread(path.write_bytes, wav)
    except OSError as error:
        raise KinlineError(f"Cannot save {path}: {error.strerror}. Use --recording.") from error
    show(f"\nThe first call is saved as {path}", "bold")


def _heading(text: str) -> None:
    show(f"\n{text}", "bold underline")
