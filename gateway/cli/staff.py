"""`kinline staff`: accounts, and links to sign in with."""

import asyncio
from typing import Annotated, Any

import typer

from gateway.cli.records import AsJson, consult, perform
from gateway.cli.terminal import show, show_labelled
from gateway.keys import Keys
from gateway.records.records import Records
from gateway.server import public_url_of
from gateway.staff.accounts import NewAccount
from gateway.staff.sessions import Sessions
from gateway.validation import from_fields

app = typer.Typer(help="Add and revoke staff accounts, and sign in.", no_args_is_help=True)


@app.command("list")
def list_accounts(as_json: AsJson = False) -> None:
    """List the accounts."""

    async def action(records: Records) -> dict[str, Any]:
        await records.accounts.refresh()
        return {"staff": records.accounts.listed()}

    consult(action, _list, as_json)


@app.command()
def add(
    name: str,
    role: Annotated[str, typer.Option(help="admin, coordinator, responder or integration.")],
    as_json: AsJson = False,
) -> None:
    """Make an account, and show its key this once."""

    async def action(records: Records) -> dict[str, Any]:
        new = from_fields(NewAccount, {"name": name, "role": role})
        account, key = await records.accounts.add(new)
        link = await _link(records, account.id) if role != "integration" else None
        return dict(account) | {"key": key, "link": link}

    perform(action, _credentials, as_json)


@app.command()
def link(name: Annotated[str | None, typer.Argument(help="By default, the admin.")] = None) -> None:
    """Print a link that signs one browser in."""
    perform(lambda records: _link(records, name), show, as_json=False)


@app.command()
def revoke(name: str) -> None:
    """End an account, its key and its sessions."""
    perform(lambda r: r.accounts.revoke(name), lambda its: show(f"Revoked {its['name']}."), False)


async def _link(records: Records, name: str | None) -> str:
    settings = records.settings
    sessions = Sessions(await asyncio.to_thread(Keys, settings), records.accounts, records.store)
    base = public_url_of(settings)
    return sessions.link(base, await records.accounts.get(name)) if name else sessions.link(base)


def _list(found: dict[str, Any]) -> None:
    for each in found["staff"]:
        show(f"{each['name']}  {each['role']}")
    if not found["staff"]:
        show("There are none. Add one with `kinline staff add NAME --role responder`.")


def _credentials(made: dict[str, Any]) -> None:
    show_labelled("key", f"{made['key']}  (it cannot be shown again)")
    if made["link"]:
        show_labelled("sign in", made["link"])
