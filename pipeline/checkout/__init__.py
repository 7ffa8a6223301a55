"""What is true of a checkout now: its files, their renames, and the branches whose work it holds."""
