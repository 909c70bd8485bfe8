"""`kinline serve`."""

from contextlib import AsyncExitStack

from gateway.background import Background
from gateway.cli.terminal import show, show_gaps, show_webhooks
from gateway.draining import catching_sigterm, drain_when
from gateway.garbage import collect_sparingly
from gateway.keys import key_file
from gateway.logs import configure_logs
from gateway.server import Server, serving
from gateway.settings import Settings


async def serve_until_stopped(settings: Settings) -> None:
    configure_logs(settings)
    async with AsyncExitStack() as stack:
        server, tasks = await stack.enter_async_context(serving(settings)), Background()
        terminated = stack.enter_context(catching_sigterm())
        stack.push_async_callback(tasks.stop)
        _announce(server)
        tasks.start(collect_sparingly(server.gateway.records.load))
        await drain_when(terminated, server.gateway)


def _announce(server: Server) -> None:
    gateway, settings = server.gateway, server.gateway.settings
    show(f"Kinline is listening on {server.url}", "bold green")
    show(f"Data: {settings.data_dir}")
    show(f"API key: {'KINLINE_API_KEY' if settings.api_key else f'in {key_file(settings)}'}")
    show_webhooks([*gateway.carriers.values(), *gateway.inbox.messengers.values()])
    if not gateway.carriers:
        show("No carrier is set up, so there is chat but no phone calls.")
    show_gaps(gateway.escalation.gaps)
    show("Sign in to the console with this link. It works once; `kinline staff link` makes more.")
    show(gateway.sessions.link(gateway.public_url), "bold")
