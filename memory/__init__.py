"""What is known about each caller, in Redis."""
