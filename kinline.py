"""Kinline's public Python API. Every other module is internal and may change."""

from gateway import __version__
from gateway.library import Memory, open_memory
from memory.errors import KinlineError

__all__ = ["KinlineError", "Memory", "__version__", "open_memory"]
