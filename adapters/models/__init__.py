"""Models that work on text."""
