"""The outside world: wire formats in, a few event types out, and no policy."""
