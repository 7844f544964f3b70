"""The queue, its decisions, and what followed them."""
