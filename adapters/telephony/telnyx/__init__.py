"""Telnyx Call Control, with two-way media streaming."""
