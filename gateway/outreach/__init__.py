"""Calls that Kinline places."""
