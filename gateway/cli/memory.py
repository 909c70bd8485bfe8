"""`kinline memory`: saving, finding, forgetting and importing a caller's memories."""

import asyncio
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from gateway.cli import describing
from gateway.cli.records import AsJson, AsOf, Limit, Offset, Who, Yes, confirm, consult, perform
from gateway.cli.terminal import show
from gateway.encoding import equip
from gateway.importers import formats
from gateway.records.profiles import normalise
from gateway.records.records import Records
from gateway.records.shapes import MemoryFilter, Page, Query
from gateway.validation import from_fields, given
from memory.memories import NewMemory
from memory.phones import country_of

app = typer.Typer(
    help="Save, find and forget what is remembered of a caller.", no_args_is_help=True
)

Key = Annotated[str, typer.Argument(help="A memory's key or id.")]


@app.command()
def save(
    who: Who,
    content: str,
    key: Annotated[str | None, typer.Option(help="Retires any memory with the same key.")] = None,
    importance: Annotated[int | None, typer.Option(help="1 to 10. Default: 5.")] = None,
    tag: list[str] | None = None,
    pin: Annotated[
        bool, typer.Option("--pin", help="The caller cannot have it forgotten.")
    ] = False,
    follow_up: Annotated[str | None, typer.Option(help="The date to ask after it.")] = None,
    replaces: Annotated[str | None, typer.Option(help="The key or id of one to retire.")] = None,
    as_json: AsJson = False,
) -> None:
    """Remember something."""
    fields = given(
        key=key,
        importance=importance,
        tags=tag,
        pinned=pin or None,
        follow_up=follow_up,
        replaces=replaces,
    )
    new = partial(from_fields, NewMemory, fields | {"content": content, "source": {"by": "cli"}})
    perform(lambda r: r.remembered.save(r.who(who), new()), describing.memory, as_json)


@app.command()
def recall(who: Who, key: Key, as_json: AsJson = False) -> None:
    """Show one memory."""
    consult(lambda r: r.remembered.get(r.who(who), key), describing.memory, as_json)


@app.command("list")
def list_memories(
    who: Who,
    tag: str | None = None,
    history: Annotated[bool, typer.Option("--history", help="Retired ones too.")] = False,
    as_of: AsOf = None,
    limit: Limit = 1000,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """List memories, the most important first."""
    fields = given(tag=tag, history=history, as_of=as_of, limit=limit, offset=offset)
    wanted = partial(from_fields, MemoryFilter, fields)
    consult(lambda r: r.remembered.page(r.who(who), wanted()), describing.memories, as_json)


@app.command()
def digest(who: Who, limit: Limit = 10, as_json: AsJson = False) -> None:
    """Print the most important memories in brief, for a prompt."""
    page = partial(from_fields, Page, {"limit": limit})
    consult(
        lambda r: r.remembered.digest(r.who(who), page()),
        lambda found: show(found["context"] or "No memories."),
        as_json,
    )


@app.command()
def search(
    who: Who,
    query: str,
    limit: Limit = 10,
    kind: Annotated[list[str] | None, typer.Option(help="turn, memory, fact or note.")] = None,
    as_json: AsJson = False,
) -> None:
    """Search their turns, memories, key facts and notes."""

    async def action(records: Records) -> object:
        wanted = from_fields(Query, given(q=query, limit=limit, kind=kind))
        await equip(records)
        return await records.remembered.search(records.who(who), wanted)

    consult(action, describing.results, as_json)


@app.command()
def retire(who: Who, key: Key, as_json: AsJson = False) -> None:
    """Mark a memory as no longer true. It stays in the history."""
    perform(lambda r: r.remembered.retire(r.who(who), key), describing.memory, as_json)


@app.command()
def forget(who: Who, key: Key, yes: Yes = False, as_json: AsJson = False) -> None:
    """Take a memory out of every version, summary and transcript."""
    confirm(f"Forget {key} wherever it was said or noted?", yes)
    perform(lambda r: r.remembered.forget(r.who(who), key), lambda _: show("Forgotten."), as_json)


@app.command("import")
def import_from(
    who: Who,
    path: Annotated[Path, typer.Argument(help="A file, or a state folder.")],
    encoding: Annotated[str | None, typer.Option(help="If it is not UTF-8 or UTF-16.")] = None,
    as_json: AsJson = False,
) -> None:
    """Bring in a PsyVector memories.json, or a pasm-agents persona file or state folder."""

    async def action(records: Records) -> object:
        caller, haul = records.who(who), await asyncio.to_thread(formats.read, path, encoding)
        person = await records.people.find(caller)
        # These files name no country, and a person's contacts mostly share theirs.
        country = country_of(person.caller.phone if person else caller.phone)
        normalise(haul.enrolment, country or records.settings.region)
        return await haul.store(records.people, caller)

    perform(action, describing.imported, as_json)
