"""Printing and reading lines. What a caller said is shown as text, never as markup or escapes."""

import asyncio
import os
import re
import sys
import threading
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from adapters.chat.messenger import Messenger
from adapters.telephony.carrier import Carrier

_console = Console(highlight=False, soft_wrap=True)
_PASSWORD = re.compile("//[^/]*@")
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def show(text: str = "", style: str = "", end: str = "\n") -> None:
    _console.print(Text(_CONTROLS.sub(" ", text), style), end=end)


def show_labelled(label: str, text: str, style: str = "bold") -> None:
    show(f"{label:>10}  ", style, end="")
    show(text.replace("\n", "\n" + " " * 12))


def show_table(headings: list[str], rows: list[list[str]]) -> None:
    table = Table(*headings, box=None)
    for row in rows:
        table.add_row(*map(Text, row))
    _console.print(table)


def show_reply(text: str) -> None:
    show_labelled("Kinline", text, "bold cyan")


_LINE = {
    "dropped": ", cut off and being rung back",
    "restored": ", the line is open again",
    "lost": ", no longer on the line",
    "transferred": ", put through to a responder",
}
_PLACE = {"address": "address", "access_notes": "access"}


def contact(each: dict[str, Any]) -> str:
    return (
        f"{each['name']} {each['phone']}{' (do not notify)' if each.get('do_not_notify') else ''}"
    )


def show_alert(alert: dict[str, Any]) -> None:
    caller, state = alert["caller"], alert["state"]
    who = " ".join(filter(None, [caller["display_name"], caller["phone"]]))
    who = who or ("check-in calls are failing" if alert["to_ring"] else "an unknown caller")
    who += _LINE.get(alert["line"], "")
    if state != "open":
        by = alert["resolved_by"] if state == "resolved" else alert["acknowledged_by"]
        last_words = alert["outcome"] or alert["words"].rpartition("\n")[2]
        show_labelled("on call", f"{alert['id']}, {who}: {state} by {by}. “{last_words}”", "yellow")
        return
    contacts, snapshot = ", ".join(map(contact, alert["emergency_contacts"])), alert["snapshot"]
    facts = [f"{name}: {snapshot[key]}" for key, name in _PLACE.items() if snapshot.get(key)]
    facts += [f"{fact['label']}: {fact['content']}" for fact in snapshot.get("key_facts", [])]
    for medicine in snapshot.get("medications", []):
        facts.append(f"takes: {medicine['name']} {medicine['dose'] or ''}")
    about = ", ".join(alert["kinds"] + alert["reviews"]) or (
        "not reached" if alert["level"] == "welfare" else "to follow up"
    )
    lines = [
        f"{about}: {who} ({alert['id']})",
        alert["words"] and f"“{alert['words']}”",
        alert["suggested_action"],
        f"Contacts: {contacts or 'none on record'}",
        *facts,
    ]
    show_labelled(
        "TEST" if alert["test"] else alert["level"].upper(),
        "\n".join(filter(None, lines)),
        "bold white on red",
    )


def show_gaps(gaps: list[str]) -> None:
    for gap in gaps:
        show(f"Warning: {gap}", "yellow")


def show_webhooks(adapters: Iterable[Carrier | Messenger]) -> None:
    for each in adapters:
        for label, url in each.webhooks.items():
            show(f"Webhook for {each.name} ({label}): {_PASSWORD.sub('//***@', url)}")


async def typed_lines() -> AsyncIterator[str]:
    """Lines from standard input, until it ends."""
    loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes](1)

    def read() -> None:
        # Unbuffered, since Python cannot exit cleanly while a thread holds sys.stdin's lock.
        with (
            suppress(RuntimeError, OSError),
            os.fdopen(os.dup(sys.stdin.fileno()), "rb", 0) as stdin,
        ):
            for line in iter(stdin.readline, None):
                asyncio.run_coroutine_threadsafe(lines.put(line), loop).result()
                if not line:
                    return

    threading.Thread(target=read, daemon=True).start()
    while line := await lines.get():
        if text := line.decode(errors="replace").strip():
            yield text
