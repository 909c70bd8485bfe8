"""What staff, agents and programs can do with a caller's record, whichever way they come in."""
