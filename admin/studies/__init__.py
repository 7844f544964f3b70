"""Blind annotation studies: their design, their course, and their results."""
