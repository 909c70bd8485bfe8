"""Saving the whole store to a file, and putting it back."""
