"""`kinline caller`: a person's details, log, documents and data."""

import asyncio
import json
import re
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic_core import to_json

from gateway.cli import describing
from gateway.cli.records import (
    AsJson,
    AsOf,
    Limit,
    Offset,
    Who,
    Yes,
    confirm,
    consult,
    perform,
    print_json,
    write_privately,
)
from gateway.cli.terminal import show
from gateway.importers.reading import read_json
from gateway.records import shapes
from gateway.records.custody import Export
from gateway.records.records import Records
from gateway.validation import from_fields, given
from memory.callers import Enrolment
from memory.errors import BadInput

app = typer.Typer(help="See and change what is held on a caller.", no_args_is_help=True)

Document = Annotated[str, typer.Argument(help="soul, identity or memory.")]
Shared = Annotated[bool, typer.Option("--shared", help="Somebody else has this number too.")]
Handle = Annotated[str, typer.Argument(help="A number, or user:NAME.")]


@app.command("list")
def list_callers(limit: Limit = 100, offset: Offset = 0, as_json: AsJson = False) -> None:
    """List callers, oldest first."""
    page = partial(from_fields, shapes.Page, given(limit=limit, offset=offset))
    consult(lambda records: records.profiles.page(page()), describing.callers, as_json)


@app.command("show")
def show_caller(who: Who, as_json: AsJson = False) -> None:
    """Show their details, key facts and last calls."""
    consult(lambda r: r.profiles.get(r.who(who)), describing.profile, as_json)


@app.command()
def context(who: Who, as_json: AsJson = False) -> None:
    """Print the prompt_context that a bot would be given."""

    async def action(records: Records) -> dict[str, str]:
        return {"prompt_context": (await records.people.get(records.who(who))).prompt_context}

    consult(action, lambda found: show(found["prompt_context"]), as_json)


@app.command("set")
def set_details(
    who: Who,
    name: str | None = None,
    language: Annotated[str | None, typer.Option(help="en or zh.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Such as America/New_York.")] = None,
    notes: str | None = None,
    address: Annotated[str | None, typer.Option(help="Shown with an alert.")] = None,
    access: Annotated[str | None, typer.Option(help="How to get in. Never texted.")] = None,
    ladder: Annotated[str | None, typer.Option(help="One from the escalation plan.")] = None,
    status: Annotated[str | None, typer.Option(help="Such as active, away or hospital.")] = None,
    away_from: Annotated[str | None, typer.Option(help="The first day away.")] = None,
    away_until: Annotated[str | None, typer.Option(help="The day that they are back.")] = None,
    call_time: Annotated[str | None, typer.Option(help="HH:MM each day, or none.")] = None,
    consent: Annotated[str | None, typer.Option(help="How they gave it, or none.")] = None,
    remind_by: Annotated[str | None, typer.Option(help="Of doses: call, text or none.")] = None,
    pin: Annotated[str | None, typer.Option(help="Four digits with no 9, or none.")] = None,
    persona: Annotated[str | None, typer.Option(help="Such as companion.")] = None,
    do_not_call: Annotated[bool | None, typer.Option("--do-not-call/--may-call")] = None,
    fact: Annotated[list[str] | None, typer.Option(help="LABEL=CONTENT. Adds a key fact.")] = None,
    contact: Annotated[list[str] | None, typer.Option(help="NAME=NUMBER. Replaces all.")] = None,
    do_not_mention: Annotated[list[str] | None, typer.Option(help="Replaces the list.")] = None,
    chronic: Annotated[list[str] | None, typer.Option(help="KIND=NOTE. Replaces all.")] = None,
    as_json: AsJson = False,
) -> None:
    """Create or amend a caller. What is left out stays as it was."""
    fields = given(
        display_name=name,
        language=language,
        timezone=timezone,
        notes=notes,
        address=address,
        access_notes=access,
        ladder=ladder,
        status=status,
        away_from=away_from,
        away_until=away_until,
        persona=persona,
        do_not_call=do_not_call,
        key_facts=fact and [_pair(each, "--fact", "label", "content") for each in fact],
        emergency_contacts=contact
        and [_pair(each, "--contact", "name", "phone") for each in contact],
        do_not_mention=do_not_mention and [each for each in do_not_mention if each],
        chronic_complaints=chronic
        and [_pair(each, "--chronic", "kind", "note") for each in chronic if each],
    )
    schedule = given(call_time=call_time, consent=consent, remind_by=remind_by, pin=pin)
    for field, value in schedule.items():
        fields[field] = None if value == "none" else {"how": value} if field == "consent" else value

    async def action(records: Records) -> object:
        records.cast.check(persona)
        return await records.profiles.enrol(records.who(who), from_fields(Enrolment, fields))

    perform(action, describing.profile, as_json)


@app.command()
def retire_fact(who: Who, fact_id: str, as_json: AsJson = False) -> None:
    """Retire a key fact that is no longer true."""
    perform(lambda r: r.profiles.retire_fact(r.who(who), fact_id), describing.profile, as_json)


