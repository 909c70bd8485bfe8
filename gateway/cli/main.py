"""The `kinline` command."""

import asyncio
import io
import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from adapters.downloads import Models, voice_extra_installed
from gateway.cli import alert as alerts
from gateway.cli import caller as callers
from gateway.cli import chat as chatting
from gateway.cli import demo as demonstration
from gateway.cli import memory as memories
from gateway.cli.agent import serve_stdio
from gateway.cli.oncall import OnCall
from gateway.cli.running import GatewayUrl, client_for, run
from gateway.cli.terminal import show, show_gaps
from gateway.keys import key_file
from gateway.server import serving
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
app.add_typer(callers.app, name="caller")
app.add_typer(memories.app, name="memory")


@app.command()
def serve() -> None:
    """Run the gateway."""
    run(_serve(load_settings()))


@app.command()
def demo(
    text: Annotated[bool, typer.Option("--text", help="Hold it as text, with no models.")] = False,
    recording: Annotated[Path, typer.Option(help="Where to save the call.")] = Path(
        "kinline-demo.wav"
    ),
) -> None:
    """Play a whole call against a simulated carrier, on a throwaway store."""
    run(demonstration.demo(load_settings().models_dir, recording, text=text))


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
    """Type to the companion. `quit` or Ctrl-D ends the chat."""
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


async def _serve(settings: Settings) -> None:
    async with serving(settings) as server:
        show(f"Kinline is listening on {server.url}", "bold green")
        show(f"Data: {settings.data_dir}")
        show(f"API key: {'KINLINE_API_KEY' if settings.api_key else f'in {key_file(settings)}'}")
        for carrier in server.gateway.carriers:
            show(f"Voice webhook: {server.gateway.public_url}/{carrier}/voice")
        if not server.gateway.carriers:
            show("No carrier is set up, so there is chat but no phone calls.")
        show_gaps(server.gateway.escalation.gaps)
        show("Watch alerts with `kinline oncall`. Set who is paged with `kinline alert plan`.")
        await asyncio.Event().wait()
