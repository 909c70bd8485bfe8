"""Where the `kinline` program starts."""

import gc


def main() -> None:
    """A fifth of a command's time would go on searching its imports for garbage."""
    gc.disable()
    from gateway.cli.main import main as run_command

    gc.freeze()
    gc.enable()
    run_command()
