"""What a comment says."""
