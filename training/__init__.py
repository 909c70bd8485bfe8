"""The crisis corpus, and the scripts that train and check screening on it."""
