"""The offline companion's conversation: what it makes of a turn, and what it says next."""
