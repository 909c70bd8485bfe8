"""`kinline roll-call`, `kinline vouch` and `kinline report`."""

from datetime import datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import typer

from gateway.cli.records import AsJson, Who, consult, perform
from gateway.cli.running import user_name
from gateway.cli.terminal import show, show_labelled
from gateway.outreach import reports, roll
from gateway.validation import from_fields

_STYLES = {"unaccounted": "bold red", "waiting": "yellow", "away": "dim", "confirmed": "green"}


def roll_call(
    day: Annotated[str | None, typer.Option(help="An earlier day, as YYYY-MM-DD.")] = None,
    state: Annotated[
        str | None, typer.Option(help="Only unaccounted, waiting, away or confirmed.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """See who has been reached today. Those who are unaccounted for come first."""
    query = {"day": day, "state": state}
    consult(lambda its: roll.roll_call(its, from_fields(roll.RollQuery, query)), _roll, as_json)


def vouch(
    caller: Who,
    by: Annotated[str | None, typer.Option(help="Who has seen or heard them.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say that somebody is all right today, which ends the calls and any alert about them."""
    name = from_fields(roll.Vouching, {"by": by}).by or user_name()
    perform(lambda its: roll.vouch(its, its.who(caller), name), _person, as_json)


def report(
    start: Annotated[str | None, typer.Option(help="The first day, as YYYY-MM-DD.")] = None,
    end: Annotated[str | None, typer.Option(help="The last day.")] = None,
    as_json: AsJson = False,
) -> None:
    """Reach rate, alerts, doses and referrals, for the last 30 days unless told otherwise."""
    period = {"start": start, "end": end}
    consult(lambda its: reports.report(its, from_fields(roll.Period, period)), _report, as_json)


def _roll(result: dict[str, Any]) -> None:
    for row in result["people"]:
        _person(row)
    show(f"{_counts(result['counts']) or 'Nobody is on the roll call'}.", "bold")
    if count := result["without_call_time"]:
        show(f"With no call time, and so not rung: {count}.", "yellow")


def _person(row: dict[str, Any]) -> None:
    zone = ZoneInfo(row["timezone"]) if row["timezone"] else None
    due = datetime.fromisoformat(row["due_at"]).astimezone(zone)
    when = f"due {'' if str(due.date()) == row['date'] else 'tomorrow '}at {due:%H:%M}"
    calls = ", ".join(_plain(each["outcome"] or "under way") for each in row["attempts"])
    reason = f"vouched for by {row['vouched_by']}" if row["vouched_by"] else _plain(row["reason"])
    details = [reason or when, calls and f"(calls: {calls})", row.get("alert_id")]
    line = "  ".join(filter(None, [row["name"], row["phone"], *details]))
    show_labelled(row["state"], line, _STYLES[row["state"]])


def _report(result: dict[str, Any]) -> None:
    show(f"{result['start']} to {result['end']}", "bold")
    rate = result["reach_rate"]
    show_labelled("reach rate", "nobody was due" if rate is None else f"{rate:.1%}", "bold")
    for name in ("check_ins", "calls", "doses", "reminders", "self_harm"):
        show_labelled(_plain(name), _counts(result[name]) or "none", "bold")
    for level, its in reversed(result["alerts"].items()):
        line = _counts({name: its[name] for name in ("raised", "never_taken", "false_alarms")})
        if (usual := its["median_seconds_to_acknowledge"]) is not None:
            longest = its["longest_seconds_to_acknowledge"]
            line += f"; taken in {usual:.0f} s (median), and {longest:.0f} s at the longest"
        show_labelled(level, line or "none", "bold")


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {_plain(name)}" for name, count in counts.items() if count)


def _plain(name: str | None) -> str:
    return (name or "").replace("_", " ")
