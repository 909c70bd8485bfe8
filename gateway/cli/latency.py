"""`kinline latency`: where the time of recent turns went, on every replica."""

from datetime import timedelta
from typing import Annotated, Any

import typer

from gateway.cli.records import AsJson, consult
from gateway.cli.terminal import show, show_table


def latency(
    hours: Annotated[float, typer.Option(min=0, max=8760, help="How far back to look.")] = 24,
    as_json: AsJson = False,
) -> None:
    """Show where the time of recent turns went, in milliseconds."""
    consult(lambda records: records.latency.summary(timedelta(hours=hours)), _describe, as_json)


def _describe(rows: list[dict[str, Any]]) -> None:
    if not rows:
        return show("No turns were answered in that time. Hold a call or a chat, or raise --hours.")
    show_table(list(rows[0]), [list(map(str, row.values())) for row in rows])
    return show("In milliseconds. `delay` is what the caller noticed, after the wait.")
