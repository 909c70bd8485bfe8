"""Alerts: raising them, showing them on screens, and paging until somebody takes one."""
