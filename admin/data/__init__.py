"""Data going in and out: corpora, exports and backups."""
