"""The `kinline` command."""

import io
import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from adapters.downloads import Models, voice_extra_installed
from gateway.cli import alert as alerts
from gateway.cli import alias as aliases
from gateway.cli import backup as backups
from gateway.cli import caller as callers
from gateway.cli import chat as chatting
from gateway.cli import demo as demonstration
from gateway.cli import latency, month, programme, roster, staff
from gateway.cli import memory as memories
from gateway.cli.agent import serve_stdio
from gateway.cli.doctor import command as examination
from gateway.cli.oncall import OnCall
from gateway.cli.running import GatewayUrl, client_for, finish, run
from gateway.cli.serve import serve_until_stopped
from gateway.cli.terminal import show, show_labelled
from gateway.records.records import open_records
from gateway.selftest import run_checks
from gateway.settings import Settings, load_settings
from gateway.speech import fetch_models
from gateway.store_program import store_program
from memory.errors import KinlineError

log = logging.getLogger(__name__)

app = typer.Typer(
    help="Kinline phones and chats with people, remembers them, and gets a human in a crisis.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, and so keys
)
app.add_typer(alerts.app, name="alert")
app.add_typer(aliases.app, name="alias")
app.add_typer(callers.app, name="caller")
app.add_typer(memories.app, name="memory")
app.add_typer(staff.app, name="staff")
app.command("import")(roster.import_file)
app.command("export")(roster.export_file)
app.command("backup")(backups.backup)
app.command("restore")(backups.restore)
app.command("roll-call")(programme.roll_call)
app.command("vouch")(programme.vouch)
app.command("latency")(latency.latency)
app.command("report")(programme.report)


@app.command()
def serve() -> None:
    """Run the gateway."""
    run(serve_until_stopped(load_settings()))


@app.command()
def demo(
    text: Annotated[bool, typer.Option("--text", help="Hold it as text, with no models.")] = False,
    recording: Annotated[Path, typer.Option(help="Where to save the call.")] = Path(
        "kinline-demo.wav"
    ),
    days: Annotated[
        int | None, typer.Option(min=1, max=30, help="Play this many daily chats instead.")
    ] = None,
    language: Annotated[str | None, typer.Option(help="en or zh, with --days.")] = None,
) -> None:
    """Play a whole call against a simulated carrier, or a month of chats, on a throwaway store."""
    settings = load_settings()
    if days:
        run(month.demo(language or settings.language, days, settings))
    elif language:
        raise typer.BadParameter("it needs --days", param_hint="--language")
    else:
        run(demonstration.demo(settings.models_dir, recording, text=text))


@app.command()
def doctor() -> None:
    """Check the settings, store, models and public URL, and show the webhook URLs to paste."""
    finish(examination.doctor())


@app.command()
def selftest() -> None:
    """Check this installation's personas and aliases. Nothing is stored."""
    finish(_selftest(load_settings()))


@app.command()
def setup(
    text: Annotated[bool, typer.Option("--text", help="Leave out the models.")] = False,
) -> None:
    """Fetch the store server and the models now, so that nothing is needed later."""
    settings = load_settings()
    show(f"Store: {'KINLINE_REDIS_URL' if settings.redis_url else store_program(log.info)}")
    if text:
        return
    if not voice_extra_installed():
        show('No models were fetched. They need the voice extra: pip install ".[voice]"')
        return
    fetch_models(settings)
    models = Models(settings.models_dir, log.info)
    models.piper(demonstration.PERSON_VOICE)
    if settings.encoder:
        models.encoder()
    show(f"Models: {settings.models_dir}")


@app.command()
def chat(
    phone: Annotated[str | None, typer.Argument(help="Whose number or id to chat as.")] = None,
    user_id: Annotated[str, typer.Option(help="Whom to chat as, with no number.")] = "terminal",
) -> None:
    """Type to the companion. `commands` lists what else you can type, and `quit` ends it."""
    run(chatting.chat(load_settings(), {"phone": phone} if phone else {"user_id": user_id}))


@app.command()
def oncall(
    name: Annotated[str | None, typer.Option(help="Who is taking alerts.")] = None,
    url: GatewayUrl = None,
) -> None:
    """Watch for alerts, and take and resolve them."""
    run(OnCall(client_for(url), name).run())


@app.command()
def mcp(
    caller: Annotated[
        str | None, typer.Option(help="Keep the agent to this one number, id or user:NAME.")
    ] = None,
) -> None:
    """Serve the memory and call tools to an agent, over standard input and output."""
    run(serve_stdio(load_settings(), caller))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every terminal can show every name
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("gateway").setLevel(logging.INFO)
    try:
        app()
    except KinlineError as error:
        sys.exit(str(error))


async def _selftest(settings: Settings) -> None:
    problems = 0
    async with open_records(settings) as records:
        async for check in run_checks(records):
            mark, style = ("FAILED", "bold red") if check.problems else ("ok", "green")
            show_labelled(mark, "\n".join([check.name, *check.problems]), style)
            problems += len(check.problems)
    if problems:
        raise KinlineError(f"Problems found: {problems}.")
