"""The roster: everybody who is checked on, as a spreadsheet."""
