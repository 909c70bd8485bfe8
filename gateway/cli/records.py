"""What `kinline caller` and `kinline memory` share: opening the data, and printing the result."""

import os
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic_core import to_json, to_jsonable_python

from gateway.cli.running import finish, user_name
from gateway.records.records import Records, open_records
from gateway.settings import load_settings
from memory.errors import BadInput, KinlineError

Who = Annotated[str, typer.Argument(metavar="CALLER", help="A number, an id, or user:NAME.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, as the API gives it.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
AsOf = Annotated[str | None, typer.Option(help="As it stood on a date, or at an RFC 3339 time.")]
Limit = Annotated[int, typer.Option(help="How many at most.")]
Offset = Annotated[int, typer.Option(help="How many to pass over first.")]


def perform(
    action: Callable[[Records], Awaitable[object]],
    describe: Callable[[Any], None],
    as_json: bool,
    *,
    changes: bool = True,
) -> None:
    async def command() -> object:
        async with open_records(load_settings()) as records:
            with records.audit.watching(who_is_typing(), _command(), changes=changes):
                return await action(records)

    try:
        result = finish(command())
    except KinlineError as error:
        if not as_json:
            raise
        print_json({"error": str(error), "code": error.code, **error.details})
        raise typer.Exit(1) from None
    (print_json if as_json else describe)(to_jsonable_python(result))


consult = partial(perform, changes=False)


def who_is_typing() -> str:
    return f"{user_name()} (command line)"


def _command() -> str:
    """Without its arguments, which may be a number or somebody's words."""
    depth = 2 if sys.argv[1:2] in (["caller"], ["memory"], ["staff"], ["alias"]) else 1
    return " ".join(["kinline", *sys.argv[1 : 1 + depth]])


def print_json(result: object) -> None:
    sys.stdout.buffer.write(to_json(result, indent=2) + b"\n")


def write_privately(file: Path, content: bytes) -> None:
    """It must be a new file. This blocks."""
    try:
        with open(file, "xb", opener=partial(os.open, mode=0o600)) as output:
            output.write(content)
    except OSError as error:
        raise BadInput(f"Cannot write {file}: {error.strerror}.") from None


def confirm(question: str, yes: bool) -> None:
    if not yes:
        typer.confirm(f"{question} This cannot be undone.", abort=True, err=True)
