"""The SQLite store, which is the truth."""
