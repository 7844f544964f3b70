"""The moderator's tabs, the access check, and rendering."""
