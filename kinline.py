"""Kinline's public Python API. Every other module is internal and may change."""

from adapters import public as adapter
from gateway import __version__
from gateway.embedding import Companion, open_companion, serve
from gateway.library import Memory, open_memory
from memory.errors import KinlineError
from personas.bot import Bot, HangUp, Scene, Transfer

__all__ = [
    "Bot",
    "Companion",
    "HangUp",
    "KinlineError",
    "Memory",
    "Scene",
    "Transfer",
    "__version__",
    "adapter",
    "open_companion",
    "open_memory",
    "serve",
]
