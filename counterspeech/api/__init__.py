"""The JSON routes, for other programs."""
