"""The check-in programme: its roll call, reminders and texts, and every call that is placed."""
