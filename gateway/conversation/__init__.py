"""One live conversation: turn-taking, the turn pipeline and wrap-up."""
