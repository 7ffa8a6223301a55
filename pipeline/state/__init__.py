"""What processes share on disk: locks, flags, the log, and each session's marks."""