@app.command()
def link(who: Who, handle: Handle, shared: Shared = False, as_json: AsJson = False) -> None:
    """Add another number or chat identity."""
    kind, value = ("user_id", handle[5:]) if handle.startswith("user:") else ("phone", handle)
    new = partial(from_fields, shapes.NewHandle, {kind: value, "shared": shared})
    perform(lambda r: r.profiles.link(r.who(who), new()), describing.profile, as_json)


@app.command()
def unlink(who: Who, handle: Handle, as_json: AsJson = False) -> None:
    """Remove a number or chat identity."""
    perform(lambda r: r.profiles.unlink(r.who(who), handle), describing.profile, as_json)


@app.command()
def renumber(who: Who, number: str, shared: Shared = False, as_json: AsJson = False) -> None:
    """Replace their main number."""
    new = partial(from_fields, shapes.NewNumber, {"phone": number, "shared": shared})
    perform(lambda r: r.profiles.change_number(r.who(who), new()), describing.profile, as_json)


@app.command()
def calls(
    who: Who,
    limit: Limit = 10,
    offset: Offset = 0,
    transcripts: Annotated[bool, typer.Option("--transcripts", help="Show each turn.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show their call log, newest first."""
    page = partial(from_fields, shapes.Page, given(limit=limit, offset=offset))
    describe = partial(describing.calls, transcripts=transcripts)
    consult(lambda r: r.reported_calls.page(r.who(who), page()), describe, as_json)


@app.command()
def history(
    who: Who, document: Document, limit: Limit = 20, offset: Offset = 0, as_json: AsJson = False
) -> None:
    """List a document's versions, newest first."""

    async def action(records: Records) -> dict[str, Any]:
        page = from_fields(shapes.Page, given(limit=limit, offset=offset))
        return {"versions": await records.versions.page(records.who(who), document, page)}

    consult(action, describing.versions, as_json)


@app.command()
def read(
    who: Who,
    document: Document,
    version: int | None = None,
    as_of: AsOf = None,
    as_json: AsJson = False,
) -> None:
    """Print a document, as it is or as it was."""
    reading = partial(from_fields, shapes.Reading, given(version=version, as_of=as_of))
    consult(
        lambda r: r.versions.read(r.who(who), document, reading()), describing.document, as_json
    )


@app.command()
def update(
    who: Who,
    document: Document,
    changes: Annotated[str, typer.Argument(help='A JSON object, such as {"pace": "slow"}.')],
    as_json: AsJson = False,
) -> None:
    """Merge changes into a document."""
    try:
        fields = {"documents": {document: json.loads(changes)}}
    except (ValueError, RecursionError) as error:
        raise typer.BadParameter(f"it is not JSON: {error}", param_hint="CHANGES") from None
    new = partial(from_fields, shapes.PersonaUpdate, fields)
    perform(lambda r: r.versions.update(r.who(who), new(), "cli"), describing.updated, as_json)


@app.command()
def diff(
    who: Who,
    document: Document,
    old: Annotated[int | None, typer.Option("--from", help="Default: the one before.")] = None,
    new: Annotated[int | None, typer.Option("--to", help="Default: the newest.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what changed between two versions."""
    span = partial(from_fields, shapes.Span, {"from": old, "to": new})
    consult(lambda r: r.versions.diff(r.who(who), document, span()), describing.diff, as_json)


@app.command()
def rollback(who: Who, document: Document, version: int, as_json: AsJson = False) -> None:
    """Make an old version the newest. The others stay in the history."""
    to = partial(from_fields, shapes.Rollback, {"version": version})
    perform(lambda r: r.versions.roll_back(r.who(who), document, to()), describing.updated, as_json)


@app.command()
def export(
    who: Who,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A new file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write all that is held on a person, as JSON."""

    async def action(records: Records) -> object:
        held = await records.custody.export(records.who(who))
        return await asyncio.to_thread(_save, held, output) if output else held

    consult(action, (lambda _: show(f"Saved to {output}.")) if output else print_json, as_json)


@app.command()
def restore(file: Path, shared: Shared = False, as_json: AsJson = False) -> None:
    """Put back a person from their export."""

    async def action(records: Records) -> object:
        fields = await asyncio.to_thread(read_json, file)
        if not (isinstance(fields, dict) and "kinline_export" in fields):
            raise BadInput(f"{file} is not a Kinline export. Try `kinline memory import`.")
        return await records.custody.restore(from_fields(Export, fields), shared=shared)

    perform(action, describing.profile, as_json)


@app.command()
def erase(who: Who, yes: Yes = False, as_json: AsJson = False) -> None:
    """Remove a person, with all their calls and alerts."""
    confirm(f"Erase {who}, with all their calls and alerts, even open ones?", yes)
    perform(lambda r: r.custody.erase(r.who(who)), lambda _: show("Erased."), as_json)


def _pair(text: str, option: str, left: str, right: str) -> dict[str, str]:
    if len(parts := re.split("[=＝]", text, maxsplit=1)) < 2:
        raise typer.BadParameter(f"write it as {left.upper()}={right.upper()}", param_hint=option)
    return dict(zip((left, right), parts, strict=True))


def _save(held: Export, file: Path) -> dict[str, str]:
    write_privately(file, to_json(held, indent=2))
    return {"file": str(file)}
