"""The `kinline` command."""
