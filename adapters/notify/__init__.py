"""Ways to tell other systems. Each raises NotifierFailed, and says whether a retry could help."""
