"""`kinline alias`: other words by which callers ask for a key fact."""

from typing import Annotated, Any

import typer

from gateway.cli.records import AsJson, consult, perform
from gateway.cli.terminal import show, show_labelled
from gateway.records.records import Records
from gateway.records.shapes import SomeAliases
from gateway.validation import from_fields
from memory.basics import now
from memory.callers import Enrolment
from memory.dossier import Dossier

app = typer.Typer(help="Add other words for the labels of key facts.", no_args_is_help=True)

Label = Annotated[str, typer.Argument(help="allergy, medication, family, self, or one of yours.")]
Phrases = Annotated[list[str], typer.Argument(help="Each is a word or a phrase.")]
Only = Annotated[str | None, typer.Option("--caller", help="For this caller, and not for all.")]


@app.command()
def add(label: Label, phrases: Phrases, only: Only = None, as_json: AsJson = False) -> None:
    """Add aliases to a label."""
    perform(lambda r: _change(r, only, label, phrases, adding=True), _describe, as_json)


@app.command()
def remove(label: Label, phrases: Phrases, only: Only = None, as_json: AsJson = False) -> None:
    """Remove aliases from a label."""
    perform(lambda r: _change(r, only, label, phrases, adding=False), _describe, as_json)


@app.command("list")
def list_aliases(only: Only = None, as_json: AsJson = False) -> None:
    """List those that have been added."""
    consult(lambda records: _held(records, only), _describe, as_json)


async def _held(records: Records, only: str | None) -> dict[str, Any]:
    if only is None:
        return {"aliases": await records.aliases.read()}
    return {"aliases": (await records.people.get(records.who(only))).caller.aliases}


async def _change(
    records: Records, only: str | None, label: str, phrases: list[str], *, adding: bool
) -> dict[str, Any]:
    named = from_fields(SomeAliases, {"aliases": {label: phrases}}).aliases

    async def edit(dossier: Dossier) -> None:
        held = dossier.person.caller.aliases
        for its, these in named.items():
            others = [each for each in held.get(its, []) if each not in these]
            held = held | {its: others + (these if adding else [])}
        left = {its: these for its, these in held.items() if these}
        dossier.person.enrol(from_fields(Enrolment, {"aliases": left}), now())

    if only is None:
        await (records.aliases.add if adding else records.aliases.remove)(named)
    else:
        await records.people.edit(records.who(only), edit)
    return await _held(records, only)


def _describe(held: dict[str, Any]) -> None:
    for label, phrases in held["aliases"].items():
        show_labelled(label, "\n".join(phrases))
    if not held["aliases"]:
        show("None have been added.")
