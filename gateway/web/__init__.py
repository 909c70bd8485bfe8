"""The pages, which are the files under static/."""
