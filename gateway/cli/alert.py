"""`kinline alert`: the escalation plan, a test of the ladder, and one alert's story."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import aiohttp
import typer

from gateway.alerts.alert import AlertLevel
from gateway.alerts.plan import NewPlan
from gateway.cli.client import Client
from gateway.cli.records import AsJson, print_json
from gateway.cli.running import GatewayUrl, client_for, finish, user_name
from gateway.cli.terminal import show, show_alert, show_gaps, show_labelled
from gateway.toml_files import read_as
from memory.errors import KinlineError

Json = dict[str, Any]

app = typer.Typer(
    help="Set and test who is paged. These need a running gateway.", no_args_is_help=True
)


@app.command()
def plan(
    file: Annotated[Path | None, typer.Argument(help="A TOML file that replaces it.")] = None,
    url: GatewayUrl = None,
    as_json: AsJson = False,
) -> None:
    """Show the escalation plan, or save a new one."""
    new = read_as(NewPlan, file).model_dump(mode="json") if file else None

    async def action(client: Client) -> None:
        found = await client.request("PUT" if new else "GET", "/v1/escalation", new)
        (print_json if as_json else _show_plan)(found)

    _with_gateway(url, action)


@app.command()
def test(
    level: AlertLevel = "emergency",
    ladder: Annotated[str | None, typer.Option(help="Other than the default.")] = None,
    wait: Annotated[int, typer.Option(min=1, help="Seconds before giving up.")] = 420,
    url: GatewayUrl = None,
) -> None:
    """Page the real responders with a test alert. Exits 1 unless somebody takes it in time."""
    new = {"test": True, "level": level, "ladder": ladder, "words": "A test of the alert ladder."}

    async def action(client: Client) -> None:
        show_gaps((await client.request("GET", "/v1/escalation"))["warnings"])
        alert = await client.request("POST", "/v1/alerts", new | {"by": user_name()})
        path, outcome = f"/v1/alerts/{alert['id']}", "Nobody took the test alert."
        try:
            async with asyncio.timeout(wait):
                alert = await _follow(client, path)
            outcome = f"{alert['acknowledged_by'] or alert['resolved_by']} took the test alert."
            show(outcome, "bold green")
        except TimeoutError:
            raise KinlineError(outcome) from None
        finally:
            if alert["state"] != "resolved":
                await client.request("POST", f"{path}/resolve", {"outcome": outcome})

    _with_gateway(url, action)


@app.command("show")
def show_one(alert_id: str, url: GatewayUrl = None, as_json: AsJson = False) -> None:
    """Show an alert with its timeline and deliveries."""

    async def action(client: Client) -> None:
        alert = await client.request("GET", f"/v1/alerts/{quote(alert_id, safe='')}")
        if as_json:
            return print_json(alert)
        show_alert(alert)
        for line in _story(alert):
            show_labelled(*line)
        return None

    _with_gateway(url, action)


def _with_gateway(url: str | None, action: Callable[[Client], Awaitable[None]]) -> None:
    client = client_for(url)

    async def command() -> None:
        try:
            await action(client)
        except (aiohttp.ClientError, TimeoutError):
            raise KinlineError(
                f"No gateway answers at {client.url}. Run `kinline serve`."
            ) from None

    finish(command())


async def _follow(client: Client, path: str) -> Json:
    """Show what happens to an alert until somebody takes it."""
    shown: list[tuple[str, str]] = []
    while True:
        alert: Json = await client.request("GET", path)
        for line in _story(alert):
            if line not in shown:
                shown.append(line)
                show_labelled(*line)
        if alert["state"] != "open":
            return alert
        await asyncio.sleep(0.5)


def _story(alert: Json) -> list[tuple[str, str]]:
    lines = [
        (each["at"], ": ".join(filter(None, [each["event"], each.get("by"), each.get("detail")])))
        for each in alert["timeline"]
    ] + [
        (
            each["created_at"],
            f"{each['channel']} to {each['to']}: {each['state']}. {each['error'] or ''}",
        )
        for each in alert["deliveries"]
        if each["error"] or each["state"] not in ("waiting", "sending")
    ]
    timed = sorted(((datetime.fromisoformat(at), text) for at, text in lines), key=lambda e: e[0])
    return [(f"{at.astimezone():%H:%M:%S}", text.strip()) for at, text in timed]


def _show_plan(found: Json) -> None:
    for each in found["plan"]["responders"]:
        show_labelled(
            "responder", " ".join(filter(None, map(each.get, ("name", "phone", "email"))))
        )
    for shift in found["plan"]["rota"]:
        backup = f", then {shift['backup']}" if "backup" in shift else ""
        hours = f"{' '.join(shift['days'])} {shift['start']}-{shift['end']}"
        show_labelled("shift", f"{hours}: {shift['on_call']}{backup}")
    for name, levels in (found["plan"]["ladders"] | {"default": found["default_ladders"]}).items():
        for level, ladder in levels.items():
            repeat = f"the last again every {ladder['repeat_seconds']} s"
            show_labelled(
                level, "\n".join([f"{name} ladder", *map(_step, ladder["steps"]), repeat])
            )
    show_labelled("on call", found["on_call"] or "nobody")
    show_gaps(found["warnings"])


def _step(step: Json) -> str:
    sooner = f" (at once with no {lack})" if (lack := step.get("at_once_without")) else ""
    return (
        f"at {step['after_seconds']} s{sooner}: {', '.join(step['to'])} by {', '.join(step['by'])}"
    )
