"""Kinline's public Python API. Every other module is internal and may change."""

from gateway import __version__

__all__ = ["__version__"]
