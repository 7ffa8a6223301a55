"""What is derived from the store to search it, and can always be rebuilt."""
