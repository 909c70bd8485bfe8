"""What `kinline caller` and `kinline memory` share: opening the data, and printing the result."""

import sys
from collections.abc import Awaitable, Callable
from typing import Annotated, Any

import typer
from pydantic_core import to_json, to_jsonable_python

from gateway.cli.running import run
from gateway.records.records import Records, open_records
from gateway.settings import load_settings
from memory.errors import KinlineError

Who = Annotated[str, typer.Argument(metavar="CALLER", help="A number, an id, or user:NAME.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, as the API gives it.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
AsOf = Annotated[str | None, typer.Option(help="As it stood on a date, or at an RFC 3339 time.")]
Limit = Annotated[int, typer.Option(help="How many at most.")]
Offset = Annotated[int, typer.Option(help="How many to pass over first.")]


def perform(
    action: Callable[[Records], Awaitable[object]], describe: Callable[[Any], None], as_json: bool
) -> None:
    async def command() -> None:
        async with open_records(load_settings()) as records:
            results.append(await action(records))

    results: list[object] = []
    try:
        run(command())
    except KinlineError as error:
        if not as_json:
            raise
        print_json({"error": str(error), "code": error.code, **error.details})
        raise typer.Exit(1) from None
    if not results:
        raise typer.Abort
    (print_json if as_json else describe)(to_jsonable_python(results[0]))


def print_json(result: object) -> None:
    sys.stdout.buffer.write(to_json(result, indent=2) + b"\n")


def confirm(question: str, yes: bool) -> None:
    if not yes:
        typer.confirm(f"{question} This cannot be undone.", abort=True, err=True)
