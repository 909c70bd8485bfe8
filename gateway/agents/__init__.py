"""Tools for agents, over MCP. Only `server` and `tools` need the mcp extra."""

from importlib.util import find_spec

from memory.errors import SetupNeeded


def require_mcp() -> None:
    if not find_spec("mcp"):
        raise SetupNeeded('The agent tools need the mcp extra: pip install ".[mcp]"', code="no_mcp")
