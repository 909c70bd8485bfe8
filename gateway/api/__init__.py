"""The HTTP routes and WebSockets."""
