"""Chat apps and text messages, one module a provider."""
