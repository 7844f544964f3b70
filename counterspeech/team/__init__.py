"""The people who use the app, and what they have chosen."""
