"""What can be typed into `kinline chat` that is not said to the companion."""

import json
from typing import Any, get_args

from gateway.cli.client import Client, caller_path
from gateway.cli.terminal import show, show_labelled
from memory.callers import Medication
from memory.errors import KinlineError
from memory.memories import OBSERVED
from memory.rapport import STYLES, Feedback

HELP = f"""\
facts                 their key facts
mood                  their mood, from -1 to 1
act                   have the companion say something of its own accord
observe TEXT          save a memory
feedback KIND [MOVE]  {", ".join(get_args(Feedback))} one of {", ".join(STYLES)}
snapshot              how things stand, as JSON
quit                  end the chat"""


async def obey(line: str, client: Client, caller: str) -> bool:
    """False if the line is no command. "Mood is low today" must reach the companion."""
    path = caller_path(caller)
    try:
        match line.split():
            case ["commands"]:
                show(HELP)
            case ["facts"]:
                _show_facts(await client.request("GET", f"{path}/snapshot"))
            case ["mood"]:
                show_labelled(
                    "mood", str((await client.request("GET", f"{path}/snapshot"))["mood"])
                )
            case ["snapshot"]:
                snapshot = await client.request("GET", f"{path}/snapshot")
                show(json.dumps(snapshot, ensure_ascii=False, indent=2))
            case ["observe", *_]:
                note = {"content": line.removeprefix("observe"), "source": {"by": OBSERVED}}
                show_labelled(
                    "saved", (await client.request("POST", f"{path}/memories", note))["content"]
                )
            case ["feedback", *words] if len(words) <= 2:
                feedback = dict(zip(("kind", "move"), words, strict=False))
                given = await client.request("POST", f"{path}/feedback", feedback)
                show_labelled(
                    "feedback", f"{given['move']} now weighs {given['moves'][given['move']]}"
                )
            case _:
                return False
    except KinlineError as error:
        show(str(error), "bold red")
    return True


def _show_facts(snapshot: dict[str, Any]) -> None:
    facts = [(fact["label"], fact["content"]) for fact in snapshot["key_facts"]]
    for medicine in (snapshot["caller"] or {}).get("medications", []):
        facts.append(("takes", Medication(**medicine).described))
    for label, content in facts or [("facts", "none on record")]:
        show_labelled(label, content)
