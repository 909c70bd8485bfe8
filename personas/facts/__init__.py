"""Key facts: which ones a caller is asking for or disputing, and the answer."""
