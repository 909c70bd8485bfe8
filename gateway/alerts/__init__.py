"""Alerts, and the feed that carries them to on-call screens."""
