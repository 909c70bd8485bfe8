"""`kinline import` and `kinline export`."""

import asyncio
from pathlib import Path
from typing import Annotated, Any

import typer

from gateway.cli.records import AsJson, consult, perform, write_privately
from gateway.cli.terminal import show, show_labelled
from gateway.records.records import Records
from gateway.roster.exporting import Format, export_roster
from gateway.roster.importing import import_roster
from gateway.roster.sheets import LARGEST
from memory.errors import BadInput

_FORMATS: dict[str, Format] = {".csv": "csv", ".xlsx": "xlsx"}


def import_file(
    file: Annotated[Path, typer.Argument(help="A CSV or xlsx file with names and phone numbers.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check it, and change nothing.")
    ] = False,
    encoding: Annotated[str | None, typer.Option(help="Of a CSV file, if it is misread.")] = None,
    as_json: AsJson = False,
) -> None:
    """Add or amend the people in a roster. If any row is wrong, nothing is written."""

    async def action(records: Records) -> dict[str, Any]:
        raw = await asyncio.to_thread(_read, file)
        return await import_roster(records, raw, dry_run=dry_run, encoding=encoding)

    perform(action, _describe, as_json)


def export_file(
    file: Annotated[Path, typer.Argument(help="A new file, ending in .csv or .xlsx.")],
) -> None:
    """Save the roster, in a form that can be edited and imported again."""
    if not (kind := _FORMATS.get(file.suffix.lower())):
        raise typer.BadParameter("it must end in .csv or .xlsx", param_hint="FILE")

    async def action(records: Records) -> str:
        await asyncio.to_thread(write_privately, file, await export_roster(records.people, kind))
        return f"Saved {file}"

    consult(action, show, as_json=False)


def _read(file: Path) -> bytes:
    try:
        with file.open("rb") as opened:
            return opened.read(LARGEST + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {file}: {error.strerror}.") from None


def _describe(result: dict[str, Any]) -> None:
    for each in result["preview"]:
        show_labelled(f"row {each['row']}", f"{each['name']}  {each['phone'] or ''}", "dim")
    for each in result["status_changes"]:
        show(
            f"Row {each['row']} changes {each['name']} from {each['from']} to {each['to']}.",
            "yellow",
        )
    if ignored := result["ignored_columns"]:
        show(f"These columns are not known, and are left out: {', '.join(ignored)}", "yellow")
    counts = ", ".join(f"{result[each]} {each}" for each in ("created", "updated", "unchanged"))
    show(f"Nothing was written. It would be: {counts}." if result["dry_run"] else f"{counts}.")
