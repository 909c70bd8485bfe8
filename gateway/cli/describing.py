"""Callers and memories as text for people. Each function takes what the API would give."""

import json
from typing import Any

from gateway.cli.terminal import contact, show, show_labelled
from memory.callers import Medication

Json = dict[str, Any]

_DETAILS = {
    "display_name": "name",
    "id": "id",
    "relationship": "relation",
    "language": "language",
    "timezone": "time zone",
    "notes": "notes",
    "address": "address",
    "access_notes": "access",
    "ladder": "ladder",
    "persona": "persona",
    "status": "status",
    "away_from": "away from",
    "away_until": "back on",
    "call_time": "call time",
    "remind_by": "reminders",
}


def profile(found: Json) -> None:
    caller = found["caller"]
    lines = [(label, caller[field]) for field, label in _DETAILS.items() if caller[field]]
    lines += [("calls", "They have asked not to be called")] if caller["do_not_call"] else []
    lines += [("consent", caller["consent"]["given_at"][:10])] if caller["consent"] else []
    lines += [("reached at", each) for each in _handles(caller)]
    lines += [
        ("key fact", f"{f['label']}: {f['content']}  ({f['id']})") for f in found["key_facts"]
    ]
    lines += [("medicine", Medication(**each).described) for each in caller["medications"]]
    lines += [("contact", contact(each)) for each in caller["emergency_contacts"]]
    lines += [
        ("chronic", ": ".join(filter(None, each.values()))) for each in caller["chronic_complaints"]
    ]
    lines += [("leave be", each) for each in caller["do_not_mention"]]
    for label, text in lines:
        show_labelled(label, text)
    if recent := found.get("recent_calls"):
        calls({"calls": recent})


def callers(found: Json) -> None:
    for caller in found["callers"]:
        show(f"{caller['id']}  {', '.join(_handles(caller))}  {caller['display_name'] or ''}")
    _unless(found["callers"], "No callers. Add one with `kinline caller set NUMBER --name NAME`.")


def calls(found: Json, *, transcripts: bool = False) -> None:
    for call in found["calls"]:
        show_labelled(call["started_at"][:10], f"{call['summary']}  ({call['id']})")
        for turn in (call["transcript"] or []) if transcripts else []:
            show_labelled(turn["role"], turn["text"], "dim")
    _unless(found["calls"], "No calls.")


def versions(found: Json) -> None:
    for each in found["versions"]:
        show(f"{each['version']:>5}  {each['created_at'][:19]}Z  {each['source']}")
    _unless(found["versions"], "No versions.")


def document(version: Json) -> None:
    versions({"versions": [version]})
    show(json.dumps(version["content"], ensure_ascii=False, indent=2))


def diff(found: Json) -> None:
    show(f"From version {found['from']} to {found['to']}", "bold")
    for change in found["changes"]:
        for sign, side, style in (("-", "before", "red"), ("+", "after", "green")):
            if change[side] is not None:
                value = json.dumps(change[side], ensure_ascii=False)
                show(f"{sign} {'.'.join(change['path'])}: {value}", style)


def updated(outcome: Json) -> None:
    for name in outcome["updated"]:
        show(f"{name} is now at version {outcome['document_versions'][name]}.")
    _unless(outcome["updated"], "Nothing changed.")


def memory(found: Json) -> None:
    source = found["source"]
    about = [
        found["key"],
        found["pinned"] and "pinned",
        *(f"#{tag}" for tag in found["tags"]),
        f"{source['by']} on {found['created_at'][:10]}",
        source["call_id"],
        found["follow_up"] and f"follow up {found['follow_up']}",
        found.get("retired_at") and f"retired {found['retired_at'][:10]}",
        found["id"],
    ]
    show_labelled(f"{found['importance']}/10", found["content"])
    show_labelled("", "  ".join(filter(None, about)))


def memories(found: Json) -> None:
    for each in found["memories"]:
        memory(each)
    _unless(found["memories"], "No memories.")


def results(found: Json) -> None:
    for result in found["results"]:
        who = result.get("speaker") or result.get("role") or result["kind"]
        show_labelled(result["date"], f"{who}: {result['text']}")
    _unless(found["results"], "Nothing found.")


def imported(outcome: Json) -> None:
    added, caller = outcome["added"], outcome["caller"]
    counts = ", ".join(f"{name.replace('_', ' ')} {count}" for name, count in added.items())
    show(f"Imported into {caller['display_name'] or caller['id']}. New: {counts}.")
    for each in outcome["left_out"]:
        show(f"Left out: {each}.", "yellow")


def _handles(caller: Json) -> list[str]:
    number = " ext ".join(filter(None, [caller["phone"], caller["extension"]]))
    chat = caller["user_id"] and f"user:{caller['user_id']}"
    return [*filter(None, [number, chat]), *caller["other_handles"]]


def _unless(anything: object, message: str) -> None:
    if not anything:
        show(message)
