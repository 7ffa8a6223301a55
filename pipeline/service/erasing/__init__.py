"""Taking text away for good: `forget` and `rescan`."""
