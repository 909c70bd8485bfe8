"""A month of daily chats with one invented caller, whose side is written here in each language."""
