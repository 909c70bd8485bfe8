"""The running service, which joins memory, personas and adapters."""

from importlib.metadata import version

__version__ = version("kinline")
