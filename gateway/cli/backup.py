"""`kinline backup` and `kinline restore`."""

from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from gateway.backup import restoring, saving
from gateway.backup.file import is_encrypted
from gateway.backup.keys import ALERT, CALL, PERSON
from gateway.cli.records import who_is_typing
from gateway.cli.running import finish
from gateway.cli.terminal import show
from gateway.settings import Settings, load_settings
from memory.errors import KinlineError

_NOUNS = {PERSON: ("person", "people"), CALL: ("call", "calls"), ALERT: ("alert", "alerts")}


def backup(
    file: Annotated[Path, typer.Argument(help="It must not exist yet.")],
    encrypt: Annotated[
        bool, typer.Option("--encrypt", help="Ask for a passphrase, if none is set.")
    ] = False,
) -> None:
    """Save everything to a private file. The gateway may be running."""
    settings = load_settings()
    passphrase = _set_passphrase(settings)
    if encrypt and not passphrase:
        passphrase = typer.prompt("Passphrase", hide_input=True, confirmation_prompt=True, err=True)
    saved = finish(
        saving.back_up(settings, file, passphrase, who_is_typing()),
        "Interrupted. No backup was made.",
    )
    how = "encrypted" if passphrase else "not encrypted"
    show(f"Saved {_counted(saved.counts)} to {file}, {how}.")
    if saved.unknown:
        names = ", ".join(saved.unknown)
        raise KinlineError(f"It lacks keys that this Kinline does not know, such as {names}.")


def restore(
    file: Annotated[Path, typer.Argument(help="Made by `kinline backup`.")],
    erasures_from: Annotated[
        list[Path] | None,
        typer.Option(help="A newer backup, or a data folder's erasures.json. It can be repeated."),
    ] = None,
) -> None:
    """Put a backup into an empty store, without the people who have been erased since."""
    settings = load_settings()
    passphrase = _passphrase_of(file, settings)
    others = {each: _passphrase_of(each, settings) for each in erasures_from or []}
    work = restoring.restore(settings, file, passphrase, others, who_is_typing())
    _describe(finish(work, "Interrupted. Run the restore again."))


def _describe(restored: restoring.Restored) -> None:
    revival, made = restored.revival, _time(restored.header.made_at)
    how = "an encrypted" if restored.header.encryption else "an unencrypted"
    show(f"Restored {_counted(revival.restored)} from {how} backup of {made}.")
    if revival.left_out:
        show(f"Left out, as erased: {_counted(revival.left_out)}.")
    for name in restored.kept:
        show(f"Kept the store's own {name}, and not the backup's.")
    last = restored.last_erasure
    known = f"The last erasure known was on {_time(last)}" if last else "No erasure is known"
    warnings = [
        f"{known}. Anybody whose erasure is not known here is back: erase them again.",
        "Every other change since the backup is undone. That includes a “forget that”, an opt-out, "
        "a change of medicines and a revoked staff key.",
        "Nobody is rung for a check-in or dose that fell due meanwhile. See to today's by hand.",
    ]
    if revival.reopened:
        warnings.append(f"Unresolved alerts that will page when it serves: {revival.reopened:,}.")
    show("Before you start the gateway:", "bold")
    for warning in warnings:
        show(f"- {warning}", "yellow")


def _set_passphrase(settings: Settings) -> str | None:
    return settings.backup_passphrase.get_secret_value() if settings.backup_passphrase else None


def _passphrase_of(file: Path, settings: Settings) -> str:
    if not is_encrypted(file):
        return ""
    question = f"Passphrase of {file}"
    return _set_passphrase(settings) or str(typer.prompt(question, hide_input=True, err=True))


def _counted(counts: Counter[str]) -> str:
    *first, last = (f"{counts[k]:,} {nouns[counts[k] != 1]}" for k, nouns in _NOUNS.items())
    return f"{', '.join(first)} and {last}"


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
